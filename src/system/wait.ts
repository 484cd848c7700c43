import { setTimeout as sleep } from 'node:timers/promises';
import pTimeout from 'p-timeout';
import { messageOf } from './errors.ts';

/** Rejects if the work takes too long. The work itself goes on, so the caller must allow for its late effects. */
export function within<T>(ms: number, what: string, work: Promise<T>): Promise<T> {
  return pTimeout(work, {
    milliseconds: Math.max(1, ms),
    fallback: () => Promise.reject(new Error(`${what} did not answer within ${Math.round(ms / 1000)} s`)),
  });
}

export type WaitOptions = { signal?: AbortSignal; timeoutMs?: number; everyMs?: number };

/** Polls until `holds` is true, for what cannot be watched because it is still starting. An error counts as false. */
export async function until(
  what: string,
  holds: () => boolean | Promise<boolean>,
  { signal, timeoutMs = 180_000, everyMs = 40 }: WaitOptions = {},
): Promise<void> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    signal?.throwIfAborted();
    let cause = '';
    try {
      if (await holds()) return;
    } catch (error) {
      cause = `: ${messageOf(error)}`;
    }
    if (performance.now() >= deadline) throw new Error(`waited ${timeoutMs / 1000} s for ${what}${cause}`);
    await sleep(everyMs, undefined, { signal }).catch(() => undefined);
  }
}
