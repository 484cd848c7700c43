/** Rejects if the work takes too long. The work itself goes on, so the caller must allow for its late effects. */
export function within<T>(ms: number, what: string, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`${what} did not answer within ${Math.round(ms / 1000)} s`)), ms);
    work.finally(() => clearTimeout(timer)).then(resolve, reject);
  });
}
