import { conditionOf } from '../../api/conditions.ts';
import { costSoFar, formatCost, mayBeBilled } from '../../api/cost.ts';
import {
  type ExperimentStatus,
  isHeld,
  type Receipt,
  type ReceiptItem,
  type Verdict,
} from '../../api/experiment/status.ts';
import { describeRevision } from '../../api/revision.ts';
import type { SavedResults } from '../../client/results/experiment-folder.ts';
import type { FinishedExperiment } from '../../client/run/finish.ts';
import { flagsFor, type HubOptions } from '../../client/session.ts';
import { formatValue } from '../../report/figures.ts';
import { faultsOf, noteLine, notesOf } from '../../report/run-facts.ts';
import { table } from '../../system/table.ts';
import { printable } from '../../system/text.ts';
import type { Context } from '../context.ts';
import { type Colour, type Paint, painter } from './terminal.ts';

const colours: Record<Verdict, Colour> = { passed: 'green', failed: 'red', inconclusive: 'yellow', error: 'red' };
const shownMetrics = 40;
const shownSteps = 20;

/** The figures of `last` stand beside this run's. A brief summary leaves out how to go on with a deployment. */
export function summaryText(
  { stdout, env }: Context,
  options: HubOptions,
  { record: experiment, saved, services }: FinishedExperiment,
  { last, isBrief }: { last?: FinishedExperiment; isBrief?: boolean } = {},
): string {
  const paint = painter(stdout, env);
  const { metadata, status } = experiment;
  const lost = conditionOf(status, 'ResultsCollected');
  const flags = flagsFor(options, metadata.namespace);
  const revision = describeRevision(saved.result?.revision);
  const sections = [
    headline(experiment, paint),
    notesText(status, saved, paint),
    ...(saved.failures ?? []).map(
      ({ name, tail }) => `${paint('bold', `Log of ${printable(name)}`)}\n${indented(tail)}`,
    ),
    metricsTable(
      saved.result?.metrics ?? status?.metrics ?? {},
      saved.result?.metricDetails ?? {},
      last?.saved.result?.metrics,
    ),
    table(
      faultsOf(saved.result ?? { faults: [] }).map(({ fault, effect, recovery }) => [
        printable(fault),
        effect,
        recovery && `recovery: ${recovery}`,
      ]),
      '  ',
    ),
    criteriaTable(status, paint),
    status?.cleanup ? receiptText(status.cleanup, paint) : '',
    table([
      ...(status?.cost && status.timeline?.admitted && (status.cost.hourly || mayBeBilled(experiment.spec))
        ? [['Cost', formatCost(costSoFar(status, Date.now()), status.cost.currency)]]
        : []),
      ...(revision ? [['Revision', printable(revision)]] : []),
      ...(saved.folder ? [['Results', saved.folder]] : []),
      ...(saved.report ? [['Report', saved.report]] : []),
      ...(saved.problem ? [[paint('red', 'Missing'), printable(saved.problem)]] : []),
      ...(lost?.status === 'False' && status?.reason !== 'ResultsMissing'
        ? [[paint('red', 'Missing'), printable(lost.message)]]
        : []),
    ]),
    isHeld(status) && !isBrief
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
function notesText(status: ExperimentStatus | undefined, { result }: SavedResults, paint: Paint): string {
  const { breaches = [], gaps = [], missing = [], steps = [] } = result ?? {};
  const said = status?.message?.toLowerCase() ?? '';
  const notes = notesOf({
    breaches,
    gaps,
    missing: missing.slice(0, shownSteps),
    steps,
    workflow: status?.workflowStatus,
  }).filter(({ text }) => !said.includes(text.toLowerCase()));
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

export function metricsTable(
  metrics: Record<string, number>,
  details: Record<string, { unit?: string }>,
  last: Record<string, number> = {},
): string {
  const rows = Object.entries(metrics).map(([name, value]) => {
    const shown = (figure: number): string => printable(formatValue(figure, details[name]?.unit));
    const before = Object.hasOwn(last, name) ? last[name] : undefined;
    return [printable(name), shown(value), ...(before === undefined ? [] : [`was ${shown(before)}`])];
  });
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
