// The outcomes of checking an Experiment or a Comparison that are the same for both kinds.
import { conditionOf } from '../api/conditions.ts';
import { formatDuration } from '../api/duration.ts';
import { formatProblem, type Problem } from '../api/problems.ts';
import type { RefusalReason } from '../api/reasons.ts';
import type { AnyAction } from './actions.ts';
import type { AnyStatus, PlanDraft } from './draft.ts';

export type Refused = { kind: 'refused'; reason: RefusalReason; message: string };

/** A lookup or a provider's check gave no answer. */
export type Unchecked = { kind: 'unchecked'; message: string };

export type AdmissionFailure = { verdict: 'error'; reason: RefusalReason | 'CheckTimedOut'; message: string };

const checkAgainMs = 2000;

export function refused(reason: RefusalReason, problems: Problem[]): Refused {
  return { kind: 'refused', reason, message: problems.map(formatProblem).join('\n') };
}

/** A refusal ends the run at once. A check that gets no answer is repeated, and ends the run after `timeout`. */
export function admissionFailure(
  draft: PlanDraft<AnyStatus, AnyAction>,
  admission: Refused | Unchecked,
  timeout: number,
): AdmissionFailure | undefined {
  const fail = (reason: AdmissionFailure['reason'], message: string): AdmissionFailure => {
    draft.condition('Admitted', false, reason, message);
    return { verdict: 'error', reason, message };
  };
  if (admission.kind === 'refused') return fail(admission.reason, admission.message);

  const message = `It cannot be checked yet: ${admission.message}`;
  draft.setMessage(message);
  // Admitted is Unknown only here, so its transition time leaves out any time spent in the queue.
  draft.condition('Admitted', undefined, 'Unchecked', message);
  if (draft.due(Date.parse(conditionOf(draft.status, 'Admitted')?.lastTransitionTime ?? '') + timeout))
    return fail('CheckTimedOut', `It could not be checked within ${formatDuration(timeout)}: ${admission.message}`);
  draft.wakeBy(draft.now + checkAgainMs);
  return undefined;
}
