// Applications with their workloads; then the Secrets, the project and the namespaces; then the clusters.
// A cluster that owns nothing outside itself is deleted at once, and takes its workloads with it.
import { isTrial } from '../../api/comparison/trials.ts';
import { clip, conditionOf } from '../../api/conditions.ts';
import { formatDuration, hour, minute } from '../../api/duration.ts';
import { timeoutOf } from '../../api/experiment/experiment.ts';
import { hasFinalizer } from '../../api/names.ts';
import type { ReceiptItem } from '../../api/experiment/status.ts';
import { undeploy } from './applications.ts';
import type { Draft } from './draft.ts';
import { sentence } from '../ending.ts';
import { type Child, goesWithCluster, type Role, type TargetView } from './observed.ts';
import { abandonedKind, describeItems, remainingItems, retainedKind, updateReceipt } from '../receipt.ts';

/** A chart's delete hooks get this long, since one that never ends would keep its workloads running. */
const deleteHookTimeout = 20_000;

/** After this long, the next trial is better served by a new cluster than by waiting for the borrowed one. */
const resetTimeout = minute;

export function tearDown(draft: Draft): void {
  const began = draft.reach('teardown');
  const timeout = timeoutOf(draft.experiment.spec, 'teardown');
  const grace = Math.min(timeout / 4, 5 * minute);

  const applications = existing(draft, 'application');
  for (const child of applications) {
    const target = targetOf(draft, child);
    const abandon = target !== undefined && (goesWithCluster(target) || isTainted(draft, target));
    const skipHooks = child.sync?.deleteHooks === true && draft.due(began + Math.min(grace, deleteHookTimeout));
    undeploy(draft, child, abandon ? 'nothing' : skipHooks ? 'workloads' : 'everything');
  }
  const abandoned = draft.observed.targets.flatMap((target) =>
    goesWithCluster(target)
      ? destroyTarget(draft, target)
      : [...clearTarget(draft, target, began, grace), ...retainedBy(target)],
  );
  // Argo CD cannot delete an Application whose project is gone, so the project waits however long that takes.
  if (applications.length === 0) {
    draft.reach('undeployed');
    remove(draft, [
      ...existing(draft, 'project'),
      ...existing(draft, 'registration').filter((child) => !targetOf(draft, child)),
    ]);
  }
  if (applications.length === 0 || draft.due(began + grace)) remove(draft, existing(draft, 'namespace'));
  // The Workflow and the kubeconfigs go with the run's namespace.
  if (existing(draft, 'namespace').length === 0)
    remove(draft, [...existing(draft, 'workflow'), ...existing(draft, 'kubeconfig')]);
  const emptied = emptyNamespaces(draft);

  if (draft.observed.targets.every(isGone)) stopBilling(draft);
  const remaining = remainingItems(draft);
  const overdue = remaining.length > 0 && draft.due(began + timeout);
  const { leftovers } = (draft.status.cleanup = updateReceipt(draft.status.cleanup, remaining, abandoned, overdue));
  if (remaining.length === 0) draft.reach('cleanedUp');

  if (overdue || (remaining.length === 0 && leftovers.length > 0)) {
    draft.condition('CleanedUp', false, 'Leftovers', `Left behind: ${describeItems(leftovers)}`);
    if (overdue && draft.observed.hasStore) draft.accomplish({ type: 'record', stage: 'leftovers' });
  } else if (remaining.length === 0) {
    draft.condition('CleanedUp', true, 'Removed', 'Everything that the run made is confirmed gone.');
  } else {
    const lastStep = leftovers.length === 0 && emptied && onlyNamespacesRemain(draft);
    draft.condition(
      'CleanedUp',
      false,
      lastStep ? 'AwaitingNamespace' : 'Removing',
      `Waiting for ${describeItems(remaining)}`,
    );
  }
}

/** Writes result.json with the receipt, and only then drops the finalizer. */
export function closeRecord(draft: Draft): void {
  if (!hasFinalizer(draft)) return;
  const record = { type: 'record', stage: 'final' } as const;
  if (draft.observed.hasStore && draft.reached('admitted')) {
    const last = draft.lastAttempt(record);
    const givenUp = last?.error !== undefined && draft.due(draft.reach('cleanedUp') + minute);
    if (!givenUp && !draft.accomplish(record)) return;
    if (givenUp && conditionOf(draft.status, 'ResultsCollected')?.status === 'True') {
      draft.condition(
        'ResultsCollected',
        false,
        'ReceiptMissing',
        `The stored result.json lacks the verdict and receipt: ${sentence(last.error ?? '')}`,
      );
    }
  }
  draft.attempt({ type: 'removeFinalizer' });
}

/**
 * Kubernetes waits five seconds before it empties a deleted namespace, and then gives pods their grace. Meanwhile
 * what a workflow made there would run beside the next trial, and keep its node ports.
 */
function emptyNamespaces(draft: Draft): boolean {
  const { spec } = draft.experiment;
  const namespaces = existing(draft, 'namespace');
  const matters = isTrial(draft.experiment) || spec.targets.some(({ cluster }) => cluster.type === 'hub');
  if (!matters || namespaces.length === 0) return true;
  return namespaces.every(({ state }) => state === 'deleting') && draft.accomplish({ type: 'emptyNamespaces' });
}

