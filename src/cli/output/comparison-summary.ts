import type { Gate } from '../../analysis/gate.ts';
import type { ComparisonStatus } from '../../api/comparison/status.ts';
import type { Comparison } from '../../api/comparison/comparison.ts';
import { conditionOf } from '../../api/conditions.ts';
import { formatCost } from '../../api/cost.ts';
import { comparedMetrics } from '../../api/own-metrics.ts';
import { isHeld, type Receipt, type Verdict } from '../../api/experiment/status.ts';
import { formatValue } from '../../report/figures.ts';
import { comparisonTable, oneLine } from './comparison-table.ts';
import type { Context, HubOptions } from '../context.ts';
import { flagsFor } from '../../client/hub.ts';
import type { Kept } from '../../client/results/experiment-folder.ts';
import { progressOf } from '../../client/run/activity.ts';
import { headline, indented, receiptText } from './summary.ts';
import { type Paint, painter, printable, table } from './terminal.ts';

/** `verdict` takes the gate into account. */
export type Outcome = { comparison: Comparison; verdict?: Verdict; gate?: Gate; kept?: Kept; exitCode?: number };

export function comparisonJson({
  comparison: { metadata, status },
  verdict,
  gate,
  kept = {},
  exitCode,
}: Outcome): object {
  return {
    kind: 'Comparison',
    name: metadata.name,
    namespace: metadata.namespace,
    uid: metadata.uid,
    phase: status?.phase ?? 'Pending',
    verdict: verdict ?? null,
    reason: status?.reason,
    message: status?.message,
    expiresAt: status?.expiresAt,
    seed: status?.seed,
    progress: status?.progress,
    comparisons: [],
    ...status?.results,
    gate,
    trials: status?.trials ?? [],
    conditions: status?.conditions,
    cost: status?.cost,
    cleanup: { held: isHeld(status), removed: [], pending: [], leftovers: [], ...status?.cleanup },
    failureLogs: kept.failures,
    results: kept.folder,
    resultsProblem: kept.problem,
    report: kept.report,
    exitCode,
  };
}

export function comparisonText({ stdout, env }: Context, options: HubOptions, outcome: Outcome): string {
  const paint = painter(stdout, env);
  const { comparison, verdict, gate, kept = {} } = outcome;
  const { metadata, status } = comparison;
  const cause = gate?.verdict === 'failed' ? 'A limit of --fail-if is crossed.' : 'The data does not settle --fail-if.';
  const message = verdict === status?.verdict ? status?.message : `${status?.message} ${cause}`;
  const flags = flagsFor(options, metadata.namespace);
  const sections = [
    headline({ metadata, status: status && { phase: status.phase, verdict, message } }, paint),
    ...(kept.failures ?? []).map(
      ({ name, tail }) => `${paint('bold', `Log of ${printable(name)}`)}\n${indented(tail)}`,
    ),
    resultsText(status, paint, gate),
    status?.cleanup ? receiptText(condensed(status.cleanup), paint) : '',
    table([
      ...(status?.cost?.total ? [['Cost', formatCost(status.cost.total, status.cost.currency)]] : []),
      ...(kept.folder ? [['Results', kept.folder]] : []),
      ...(kept.report ? [['Report', kept.report]] : []),
      ...(kept.problem ? [[paint('red', 'Missing'), printable(kept.problem)]] : []),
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
  if (!status)
    return `${headline(comparison, paint)}\nThe operator has not seen it yet. If that lasts, run \`petri doctor\`.\n`;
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
