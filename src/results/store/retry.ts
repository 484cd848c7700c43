import type { Options } from 'p-retry';
import { ApiError } from '../../kube/errors.ts';
import { StoreError } from './s3.ts';

/** Whether asking again may help. A refusal by the API server or by the store is final. */
export function isPassing(error: unknown): boolean {
  if (error instanceof ApiError) return error.status >= 500 || error.status === 429;
  return error instanceof StoreError ? error.passing || error.code === undefined : true;
}

/** Options for `pRetry`, to wait for a server that is restarting. The last error is kept when `signal` fires. */
export function untilDeadline(signal: AbortSignal | undefined): Options {
  return {
    retries: Infinity,
    minTimeout: 100,
    maxTimeout: 2000,
    shouldRetry: ({ error }) => !signal?.aborted && isPassing(error),
  };
}
