import { setTimeout as sleep } from 'node:timers/promises';
import type { Kube } from '../../../kube/client.ts';
import { hasStatus } from '../../../kube/errors.ts';
import { keyOf, type KubeObject, type Resource } from '../../../kube/objects.ts';
import { watch } from '../../../kube/watch.ts';
import { messageOf } from '../../../system/errors.ts';

export type Follower = { kube: Kube; signal: AbortSignal; log: (text: string) => void };

const backoffMs = { first: 250, longest: 10_000 };

/** Calls `act` on each object's newest state, one object at a time, and again while it fails. Ends with the signal. */
export async function follow<T extends KubeObject>(
  { kube, signal, log }: Follower,
  resource: Resource<T>,
  act: (object: T) => Promise<void>,
): Promise<void> {
  const newest = new Map<string, T>();
  let turn = Promise.resolve();

  function enqueue(object: T, retryMs: number): void {
    turn = turn.then(async () => {
      const key = keyOf(object.metadata);
      if (signal.aborted || newest.get(key) !== object) return;
      try {
        await act(object);
      } catch (error) {
        if (signal.aborted) return;
        if (!hasStatus(error, 404, 409)) log(`${resource.kind} ${key}: ${messageOf(error)}`);
        void sleep(retryMs, undefined, { signal }).then(
          () => enqueue(object, Math.min(retryMs * 2, backoffMs.longest)),
          () => undefined,
        );
      }
    });
  }

  await watch(kube, resource, { signal }, (event) => {
    if (event.type === 'listing') newest.clear();
    if (event.type === 'deleted') newest.delete(keyOf(event.object.metadata));
    if (event.type !== 'changed') return;
    newest.set(keyOf(event.object.metadata), event.object);
    enqueue(event.object, backoffMs.first);
  });
  await turn;
}
