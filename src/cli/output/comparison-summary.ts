import type { Gate } from '../../analysis/gate.ts';
import type { Comparison } from '../../api/comparison/comparison.ts';
import type { ComparisonStatus } from '../../api/comparison/status.ts';
import { conditionOf } from '../../api/conditions.ts';
import { formatCost } from '../../api/cost.ts';
import { isHeld, type Receipt } from '../../api/experiment/status.ts';
import { comparedMetrics } from '../../api/own-metrics.ts';
import { progressOf } from '../../client/run/activity.ts';
import type { FinishedComparison } from '../../client/run/finish.ts';
import { flagsFor, type HubOptions } from '../../client/session.ts';
import { formatValue } from '../../report/figures.ts';
import { table } from '../../system/table.ts';
import { printable } from '../../system/text.ts';
import type { Context } from '../context.ts';
import { comparisonTable, oneLine } from './comparison-table.ts';
import { unseenByOperator } from './schedule-summary.ts';
import { headline, indented, receiptText } from './summary.ts';
import { type Paint, painter } from './terminal.ts';

export function comparisonText({ stdout, env }: Context, options: HubOptions, finished: FinishedComparison): string {
  const paint = painter(stdout, env);
  const { record: comparison, verdict, gate, saved } = finished;
  const { metadata, status } = comparison;
  const cause = gate?.verdict === 'failed' ? 'A limit of --fail-if is crossed.' : 'The data does not settle --fail-if.';
  const message = verdict === status?.verdict ? status?.message : `${status?.message} ${cause}`;
  const flags = flagsFor(options, metadata.namespace);
  const sections = [
    headline({ metadata, status: status && { phase: status.phase, verdict, message } }, paint),
    ...(saved.failures ?? []).map(
      ({ name, tail }) => `${paint('bold', `Log of ${printable(name)}`)}\n${indented(tail)}`,
    ),
    resultsText(status, paint, gate),
    status?.cleanup ? receiptText(condensed(status.cleanup), paint) : '',
    table([
      ...(status?.cost?.total ? [['Cost', formatCost(status.cost.total, status.cost.currency)]] : []),
      ...(saved.folder ? [['Results', saved.folder]] : []),
      ...(saved.report ? [['Report', saved.report]] : []),
      ...(saved.problem ? [[paint('red', 'Missing'), printable(saved.problem)]] : []),
    ]),
    isHeld(status)
      ? `${conditionOf(status, 'CleanedUp')?.message}\n  Remove:  petri teardown ${metadata.name}${flags}\n`
      : '',
  ];
  return `\n${sections.filter(Boolean).join('\n')}`;
}

/** For `petri status`. */
export function comparisonState({ stdout, env }: Context, comparison: Comparison): string {
  const paint = painter(stdout, env);
  const { spec, status } = comparison;
  if (!status) return `${headline(comparison, paint)}\n${unseenByOperator}\n`;
  const trials = (status.trials ?? []).map(({ number, variant, warmup, experiment, outcome, values = {}, message }) => [
    String(number),
    oneLine(warmup ? `${variant} (warm-up)` : variant),
    experiment,
    outcome ?? 'running',
    ...comparedMetrics(spec).map(({ name, unit }) =>
      Object.hasOwn(values, name) ? oneLine(formatValue(values[name] ?? NaN, unit)) : '-',
    ),
    oneLine(message ?? ''),
  ]);
  const header = ['#', 'VARIANT', 'EXPERIMENT', 'OUTCOME', ...spec.metrics.map(({ name }) => name)];
  const conditions = (status.conditions ?? []).map((each) => [
    each.type,
    each.status === 'True' ? 'yes' : 'no',
    oneLine(each.message),
  ]);
  const sections = [
    headline(comparison, paint),
    conditions.length > 0 ? `${paint('bold', 'Conditions')}\n${table(conditions, '  ')}` : '',
    trials.length > 0
      ? `${paint('bold', 'Trials')}: ${progressOf(status, Date.now())}\n${table([header, ...trials], '  ')}`
      : '',
    resultsText(status, paint),
    status.cleanup ? receiptText(condensed(status.cleanup), paint) : '',
    `Expires at ${status.expiresAt}.\n`,
  ];
  return sections.filter(Boolean).join('\n');
}

function resultsText(status: ComparisonStatus | undefined, paint: Paint, gate?: Gate): string {
  const results = status?.results;
  return results?.summaries.some(({ n }) => n > 0) ? comparisonTable(results, paint, gate) : '';
}

/** One line for all the trials. */
function condensed(receipt: Receipt): Receipt {
  const others = receipt.removed.filter(({ kind }) => kind !== 'Trial');
  const count = receipt.removed.length - others.length;
  const trials = { kind: 'Trials', name: `${count}, with all that they made` };
  return count > 0 ? { ...receipt, removed: [trials, ...others] } : receipt;
}
