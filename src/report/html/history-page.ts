// A history as a page: for `petri report` on a folder of results, and for `petri ui`.
import type { MetricHistory } from '../../analysis/history.ts';
import { counted, formatExact, formatValue, scaleFor, unitName } from '../figures.ts';
import {
  caveatsOf,
  circumstanceTexts,
  failedRuns,
  gapText,
  type History,
  runText,
  spanText,
  stepJudgement,
  stepText,
  type Turn,
  turnsOf,
} from '../history-facts.ts';
import { type Content, html, type Markup } from '../markup.ts';
import { aside, badge, folded, type Page, type Section, table } from './page.ts';
import { figure, legend, loadPlotter, type Plotter } from './plot.ts';

/** Where a run's report is, by its index, and where the runs on either side of a change are compared. */
export type HistoryLinks = { run(index: number): string; compare?(turn: Turn): string };

/** More dots than this would hide each other, and swell the page. */
const mostDots = 250;
const mostCharts = 8;
const mostListed = 20;

type Point = { index: number; value: number };

/** The stretches between a metric's changes. */
function levelsOf({ steps }: MetricHistory, points: Point[]): { from: number; to: number; median: number }[] {
  const starts = [0, ...steps.map(({ first }) => first)];
  return starts.flatMap((start, at) => {
    const own = points.filter(({ index }) => index >= start && index < (starts[at + 1] ?? Infinity));
    const median = own.map(({ value }) => value).sort((a, b) => a - b)[Math.floor(own.length / 2)];
    return median === undefined ? [] : { from: own[0]?.index ?? 0, to: own.at(-1)?.index ?? 0, median };
  });
}

function chart({ Plot, draw }: Plotter, history: History, metric: MetricHistory, links: HistoryLinks): Markup {
  const { runs } = history;
  const isTimed = runs.every(({ time }) => time !== undefined);
  const xOf = (index: number): Date | number => (isTimed ? new Date(runs[index]?.time ?? 0) : index + 1);
  const all = metric.values.flatMap((value, index) => (value === undefined ? [] : { index, value }));
  const scale = scaleFor(
    all.reduce((most, { value }) => Math.max(most, Math.abs(value)), 0),
    metric.unit,
  );
  const every = Math.ceil(all.length / mostDots);
  const [outliers, failed] = [new Set(metric.outliers), failedRuns(history)];
  const dots = all.filter((_, at) => (all.length - 1 - at) % every === 0);
  const levels = levelsOf(metric, all).map(({ from, to, median }) => ({
    x1: xOf(from),
    x2: xOf(to),
    y: median * scale.factor,
  }));
  const dotted = (data: typeof dots, options: object): ReturnType<typeof Plot.dot> =>
    Plot.dot(data, {
      x: ({ index }) => xOf(index),
      y: ({ value }) => value * scale.factor,
      href: ({ index }) => links.run(index),
      title: ({ index, value }) => `${runText(history, index)}: ${formatValue(value, metric.unit)}`,
      r: dots.length > 60 ? 2 : 3,
      className: 's1',
      ...options,
    });
  const changes = metric.steps.map((step) => stepText(metric, step).size).join(', ');
  const label = `${metric.name} over ${counted(runs.length, 'run')}. ${changes ? `Changes: ${changes}` : 'No change'}.`;
  const svg = draw(label, {
    x: { label: null, ticks: 4, inset: 6, domain: [xOf(0), xOf(runs.length - 1)] },
    y: {
      label: null,
      grid: true,
      nice: true,
      ticks: 4,
      tickSize: 0,
      inset: 8,
      tickFormat: (at: number) => formatExact(at),
    },
    marks: [
      ...metric.steps.map((step) =>
        Plot.ruleX([xOf(step.first)], {
          className: `step ${stepJudgement(metric, step).tone}`,
          strokeDasharray: '4 3',
          strokeWidth: 1.5,
        }),
      ),
      Plot.ruleY(levels, { x1: 'x1', x2: 'x2', y: 'y', className: 'median', strokeWidth: 1.5 }),
      dotted(
        dots.filter(({ index }) => !outliers.has(index)),
        { fill: 'currentColor' },
      ),
      dotted(
        dots.filter(({ index }) => outliers.has(index)),
        { r: 3 },
      ),
      Plot.dot(failed.slice(-mostDots), {
        x: xOf,
        frameAnchor: 'bottom',
        symbol: 'times',
        r: 3,
        className: 'lost',
        href: (index: number) => links.run(index),
      }),
    ],
  });
  return figure(metric.name, [unitName(scale), every > 1 && `one run in ${every}`].filter(Boolean).join(', '), svg);
}