function destroyTarget(draft: Draft, target: TargetView): ReceiptItem[] {
  const { name } = target;
  draft.target(name, { phase: isGone(target) ? 'Deleted' : 'Deleting', message: undefined });
  remove(draft, existing(draft, 'registration', name));
  if (!isGone(target)) draft.attempt({ type: 'deleteCluster', target: name });
  return [];
}

/** Whether the trial has spoilt its borrowed cluster. The Comparison then destroys that cluster, with all that is on it. */
function isTainted({ status }: Draft, { name, needsReset }: TargetView): boolean {
  return needsReset === true && (status.tainted?.some(({ target }) => target === name) ?? false);
}

function taint(draft: Draft, target: TargetView, reason: string): void {
  if (!isTainted(draft, target))
    draft.status.tainted = [...(draft.status.tainted ?? []), { target: target.name, reason: clip(reason, 500) }];
}

/** Takes one target through its steps, and names what had to be abandoned on the way. */
function clearTarget(draft: Draft, target: TargetView, began: number, grace: number): ReceiptItem[] {
  const { name, cluster } = target;
  const waitEnds = began + grace;
  const applications = existing(draft, 'application', name);
  const drain = { type: 'drainCluster', target: name } as const;
  const reachable = cluster.kind === 'ready' || cluster.kind === 'unknown' || cluster.kind === 'creating';
  // Once status says Deleted, a borrowed cluster may hold the next trial, whose claims a second drain would take.
  const occupied = draft.status.targets?.some(
    (each) => each.name === name && each.endpoint && each.phase !== 'Deleted',
  );
  const registered = existing(draft, 'registration', name);
  // The registration goes after the drain, so without it the drain is over or there was never anything to drain.
  const undrained = target.needsDrain && (target.footprint === 'none' ? reachable && occupied : registered.length > 0);
  if (target.tainted) taint(draft, target, target.tainted);
  const resetting = target.needsReset && undrained && !draft.accomplished(drain) && !isTainted(draft, target);
  if (resetting && draft.due(began + Math.min(grace, resetTimeout))) {
    const cause = applications[0]?.blocker ?? draft.lastAttempt(drain)?.error ?? 'its Application was not deleted';
    taint(draft, target, `its objects did not go in time (${cause})`);
  }
  const isEmpty =
    applications.length === 0 &&
    (!undrained || isTainted(draft, target) || (reachable ? draft.accomplish(drain) : draft.accomplished(drain)));
  if (cluster.kind === 'ready' && applications.some(({ state }) => state === 'deleting') && !draft.due(waitEnds))
    draft.attempt({ type: 'shortenGrace', target: name });

  draft.target(name, { phase: isGone(target) && isEmpty ? 'Deleted' : 'Deleting', message: undefined });
  if (!isEmpty && reachable && !draft.due(waitEnds)) return [];

  // Without the registration, Argo CD drops its finalizer from an Application that it cannot delete.
  remove(draft, registered);
  if (!isGone(target) && (registered.length === 0 || draft.due(waitEnds + grace)))
    draft.attempt({ type: 'deleteCluster', target: name });

  if (isEmpty || !target.leaksResources) return [];
  const cause =
    applications.length > 0
      ? (applications[0]?.blocker ?? 'their Application was not deleted')
      : draft.lastAttempt(drain)?.error;
  const reason = `Not confirmed gone within ${formatDuration(grace)}: ${sentence(cause ?? 'the cluster did not answer')} Look for its load balancers and disks.`;
  return [{ kind: abandonedKind, name: target.clusterName, target: name, reason }];
}

function retainedBy({ name: target, retained = [] }: TargetView): ReceiptItem[] {
  return retained.map(({ name, disk }) => {
    const reason = `Its reclaim policy is Retain, so its disk${disk ? ` ${disk}` : ''} is kept. Delete that once its data is not needed.`;
    return { kind: retainedKind, name, target, reason };
  });
}

function onlyNamespacesRemain(draft: Draft): boolean {
  const inNamespace = ({ role, state }: Child): boolean =>
    state === 'absent' ||
    role === 'workflow' ||
    role === 'kubeconfig' ||
    (role === 'namespace' && state === 'deleting');
  return (
    draft.observed.children.every(inNamespace) && (draft.status.targets ?? []).every(({ phase }) => phase === 'Deleted')
  );
}

function stopBilling(draft: Draft): void {
  const { cost, timeline } = draft.status;
  const end = draft.reach('clustersGone');
  if (cost?.hourly === undefined || !timeline.admitted) return;
  draft.status.cost = { ...cost, total: (cost.hourly * (end - Date.parse(timeline.admitted))) / hour };
}

function isGone({ footprint, cluster }: TargetView): boolean {
  return footprint === 'none' || cluster.kind === 'absent';
}

function targetOf(draft: Draft, child: Child): TargetView | undefined {
  return draft.observed.targets.find(({ name }) => name === child.target);
}

function existing(draft: Draft, role: Role, target?: string): Child[] {
  return draft.children(role, target).filter(({ state }) => state !== 'absent');
}

function remove(draft: Draft, children: Child[]): void {
  for (const child of children) if (child.state === 'present') draft.attempt({ type: 'remove', child });
}
