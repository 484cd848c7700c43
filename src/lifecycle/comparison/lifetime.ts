// How long a comparison may live: its TTL, and one budget for all its Experiments.
import { conditionOf, isTrue } from '../../api/conditions.ts';
import { costSoFar } from '../../api/cost.ts';
import { hour, minute } from '../../api/duration.ts';
import { ttlOf } from '../../api/experiment.ts';
import { annotations } from '../../api/names.ts';
import { childTtl } from './children.ts';
import type { Draft } from './draft.ts';

export type Interruption = { reason: 'Expired' | 'Deleted' | 'Interrupted' | 'BudgetSpent'; message: string };

/** Whether the TTL has run out. The warning comes a tenth of the TTL ahead, and at most ten minutes. */
export function trackExpiry(draft: Draft): boolean {
  const { spec, metadata } = draft.comparison;
  const ttl = Math.min(ttlOf(spec), draft.observed.maxTtl ?? Infinity);
  const expiry = Date.parse(metadata.creationTimestamp) + ttl;
  const expiresAt = (draft.status.expiresAt = new Date(expiry).toISOString().replace('.000', ''));
  if (isTrue(draft.status, 'CleanedUp')) return draft.due(expiry);

  const extend = `To keep it: petri extend ${metadata.name} 1h`;
  if (draft.due(expiry - Math.min(ttl / 10, 10 * minute))) {
    draft.condition('Expiring', true, 'Expiring', `Everything is removed at ${expiresAt}. ${extend}`);
  } else if (Date.parse(draft.status.progress?.estimatedEnd ?? '') > expiry) {
    draft.condition(
      'Expiring',
      true,
      'OutOfTime',
      `At this pace the trials will not be done by ${expiresAt}, when it is removed. ${extend}`,
    );
  } else if (conditionOf(draft.status, 'Expiring')) {
    draft.condition('Expiring', false, 'Extended', `The TTL now runs to ${expiresAt}.`);
  }
  return draft.due(expiry);
}

/** An edit of the Comparison's TTL reaches its Experiments, or the shared clusters would expire under it. */
export function passOnTtl(draft: Draft): void {
  const ttl = childTtl(draft.comparison, draft.observed.maxTtl);
  for (const child of draft.observed.children) {
    if (child.spec.ttl !== ttl && !child.metadata.deletionTimestamp) draft.actions.push({ type: 'setTtl', child, ttl });
  }
}

/** What ends the comparison now, whatever it is doing. */
export function interruptionOf(draft: Draft, expired: boolean): Interruption | undefined {
  const { spec, metadata } = draft.comparison;
  const request = metadata.annotations?.[annotations.end];
  if (expired) return { reason: 'Expired', message: 'The TTL ran out' };
  if (metadata.deletionTimestamp) return { reason: 'Deleted', message: 'The Comparison was deleted' };
  if (request !== undefined)
    return { reason: 'Interrupted', message: `It was ended${request && ` (${request.slice(0, 200)})`}` };
  if (spec.budget === undefined) return undefined;

  const { total, hourly } = spending(draft);
  const left = spec.budget - total;
  const spent = hourly > 0 ? draft.due(draft.now + Math.ceil((left / hourly) * hour)) : total > 0 && left <= 0;
  return spent
    ? { reason: 'BudgetSpent', message: `The budget of ${spec.budget} ${draft.status.cost?.currency} was spent` }
    : undefined;
}

/** What its Experiments have cost so far, and how fast that grows. */
export function spending(draft: Draft): { total: number; hourly: number } {
  const sum = { total: 0, hourly: 0 };
  for (const entry of draft.entries) {
    const status = draft.childOf(entry)?.status;
    sum.total += entry.cost ?? costSoFar(status, draft.now) ?? 0;
    if (entry.cost === undefined) sum.hourly += status?.cost?.hourly ?? 0;
  }
  return sum;
}
