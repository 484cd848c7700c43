/** Runs at most `width` at once. After a failure it starts no more, and rejects once the rest have ended. */
export async function inParallel<T>(items: T[], width: number, work: (item: T) => Promise<void>): Promise<void> {
  const waiting = items.toReversed();
  const failures: unknown[] = [];
  async function worker(): Promise<void> {
    for (let item = waiting.pop(); item !== undefined && !failures.length; item = waiting.pop())
      await work(item).catch((error: unknown) => failures.push(error));
  }
  await Promise.all(Array.from({ length: width }, worker));
  if (failures.length) throw failures[0];
}
