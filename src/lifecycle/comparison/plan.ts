// The lifecycle of a Comparison, as a pure function. Its status must be stored before its actions run.
import type { ComparisonStatus } from '../../api/comparison-status.ts';
import type { Comparison } from '../../api/comparison.ts';
import { conditionOf, isTrue } from '../../api/conditions.ts';
import { finalizer, shortHash } from '../../api/names.ts';
import type { Phase } from '../../api/status.ts';
import { isFinished } from '../offspring.ts';
import { tearDown } from './cleanup.ts';
import { type Action, Draft, type Ending, type Observed } from './draft.ts';
import { breakdown, completion } from './ending.ts';
import { unequalConditions } from './isolation.ts';
import { type Interruption, interruptionOf, passOnTtl, trackExpiry } from './lifetime.ts';
import { advanceTrials, recordChildren, trackProgress } from './trials.ts';

export type Plan = { status: ComparisonStatus; actions: Action[]; wakeAt?: number };

export function planComparison(comparison: Comparison, observed: Observed, now: number): Plan {
  const draft = new Draft(comparison, observed, now);
  const { status } = draft;
  recordChildren(draft);
  const expired = trackExpiry(draft);
  const interruption = interruptionOf(draft, expired);

  if (!status.endedAt) {
    const ending =
      unequalConditions(draft) ??
      completion(draft) ??
      (interruption && interrupted(draft, interruption)) ??
      breakdown(draft) ??
      advance(draft);
    if (ending) conclude(draft, ending);
  }
  if (status.endedAt) tearDown(draft, interruption !== undefined);

  const leaving = expired || comparison.metadata.deletionTimestamp !== undefined;
  if (!leaving) passOnTtl(draft);
  if (status.endedAt && observed.children.every(isFinished)) closeRecord(draft, leaving);

  trackProgress(draft);
  status.phase = phaseOf(draft);
  return { status, actions: draft.actions, wakeAt: draft.wakeAt === Infinity ? undefined : draft.wakeAt };
}

export function needsAdmission(comparison: Comparison): boolean {
  const { status } = comparison;
  return isClaimed(comparison) && !status?.endedAt && !isTrue(status, 'Admitted');
}

function isClaimed({ metadata }: Comparison): boolean {
  return metadata.finalizers?.includes(finalizer) ?? false;
}

function advance(draft: Draft): Ending | undefined {
  const { comparison, observed, status } = draft;
  if (!isClaimed(comparison)) return void draft.actions.push({ type: 'claim' });
  if (observed.admission?.kind === 'refused') {
    const { reason, message } = observed.admission;
    draft.condition('Admitted', false, reason, message);
    return { verdict: 'error', reason, message };
  }
  if (observed.admission) {
    const { frozen, cost } = observed.admission;
    const seed = comparison.spec.seed ?? Number.parseInt(shortHash(comparison.metadata.uid), 16);
    Object.assign(status, { frozen, cost, seed });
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
function conclude(draft: Draft, { verdict, reason, message }: Ending): void {
  const { status } = draft;
  Object.assign(status, { verdict, reason, endedAt: draft.timestamp });
  draft.say(message);
  for (const trial of status.trials) trial.outcome ??= 'cancelled';
  if (conditionOf(status, 'Expiring')?.reason === 'OutOfTime')
    draft.condition('Expiring', false, 'Ended', 'No trials are left to run.');
}

/** The trials' records stay as long as the Comparison's, and go before it. */
function closeRecord(draft: Draft, leaving: boolean): void {
  const { comparison, observed, actions } = draft;
  if (leaving && observed.children.length > 0) {
    for (const child of observed.children)
      if (!child.metadata.deletionTimestamp) actions.push({ type: 'remove', child });
  } else if (isClaimed(comparison)) {
    actions.push({ type: 'release' });
  } else if (leaving && !comparison.metadata.deletionTimestamp) {
    actions.push({ type: 'expire' });
  }
}

function phaseOf({ status }: Draft): Phase {
  if (status.verdict) return status.verdict === 'failed' || status.verdict === 'error' ? 'Failed' : 'Complete';
  if (status.trials.length > 0) return 'Running';
  return status.holder ? 'Provisioning' : 'Pending';
}
