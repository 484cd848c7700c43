// How long an Experiment keeps its clusters: until its budget is spent, or for as long as it is held up on purpose.
import { isTrue } from '../../api/conditions.ts';
import { hour, parseDuration } from '../../api/duration.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { annotations } from '../../api/names.ts';
import type { Draft } from './draft.ts';

export function isBudgetSpent(draft: Draft, budget: number): boolean {
  const { cost, timeline } = draft.status;
  if (!cost?.hourly || !timeline.admitted) return false;
  return draft.due(Date.parse(timeline.admitted) + Math.ceil((budget / cost.hourly) * hour));
}

/** Whether the run was made to stay up once it is deployed or tested, so that another round may follow. */
export function mayStayUp({ metadata, spec: { workflow } }: Experiment): boolean {
  return !workflow || workflow.completion?.mode === 'manual' || Boolean(metadata.annotations?.[annotations.pauseAfter]);
}

/** Whether a run that has ended keeps its clusters for now. */
export function hold(draft: Draft): boolean {
  const { spec, metadata } = draft.experiment;
  const { verdict, workflowStatus, expiresAt } = draft.status;
  if (!draft.reached('admitted')) return false;

  const staysUp =
    spec.workflow?.completion?.mode === 'manual' || metadata.annotations?.[annotations.pauseAfter] === 'workflow';
  // An update that fails leaves the clusters for the next one.
  const awaitsUpdate = draft.reached('restarted') && isTrue(draft.status, 'Provisioned') && mayStayUp(draft.experiment);
  if ((staysUp && workflowStatus?.uid) || awaitsUpdate) {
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
