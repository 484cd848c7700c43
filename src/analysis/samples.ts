// Trials' values, arranged for a test.
import type { TrialStatus } from '../api/comparison/status.ts';
import type { Pairs } from './paired.ts';
import type { Series } from './verdict.ts';

/** One trial's value of one metric. Without a finite `value` it is a trial that failed or did not report it. */
export type Sample = { variant: string; metric: string; value?: number; round?: number | string };

/** Of one metric and variant. Every pair of values is held in memory. */
export const maxSamples = 2000;

/** Warm-up is left out, and so are trials that were stopped from outside. One that did not pass is missing. */
export function samplesOf(trials: TrialStatus[], metrics: { name: string }[]): Sample[] {
  const hasEnded = ({ outcome }: TrialStatus): boolean => outcome !== undefined && outcome !== 'cancelled';
  const cutShort = new Set(trials.flatMap((trial) => (hasEnded(trial) ? [] : (trial.round ?? []))));
  return trials
    .filter((trial) => !trial.warmup && hasEnded(trial) && !cutShort.has(trial.round ?? NaN))
    .flatMap(({ variant, outcome, values, round }) =>
      metrics.map(({ name }) => ({
        variant,
        metric: name,
        value: outcome === 'passed' ? values?.[name] : undefined,
        ...(round !== undefined && { round }),
      })),
    );
}

function isValue(value: number | undefined): value is number {
  return Number.isFinite(value);
}

/** `samples` are of one metric. */
export function seriesOf(samples: Sample[], variant: string): Series {
  const own = samples.filter((sample) => sample.variant === variant);
  if (own.length > maxSamples)
    throw new RangeError(
      `"${variant}" has ${own.length} values of one metric, and the most is ${maxSamples}. Give one value per trial, not per request.`,
    );
  const values = own.map(({ value }) => value).filter(isValue);
  return { variant, values, missing: own.length - values.length };
}

/** `samples` are of one metric, with at most one for each variant and round. */
export function pairsOf(samples: Sample[], baseline: string, variant: string): Pairs {
  const [firsts, seconds] = [baseline, variant].map(
    (name) => new Map(samples.filter((each) => each.variant === name).map(({ round, value }) => [round, value])),
  );
  const rounds = new Set([...(firsts?.keys() ?? []), ...(seconds?.keys() ?? [])]);
  const values = [...rounds].flatMap((round): Pairs['values'] => {
    const [first, second] = [firsts?.get(round), seconds?.get(round)];
    return isValue(first) && isValue(second) ? [[first, second]] : [];
  });
  return { variant, values, missing: rounds.size - values.length };
}
