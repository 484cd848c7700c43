import { clip } from '../../api/conditions.ts';
import { formatDuration } from '../../api/duration.ts';
import { timeoutOf } from '../../api/experiment/experiment.ts';
import type { Draft } from './draft.ts';
import { type Ending, sentence } from '../ending.ts';
import type { TargetView } from './observed.ts';

type Progress = { state: 'ready' } | { state: 'waiting' | 'failed' | 'lost'; message: string };

/** Creates every cluster at once, and ends the run if one fails, is late, or is lost later. */
export function provision(draft: Draft): Ending | undefined {
  const waits: string[] = [];
  for (const target of draft.observed.targets) {
    const progress = bringUp(draft, target);
    if (progress.state === 'ready') continue;
    const message = clip(`The cluster of target "${target.name}" ${sentence(progress.message)}`);
    if (progress.state === 'waiting') {
      waits.push(message);
      if (!wasUp(draft, target))
        draft.target(target.name, { phase: 'Provisioning', clusterName: target.clusterName, message });
      continue;
    }
    draft.target(target.name, { phase: 'Failed', clusterName: target.clusterName, message });
    return {
      verdict: 'error',
      reason: progress.state === 'lost' ? 'ClusterLost' : 'ProvisioningFailed',
      message,
      condition: 'Provisioned',
    };
  }

  if (waits.length === 0) {
    draft.reach('provisioned');
    draft.condition('Provisioned', true, 'Provisioned', 'Every cluster is up.');
  }
  if (draft.reached('provisioned')) return undefined;

  const timeout = timeoutOf(draft.experiment.spec, 'provision');
  if (draft.due(draft.reach('admitted') + timeout)) {
    const message = `Provisioning took more than ${formatDuration(timeout)}. ${waits.join(' ')}`;
    return { verdict: 'error', reason: 'ProvisioningTimedOut', message, condition: 'Provisioned' };
  }
  draft.waiting('Provisioned', 'Provisioning', waits.join(' '));
  return undefined;
}

function bringUp(draft: Draft, target: TargetView): Progress {
  const { cluster, name, clusterName } = target;
  switch (cluster.kind) {
    case 'ready':
      draft.target(name, { clusterName, endpoint: cluster.endpoint, address: cluster.address });
      return { state: 'ready' };
    case 'failed':
      return { state: wasUp(draft, target) ? 'lost' : 'failed', message: `failed: ${cluster.message}` };
    case 'deleting':
      return { state: 'lost', message: 'is being deleted by something else' };
    case 'unknown':
      return { state: 'waiting', message: `cannot be observed: ${cluster.message}` };
    case 'creating':
      return cluster.incomplete
        ? create(draft, name, cluster.waitingFor)
        : { state: 'waiting', message: `is waiting for ${cluster.waitingFor}` };
    case 'absent':
      // A second cluster would be an empty one, and whatever ran on it would prove nothing.
      return wasUp(draft, target) ? { state: 'lost', message: 'has disappeared' } : create(draft, name, 'its provider');
  }
}

function create(draft: Draft, target: string, waitingFor: string): Progress {
  const last = draft.attempt({ type: 'createCluster', target });
  if (last?.error === undefined) return { state: 'waiting', message: `is waiting for ${waitingFor}` };
  return { state: last.terminal ? 'failed' : 'waiting', message: `could not be created: ${last.error}` };
}

function wasUp(draft: Draft, target: TargetView): boolean {
  return draft.status.targets?.find(({ name }) => name === target.name)?.endpoint !== undefined;
}
