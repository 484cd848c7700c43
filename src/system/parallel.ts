import pMap from 'p-map';

/** Runs at most `concurrency` at once. It rejects with the first failure, but only once no call is still writing. */
export async function inParallel<T>(items: T[], concurrency: number, work: (item: T) => Promise<void>): Promise<void> {
  await pMap(items, work, { concurrency, stopOnError: false }).catch(({ errors: [first] }: AggregateError) =>
    Promise.reject(first as Error),
  );
}

/** Like `Promise.all`, but leaves nothing still running when it rejects. */
export async function allSettledOrThrow<const T extends readonly unknown[]>(
  work: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