/** The latest change, and the largest too, which a small one after it must not hide. */
function headlines(history: History, turns: Turn[]): string[] {
  const all = turns.flatMap(({ steps }) => steps);
  const [largest] = all.toSorted((a, b) => Math.abs(b.step.change ?? 0) - Math.abs(a.step.change ?? 0));
  const [latest] = turns.toSorted((a, b) => b.first - a.first);
  const earlier = largest && !latest?.steps.includes(largest) ? [largest] : [];
  return [...(latest?.steps.slice(0, 1) ?? []), ...earlier].map(
    ({ metric, step }) =>
      `${metric.name} changed by ${stepText(metric, step).size} at ${runText(history, step.first)}.`,
  );
}

function turnBlock(history: History, turn: Turn, links: HistoryLinks): Markup {
  const rows = turn.steps.map(({ metric, step }) => {
    const { size, interval, levels } = stepText(metric, step);
    return [[metric.name, aside(levels)], badge(stepJudgement(metric, step)), [size, aside(interval)]];
  });
  const headings = ['Metric', 'Verdict', '>Change, and 95% interval'];
  return html`<h3>At <a href="${links.run(turn.first)}">${runText(history, turn.first)}</a></h3>
    <p class="note">
      ${circumstanceTexts(turn).join(' ')}
      ${links.compare && html`<a href="${links.compare(turn)}">Compare the runs before and after</a>`}
    </p>
    ${table(headings, rows.slice(0, 5))}
    ${rows.length > 5 && folded(`${counted(rows.length - 5, 'more metric')}`, table(headings, rows.slice(5)))}`;
}

function troubleSection(history: History, links: HistoryLinks): Section | undefined {
  const failed = failedRuns(history).reverse();
  const rows = failed.slice(0, mostListed).map((index): Content[] => {
    const { verdict = 'no value', message } = history.runs[index] ?? {};
    return [html`<a href="${links.run(index)}">${runText(history, index)}</a>`, [verdict, aside(message)]];
  });
  const gaps = history.gaps
    .slice(-mostListed)
    .reverse()
    .map((gap) => html`<p class="note">${gapText(history, gap)}</p>`);
  const note = failed.length > mostListed && `The latest ${mostListed} of ${failed.length}.`;
  return rows.length + gaps.length > 0
    ? { title: 'Failed runs and gaps', note, body: [table(['Run', 'Outcome'], rows), gaps] }
    : undefined;
}

export async function historyPage(history: History, links: HistoryLinks): Promise<Page> {
  const plotter = await loadPlotter();
  const turns = turnsOf(history);
  const [latest] = turns;
  const [first] = latest?.steps ?? [];
  const caveats = caveatsOf(history);
  const charts = (metrics: MetricHistory[]): Markup =>
    html`<div class="charts">${metrics.map((each) => chart(plotter, history, each, links))}</div>`;
  const more = history.metrics.slice(mostCharts, 10 * mostCharts);
  const keys = legend([
    { look: 's1', key: html`<circle cx="12" cy="6" r="3.5" fill="currentColor" />`, label: 'Run' },
    {
      look: 's1',
      key: html`<circle cx="12" cy="6" r="3.5" fill="none" stroke="currentColor" stroke-width="1.5" />`,
      label: 'Outlier',
    },
    {
      look: 'median',
      key: html`<path d="M2 6h20" stroke="currentColor" stroke-width="1.5" />`,
      label: 'Median between changes',
    },
    {
      look: 'lost',
      key: html`<path d="M8 2l8 8m0-8l-8 8" stroke="currentColor" stroke-width="1.5" />`,
      label: 'Did not pass',
    },
  ]);
  const isShort = caveats.some((each) => each.startsWith('A change'));
  const verdict =
    latest && first
      ? {
          ...stepJudgement(first.metric, first.step),
          cause: [...headlines(history, turns), ...caveats].join(' '),
        }
      : {
          tone: isShort ? ('unsure' as const) : ('same' as const),
          word: isShort ? 'Too few runs' : 'Steady',
          cause: caveats.join(' ') || 'No metric has changed.',
        };
  return {
    kind: 'history',
    title: history.name,
    facts: [spanText(history), turns.length > 0 && counted(turns.length, 'change')],
    verdict,
    sections: [
      history.metrics.length > 0
        ? {
            title: 'Metrics',
            body: [
              keys,
              charts(history.metrics.slice(0, mostCharts)),
              more.length > 0 && folded(counted(more.length, 'more metric'), charts(more)),
            ],
          }
        : undefined,
      turns.length > 0
        ? { title: 'Changes', body: turns.slice(0, mostListed).map((turn) => turnBlock(history, turn, links)) }
        : undefined,
      troubleSection(history, links),
    ],
  };
}
