// One variant against the baseline, on one metric.
import { alpha, smallestP, trialsNeeded } from '../api/comparison/problems.ts';
import type { AnalysedMetric, Change } from '../api/comparison/status.ts';
import { effectOf, intervalOf } from './effect.ts';
import { mannWhitney } from './mann-whitney.ts';
import { medianOf } from './median.ts';
import { excessOutliers, outliersText, type Side } from './outliers.ts';

/** One variant's values of one metric, and how many of its trials gave none. */
export type Series = { variant: string; values: number[]; missing: number };

export type Evidence = Omit<Change, 'pAdjusted' | 'verdict'> & {
  /** The p-value if each missing trial had gone as far against the finding as it could. */
  worstP: number;
  /** What to call the change if it is significant; nothing where its estimate is within the margin. */
  finding?: 'better' | 'worse' | 'different';
  /** In words, where the variant is much worse than the baseline in a minority of its trials. */
  outliers?: string;
  /** Whether the interval lies within the margin: for the values there are, and wherever the missing ones fall. */
  contained: { observed: boolean; always: boolean };
  sizes: [number, number];
  missing: number;
  margin: number;
};

export function weigh(
  metric: AnalysedMetric,
  baseline: Series,
  other: Series,
  criticalU: (m: number, n: number) => number,
): Evidence {
  const [m, n] = [baseline.values.length, other.values.length];
  const missing = baseline.missing + other.missing;
  const base = {
    metric: metric.name,
    variant: other.variant,
    sizes: [m, n] as [number, number],
    missing,
    margin: metric.margin,
  };
  if (m === 0 || n === 0) {
    const note = `no trial of ${m === 0 ? baseline.variant : other.variant} gave a value`;
    return { ...base, p: 1, worstP: 1, contained: { observed: false, always: false }, note };
  }
  const { differences, difference, changes, change, ratios } = effectOf(baseline.values, other.values);
  const { p, direction } = mannWhitney(other.values, baseline.values);
  const trim = criticalU(m, n);
  const [allM, allN] = [m + baseline.missing, n + other.missing];
  const margin = changes ? metric.margin : 0;
  const within = (outermost: number): boolean =>
    intervalOf(changes ?? differences, outermost)?.every((end) => Math.abs(end) <= margin) ?? false;
  const unchanged = !changes && within(trim);
  const matters = (change ?? difference) * direction > margin;
  const fallback = changes
    ? "some values are zero or negative, so the change is the difference over the baseline's median"
    : "the baseline's median is zero, so there is no percentage";
  return {
    ...base,
    change: unchanged ? 0 : change,
    interval: unchanged ? [0, 0] : changes && intervalOf(changes, trim),
    difference,
    differenceInterval: intervalOf(differences, trim),
    p,
    worstP: missing > 0 ? Math.max(p, adverseP(baseline, other, direction)) : p,
    finding: matters ? findingOf(metric, direction) : undefined,
    outliers: outliersOf(metric, baseline, other),
    // Each pair with a missing value could lie at either end, and so uses up one of the pairs to be trimmed.
    contained: { observed: within(trim), always: within(criticalU(allM, allN) - (allM * allN - m * n)) },
    note: ratios || unchanged ? undefined : fallback,
  };
}

function findingOf({ better }: AnalysedMetric, direction: number): Evidence['finding'] {
  if (!better) return 'different';
  return direction > 0 === (better === 'higher') ? 'better' : 'worse';
}

function outliersOf({ better, margin }: AnalysedMetric, baseline: Series, other: Series): string | undefined {
  const sides: Side[] = better ? [better === 'lower' ? 1 : -1] : [1, -1];
  const allowance = margin * Math.abs(medianOf(baseline.values).median);
  const found = sides.map((side) => excessOutliers(baseline.values, other.values, side, allowance)).find(Boolean);
  return found && outliersText(found, [baseline.variant, other.variant], [baseline.values.length, other.values.length]);
}

export function decide(evidence: Evidence, adjusted: { p: number; worstP: number; tests: number }): Change {
  const { metric, variant, change, interval, difference, differenceInterval, p, finding, contained } = evidence;
  const shown = adjusted.worstP <= alpha ? finding : undefined;
  const typical = shown ?? (contained.always ? 'equivalent' : 'inconclusive');
  const outliers = typical === 'better' || typical === 'equivalent' ? evidence.outliers : undefined;
  const verdict = typical === 'different' || outliers ? 'inconclusive' : typical;
  const doubt =
    typical === 'different'
      ? 'the change is significant and past the margin, but which way is better is not known'
      : (outliers ?? (verdict === 'inconclusive' ? doubtAbout(evidence, adjusted) : undefined));
  const note = [doubt, evidence.note].filter(Boolean).join('; ') || undefined;
  return { metric, variant, change, interval, difference, differenceInterval, p, pAdjusted: adjusted.p, verdict, note };
}

function doubtAbout(evidence: Evidence, adjusted: { p: number; tests: number }): string | undefined {
  const { sizes, finding, contained, missing } = evidence;
  if (sizes.includes(0)) return undefined;
  if (contained.observed || (finding && adjusted.p <= alpha))
    return missing > 0
      ? `the ${missing === 1 ? 'trial' : `${missing} trials`} without a value could overturn it`
      : 'the failed trials of other variants or metrics could overturn it';
  if (adjusted.p <= alpha) return 'there is a difference, but it may be within the margin';
  if (smallestP(...sizes) * adjusted.tests > alpha)
    return `too few values: it takes at least ${trialsNeeded(adjusted.tests)} of each variant`;
  return whatWouldSettle(evidence);
}

/** It supposes that the estimate stays, and that the interval narrows with the square root of the trials. */
function whatWouldSettle({ change, interval, margin, sizes }: Evidence): string | undefined {
  if (change === undefined || !interval) return undefined;
  const size = Math.abs(change);
  const factor = ((interval[1] ?? 0) - (interval[0] ?? 0)) / 2 / (size > margin ? size : margin - size);
  const more = Math.ceil(Math.min(...sizes) * Math.max(0.5, factor ** 2 - 1));
  const finer = 'method: paired or interleaved';
  return more <= 1000
    ? `about ${Number(more.toPrecision(2))} more trials of each variant would settle it, or fewer with ${finer}`
    : `more trials would hardly settle it: try ${finer}`;
}

/** A trial may fail because of what it would have measured, so its absence is never taken as chance. */
function adverseP(baseline: Series, other: Series, direction: number): number {
  if (direction === 0) return 1;
  const filled = ({ values, missing }: Series, side: number): number[] => [
    ...values,
    ...Array.from({ length: missing }, () => side * Infinity),
  ];
  const adverse = mannWhitney(filled(other, -direction), filled(baseline, direction));
  return adverse.direction === direction ? adverse.p : 1;
}
