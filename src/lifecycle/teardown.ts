// Applications with their workloads; then the Secrets, the project and the namespaces; then the clusters.
import { conditionOf } from '../api/conditions.ts';
import { formatDuration, hour, minute } from '../api/duration.ts';
import { timeoutOf } from '../api/experiment.ts';
import { finalizer } from '../api/names.ts';
import type { ReceiptItem } from '../api/status.ts';
import type { Draft } from './draft.ts';
import { sentence } from './ending.ts';
import type { Child, Role, TargetView } from './observed.ts';
import { abandonedKind, describeItems, remainingItems, updateReceipt } from './receipt.ts';

export function tearDown(draft: Draft): void {
  const began = draft.reach('teardown');
  const timeout = timeoutOf(draft.experiment.spec, 'teardown');
  const grace = Math.min(timeout / 4, 5 * minute);

  const applications = existing(draft, 'application');
  remove(draft, applications);
  const abandoned = draft.observed.targets.flatMap((target) => clearTarget(draft, target, began + grace, grace));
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
    const lastStep = leftovers.length === 0 && onlyNamespacesRemain(draft);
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
  if (!draft.experiment.metadata.finalizers?.includes(finalizer)) return;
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
  draft.attempt({ type: 'release' });
}

/** Takes one target through its steps, and names what had to be abandoned on the way. */
function clearTarget(draft: Draft, target: TargetView, patienceEnds: number, grace: number): ReceiptItem[] {
  const { name, cluster } = target;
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
  const vacated =
    applications.length === 0 && (!undrained || (reachable ? draft.accomplish(drain) : draft.accomplished(drain)));

  draft.target(name, { phase: isGone(target) && vacated ? 'Deleted' : 'Deleting', message: undefined });
  if (!vacated && reachable && !draft.due(patienceEnds)) return [];

  // Without the registration, Argo CD lets go of an Application that it cannot delete.
  remove(draft, registered);
  if (!isGone(target) && (registered.length === 0 || draft.due(patienceEnds + grace)))
    draft.attempt({ type: 'deleteCluster', target: name });

  if (vacated || !target.leaksResources) return [];
  const cause =
    applications.length > 0
      ? (applications[0]?.blocker ?? 'their Application was not deleted')
      : draft.lastAttempt(drain)?.error;
  const reason = `Not confirmed gone within ${formatDuration(grace)}: ${sentence(cause ?? 'the cluster did not answer')} Look for its load balancers and disks.`;
  return [{ kind: abandonedKind, name: target.clusterName, target: name, reason }];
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
