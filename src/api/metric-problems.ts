// What a manifest says about a metric that cannot be true of it, or that could never fail a run.
import type { ComparisonSpec } from './comparison/comparison.ts';
import type { ExperimentSpec } from './experiment/experiment.ts';
import type { Criterion } from './experiment/measurements.ts';
import { plannedMetric, queryUnit } from './own-metrics.ts';
import type { Problem } from './problems.ts';
import { fits } from './units.ts';

/** Why a criterion on a share holds for every share from 0 to 1. `gte 0` only asks for a figure, unless a fall is what matters. */
export function unbreakableShareLimit({ metric, operator, value }: Criterion): string | undefined {
  const isFloor = /(^|\.)checks$/.test(metric);
  if (!{ lt: value > 1, lte: value >= 1, gt: value < 0, gte: value < 0 || (value === 0 && isFloor) }[operator])
    return undefined;
  const advice = value > 0 && value <= 100 ? `. For ${value}%, write ${Number(`${value}e-2`)}` : '';
  return `${metric} is a share from 0 to 1, so no run could break "${operator} ${value}"${advice}`;
}

export function criteriaProblems(spec: ExperimentSpec): Problem[] {
  return (spec.hypothesis?.successCriteria ?? []).flatMap((criterion, index) => {
    const message = unbreakableShareLimit(criterion);
    return message && plannedMetric(criterion.metric, spec)?.unit === 'ratio'
      ? [{ path: ['spec', 'hypothesis', 'successCriteria', index, 'value'], message }]
      : [];
  });
}

export function comparedMetricProblems({ metrics, template }: ComparisonSpec): Problem[] {
  return metrics.flatMap(({ name, unit, better }, index) => {
    const path = ['spec', 'metrics', index];
    const own = plannedMetric(name, template);
    const actual = own ? own.unit : queryUnit(name, template);
    const problems: Problem[] = [];
    if (unit && (own || actual) && !fits(unit, actual)) {
      const truth = actual ? `measured in ${actual}` : 'a count';
      problems.push({
        path: [...path, 'unit'],
        message: `${name} is ${truth}, so its unit cannot be "${unit}". Leave unit out`,
      });
    }
    if (better && own?.better && better !== own.better)
      problems.push({
        path: [...path, 'better'],
        message: `${own.better} is better for ${name}, not ${better}. Leave better out`,
      });
    if (!better && !own?.better)
      problems.push({ path, message: `say which way is better for ${name}: add "better: lower" or "better: higher"` });
    return problems;
  });
}

/** For the shares that only a run reveals, such as a k6 script's own Rate. */
export function criteriaGaps(
  spec: ExperimentSpec,
  metrics: { name: string; detail: { source: string; unit?: string } }[],
): string[] {
  const shares = metrics.filter(({ detail }) => detail.source === 'k6' && detail.unit === 'ratio');
  return (spec.hypothesis?.successCriteria ?? [])
    .filter(({ metric }) => shares.some(({ name }) => name === metric))
    .flatMap((criterion) => unbreakableShareLimit(criterion) ?? [])
    .map((cause) => `a criterion tests nothing: ${cause}`);
}
