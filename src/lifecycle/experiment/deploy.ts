import { clip } from '../../api/conditions.ts';
import { formatDuration } from '../../api/duration.ts';
import { timeoutOf } from '../../api/experiment/experiment.ts';
import { type Ending, sentence } from '../ending.ts';
import { deployApplications } from './applications.ts';
import type { Draft } from './draft.ts';
import type { TargetView } from './observed.ts';
import { ensure, type Progress, ready, worstOf } from './progress.ts';
import { removeObsolete } from './round.ts';

const endings = {
  failed: { verdict: 'failed', reason: 'DeploymentFailed' },
  refused: { verdict: 'error', reason: 'HubRefused' },
  unreachable: { verdict: 'error', reason: 'SourceUnreachable' },
  unsupported: { verdict: 'error', reason: 'ClusterUnsupported' },
} as const;

/** Deploys each target once its cluster is up and the targets that it depends on are healthy. */
export function deploy(draft: Draft): Ending | undefined {
  // From here on the workflow and the faults may change the workloads as they like.
  if (draft.observed.workflow || draft.status.workflowStatus?.uid || draft.status.faults) return undefined;

  const namespaces = ensure(draft, draft.children('namespace'));
  const projects = ensure(draft, draft.children('project'));
  const groundwork = worstOf([namespaces, projects, removeObsolete(draft)]);
  const progress = new Map<string, Progress>();
  for (const target of inDependencyOrder(draft)) {
    const depends = draft.experiment.spec.targets.find(({ name }) => name === target.name)?.depends ?? [];
    const blockers = depends.filter((name) => progress.get(name)?.state !== 'ready');
    const result = deployTarget(draft, target, groundwork, blockers);
    progress.set(target.name, result);
    if (target.cluster.kind === 'ready') report(draft, target, result);
  }

  const messages = [...progress].flatMap(([name, each]) =>
    each.state === 'ready' ? [] : [`Target "${name}": ${sentence(each.message)}`],
  );
  const { state } = worstOf([...progress.values()]);
  if (state === 'ready') {
    draft.reach('deployed');
    draft.condition('Deployed', true, 'Healthy', 'Every Application is healthy and synced.');
    return undefined;
  }
  if (state === 'waiting') return wait(draft, messages.join(' '));
  return { ...endings[state], message: messages.join(' '), condition: 'Deployed' };
}

export function keepCredentialsFresh(draft: Draft): void {
  for (const child of draft.observed.children)
    if (child.kind === 'Secret' && child.outdated && child.state === 'present')
      draft.attempt({ type: 'update', child });
}

function wait(draft: Draft, message: string): Ending | undefined {
  if (!draft.reached('provisioned')) return undefined;
  const timeout = timeoutOf(draft.experiment.spec, 'deploy');
  // Separate Applications start again from nothing, so they get the whole time.
  const { separated = [], timeline } = draft.status;
  const restarts = [...separated.map(({ at }) => at), timeline.restarted ?? []].flat().map((time) => Date.parse(time));
  const began = Math.max(draft.reach('provisioned'), ...restarts);
  if (!draft.reached('deployed') && draft.due(began + timeout + (draft.observed.addonBuildMs ?? 0))) {
    const refused = draft.observed.children.some(
      (child) => child.state === 'absent' && draft.lastAttempt({ type: 'create', child })?.error !== undefined,
    );
    const unreachable = draft.children('application').some(({ readiness }) => readiness?.stall?.cause === 'source');
    const late = { verdict: 'failed', reason: 'DeploymentTimedOut' } as const;
    return {
      ...(refused ? endings.refused : unreachable ? endings.unreachable : late),
      message: `Not healthy after ${formatDuration(timeout)}. ${message}`,
      condition: 'Deployed',
    };
  }
  draft.waiting('Deployed', 'Deploying', message);
  return undefined;
}

function deployTarget(draft: Draft, target: TargetView, groundwork: Progress, blockers: string[]): Progress {
  if (groundwork.state !== 'ready') return groundwork;
  if (target.cluster.kind !== 'ready') return { state: 'waiting', message: 'its cluster is not ready' };
  const secrets = ensure(draft, [
    ...draft.children('registration', target.name),
    ...draft.children('kubeconfig', target.name),
  ]);
  if (secrets.state !== 'ready') return secrets;
  if (blockers.length > 0)
    return { state: 'waiting', message: `waiting for ${blockers.map((name) => `"${name}"`).join(' and ')}` };
  const inventory = recordInventory(draft, target);
  if (inventory.state !== 'ready') return inventory;
  const applications = deployApplications(draft, target);
  const { features } = target;
  if (applications.state !== 'ready' || !features || features.state === 'ready') return applications;
  return { state: features.state === 'refused' ? 'unsupported' : 'waiting', message: features.message };
}

/** Notes what a borrowed cluster holds before the trial adds anything, so that teardown can tell the difference. */
function recordInventory(draft: Draft, { name, needsReset }: TargetView): Progress {
  const untouched = draft.children('application', name).every(({ state }) => state === 'absent');
  const action = { type: 'recordInventory', target: name } as const;
  if (!needsReset || !untouched || draft.reached('deployed') || draft.accomplish(action)) return ready;
  const error = draft.lastAttempt(action)?.error;
  return { state: 'waiting', message: `listing what the cluster holds${error ? `: ${error}` : ''}` };
}

function report(draft: Draft, { name, components }: TargetView, progress: Progress): void {
  const phase = progress.state === 'ready' ? 'Ready' : progress.state === 'waiting' ? 'Deploying' : 'Failed';
  draft.target(name, {
    phase,
    // Each repeats its Application's message, and a status too large to store would stop the run for good.
    components: components.map((each) => (each.message ? { ...each, message: clip(each.message, 300) } : each)),
    message: progress.state === 'ready' ? undefined : clip(progress.message),
  });
}

/** Admission has refused cycles, so a target is always deeper than those it depends on. */
function inDependencyOrder({ experiment, observed }: Draft): TargetView[] {
  const order = new Set<string>();
  const visit = (name: string): void => {
    if (order.has(name)) return;
    for (const dependency of experiment.spec.targets.find((each) => each.name === name)?.depends ?? [])
      visit(dependency);
    order.add(name);
  };
  for (const { name } of experiment.spec.targets) visit(name);
  return [...order].flatMap((name) => observed.targets.filter((each) => each.name === name));
}
