// One experiment's metrics over time: where each changed, where runs are missing, and whether a recent change breaks a rule.
import type { Direction } from '../api/own-metrics.ts';
import { fewestValues, findSteps, type Segmentation, sizeOf } from './change-points.ts';
import { crosses, type GateRule } from './gate-rule.ts';
import type { Gate } from './gate.ts';

/** `values` has an entry for each run, oldest first. */
export type MetricSeries = { name: string; unit?: string; better?: Direction; values: (number | undefined)[] };

export type MetricHistory = MetricSeries & Segmentation;

export function historyOf(series: MetricSeries): MetricHistory {
  return { ...series, ...findSteps(series.values) };
}

/** No run between the one at `after` and the next, for `ms`. */
export type Gap = { after: number; ms: number };

/** Pauses well beyond the usual ones, among which the weekends of a weekday schedule count. */
export function gapsIn(times: number[]): Gap[] {
  const pauses = times.slice(1).map((time, after) => ({ after, ms: time - (times[after] ?? 0) }));
  const sorted = pauses.map(({ ms }) => ms).sort((a, b) => a - b);
  const quantile = (share: number): number => sorted[Math.floor(share * (sorted.length - 1))] ?? Infinity;
  const longest = Math.max(1.5 * quantile(0.5), 1.2 * quantile(0.88));
  return pauses.length < 4 ? [] : pauses.filter(({ ms }) => ms > longest);
}

export type HistoryCheck = { rule: string; metric: string; verdict: Gate['verdict']; message: string };

/** Holds the level of now against the level before the last `recent` runs, so a regression that was undone passes. */
export function checkRecent({ values, steps, outliers }: MetricHistory, rule: GateRule, recent: number): HistoryCheck {
  const found = (verdict: Gate['verdict'], message: string): HistoryCheck => ({
    rule: rule.text,
    metric: rule.metric,
    verdict,
    message,
  });
  const level = (from = 0, to?: number): number[] =>
    values.slice(from, to).flatMap((value, at) => (value === undefined || outliers.includes(from + at) ? [] : value));
  const earliest = steps.findIndex(({ first }) => first >= values.length - recent);
  if (earliest >= 0) {
    const before = level(steps[earliest - 1]?.first, steps[earliest]?.first).slice(-50);
    const { interval, differenceInterval } = sizeOf(before, level(steps.at(-1)?.first));
    const [ends, limit] =
      rule.relative && interval ? [interval, rule.limit] : [differenceInterval, rule.relative ? 0 : rule.limit];
    const crossing = ends.filter((end) => crosses({ ...rule, limit }, end)).length;
    const since = `the change since run ${(steps[earliest]?.first ?? 0) + 1}`;
    if (crossing === 2) return found('failed', `the whole interval of ${since} is past the limit`);
    if (crossing === 1) return found('inconclusive', `the interval of ${since} lies on both sides of the limit`);
  }
  if (values.at(-1) === undefined) return found('inconclusive', 'the latest run gave no value');
  if (earliest < 0 && values.filter((value) => value !== undefined).length < fewestValues)
    return found('inconclusive', `a change can be found only among ${fewestValues} values or more`);
  return found('passed', `no change in the last ${recent} runs is past the limit`);
}
