// How long a run may live: its TTL, its budget, and being held up on purpose.
import { conditionOf } from '../api/conditions.ts';
import { hour, minute, parseDuration } from '../api/duration.ts';
import { ttlOf } from '../api/experiment.ts';
import { annotations } from '../api/names.ts';
import type { Draft } from './draft.ts';

export type Interruption = { reason: 'Expired' | 'Deleted' | 'Interrupted' | 'BudgetSpent'; message: string };

/** Whether the TTL has run out. A live run is warned a tenth of its TTL ahead, and at most ten minutes. */
export function trackExpiry(draft: Draft): boolean {
  const { spec, metadata } = draft.experiment;
  const ttl = Math.min(ttlOf(spec), draft.observed.maxTtl ?? Infinity);
  const expiry = Date.parse(metadata.creationTimestamp) + ttl;
  const expiresAt = (draft.status.expiresAt = new Date(expiry).toISOString().replace('.000', ''));

  if (!draft.reached('cleanedUp') && draft.due(expiry - Math.min(ttl / 10, 10 * minute))) {
    draft.condition(
      'Expiring',
      true,
      'Expiring',
      `Everything is removed at ${expiresAt}. To keep it: petri extend ${metadata.name} 1h`,
    );
  } else if (!draft.reached('cleanedUp') && conditionOf(draft.status, 'Expiring')) {
    draft.condition('Expiring', false, 'Extended', `The TTL now runs to ${expiresAt}.`);
  }
  return draft.due(expiry);
}

/** What ends the run now, whatever it is doing. */
export function interruptionOf(draft: Draft, expired: boolean): Interruption | undefined {
  const { spec, metadata } = draft.experiment;
  const { cost, timeline } = draft.status;
  const request = metadata.annotations?.[annotations.end];
  if (expired) return { reason: 'Expired', message: 'The TTL ran out' };
  if (metadata.deletionTimestamp) return { reason: 'Deleted', message: 'The Experiment was deleted' };
  if (request !== undefined)
    return { reason: 'Interrupted', message: `It was ended${request && ` (${request.slice(0, 200)})`}` };
  if (spec.budget === undefined || !cost?.hourly || !timeline.admitted) return undefined;
  const spentAt = Date.parse(timeline.admitted) + Math.ceil((spec.budget / cost.hourly) * hour);
  return draft.due(spentAt)
    ? { reason: 'BudgetSpent', message: `The budget of ${spec.budget} ${cost.currency} was spent` }
    : undefined;
}

/** Whether a run that has ended keeps its clusters for now. */
export function hold(draft: Draft): boolean {
  const { spec, metadata } = draft.experiment;
  const { verdict, workflowStatus, expiresAt } = draft.status;
  if (!draft.reached('admitted')) return false;

  const staysUp =
    spec.workflow?.completion?.mode === 'manual' || metadata.annotations?.[annotations.pauseAfter] === 'workflow';
  if (staysUp && workflowStatus?.uid) {
    holdUntil(draft, expiresAt);
    return true;
  }

  if (spec.keepOnFailure === undefined || (verdict !== 'failed' && verdict !== 'error')) return false;
  const until = draft.reach('ended') + parseDuration(spec.keepOnFailure);
  if (draft.due(until)) return false;
  holdUntil(
    draft,
    until < Date.parse(expiresAt ?? '') ? new Date(until).toISOString().replace(/\.\d+/, '') : expiresAt,
  );
  return true;
}

export function holdUntil(draft: Draft, time: string | undefined): void {
  draft.condition('CleanedUp', false, 'Held', `The clusters stay up until ${time}.`);
}
