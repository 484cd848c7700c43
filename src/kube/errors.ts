/** The API server answered, and refused. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly status: number;
  /** The server's own word for it, such as `AlreadyExists` or `Conflict`. */
  readonly reason: string;

  constructor(status: number, reason: string, message: string) {
    super(message);
    this.status = status;
    this.reason = reason;
  }

  static fromResponse(status: number, body: string): ApiError {
    try {
      // `error` is what Prometheus says, through the server's proxy.
      const {
        reason,
        error,
        message = error,
      } = JSON.parse(body) as { reason?: string; message?: string; error?: string };
      return new ApiError(status, reason ?? '', message ?? `the API server answered ${status}`);
    } catch {
      return new ApiError(status, '', `the API server answered ${status}: ${body.slice(0, 200).trim()}`);
    }
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}
