import { clip } from '../api/conditions.ts';
import { formatDuration } from '../api/duration.ts';
import { timeoutOf } from '../api/experiment.ts';
import type { Draft } from './draft.ts';
import { type Ending, sentence } from './ending.ts';
import type { Child, TargetView } from './observed.ts';

/** `refused` is the hub's doing, and `failed` the application's. */
type Progress = { state: 'ready' } | { state: 'waiting' | 'failed' | 'refused'; message: string };

const ready: Progress = { state: 'ready' };

/** Deploys each target once its cluster is up and the targets that it depends on are healthy. */
export function deploy(draft: Draft): Ending | undefined {
  // From here on the workflow may change the workloads as it likes.
  if (draft.observed.workflow || draft.status.workflowStatus?.uid) return undefined;

  const namespaces = ensure(draft, draft.children('namespace'));
  const projects = ensure(draft, draft.children('project'));
  const progress = new Map<string, Progress>();
  for (const target of inDependencyOrder(draft)) {
    const depends = draft.experiment.spec.targets.find(({ name }) => name === target.name)?.depends ?? [];
    const blockers = depends.filter((name) => progress.get(name)?.state !== 'ready');
    const result = deployTarget(draft, target, worstOf([namespaces, projects]), blockers);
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
  const [verdict, reason] =
    state === 'failed' ? (['failed', 'DeploymentFailed'] as const) : (['error', 'HubRefused'] as const);
  return { verdict, reason, message: messages.join(' '), condition: 'Deployed' };
}

export function keepCredentialsFresh(draft: Draft): void {
  for (const child of draft.observed.children)
    if (child.outdated && child.state === 'present') draft.attempt({ type: 'update', child });
}

function wait(draft: Draft, message: string): Ending | undefined {
  if (!draft.reached('provisioned')) return undefined;
  const timeout = timeoutOf(draft.experiment.spec, 'deploy');
  if (!draft.reached('deployed') && draft.due(draft.reach('provisioned') + timeout)) {
    const refused = draft.observed.children.some(
      (child) => child.state === 'absent' && draft.lastAttempt({ type: 'create', child })?.error !== undefined,
    );
    return {
      verdict: refused ? 'error' : 'failed',
      reason: refused ? 'HubRefused' : 'DeploymentTimedOut',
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
  const applications = draft.children('application', target.name);
  return worstOf(
    applications.map((child) => (child.state === 'present' ? readinessOf(draft, child) : ensure(draft, [child]))),
  );
}

function readinessOf(draft: Draft, child: Child): Progress {
  const { state = 'waiting', message = 'waiting for Argo CD' } = child.readiness ?? {};
  if (state === 'stalled') draft.attempt({ type: 'refresh', child });
  return state === 'ready' ? ready : { state: state === 'failed' ? 'failed' : 'waiting', message };
}

function ensure(draft: Draft, children: Child[]): Progress {
  return worstOf(
    children.map((child): Progress => {
      const what = `${child.kind} ${child.name}`;
      if (child.state === 'present') return ready;
      if (child.state === 'deleting')
        return { state: 'refused', message: `${what} is being deleted by something else` };
      const last = draft.attempt({ type: 'create', child });
      if (last?.error === undefined) return { state: 'waiting', message: `creating ${what}` };
      return { state: last.terminal ? 'refused' : 'waiting', message: `${what} could not be created: ${last.error}` };
    }),
  );
}

function worstOf(all: Progress[]): Progress {
  for (const state of ['refused', 'failed', 'waiting'] as const) {
    const messages = all.flatMap((each) => (each.state === state ? [each.message] : []));
    if (messages.length > 0) return { state, message: [...new Set(messages)].join('; ') };
  }
  return ready;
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
