import type { Comparison } from '../../api/comparison/comparison.ts';
import type { ComparisonStatus } from '../../api/comparison/status.ts';
import { conditionOf } from '../../api/conditions.ts';
import { formatDuration, minute, second } from '../../api/duration.ts';
import { changeText } from '../../report/comparison-facts.ts';
import { counted } from '../../report/figures.ts';
import type { Followed } from './followed.ts';

/** Unless `detailed`, it changes only when a trial ends or needs the user, so that a CI log gets a line per trial. */
function comparisonActivity({ status }: Comparison, now: number, detailed: boolean): [stage: string, detail: string] {
  if (!status?.message) return ['Pending', 'waiting for the operator'];
  if (status.endedAt) return ['Removing', (detailed && conditionOf(status, 'CleanedUp')?.message) || ''];
  if (!status.trials?.length) return ['Creating clusters', status.message];
  const expiring = conditionOf(status, 'Expiring');
  const warning = expiring?.status === 'True' ? expiring.message : undefined;
  if (detailed) return ['Trials', `${progressOf(status, now)}. ${warning ?? status.message}`];

  const last = status.trials.findLast(({ outcome }) => outcome);
  const waiting = conditionOf(status, 'CleanedUp')?.reason === 'Paused' ? status.message : undefined;
  const failure = last?.message && `Trial ${last.number} (${last.variant}): ${last.message}`;
  const parts = [`${progressOf(status, Date.parse(last?.finishedAt ?? ''))}.`, waiting ?? failure, warning];
  return ['Trials', parts.filter(Boolean).join(' ')];
}

export function progressOf({ progress }: ComparisonStatus, now: number): string {
  const { done = 0, total, failed, estimatedEnd = '', rounds, changes = [] } = progress ?? {};
  const left = Date.parse(estimatedEnd) - now;
  const step = left > 5 * minute ? minute : 10 * second;
  const time =
    left > 0 && `${rounds === undefined ? 'about' : 'at most'} ${formatDuration(Math.ceil(left / step) * step)} left`;
  const hasSeveral = new Set(changes.map(({ variant }) => variant)).size > 1;
  const estimates = changes.map((change) => {
    const { estimate = 'has no value', interval } = changeText(change);
    return `${hasSeveral ? `${change.variant} ` : ''}${change.metric} ${estimate}${interval ? ` (${interval})` : ''}`;
  });
  const count =
    rounds === undefined ? [`${done} of ${total} done`] : [`${counted(rounds, 'round')} done`, ...estimates];
  return [...count, failed && `${failed} failed`, time].filter(Boolean).join(', ');
}

const stages = {
  Pending: 'Pending',
  Provisioning: 'Creating clusters',
  Ready: 'Deploying',
  Running: 'Running',
  Complete: 'Finishing',
  Failed: 'Finishing',
};

export function activityOf(run: Followed, detailed: boolean): [stage: string, detail: string] {
  if (run.kind === 'Comparison') return comparisonActivity(run, Date.now(), detailed);
  const { status } = run;
  if (!status?.message) return ['Pending', 'waiting for the operator'];
  const cleanup = conditionOf(status, 'CleanedUp');
  if (status.timeline?.teardown)
    return ['Removing', [...new Set(status.cleanup?.pending.map(({ kind }) => kind))].join(', ')];
  if (status.timeline?.ended) return ['Collecting results', cleanup?.reason === 'Stopping' ? cleanup.message : ''];
  const trouble = status.workflowStatus?.message;
  return [stages[status.phase], trouble ? `${status.message} ${trouble}` : status.message];
}
