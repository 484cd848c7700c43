import type { Log, Result } from '../../results/format.ts';
import { counted, formatElapsed, formatTime, formatValue } from '../figures.ts';
import { type Content, html, type Markup } from '../markup.ts';
import { aside, badge, definitions, fileLink, folded, type Page, renderPage, type Section, table } from './page.ts';
import { provenanceSection } from '../provenance.ts';
import { receiptSection } from '../receipt.ts';
import { capacitySection } from './capacity-section.ts';
import { runCharts } from './run-charts.ts';
import {
  causeOf,
  cleanupOf,
  criteriaOf,
  durationOf,
  faultsOf,
  type Note,
  notesOf,
  unitOf,
  verdictOf,
} from '../run-facts.ts';
import { timelineSection } from './timeline.ts';

/** The end of a log, or why it is not shown. */
export type Excerpt = { text: string; whole: boolean } | { absent: string };

/** By each log's path. */
export type Excerpts = ReadonlyMap<string, Excerpt>;

const longestOutput = 10_000;

const headlines = [
  ['capacity', 'Capacity'],
  ['recovery_seconds', 'Recovery'],
  ['p50', 'Median latency'],
  ['p95', 'p95 latency'],
  ['rps', 'Throughput'],
  ['error_rate', 'Failed requests'],
  ['requests', 'Requests'],
  ['cpu_per_request', 'CPU per request'],
] as const;

const sources = new Map([
  ['output', 'Workflow output'],
  ['prometheus', 'Prometheus'],
  ['usage', 'Pod counters'],
]);

function reasons(result: Result): Markup {
  const notes = notesOf(result).filter(({ text }) => text !== result.message);
  const lines = (label: Note['label']): Content =>
    notes.filter((note) => note.label === label).map(({ text }) => html`<div>${text}</div>`);
  const cleanup = cleanupOf(result.cleanup);
  return definitions([
    ['Claim', result.claim],
    ['Breached', lines('Breached')],
    ['Failed steps', lines('Failed step')],
    ['Missing', lines('Missing')],
    ['Cleanup', html`${badge(cleanup)}&ensp;${cleanup.detail}`],
  ]);
}

function criteriaSection(result: Result): Section | undefined {
  const rows = criteriaOf(result).map((each) => [badge(each), [each.rule, aside(each.description)], each.actual]);
  return rows.length
    ? { title: 'Criteria', body: table(['Outcome', 'Criterion', '>Measured'], rows, 'criteria') }
    : undefined;
}

function faultsSection(result: Result): Section | undefined {
  const rows = faultsOf(result).map((each) => [each.fault, each.effect, each.recovery]);
  return rows.length ? { title: 'Faults', body: table(['Fault', 'Effect', '>Recovery'], rows) } : undefined;
}

function tiles(result: Result): Content {
  const shown = headlines.flatMap(([name, label]) => {
    const value = result.metrics[name];
    if (value === undefined || !['k6', 'usage'].includes(result.metricDetails[name]?.source ?? '')) return [];
    return html`<div>${aside(label)}<b>${formatValue(value, unitOf(result, name))}</b></div>`;
  });
  return shown.length > 0 && html`<div class="tiles">${shown}</div>`;
}

function metricTables(result: Result): Content {
  const groups = new Map<string, Content[][]>();
  for (const [name, value] of Object.entries(result.metrics)) {
    const { source = '', unit, description, query, group = '' } = result.metricDetails[name] ?? {};
    const about = [aside(description), query && aside(html`<code>${query}</code>`)];
    const rows = groups.get(group) ?? [];
    rows.push([[name, about], sources.get(source) ?? source, formatValue(value, unit, 4)]);
    groups.set(group, rows);
  }
  return [...groups].map(([group, rows]) => table([group ? `Metric: ${group}` : 'Metric', 'Source', '>Value'], rows));
}

