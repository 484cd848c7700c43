import { conditionOf } from '../../api/conditions.ts';
import { annotations } from '../../api/names.ts';
import type { Progress } from '../../cli/output/progress.ts';
import { hasStatus } from '../../kube/errors.ts';
import { type KubeObject, type Resource, resource, resourceOf } from '../../kube/objects.ts';
import { waitFor } from '../../kube/watch.ts';
import { describeItems } from '../../lifecycle/receipt.ts';
import { backoffMs } from '../../runtime/controller.ts';
import { LeftoverError, messageOf } from '../../system/errors.ts';
import type { Hub } from '../hub.ts';
import { comparisonActivity } from './activity.ts';
import { type Followed, missOperator, unconfirmed } from './unconfirmed.ts';

const stages = {
  Pending: 'Pending',
  Provisioning: 'Creating clusters',
  Ready: 'Deploying',
  Running: 'Running',
  Complete: 'Finishing',
  Failed: 'Finishing',
};

/**
 * Shows a run's progress until `done`, or until it is deleted. Gives the last state seen. If the hub or its
 * operator is lost, it rejects, and names what the run may still have.
 */
export async function follow<T extends Followed>(
  hub: Hub,
  run: T,
  progress: Progress,
  done: (latest: T) => boolean,
  givenUp?: AbortSignal,
): Promise<T> {
  const { name, namespace, uid } = run.metadata;
  const over = new AbortController();
  const signal = AbortSignal.any([hub.lost, over.signal, ...(givenUp ? [givenUp] : [])]);
  const troubled = (error: unknown): void => progress.show('Reconnecting to the hub', messageOf(error));
  let last = run;
  const watching = waitFor<T, T>(
    hub.kube,
    resource<T>(run.apiVersion, run.kind),
    { name, namespace, signal, troubled },
    (latest) => {
      if (latest?.metadata.uid !== uid) return last;
      last = latest;
      if (done(latest)) return latest;
      progress.show(...activityOf(latest, progress.moving));
      return undefined;
    },
  );
  try {
    // The local hub's operator cannot go without `lost` firing.
    return await (hub.credentials ? watching : Promise.race([watching, missOperator(hub, () => last, over.signal)]));
  } catch (error) {
    // Letting go of a hub that has died removes the run's namespaces on `existing` clusters, or names them.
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
export async function requestEnd(hub: Hub, resource: Resource, { metadata }: KubeObject, why: string): Promise<void> {
  const patch = { metadata: { uid: metadata.uid, annotations: { [annotations.end]: why } } };
  for (let failures = 1; ; failures++) {
    try {
      await hub.kube.patch(resource, metadata, patch);
      return;
    } catch (error) {
      if (hasStatus(error, 404, 409, 422)) return;
      if (failures === 8 || hub.kube.transport.closed || hasStatus(error, 401, 403))
        throw new Error(`Could not end ${metadata.name}: ${messageOf(error)}`);
      await new Promise((resolve) => setTimeout(resolve, backoffMs(failures)));
    }
  }
}

/** Follows a run, and on Ctrl-C asks the operator to end it. If that fails there is no end to wait for. */
export async function followOrEnd<T extends Followed>(
  { hub, progress, interrupted }: { hub: Hub; progress: Progress; interrupted?: AbortSignal },
  run: T,
  done: (latest: T) => boolean,
): Promise<T> {
  const refused = new AbortController();
  const end = (): void => {
    progress.show('Interrupted: cleaning up. Interrupt again to leave that to the operator');
    requestEnd(hub, resourceOf(run), run, 'interrupted').catch((error: unknown) => refused.abort(error));
  };
  if (interrupted?.aborted) end();
  interrupted?.addEventListener('abort', end);
  try {
    return await follow(hub, run, progress, done, refused.signal);
  } finally {
    interrupted?.removeEventListener('abort', end);
  }
}

function activityOf(run: Followed, detailed: boolean): [stage: string, detail: string] {
  if (run.kind === 'Comparison') return comparisonActivity(run, Date.now(), detailed);
  const { status } = run;
  if (!status?.message) return ['Pending', 'waiting for the operator'];
  const cleanup = conditionOf(status, 'CleanedUp');
  if (status.timeline?.teardown)
    return ['Removing', [...new Set(status.cleanup?.pending.map(({ kind }) => kind))].join(', ')];
  if (status.timeline?.ended) return ['Collecting results', cleanup?.reason === 'Stopping' ? cleanup.message : ''];
  const trouble = status.workflowStatus?.message;
  return [stages[status.phase], trouble ? `${status.message} ${trouble}` : status.message];
}
