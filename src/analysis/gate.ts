// `--fail-if 'p95 > +5%'`: a limit on the change against the baseline, for CI.
import * as z from 'zod';
import { alpha } from '../api/comparison/problems.ts';
import type { Analysis, Change, TrialStatus } from '../api/comparison/status.ts';
import { crosses, type GateRule, sideOf } from './gate-rule.ts';
import { medianOf } from './median.ts';
import { excessOutliers, outliersText } from './outliers.ts';
import { pairsOf, type Sample, samplesOf, seriesOf } from './samples.ts';
import type { Series } from './verdict.ts';

const gateVerdict = z.enum(['passed', 'failed', 'inconclusive']);

export const gate = z.strictObject({
  verdict: gateVerdict,
  checks: z.array(
    z.strictObject({
      rule: z.string(),
      metric: z.string(),
      variant: z.string(),
      verdict: gateVerdict,
      message: z.string(),
    }),
  ),
});

export type Gate = z.infer<typeof gate>;

type Finding = { verdict: Gate['verdict']; message: string };

/** For a Comparison's result. */
export function applyGate(result: Analysis & { trials: TrialStatus[] }, rules: GateRule[]): Gate {
  return checkGate(result, samplesOf(result.trials, result.metrics), rules);
}

/** Every rule on every variant. It passes only where the data shows that no limit is crossed. */
export function checkGate(analysis: Analysis, samples: Sample[], rules: GateRule[]): Gate {
  const checks = rules.flatMap((rule) => {
    const own = samples.filter(({ metric }) => metric === rule.metric);
    const baseline = seriesOf(own, analysis.baseline);
    return analysis.variants.slice(1).map((variant) => {
      const change = analysis.comparisons.find((each) => each.metric === rule.metric && each.variant === variant);
      const doubt = (): string | undefined =>
        analysis.method
          ? doubtAboutRounds(rule, baseline, pairsOf(own, analysis.baseline, variant).missing)
          : doubtAbout(rule, baseline, seriesOf(own, variant));
      const finding = check(rule, change, doubt);
      return { rule: rule.text, metric: rule.metric, variant, ...finding };
    });
  });
  const all = checks.map(({ verdict }) => verdict);
  const undecided = all.includes('inconclusive') || (rules.length > 0 && checks.length === 0);
  return { verdict: all.includes('failed') ? 'failed' : undecided ? 'inconclusive' : 'passed', checks };
}

function check(rule: GateRule, change: Change | undefined, findDoubt: () => string | undefined): Finding {
  // Any percentage of a baseline of zero is zero. A limit of zero is a percentage too.
  const [interval, limit] =
    (rule.relative || rule.limit === 0) && change?.interval
      ? [change.interval, rule.limit]
      : [change?.differenceInterval, rule.relative ? 0 : rule.limit];
  if (!change || !interval) return { verdict: 'inconclusive', message: 'there are too few values for an interval' };
  const side = sideOf(rule);
  const crossing = interval.filter((end) => crosses({ ...rule, limit }, end));
  if (crossing.length === 1)
    return { verdict: 'inconclusive', message: 'the interval lies on both sides of the limit' };
  if (crossing.length === 0) {
    const doubt = findDoubt();
    return doubt
      ? { verdict: 'inconclusive', message: doubt }
      : { verdict: 'passed', message: 'the whole interval is within the limit' };
  }
  // A rule that an unchanged variant would break demands an improvement, so needs no significant difference to fail.
  const claimsDifference = side * limit > 0 || (limit === 0 && rule.operator.length === 1);
  return claimsDifference && change.pAdjusted > alpha
    ? { verdict: 'inconclusive', message: 'past the limit, but not significant once all the tests are allowed for' }
    : { verdict: 'failed', message: 'the whole interval is past the limit' };
}

/** Why an interval within the limit is not enough to pass. */
function doubtAbout(rule: GateRule, baseline: Series, other: Series): string | undefined {
  const missing = baseline.missing + other.missing;
  if (missing > 0) return `within the limit, but ${missing} of the trials gave no value`;
  const { median } = medianOf(baseline.values);
  const side = sideOf(rule);
  const allowance = side * rule.limit * (rule.relative ? Math.abs(median) : 1);
  const outliers = excessOutliers(baseline.values, other.values, side, allowance);
  if (!outliers) return outOfReach(rule, median);
  const text = outliersText(outliers, [baseline.variant, other.variant], [baseline.values.length, other.values.length]);
  return `the typical trial is within the limit, but ${text}`;
}

/** The same for a paired method, whose interval already grows with each slow round. */
function doubtAboutRounds(rule: GateRule, baseline: Series, missing: number): string | undefined {
  if (missing > 0) return `within the limit, but ${missing} of the rounds gave no value`;
  return outOfReach(rule, medianOf(baseline.values).median);
}

/** Where even the worst value that the metric can have would keep the rule, given the baseline's median. */
export function outOfReach(rule: GateRule, median: number): string | undefined {
  const worst = sideOf(rule) > 0 ? rule.range.max : rule.range.min;
  // Any percentage of a baseline of zero is zero.
  if (worst === undefined || (rule.relative && median === 0 && worst !== 0)) return undefined;
  if (crosses(rule, (worst - median) / (rule.relative ? Math.abs(median) : 1))) return undefined;
  return `no regression could break the rule: the baseline's ${rule.metric} is ${Number(median.toPrecision(4))}, and the worst possible is ${worst}`;
}
