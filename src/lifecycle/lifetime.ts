// What ends an Experiment or a Comparison early: its TTL, its deletion, a request, or its budget.
import { conditionOf } from '../api/conditions.ts';
import { minute } from '../api/duration.ts';
import { type ExperimentSpec, ttlOf } from '../api/experiment/experiment.ts';
import { annotations } from '../api/names.ts';
import type { InterruptionReason } from '../api/reasons.ts';
import type { Cost } from '../api/experiment/status.ts';
import type { AnyAction } from './actions.ts';
import type { AnyStatus, PlanDraft } from './draft.ts';

export type Interruption = { reason: InterruptionReason; message: string };

type Draft = PlanDraft<AnyStatus & { expiresAt?: string; cost?: Cost }, AnyAction>;

type Run = { kind: string; spec: Pick<ExperimentSpec, 'ttl' | 'ttlDays' | 'budget'> };

export type ExpiryOptions = {
  /** The hub's limit on any TTL. */
  maxTtl?: number;
  /** A run that is cleaned up has nothing left to lose, and gets no warning. */
  cleanedUp: boolean;
  /** When a Comparison's trials will be done at their present pace. */
  estimatedEnd?: string;
};

/** Whether the TTL has run out. A live run is warned a tenth of its TTL ahead, and at most ten minutes. */
export function trackExpiry(draft: Draft, { spec }: Run, { maxTtl, cleanedUp, estimatedEnd }: ExpiryOptions): boolean {
  const { name, creationTimestamp } = draft.metadata;
  const ttl = Math.min(ttlOf(spec), maxTtl ?? Infinity);
  const expiry = Date.parse(creationTimestamp) + ttl;
  const expiresAt = (draft.status.expiresAt = new Date(expiry).toISOString().replace('.000', ''));
  if (cleanedUp) return draft.due(expiry);

  const extend = `To keep it: petri extend ${name} 1h`;
  if (draft.due(expiry - Math.min(ttl / 10, 10 * minute))) {
    draft.condition('Expiring', true, 'Expiring', `Everything is removed at ${expiresAt}. ${extend}`);
  } else if (estimatedEnd !== undefined && Date.parse(estimatedEnd) > expiry) {
    const message = `At this pace the trials will not be done by ${expiresAt}, when it is removed. ${extend}`;
    draft.condition('Expiring', true, 'OutOfTime', message);
  } else if (conditionOf(draft.status, 'Expiring')) {
    draft.condition('Expiring', false, 'Extended', `The TTL now runs to ${expiresAt}.`);
  }
  return draft.due(expiry);
}

/** What ends the run now, whatever the run is doing. */
export function interruptionOf(
  { metadata, status }: Draft,
  { kind, spec: { budget } }: Run,
  expired: boolean,
  isSpent: (budget: number) => boolean,
): Interruption | undefined {
  const request = metadata.annotations?.[annotations.end];
  if (expired) return { reason: 'Expired', message: 'The TTL ran out' };
  if (metadata.deletionTimestamp) return { reason: 'Deleted', message: `The ${kind} was deleted` };
  if (request !== undefined)
    return { reason: 'Interrupted', message: `It was ended${request && ` (${request.slice(0, 200)})`}` };
  return budget !== undefined && isSpent(budget)
    ? { reason: 'BudgetSpent', message: `The budget of ${budget} ${status.cost?.currency} was spent` }
    : undefined;
}
