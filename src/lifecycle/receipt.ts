import { clip } from '../api/conditions.ts';
import type { Receipt, ReceiptItem } from '../api/experiment/status.ts';
import type { Draft } from './experiment/draft.ts';
import { sentence } from './ending.ts';
import type { TargetView } from './experiment/observed.ts';

/** What was still in a cluster when it had to be deleted. No later read can confirm it gone. */
export const abandonedKind = 'Workloads';

/** A volume whose reclaim policy keeps its disk. */
export const retainedKind = 'PersistentVolume';

/** Whether the item stays among the leftovers, whatever else goes. */
export function isLeftForGood({ kind }: ReceiptItem): boolean {
  return kind === abandonedKind || kind === retainedKind;
}

/** Everything of the run's that is not known to be gone, with why. */
export function remainingItems(draft: Draft): ReceiptItem[] {
  // Everything has a finalizer on it for a moment, and saying so each time would be a write for nothing.
  const slow = draft.observed.children.some(({ blocker }) => blocker) && draft.due(draft.reach('teardown') + 2000);
  const children = draft.observed.children
    .filter(({ state }) => state !== 'absent')
    .map((child): ReceiptItem => {
      const { kind, name, namespace, target, blocker } = child;
      const reason =
        child.state === 'present' ? draft.lastAttempt({ type: 'remove', child })?.error : slow ? blocker : undefined;
      return { kind, name, namespace, target, reason: reason && clip(reason) };
    });
  return [...children, ...draft.observed.targets.flatMap((target) => remainderOf(draft, target))];
}

function remainderOf(draft: Draft, { name: target, clusterName: name, cluster, footprint }: TargetView): ReceiptItem[] {
  if (footprint === 'none') {
    const cleared = draft.status.targets?.some((each) => each.name === target && each.phase === 'Deleted');
    const reason = draft.lastAttempt({ type: 'drainCluster', target })?.error;
    const undeployed = draft.children('application', target).every(({ state }) => state === 'absent');
    return cleared || !undeployed ? [] : [{ kind: 'Claims', name, target, reason }];
  }
  if (cluster.kind === 'absent') return [];
  const observed =
    cluster.kind === 'deleting'
      ? `waiting for ${cluster.waitingFor}`
      : cluster.kind === 'unknown'
        ? cluster.message
        : undefined;
  const reason = draft.lastAttempt({ type: 'deleteCluster', target })?.error ?? observed;
  return [{ kind: footprint === 'cluster' ? 'Cluster' : 'Namespaces', name, target, reason: reason && clip(reason) }];
}

/** An item counts as removed once it was seen to exist, and then seen not to. */
export function updateReceipt(
  previous: Receipt | undefined,
  remaining: ReceiptItem[],
  abandoned: ReceiptItem[],
  overdue: boolean,
): Receipt {
  const { removed = [], pending = [], leftovers = [] } = previous ?? {};
  const remainingKeys = new Set(remaining.map(keyOf));
  const gone = [...removed, ...pending, ...leftovers].filter(
    (item) => !isLeftForGood(item) && !remainingKeys.has(keyOf(item)),
  );
  const unconfirmed = distinct([...leftovers.filter(isLeftForGood), ...abandoned]);
  return {
    removed: distinct(gone).map(({ kind, name, namespace, target }) => ({ kind, name, namespace, target })),
    pending: overdue ? [] : remaining,
    leftovers: overdue ? [...unconfirmed, ...remaining] : unconfirmed,
  };
}

export function describeItems(items: ReceiptItem[]): string {
  return sentence(items.map(({ kind, name, reason }) => `${kind} ${name}${reason ? ` (${reason})` : ''}`).join(', '));
}

function keyOf({ kind, name, namespace }: ReceiptItem): string {
  return `${kind} ${namespace ?? ''}/${name}`;
}

export function distinct(items: ReceiptItem[]): ReceiptItem[] {
  const seen = new Set<string>();
  return items.filter((item) => !seen.has(keyOf(item)) && seen.add(keyOf(item)));
}
