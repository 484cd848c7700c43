// One variant against the baseline on one metric, round by round.
import { alpha, pairedRoundsNeeded } from '../api/comparison/problems.ts';
import type { AnalysedMetric, Change, Method } from '../api/comparison/status.ts';
import { type Moments, momentsOf, sequenceInterval, sequenceP } from './confidence-sequence.ts';

/** The rounds in which both gave a value, and how many others there were. */
export type Pairs = { variant: string; values: [baseline: number, other: number][]; missing: number };

/** So many rounds meet a fault of one deployment in five, 95% of the time. */
export const roundsForEquivalence = 14;

const mostRoundsForeseen = 1000;

/** `toChange` turns a mean of `perRound` into a share of the baseline. A baseline of zero has none. */
type Scale = { perRound: number[]; toChange?: (mean: number) => number; note?: string };

function scaleOf({ values }: Pairs): Scale {
  if (values.flat().every((value) => value > 0))
    return { perRound: values.map(([baseline, other]) => Math.log(other / baseline)), toChange: Math.expm1 };
  const perRound = values.map(([baseline, other]) => other - baseline);
  if (perRound.every((each) => each === 0)) return { perRound, toChange: () => 0 };
  const size = Math.abs(momentsOf(values.map(([baseline]) => baseline)).mean);
  if (size === 0) return { perRound, note: "the baseline's mean is zero, so there is no percentage" };
  const note = "some values are zero or negative, so the change is the difference over the baseline's mean";
  return { perRound, toChange: (mean) => mean / size, note };
}

type Finding = 'higher' | 'lower' | 'equivalent' | undefined;

function findingOf(moments: Moments, { toChange }: Scale, margin: number, level: number): Finding {
  const interval = sequenceInterval(moments, level);
  if (!interval) return undefined;
  const matters = (mean: number): boolean => (toChange ? Math.abs(toChange(mean)) > margin : mean !== 0);
  if ((interval[0] > 0 || interval[1] < 0) && matters(moments.mean)) return moments.mean > 0 ? 'higher' : 'lower';
  return moments.n >= roundsForEquivalence && !interval.some(matters) ? 'equivalent' : undefined;
}

/** `tests` is how many such changes the comparison judges. */
export function pairedChange(metric: AnalysedMetric, pairs: Pairs, tests: number, method: Method): Change {
  const { variant, values, missing } = pairs;
  const named = { metric: metric.name, variant };
  if (values.length === 0)
    return { ...named, p: 1, pAdjusted: 1, verdict: 'inconclusive', note: 'no round gave a value of both' };
  const level = alpha / tests;
  const scale = scaleOf(pairs);
  const { perRound, toChange } = scale;
  const moments = momentsOf(perRound);
  const differences = momentsOf(values.map(([baseline, other]) => other - baseline));
  const find = (each: Moments): Finding => findingOf(each, scale, metric.margin, level);
  const found = find(moments);
  // A trial may fail because of what it would have measured, so each lost round counts against the finding.
  const adverse = -Math.sign(moments.mean) * Math.max(...perRound.map(Math.abs));
  const stands =
    missing === 0 ||
    (found !== 'equivalent' && found === find(momentsOf([...perRound, ...Array<number>(missing).fill(adverse)])));
  const { verdict, doubt } = !found
    ? { verdict: 'inconclusive' as const, doubt: whatWouldSettle(moments, find, level, method) }
    : stands
      ? verdictOf(found, metric)
      : {
          verdict: 'inconclusive' as const,
          doubt: `the ${missing === 1 ? 'round' : `${missing} rounds`} without a value could overturn it`,
        };
  const p = sequenceP(moments);
  return {
    ...named,
    change: toChange?.(moments.mean),
    interval: toChange && sequenceInterval(moments, level)?.map(toChange),
    difference: differences.mean,
    differenceInterval: sequenceInterval(differences, level),
    p,
    pAdjusted: Math.min(1, p * tests),
    verdict,
    note: [doubt, scale.note].filter(Boolean).join('; ') || undefined,
  };
}

function verdictOf(found: Finding, { better }: AnalysedMetric): { verdict: Change['verdict']; doubt?: string } {
  if (found === 'equivalent') return { verdict: found };
  if (better) return { verdict: found === better ? 'better' : 'worse' };
  const doubt = 'the change is significant and past the margin, but which way is better is not known';
  return { verdict: 'inconclusive', doubt };
}

/** It supposes that further rounds keep the mean and the spread of those so far. */
function whatWouldSettle(moments: Moments, find: (moments: Moments) => Finding, level: number, method: Method): string {
  const least = pairedRoundsNeeded(level);
  if (moments.n < 3) return `too few rounds: it takes at least ${least}`;
  let n = moments.n + 1;
  while (n <= mostRoundsForeseen && !find({ ...moments, n })) n++;
  const finer = method === 'paired' ? 'method: interleaved for a k6 load' : 'a longer load in each round';
  if (n > mostRoundsForeseen) return `more rounds would hardly settle it: try a wider margin, or ${finer}`;
  const more = Number((n - moments.n).toPrecision(2));
  return `about ${more} more ${more === 1 ? 'round' : 'rounds'} would settle it${more > 10 ? `, or fewer with ${finer}` : ''}`;
}
