// `--fail-if 'p95 > +5%'`: a limit on the change against the baseline, for CI.
import * as z from 'zod';
import { alpha } from '../api/comparison-problems.ts';
import type { Analysis, Change } from '../api/comparison-status.ts';
import { didYouMean } from '../api/problems.ts';

export type GateRule = {
  text: string;
  metric: string;
  operator: '>' | '>=' | '<' | '<=';
  /** A fraction of the baseline where `relative`, and otherwise in the metric's unit. */
  limit: number;
  relative: boolean;
};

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

/** The user's mistake, with a message fit to print. */
export class GateError extends Error {
  override readonly name = 'GateError';
}

const rulePattern = /^([^<>]+)([<>]=?)\s*([-+]?)((?:\d+(?:\.\d*)?|\.\d+))\s*(\S*)$/;

/** Throws a GateError. */
export function parseGate(text: string, metrics: { name: string; unit?: string }[]): GateRule {
  const refuse = (cause: string): GateError => new GateError(`--fail-if '${text}': ${cause}`);
  const match = rulePattern.exec(text.trim());
  if (!match) throw refuse("write a metric, > or <, and a change, such as 'p95 > +5%' or 'rps < -10%'");
  const [, left = '', operator = '', sign = '', amount = '', unit = ''] = match;
  const name = left.trim();
  const names = metrics.map((each) => each.name);
  const metric = metrics.find((each) => each.name === name);
  if (!metric)
    throw refuse(`"${name}" is not a metric here.${didYouMean(name, names) || ` There are: ${names.join(', ')}`}`);
  const relative = unit === '%';
  if (!relative && unit && unit !== metric.unit)
    throw refuse(
      `give the change in % or ${metric.unit ? `in ${metric.unit}` : 'as a plain number'}, not in "${unit}"`,
    );
  // 'p95 > 200' reads as a level, and 'rps < 5%' as a fall.
  if (!sign && Number(amount) !== 0 && !(relative && operator.startsWith('>')))
    throw refuse(
      `the limit is a change against the baseline, so give its sign: +${amount}${unit} or -${amount}${unit}`,
    );
  const limit = Number(`${sign}${amount}${relative ? 'e-2' : ''}`);
  return { text: text.trim(), metric: name, operator: operator as GateRule['operator'], limit, relative };
}

/** Every rule on every variant. It passes only where the data shows that no limit is crossed. */
export function applyGate(analysis: Analysis, rules: GateRule[]): Gate {
  const checks = rules.flatMap((rule) =>
    analysis.variants.slice(1).map((variant) => {
      const change = analysis.comparisons.find((each) => each.metric === rule.metric && each.variant === variant);
      const missing = analysis.summaries
        .filter((each) => each.metric === rule.metric && [variant, analysis.baseline].includes(each.variant))
        .reduce((sum, each) => sum + each.missing, 0);
      return { rule: rule.text, metric: rule.metric, variant, ...check(rule, change, missing) };
    }),
  );
  const all = checks.map(({ verdict }) => verdict);
  const undecided = all.includes('inconclusive') || (rules.length > 0 && checks.length === 0);
  return { verdict: all.includes('failed') ? 'failed' : undecided ? 'inconclusive' : 'passed', checks };
}

function check(rule: GateRule, change: Change | undefined, missing: number): Finding {
  // Any percentage of a baseline of zero is zero.
  const [interval, limit] =
    rule.relative && change?.interval
      ? [change.interval, rule.limit]
      : [change?.differenceInterval, rule.relative ? 0 : rule.limit];
  if (!change || !interval) return { verdict: 'inconclusive', message: 'there are too few values for an interval' };
  const side = rule.operator.startsWith('>') ? 1 : -1;
  const crossing = interval.filter((end) => side * end > side * limit || (rule.operator.length > 1 && end === limit));
  if (crossing.length === 1)
    return { verdict: 'inconclusive', message: 'the interval lies on both sides of the limit' };
  if (crossing.length === 0) {
    return missing > 0
      ? { verdict: 'inconclusive', message: `within the limit, but ${missing} of the trials gave no value` }
      : { verdict: 'passed', message: 'the whole interval is within the limit' };
  }
  // A rule that an unchanged variant would break demands an improvement, so needs no significant difference to fail.
  const claimsDifference = side * limit > 0 || (limit === 0 && rule.operator.length === 1);
  return claimsDifference && change.pAdjusted > alpha
    ? { verdict: 'inconclusive', message: 'past the limit, but not significant once all the tests are allowed for' }
    : { verdict: 'failed', message: 'the whole interval is past the limit' };
}
