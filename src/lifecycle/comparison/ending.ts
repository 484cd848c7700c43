// When a comparison ends of its own accord, and with what verdict.
import type { TrialStatus } from '../../api/comparison/status.ts';
import { variantNames } from '../../api/comparison/variants.ts';
import type { ComparisonSpec } from '../../api/comparison/comparison.ts';
import type { TrialsReason } from '../../api/reasons.ts';
import type { Verdict } from '../../api/experiment/status.ts';
import { sentence } from '../ending.ts';
import { describeItems } from '../receipt.ts';
import type { Draft, Ending } from './draft.ts';
import { outlookOf } from './rounds.ts';
import { gaveData } from './trials.ts';

/** So many failures and no success mean that something is broken, not flaky. */
const failureLimit = 3;

export function completion(draft: Draft): Ending | undefined {
  const { spec } = draft.comparison;
  const { trials, freshClusters } = draft.status;
  if (trials.some(({ outcome }) => outcome === undefined)) return undefined;
  const { trials: planned, stop } = outlookOf(draft);
  if (trials.length < planned) return undefined;
  const counted = trials.filter(({ warmup }) => !warmup);
  const failed = counted.filter((trial) => !gaveData(trial, spec));
  const rounds = counted.length / variantNames(spec).length;
  const after = `after ${rounds} ${rounds === 1 ? 'round' : 'rounds'}.`;
  const why = stop && (stop === 'settled' ? `The answer was known ${after}` : `The time limit came ${after}`);
  if (failed.length === 0)
    return {
      verdict: 'passed',
      reason: 'Succeeded',
      message: [why, `All ${counted.length} trials gave their data.`, freshClusters].filter(Boolean).join(' '),
    };
  const broken = variantNames(spec).find((name) => failed.filter(({ variant }) => variant === name).length === rounds);
  if (broken !== undefined)
    return failure('VariantFailed', `No trial of ${broken} gave its data.`, trialsOf(failed, [broken]));
  const message = `${failed.length} of ${counted.length} trials did not give their data. ${latestOf(failed)}`;
  return { verdict: 'inconclusive', reason: 'TrialsFailed', message };
}

/** Why there is no point in going on. */
export function breakdown(draft: Draft): Ending | undefined {
  const refusal = draft.entries.map((entry) => draft.failedCreation(entry)).find((each) => each?.terminal);
  if (refusal)
    return {
      verdict: 'error',
      reason: 'TrialRefused',
      message: `An Experiment cannot be created: ${sentence(refusal.error)}`,
    };
  const ended = draft.status.trials.filter(({ outcome }) => outcome !== undefined);
  return lossOfClusters(draft) ?? contamination(draft) ?? hopelessness(draft.comparison.spec, ended);
}

function lossOfClusters(draft: Draft): Ending | undefined {
  const { trials, freshClusters } = draft.status;
  const holder = draft.holders.find((each) => each.cleanedUp || draft.childOf(each)?.status?.timeline?.ended);
  if (freshClusters || !holder) return undefined;
  const status = draft.childOf(holder)?.status;
  const cause = status?.message ?? `Experiment ${holder.experiment} was deleted.`;
  return trials.length > 0
    ? { verdict: 'error', reason: 'ClusterLost', message: `The shared clusters were lost. ${cause}` }
    : { verdict: 'error', reason: status?.reason ?? 'ClusterLost', message: cause };
}

/** What one trial left would be measured by the next, or would go on costing money with each. */
function contamination(draft: Draft): Ending | undefined {
  for (const trial of draft.status.trials) {
    const leftovers = draft.childOf(trial)?.status?.cleanup?.leftovers ?? [];
    if (leftovers.length === 0) continue;
    const message = `Stopped, since trial ${trial.number} could not be cleaned up: ${describeItems(leftovers)}`;
    return { verdict: 'error', reason: 'TrialLeftovers', message };
  }
  return undefined;
}

/** One broken variant among several is no reason to stop: the others can still be judged. */
function hopelessness(spec: ComparisonSpec, ended: TrialStatus[]): Ending | undefined {
  const names = variantNames(spec);
  const allFailed = (trials: TrialStatus[], least: number): boolean =>
    trials.length >= least && !trials.some((trial) => gaveData(trial, spec));
  const stop = (cause: string, trials: TrialStatus[]): Ending =>
    failure('StoppedEarly', `Stopped early: ${cause}.`, trials);

  if (allFailed(ended, Math.max(failureLimit, names.length)))
    return stop(`none of the first ${ended.length} trials gave its data`, ended);
  const streak = failureLimit * names.length;
  if (allFailed(ended.slice(-streak), streak))
    return stop(`none of the last ${streak} trials gave its data`, ended.slice(-streak));
  const baseline = spec.baseline ?? names[0];
  const sides = [names.filter((name) => name === baseline), names.filter((name) => name !== baseline)];
  const broken = sides.find((side) => side.every((name) => allFailed(trialsOf(ended, [name]), failureLimit)));
  return (
    broken &&
    stop(`no trial of ${broken.join(' or ')} gave its data, so nothing can be compared`, trialsOf(ended, broken))
  );
}

function failure(reason: TrialsReason, summary: string, trials: TrialStatus[]): Ending {
  const outcomes = trials.map(({ outcome }) => outcome);
  const verdict: Verdict = outcomes.includes('failed')
    ? 'failed'
    : outcomes.includes('error')
      ? 'error'
      : 'inconclusive';
  return { verdict, reason, message: `${summary} ${latestOf(trials)}` };
}

function trialsOf(trials: TrialStatus[], variants: string[]): TrialStatus[] {
  return trials.filter(({ variant }) => variants.includes(variant));
}

function latestOf(trials: TrialStatus[]): string {
  const last = trials.at(-1);
  return last ? `Trial ${last.number} (${last.variant}): ${sentence(last.message ?? String(last.outcome))}` : '';
}
