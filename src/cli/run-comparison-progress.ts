import type { ComparisonStatus } from '../api/comparison-status.ts';
import type { Comparison } from '../api/comparison.ts';
import { conditionOf } from '../api/conditions.ts';
import { formatDuration, minute, second } from '../api/duration.ts';

export function comparisonActivity({ status }: Comparison, now: number): [stage: string, detail: string] {
  if (!status?.message) return ['Pending', 'waiting for the operator'];
  if (status.endedAt) return ['Removing', conditionOf(status, 'CleanedUp')?.message ?? ''];
  if (!status.trials?.length) return ['Creating clusters', status.message];
  const expiring = conditionOf(status, 'Expiring');
  return ['Trials', `${progressOf(status, now)}. ${expiring?.status === 'True' ? expiring.message : status.message}`];
}

export function progressOf({ progress }: ComparisonStatus, now: number): string {
  const { done = 0, total, failed, estimatedEnd = '' } = progress ?? {};
  const left = Date.parse(estimatedEnd) - now;
  const step = left > 5 * minute ? minute : 10 * second;
  const time = left > 0 && `about ${formatDuration(Math.ceil(left / step) * step)} left`;
  return [`${done} of ${total} done`, failed && `${failed} failed`, time].filter(Boolean).join(', ');
}
