// Which metrics `petri compare` judges, which way is better for each, and the rules of its gate.
import type { MetricToJudge } from '../../analysis/analyse.ts';
import type { Sample } from '../../analysis/samples.ts';
import { type GatedMetric, GateError, type GateRule, parseGate, sideOf } from '../../analysis/gate-rule.ts';
import { outOfReach } from '../../analysis/gate.ts';
import { alpha } from '../../api/comparison/problems.ts';
import type { Analysis, Method } from '../../api/comparison/status.ts';
import { namedMetric } from '../../api/own-metrics.ts';
import { didYouMean } from '../../api/problems.ts';
import { type DescribedMetric, parseMargin } from '../../report/csv/trials-csv.ts';
import { InputError } from '../../system/errors.ts';
import type { Evidence } from './saved-trials.ts';

export type MetricOptions = {
  failIf?: string[];
  metric?: string[];
  higherIsBetter?: string[];
  lowerIsBetter?: string[];
  margin?: string;
  method?: Method;
};

/** The names that a metric answers to: `fast/p95`, from a comparison of comparisons, is also `p95`. */
function aliasesOf({ name }: DescribedMetric): string[] {
  return [name, name.slice(name.lastIndexOf('/') + 1)];
}

function matching(name: string, metrics: DescribedMetric[]): string[] {
  const exact = metrics.some((metric) => metric.name === name);
  return exact ? [name] : metrics.filter((metric) => aliasesOf(metric).includes(name)).map((metric) => metric.name);
}

function named(flag: string, values: string[] = [], metrics: DescribedMetric[]): string[] {
  const known = metrics.map(({ name }) => name);
  return values
    .flatMap((value) => (known.includes(value) ? value : value.split(',')))
    .flatMap((name) => {
      const found = matching(name.trim(), metrics);
      if (found.length) return found;
      throw new InputError(
        `${flag}: "${name}" is not a metric here.${didYouMean(name, known) || ` There are: ${known.join(', ')}`}`,
      );
    });
}

/** With the directions that the flags give. A metric whose direction nobody has stated is left without one. */
export function directedMetrics(metrics: DescribedMetric[], options: MetricOptions): DescribedMetric[] {
  const higher = named('--higher-is-better', options.higherIsBetter, metrics);
  const lower = named('--lower-is-better', options.lowerIsBetter, metrics);
  const both = higher.find((name) => lower.includes(name));
  if (both) throw new InputError(`"${both}" is given to both --higher-is-better and --lower-is-better.`);
  return metrics.map((metric) => {
    const { name, better, own } = metric;
    const told = higher.includes(name) ? 'higher' : lower.includes(name) ? 'lower' : undefined;
    if (own && better && told && told !== better)
      throw new InputError(`--${told}-is-better: Petri measured ${name} itself, and ${better} is better for it.`);
    return { ...metric, better: told ?? better };
  });
}

/** Where the values show more of a metric's range than its unit does. */
function withRange(metric: DescribedMetric, samples: Sample[]): GatedMetric {
  const values = samples.flatMap((sample) => (sample.metric === metric.name ? (sample.value ?? []) : []));
  if (values.some((value) => value < 0)) return { ...metric, range: {} };
  const own = metric.unit ? undefined : namedMetric(aliasesOf(metric)[1] ?? '', undefined);
  if (!own) return metric;
  const isShare = own.unit === 'ratio' && values.every((value) => value <= 1);
  return { ...metric, range: { min: 0, max: isShare ? 1 : undefined } };
}

export function rulesOf(texts: string[] = [], metrics: DescribedMetric[], samples: Sample[]): GateRule[] {
  const aliased = [...new Set(metrics.flatMap(aliasesOf))].map((name) => ({ name }));
  return texts.flatMap((text) => {
    const name = text.split(/[<>]/)[0]?.trim() ?? '';
    const meant = metrics.filter((metric) => matching(name, metrics).includes(metric.name));
    // With no metric of that name, parsing gives the error.
    if (!meant.length) return parseGate(text, aliased);
    return meant.map((metric) => {
      const rule = parseGate(text, [{ ...withRange(metric, samples), name }]);
      return { ...rule, metric: metric.name, text: rule.text.replace(name, () => metric.name) };
    });
  });
}

export function chooseMetrics(
  { metrics, optional }: Evidence,
  options: MetricOptions,
  rules: GateRule[],
): MetricToJudge[] {
  const margin = options.margin === undefined ? undefined : parseMargin(options.margin);
  if (Number.isNaN(margin))
    throw new InputError(`--margin ${options.margin}: give a percentage below 100, such as 5% or 2.5%.`);
  const asked = [...named('--metric', options.metric, metrics), ...rules.map(({ metric }) => metric)];
  const chosen = metrics.filter(({ name }) => asked.includes(name) || (!options.metric && !optional.includes(name)));
  if (!chosen.length) throw new InputError('The runs have no metric in common, so there is nothing to compare.');
  return chosen.map(({ name, unit, better, margin: saved }) => ({ name, unit, better, margin: margin ?? saved }));
}

/** Throws a GateError for a rule that the data shows to be out of reach, or that may point the wrong way. */
export function refuseBlindRules({ baseline, metrics, summaries, comparisons }: Analysis, rules: GateRule[]): void {
  for (const rule of rules) {
    const { median } = summaries.find(({ metric, variant }) => metric === rule.metric && variant === baseline) ?? {};
    const unreachable = median !== undefined && outOfReach(rule, median);
    if (unreachable) throw new GateError(`--fail-if '${rule.text}': ${unreachable}`);
    const { better, margin = 0 } = metrics.find(({ name }) => name === rule.metric) ?? {};
    const side = sideOf(rule);
    if (better || rules.some((other) => other.metric === rule.metric && sideOf(other) !== side)) continue;
    const opposite = comparisons.find(
      ({ metric, change, difference = 0, p }) =>
        metric === rule.metric && p <= alpha && -side * (change ?? difference) > (change === undefined ? 0 : margin),
    );
    if (opposite)
      throw new GateError(
        `--fail-if '${rule.text}': ${rule.metric} ${side > 0 ? 'fell' : 'rose'} in ${opposite.variant}, which the rule does not limit, and that may be a regression. Say which way is better, with --higher-is-better or --lower-is-better.`,
      );
  }
}
