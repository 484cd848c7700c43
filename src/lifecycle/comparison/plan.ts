// The lifecycle of a Comparison, as a pure function. Its status must be stored before its actions run.
import type { ComparisonStatus } from '../../api/comparison/status.ts';
import type { Comparison } from '../../api/comparison/comparison.ts';
import { conditionOf, isTrue } from '../../api/conditions.ts';
import { timeoutOf } from '../../api/experiment/experiment.ts';
import { hasFinalizer, shortHash } from '../../api/names.ts';
import type { Phase } from '../../api/experiment/status.ts';
import type { Plan } from '../actions.ts';
import { admissionFailure } from '../admission.ts';
import { type Interruption, interruptionOf, trackExpiry } from '../lifetime.ts';
import { isFinished } from '../owned.ts';
import { tearDown } from './cleanup.ts';
import { type Action, Draft, type Ending, type Observed } from './draft.ts';
import { breakdown, completion } from './ending.ts';
import { unequalConditions } from './isolation.ts';
import { isBudgetSpent, passOnTtl } from './lifetime.ts';
import { storeResult } from './store.ts';
import { advanceTrials, recordChildren, trackProgress } from './trials.ts';

export function planComparison(
  comparison: Comparison,
  observed: Observed,
  now: number,
): Plan<ComparisonStatus, Action> {
  const draft = new Draft(comparison, observed, now);
  const { status } = draft;
  recordChildren(draft);
  const expired = trackExpiry(draft, comparison, {
    maxTtl: observed.maxTtl,
    cleanedUp: isTrue(status, 'CleanedUp'),
    estimatedEnd: status.progress?.estimatedEnd,
  });
  const interruption = interruptionOf(draft, comparison, expired, (budget) => isBudgetSpent(draft, budget));

  if (!status.endedAt) {
    const ending =
      unequalConditions(draft) ??
      completion(draft) ??
      (interruption && interrupted(draft, interruption)) ??
      breakdown(draft) ??
      advance(draft);
    if (ending) recordEnding(draft, ending);
  }
  if (status.endedAt) tearDown(draft, interruption !== undefined);

  const leaving = expired || comparison.metadata.deletionTimestamp !== undefined;
  if (!leaving) passOnTtl(draft);
  if (status.endedAt) {
    const finished = observed.children.every(isFinished);
    if (storeResult(draft, finished ? 'final' : 'ended') && finished) closeRecord(draft, leaving);
  }

  trackProgress(draft);
  status.phase = phaseOf(draft);
  return draft.finish();
}

export function needsAdmission(comparison: Comparison): boolean {
  const { status, metadata } = comparison;
  return hasFinalizer(comparison) && !metadata.deletionTimestamp && !status?.endedAt && !isTrue(status, 'Admitted');
}

function advance(draft: Draft): Ending | undefined {
  const { comparison, observed, status } = draft;
  const { admission } = observed;
  if (!hasFinalizer(comparison)) return void draft.attempt({ type: 'addFinalizer' });
  if (admission) {
    if (admission.kind !== 'granted')
      return admissionFailure(draft, admission, timeoutOf(comparison.spec.template, 'provision'));
    const seed = comparison.spec.seed ?? Number.parseInt(shortHash(comparison.metadata.uid), 16);
    Object.assign(status, { frozen: admission.frozen, cost: admission.cost, seed });
    draft.condition('Admitted', true, 'Admitted', "Every variant's Components and templates are resolved and frozen.");
  }
  if (status.seed === undefined) return undefined;
  draft.condition('CleanedUp', false, 'InUse', 'The comparison is under way.');
  advanceTrials(draft, status.seed);
  return undefined;
}

function interrupted(draft: Draft, { reason, message }: Interruption): Ending {
  trackProgress(draft);
  const { done, total } = draft.status.progress ?? {};
  return { verdict: 'failed', reason, message: `${message} after ${done} of ${total} trials.` };
}

/** From here on the trials' outcomes are final, so the results are worked out once. */
function recordEnding(draft: Draft, { verdict, reason, message }: Ending): void {
  const { status } = draft;
  Object.assign(status, { verdict, reason, endedAt: draft.timestamp });
  draft.setMessage(message);
  for (const trial of status.trials) trial.outcome ??= 'cancelled';
  if (conditionOf(status, 'Expiring')?.reason === 'OutOfTime')
    draft.condition('Expiring', false, 'Ended', 'No trials are left to run.');
}

/** The trials' records stay as long as the Comparison's, and go before it. */
function closeRecord(draft: Draft, leaving: boolean): void {
  const { comparison, observed } = draft;
  if (leaving && observed.children.length > 0) {
    for (const child of observed.children)
      if (!child.metadata.deletionTimestamp) draft.attempt({ type: 'remove', owned: child });
  } else if (hasFinalizer(comparison)) {
    draft.attempt({ type: 'removeFinalizer' });
  } else if (leaving && !comparison.metadata.deletionTimestamp) {
    draft.attempt({ type: 'expire' });
  }
}

function phaseOf({ status }: Draft): Phase {
  if (status.verdict) return status.verdict === 'failed' || status.verdict === 'error' ? 'Failed' : 'Complete';
  if (status.trials.length > 0) return 'Running';
  return status.holder ? 'Provisioning' : 'Pending';
}
