import pRetry from 'p-retry';
import { annotations } from '../../api/names.ts';
import { hasStatus } from '../../kube/errors.ts';
import { type KubeObject, type Resource, resource, resourceOf } from '../../kube/objects.ts';
import { waitFor } from '../../kube/watch.ts';
import { describeItems } from '../../lifecycle/receipt.ts';
import { LeftoverError, messageOf } from '../../system/errors.ts';
import type { HubConnection } from '../hub.ts';
import type { Session } from '../session.ts';
import { activityOf } from './activity.ts';
import type { Followed } from './followed.ts';
import { missOperator, unconfirmed } from './unconfirmed.ts';

export type Watcher = Pick<Session, 'progress' | 'wantsDetail' | 'signal'>;

/** The round that was being followed has given way to a later one. The deployment goes on. */
export class Superseded extends Error {
  override readonly name = 'Superseded';
}

/**
 * Shows a run's progress until `done`, or until it is deleted. Gives the last state seen. If the hub or its
 * operator is lost, it rejects, and names what the run may still have.
 */
export async function follow<T extends Followed>(
  hub: HubConnection,
  run: T,
  { progress, wantsDetail = false }: Watcher,
  done: (latest: T) => boolean,
  givenUp?: AbortSignal,
): Promise<T> {
  const { name, namespace, uid } = run.metadata;
  const over = new AbortController();
  const signal = AbortSignal.any([hub.lost, over.signal, ...(givenUp ? [givenUp] : [])]);
  const troubled = (error: unknown): void => progress('Reconnecting to the hub', messageOf(error));
  let last = run;
  const watching = waitFor<T, T>(
    hub.kube,
    resource<T>(run.apiVersion, run.kind),
    { name, namespace, signal, troubled },
    (latest) => {
      if (latest?.metadata.uid !== uid) return last;
      last = latest;
      if (done(latest)) return latest;
      progress(...activityOf(latest, wantsDetail));
      return undefined;
    },
  );
  try {
    // The local hub's operator cannot go without `lost` firing.
    return await (hub.credentials ? watching : Promise.race([watching, missOperator(hub, () => last, over.signal)]));
  } catch (error) {
    if (error instanceof Superseded) throw error;
    // Releasing a hub that has died removes the run's namespaces on `existing` clusters, or names them.
    const isCleared = hub.lost.aborted && (await hub.close()).stopped;
    const left = unconfirmed(last, hub.lost.aborted).filter(({ kind }) => !isCleared || kind !== 'Namespaces');
    throw left.length > 0
      ? new LeftoverError(`${messageOf(error)}\nNot confirmed gone: ${describeItems(left)}`)
      : error;
  } finally {
    over.abort();
  }
}

/** Asks the operator to end a run and remove what it made. The record stays. */
export async function requestEnd(
  hub: HubConnection,
  resource: Resource,
  { metadata }: KubeObject,
  why: string,
): Promise<void> {
  const patch = { metadata: { uid: metadata.uid, annotations: { [annotations.end]: why } } };
  const shouldRetry = ({ error }: { error: Error }): boolean =>
    !hub.kube.transport.closed && !hasStatus(error, 401, 403, 404, 409, 422);
  await pRetry(() => hub.kube.patch(resource, metadata, patch), { retries: 7, minTimeout: 100, shouldRetry }).catch(
    (error: unknown) => {
      // These three mean that the run has gone, or that another has its name.
      if (!hasStatus(error, 404, 409, 422)) throw new Error(`Could not end ${metadata.name}: ${messageOf(error)}`);
    },
  );
}

/** Follows a run, and when the session's signal fires, asks the operator to end it. If that fails there is no end to wait for. */
export async function followOrEnd<T extends Followed>(
  session: Watcher,
  hub: HubConnection,
  run: T,
  done: (latest: T) => boolean,
  superseded?: AbortSignal,
): Promise<T> {
  const { progress, signal: interrupted } = session;
  const refused = new AbortController();
  const end = (): void => {
    progress('Interrupted: cleaning up. Interrupt again to leave that to the operator');
    requestEnd(hub, resourceOf(run), run, 'interrupted').catch((error: unknown) => refused.abort(error));
  };
  if (interrupted?.aborted) end();
  interrupted?.addEventListener('abort', end);
  try {
    return await follow(
      hub,
      run,
      session,
      done,
      AbortSignal.any([refused.signal, ...(superseded ? [superseded] : [])]),
    );
  } finally {
    interrupted?.removeEventListener('abort', end);
  }
}
