import { conditionOf } from '../../api/conditions.ts';
import { costSoFar, formatCost, mayBeBilled } from '../../api/cost.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import {
  type ExperimentStatus,
  isHeld,
  type Receipt,
  type ReceiptItem,
  timingsOf,
  type Verdict,
} from '../../api/experiment/status.ts';
import { formatValue } from '../../report/figures.ts';
import { noteLine, notesOf } from '../../report/run-facts.ts';
import { failedSteps } from '../../results/collect/steps.ts';
import type { Context, HubOptions } from '../context.ts';
import { flagsFor } from '../../client/hub.ts';
import type { Kept } from '../../client/results/experiment-folder.ts';
import type { ServiceAddress } from '../../client/services.ts';
import { type Colour, type Paint, painter, printable, table } from './terminal.ts';

const colours: Record<Verdict, Colour> = { passed: 'green', failed: 'red', inconclusive: 'yellow', error: 'red' };
const shownMetrics = 40;
const shownSteps = 20;

export function summaryJson({ metadata, status }: Experiment, kept: Kept = {}, exitCode?: number): object {
  return {
    name: metadata.name,
    namespace: metadata.namespace,
    uid: metadata.uid,
    phase: status?.phase ?? 'Pending',
    verdict: status?.verdict ?? null,
    reason: status?.reason,
    message: status?.message,
    expiresAt: status?.expiresAt,
    metrics: kept.result?.metrics ?? status?.metrics ?? {},
    criteria: status?.criteria,
    breaches: kept.result?.breaches,
    gaps: kept.result?.gaps,
    failedSteps: failedSteps({ steps: kept.result?.steps ?? [], workflow: status?.workflowStatus }),
    timings: timingsOf(metadata.creationTimestamp, status?.timeline),
    targets: status?.targets,
    workflow: status?.workflowStatus,
    conditions: status?.conditions,
    cost: status?.cost && { ...status.cost, total: costSoFar(status, Date.now()) ?? null },
    cleanup: { held: isHeld(status), removed: [], pending: [], leftovers: [], ...status?.cleanup },
    failureLogs: kept.failures,
    results: kept.folder,
    resultsProblem: kept.problem,
    report: kept.report,
    exitCode,
  };
}

export function summaryText(
  { stdout, env }: Context,
  options: HubOptions,
  experiment: Experiment,
  kept: Kept,
  services: ServiceAddress[],
): string {
  const paint = painter(stdout, env);
  const { metadata, status } = experiment;
  const lost = conditionOf(status, 'ResultsCollected');
  const flags = flagsFor(options, metadata.namespace);
  const sections = [
    headline(experiment, paint),
    notesText(status, kept, paint),
    ...(kept.failures ?? []).map(
      ({ name, tail }) => `${paint('bold', `Log of ${printable(name)}`)}\n${indented(tail)}`,
    ),
    metricsTable(kept.result?.metrics ?? status?.metrics ?? {}, kept.result?.metricDetails ?? {}),
    criteriaTable(status, paint),
    status?.cleanup ? receiptText(status.cleanup, paint) : '',
    table([
      ...(status?.cost && status.timeline?.admitted && (status.cost.hourly || mayBeBilled(experiment.spec))
        ? [['Cost', formatCost(costSoFar(status, Date.now()), status.cost.currency)]]
        : []),
      ...(kept.folder ? [['Results', kept.folder]] : []),
      ...(kept.report ? [['Report', kept.report]] : []),
      ...(kept.problem ? [[paint('red', 'Missing'), printable(kept.problem)]] : []),
      ...(lost?.status === 'False' && status?.reason !== 'ResultsMissing'
        ? [[paint('red', 'Missing'), printable(lost.message)]]
        : []),
    ]),
    isHeld(status)
      ? `${conditionOf(status, 'CleanedUp')?.message}\n${table(
          [
            ...services.map(({ name, url, hint }) => [`${name}:`, printable(url ?? hint ?? '')]),
            ['Look:', `petri status ${metadata.name}${flags}`],
            ['Remove:', `petri teardown ${metadata.name}${flags}`],
          ],
          '  ',
        )}`
      : '',
  ];
  return `\n${sections.filter(Boolean).join('\n')}`;
}

/** The breaches, failed steps and gaps that the headline's message does not already give. */
function notesText(status: ExperimentStatus | undefined, { result }: Kept, paint: Paint): string {
  const { breaches = [], gaps = [], steps = [] } = result ?? {};
  const said = status?.message?.toLowerCase() ?? '';
  const notes = notesOf({ breaches, gaps, missing: [], steps, workflow: status?.workflowStatus }).filter(
    ({ text }) => !said.includes(text.toLowerCase()),
  );
  const hidden = new Set(notes.filter(({ label }) => label === 'Failed step').slice(shownSteps));
  const lines = notes
    .filter((note) => !hidden.has(note))
    .map((note) => paint(note.label === 'Breached' ? 'red' : 'yellow', indented(noteLine(note)).trimEnd()) + '\n');
  return lines.join('') + (hidden.size > 0 ? `  and ${hidden.size} more failed steps\n` : '');
}

export function headline(
  {
    metadata,
    status,
  }: { metadata: { name: string }; status?: Pick<ExperimentStatus, 'phase' | 'verdict' | 'message'> },
  paint: Paint,
): string {
  const outcome = status?.verdict ? paint(colours[status.verdict], status.verdict) : (status?.phase ?? 'Pending');
  return `${paint('bold', metadata.name)}: ${outcome}\n${status?.message ? indented(status.message) : ''}`;
}

export function metricsTable(metrics: Record<string, number>, details: Record<string, { unit?: string }>): string {
  const rows = Object.entries(metrics).map(([name, value]) => [
    printable(name),
    printable(formatValue(value, details[name]?.unit)),
  ]);
  const more = rows.length > shownMetrics ? `  and ${rows.length - shownMetrics} more\n` : '';
  return table(rows.slice(0, shownMetrics), '  ') + more;
}

export function criteriaTable(status: ExperimentStatus | undefined, paint: Paint): string {
  const signs = { lt: '<', lte: '<=', gt: '>', gte: '>=' };
  const rows = (status?.criteria ?? []).map(({ metric, operator, value, actual, held }) => [
    held === undefined ? paint('yellow', 'no data') : held ? paint('green', 'held') : paint('red', 'broken'),
    `${metric} ${signs[operator]} ${value}`,
    actual === undefined ? '' : `was ${formatValue(actual)}`,
  ]);
  return table(rows, '  ');
}

export function receiptText({ removed, pending, leftovers }: Receipt, paint: Paint): string {
  const list = (title: string, items: ReceiptItem[]): string =>
    items.length > 0
      ? `${title}\n${table(
          items.map(({ kind, name, reason }) => [kind, name, printable(reason ?? '')]),
          '  ',
        )}`
      : '';
  const verdict =
    removed.length > 0 && pending.length + leftovers.length === 0
      ? `${paint('green', 'Nothing is left behind.')}\n`
      : '';
  return (
    list('Removed, and confirmed gone', removed) +
    list('Being removed', pending) +
    list(paint('red', 'LEFT BEHIND'), leftovers) +
    verdict
  );
}

export function indented(text: string): string {
  return `${printable(text).trimEnd().replace(/^/gm, '  ')}\n`;
}
