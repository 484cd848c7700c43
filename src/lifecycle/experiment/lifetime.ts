// How long an Experiment keeps its clusters: until its budget is spent, or for as long as it is held up on purpose.
import { hour, parseDuration } from '../../api/duration.ts';
import { annotations } from '../../api/names.ts';
import type { Draft } from './draft.ts';

export function isBudgetSpent(draft: Draft, budget: number): boolean {
  const { cost, timeline } = draft.status;
  if (!cost?.hourly || !timeline.admitted) return false;
  return draft.due(Date.parse(timeline.admitted) + Math.ceil((budget / cost.hourly) * hour));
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
