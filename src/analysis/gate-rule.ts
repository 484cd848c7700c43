// Reads `--fail-if 'p95 > +5%'`, and refuses a rule that no regression could break.
import { type Direction, namedMetric } from '../api/own-metrics.ts';
import { didYouMean } from '../api/problems.ts';
import { convert, unitOf } from '../api/units.ts';
import type { Side } from './outliers.ts';

export type GateRule = {
  text: string;
  metric: string;
  operator: '>' | '>=' | '<' | '<=';
  /** A fraction of the baseline where `relative`, and otherwise in the metric's unit. */
  limit: number;
  relative: boolean;
  /** The lowest and highest value that the metric can have, where those are known. */
  range: Range;
};

export type Range = { min?: number; max?: number };

/** Without a `range`, the unit gives it. */
export type GatedMetric = { name: string; unit?: string; better?: Direction; range?: Range };

/** The user's mistake, with a message fit to print. */
export class GateError extends Error {
  override readonly name = 'GateError';
}

const rulePattern = /^([^<>]+)([<>]=?)\s*([-+]?)((?:\d+(?:\.\d*)?|\.\d+))\s*(\S*)$/;

/** Throws a GateError. */
export function parseGate(text: string, metrics: GatedMetric[]): GateRule {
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
  const written = Number(`${sign}${amount}${relative ? 'e-2' : ''}`);
  const limit = relative || !unit ? written : convert(written, unit, metric.unit);
  if (limit === undefined)
    throw refuse(
      `give the change in % or ${metric.unit ? `in ${metric.unit}` : `as a plain number (the unit of ${name} is not known)`}, not in "${unit}"`,
    );
  const rise = operator.startsWith('>');
  if (metric.better === (rise ? 'higher' : 'lower'))
    throw refuse(
      `${metric.better} is better for ${name}, and the rule says when to fail, so it would let any large regression pass. To fail on one, write '${name} ${rise ? '< -' : '> +'}${amount}${unit}'`,
    );
  // 'p95 > 200' reads as a level, and 'rps < 5%' as a fall.
  if (!sign && limit !== 0 && !(relative && rise))
    throw refuse(
      `the limit is a change against the baseline, so give its sign: +${amount}${unit} or -${amount}${unit}`,
    );
  const range = metric.range ?? rangeOf(metric, relative);
  const rule = { text: text.trim(), metric: name, operator: operator as GateRule['operator'], limit, relative, range };
  const { min, max } = range;
  if (relative && !rise && min === 0 && !crosses(rule, -1))
    throw refuse(`${name} cannot fall by more than 100%, so no regression could break the rule. Half is -50%`);
  if (!relative && min !== undefined && max !== undefined && !crosses(rule, sideOf(rule) * (max - min)))
    throw refuse(
      `${name} is a share from ${min} to ${max}, so no regression could break the rule. One percentage point is ${max / 100}`,
    );
  return rule;
}

/** Petri's own ratios are shares, while a user's may be above 1. A metric with no known unit may be negative. */
function rangeOf({ name, unit }: GatedMetric, relative: boolean): Range {
  const { dimension } = unitOf(unit) ?? {};
  const own = dimension === 'share' && unit && namedMetric(name, unit);
  if (own) return { min: 0, max: convert(1, 'ratio', unit) };
  return relative || (dimension && dimension !== 'share') ? { min: 0 } : {};
}

export function sideOf({ operator }: GateRule): Side {
  return operator.startsWith('>') ? 1 : -1;
}

/** Whether a change of this size breaks the rule. */
export function crosses(rule: GateRule, change: number): boolean {
  return sideOf(rule) * change > sideOf(rule) * rule.limit || (rule.operator.length > 1 && change === rule.limit);
}
