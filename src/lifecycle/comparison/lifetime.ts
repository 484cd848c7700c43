// A Comparison's TTL and budget cover all its Experiments.
import { costSoFar } from '../../api/cost.ts';
import { hour } from '../../api/duration.ts';
import { childTtl } from './children.ts';
import type { Draft } from './draft.ts';

/** An edit of the Comparison's TTL reaches its Experiments, or the shared clusters would expire under it. */
export function passOnTtl(draft: Draft): void {
  const ttl = childTtl(draft.comparison, draft.observed.maxTtl);
  for (const child of draft.observed.children) {
    if (child.spec.ttl !== ttl && !child.metadata.deletionTimestamp)
      draft.attempt({ type: 'setTtl', owned: child, ttl });
  }
}

export function isBudgetSpent(draft: Draft, budget: number): boolean {
  const { total, hourly } = spending(draft);
  const left = budget - total;
  return hourly > 0 ? draft.due(draft.now + Math.ceil((left / hourly) * hour)) : total > 0 && left <= 0;
}

/** What the Comparison's Experiments have cost so far, and how fast that grows. */
export function spending(draft: Draft): { total: number; hourly: number } {
  const sum = { total: 0, hourly: 0 };
  for (const entry of draft.entries) {
    const status = draft.childOf(entry)?.status;
    sum.total += entry.cost ?? costSoFar(status, draft.now) ?? 0;
    if (entry.cost === undefined) sum.hourly += status?.cost?.hourly ?? 0;
  }
  return sum;
}
