import type { Criterion, Findings } from '../../api/experiment/measurements.ts';
import type { JudgementReason } from '../../api/reasons.ts';
import { type ExperimentStatus, maxStatusMetrics, type Verdict } from '../../api/experiment/status.ts';
import { sentence } from '../ending.ts';

export type Judgement = {
  verdict: Verdict;
  reason: JudgementReason;
  message: string;
  criteria: ExperimentStatus['criteria'];
};

const operators: Record<Criterion['operator'], { words: string; holds: (actual: number, bound: number) => boolean }> = {
  lt: { words: 'below', holds: (actual, bound) => actual < bound },
  lte: { words: 'at most', holds: (actual, bound) => actual <= bound },
  gt: { words: 'above', holds: (actual, bound) => actual > bound },
  gte: { words: 'at least', holds: (actual, bound) => actual >= bound },
};

/** The verdict on a run whose workflow succeeded. What is known to be wrong outranks what is unknown. */
export function judge(criteria: Criterion[], { metrics, breaches, gaps, lost }: Findings): Judgement {
  const checked = criteria.map((criterion) => {
    const actual = valueOf(metrics, criterion.metric);
    return {
      ...criterion,
      actual,
      held: actual === undefined ? undefined : operators[criterion.operator].holds(actual, criterion.value),
    };
  });
  const broken = checked
    .filter(({ held }) => held === false)
    .map(
      ({ metric, actual, operator, value }) =>
        `${metric} is ${actual}, and should be ${operators[operator].words} ${value}`,
    );
  const unknown = checked
    .filter(({ held }) => held === undefined)
    .map(({ metric }) => `The run gave no value for ${metric}`);
  const conclude = (verdict: Verdict, reason: JudgementReason, causes: string[]): Judgement => ({
    verdict,
    reason,
    message: [...new Set(causes)].map(sentence).join(' '),
    criteria: checked.length > 0 ? checked : undefined,
  });

  if (broken.length + breaches.length > 0) return conclude('failed', 'CriterionFailed', [...broken, ...breaches]);
  if (lost) return conclude('error', 'ResultsMissing', [`The workflow succeeded, but results are missing: ${lost}`]);
  if (unknown.length + gaps.length > 0) return conclude('inconclusive', 'DataMissing', [...unknown, ...gaps]);
  return conclude('passed', 'Succeeded', [
    checked.length > 0 ? 'The workflow succeeded, and every criterion held' : 'The workflow succeeded',
  ]);
}

/** As many as status may hold, those that are `wanted` first. */
export function boundedMetrics(metrics: Record<string, number>, wanted: string[]): Record<string, number> {
  const names = [...new Set([...wanted, ...Object.keys(metrics)])];
  const entries = names.flatMap((name): [string, number][] => {
    const value = valueOf(metrics, name);
    return value === undefined ? [] : [[name, value]];
  });
  return Object.fromEntries(entries.slice(0, maxStatusMetrics));
}

function valueOf(metrics: Record<string, number>, name: string): number | undefined {
  return Number.isFinite(metrics[name]) ? metrics[name] : undefined;
}
