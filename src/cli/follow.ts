import type { Comparison } from '../api/comparison.ts';
import { conditionOf } from '../api/conditions.ts';
import type { Experiment } from '../api/experiment.ts';
import { annotations } from '../api/names.ts';
import { hasStatus, messageOf } from '../kube/errors.ts';
import { type KubeObject, type Resource, resource, resourceOf } from '../kube/objects.ts';
import { waitFor } from '../kube/watch.ts';
import { backoffMs } from '../runtime/controller.ts';
import type { Context } from './context.ts';
import type { Hub } from './hub.ts';
import type { Progress } from './progress.ts';
import { comparisonActivity } from './run-comparison-progress.ts';

const stages = {
  Pending: 'Pending',
  Provisioning: 'Creating clusters',
  Ready: 'Deploying',
  Running: 'Running',
  Complete: 'Finishing',
  Failed: 'Finishing',
};

export type Followed = Experiment | Comparison;

/** Shows a run's progress until `done`, or until it is deleted. Gives the last state seen. */
export function follow<T extends Followed>(
  hub: Hub,
  run: T,
  progress: Progress,
  done: (latest: T) => boolean,
): Promise<T> {
  const { name, namespace, uid } = run.metadata;
  let last = run;
  return waitFor<T, T>(
    hub.kube,
    resource<T>(run.apiVersion, run.kind),
    { name, namespace, signal: hub.lost },
    (latest) => {
      if (latest?.metadata.uid !== uid) return last;
      last = latest;
      if (done(latest)) return latest;
      progress.show(...activityOf(latest, progress.moving));
      return undefined;
    },
  );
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
      if (failures === 8 || hub.lost.aborted || hasStatus(error, 401, 403))
        throw new Error(`Could not end ${metadata.name}: ${messageOf(error)}`);
      await new Promise((resolve) => setTimeout(resolve, backoffMs(failures)));
    }
  }
}

/** While `work` lasts, Ctrl-C asks the operator to end the run. */
export async function endOnInterruption<T>(
  {
    context,
    hub,
    progress,
    interrupted,
  }: { context: Context; hub: Hub; progress: Progress; interrupted?: AbortSignal },
  run: Followed,
  work: () => Promise<T>,
): Promise<T> {
  const end = (): void => {
    progress.show('Interrupted: cleaning up. Interrupt again to leave that to the operator');
    requestEnd(hub, resourceOf(run), run, 'interrupted').catch((error: Error) =>
      context.stderr.write(`${error.message}\n`),
    );
  };
  if (interrupted?.aborted) end();
  interrupted?.addEventListener('abort', end);
  try {
    return await work();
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
