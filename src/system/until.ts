import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from './errors.ts';

export type Patience = { signal?: AbortSignal; timeoutMs?: number; everyMs?: number };

/** Asks until the answer is yes, for what cannot be watched because it is still starting. An error counts as no. */
export async function until(
  what: string,
  holds: () => boolean | Promise<boolean>,
  { signal, timeoutMs = 180_000, everyMs = 40 }: Patience = {},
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
    if (performance.now() > deadline) throw new Error(`waited ${timeoutMs / 1000} s for ${what}${cause}`);
    await sleep(everyMs);
  }
}
