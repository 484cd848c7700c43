import { conditionOf } from '../api/conditions.ts';
import type { Experiment } from '../api/experiment.ts';
import { annotations } from '../api/names.ts';
import { experiments } from '../api/resources.ts';
import { hasStatus, messageOf } from '../kube/errors.ts';
import type { KubeObject, Resource } from '../kube/objects.ts';
import { waitFor } from '../kube/watch.ts';
import { backoffMs } from '../runtime/controller.ts';
import type { Hub } from './hub.ts';
import type { Progress } from './progress.ts';

const stages = {
  Pending: 'Pending',
  Provisioning: 'Creating clusters',
  Ready: 'Deploying',
  Running: 'Running',
  Complete: 'Finishing',
  Failed: 'Finishing',
};

/** Shows an Experiment's progress until `done`, or until it is deleted. Gives the last state seen. */
export function follow(
  hub: Hub,
  experiment: Experiment,
  progress: Progress,
  done: (latest: Experiment) => boolean,
): Promise<Experiment> {
  const { name, namespace, uid } = experiment.metadata;
  let last = experiment;
  return waitFor(hub.kube, experiments, { name, namespace, signal: hub.lost }, (latest) => {
    if (latest?.metadata.uid !== uid) return last;
    last = latest;
    if (done(latest)) return latest;
    progress.show(...activityOf(latest));
    return undefined;
  });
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

function activityOf({ status }: Experiment): [stage: string, detail: string] {
  if (!status?.message) return ['Pending', 'waiting for the operator'];
  const cleanup = conditionOf(status, 'CleanedUp');
  if (status.timeline?.teardown) return ['Removing', cleanup?.message ?? ''];
  if (status.timeline?.ended) return ['Collecting results', cleanup?.reason === 'Stopping' ? cleanup.message : ''];
  const trouble = status.workflowStatus?.message;
  return [stages[status.phase], trouble ? `${status.message} ${trouble}` : status.message];
}