async function metricsSection(result: Result): Promise<Section | undefined> {
  const count = Object.keys(result.metrics).length;
  const overview = [tiles(result), await runCharts(result)];
  if (!overview.some(Boolean)) return count ? { title: 'Metrics', body: metricTables(result) } : undefined;
  return {
    title: 'Metrics',
    body: [overview, count > 0 && folded(`All ${counted(count, 'metric')}`, metricTables(result))],
  };
}

function logEntry(log: Log, excerpt: Excerpt = { absent: 'Not shown here.' }, open: boolean): Markup {
  const about =
    log.kind === 'pod' ? `${log.failed ? 'unhealthy ' : ''}pod${log.target ? ` on ${log.target}` : ''}, ` : '';
  const summary = [
    log.name,
    log.failed && badge({ tone: 'bad', word: 'Failed' }),
    aside(about + formatValue(log.bytes, 'bytes')),
  ];
  const notes = [
    'absent' in excerpt ? excerpt.absent : !excerpt.whole && 'Only the end is shown.',
    log.truncated && 'Its middle was not kept, for size.',
  ].filter(Boolean);
  const body = [
    html`<p class="note">${notes.join(' ')} See ${fileLink(log.path)}.</p>`,
    'text' in excerpt && html`<div class="log"><pre>${excerpt.text.trimEnd() || '(empty)'}</pre></div>`,
  ];
  return folded(summary, body, open);
}

/** What explains a failure comes first. */
export function logsByUrgency(logs: Log[]): Log[] {
  const rank = ({ failed, kind }: Log): number => (failed ? 0 : { events: 1, step: 2, pod: 3 }[kind]);
  return logs.toSorted((a, b) => rank(a) - rank(b));
}

function logsSection({ logs }: Result, excerpts: Excerpts): Section | undefined {
  const body = logsByUrgency(logs).map((log, index) =>
    logEntry(log, excerpts.get(log.path), index < 3 && log.failed === true),
  );
  return logs.length ? { title: 'Logs', body } : undefined;
}

function outputsSection({ artifacts, outputs, metrics }: Result): Section | undefined {
  const files = artifacts.map(({ name, globalName, path, bytes }) => [
    globalName ?? name,
    fileLink(path),
    formatValue(bytes, 'bytes'),
  ]);
  const texts = Object.entries(outputs).filter(([name]) => !Object.hasOwn(metrics, name));
  const isShort = ([, text]: [string, string]): boolean => text.length <= 200;
  const long = ([name, text]: [string, string]): Markup => {
    const shown = text.length > longestOutput ? `${text.slice(0, longestOutput)}\n… result.json has the rest.` : text;
    return folded([name, aside('parameter')], html`<pre>${shown}</pre>`);
  };
  const values = texts.filter(isShort).map(([name, text]) => [name, html`<code>${text}</code>`]);
  const body = [
    table(['Artifact', 'In the result folder', '>Stored size'], files),
    table(['Parameter', 'Value'], values),
    ...texts.filter((each) => !isShort(each)).map(long),
  ];
  return body.some(Boolean) ? { title: 'Outputs', body } : undefined;
}

export async function runPage(result: Result, excerpts?: Excerpts): Promise<string> {
  return renderPage(await runView(result, excerpts));
}

export async function runView(result: Result, excerpts: Excerpts = new Map()): Promise<Page> {
  const duration = durationOf(result);
  return {
    kind: 'experiment',
    title: result.title ?? result.name,
    description: result.description,
    facts: [
      `${result.namespace}/${result.name}`,
      formatTime(result.createdAt),
      duration !== undefined && `took ${formatElapsed(duration)}`,
      ...result.tags.map((tag) => `#${tag}`),
    ],
    verdict: { ...verdictOf(result), cause: causeOf(result), more: reasons(result) },
    sections: [
      criteriaSection(result),
      await capacitySection(result),
      faultsSection(result),
      await metricsSection(result),
      timelineSection(result),
      logsSection(result, excerpts),
      outputsSection(result),
      provenanceSection(result),
      receiptSection(result.cleanup),
    ],
    petriVersion: result.petriVersion,
  };
}
