import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../kube/errors.ts';

/** A verdict hangs on these reads, so an API server that is restarting is waited for. A refusal is final. */
export async function patiently<T>(read: () => Promise<T>, signal?: AbortSignal, forMs = Infinity): Promise<T> {
  const until = Date.now() + forMs;
  for (let pause = 100; ; pause = Math.min(2 * pause, 2000)) {
    try {
      return await read();
    } catch (error) {
      const refused = error instanceof ApiError && error.status < 500 && error.status !== 429;
      if (refused || signal?.aborted || Date.now() > until) throw error;
      await sleep(pause, undefined, { signal }).catch(() => undefined);
    }
  }
}
