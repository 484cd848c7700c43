// A search for capacity: latency against rate, and each step of the search.
import type { CapacitySearch, Result } from '../../results/format.ts';
import { formatExact, formatValue } from '../figures.ts';
import { type Content, html, type Markup } from '../markup.ts';
import { aside, badge, folded, type Section, table } from './page.ts';
import { figure, legend, lineKey, lineLook, loadPlotter, type Plotter } from './plot.ts';

type Step = CapacitySearch['steps'][number];

const percentiles = ['p50', 'p95', 'p99'] as const;

function conclusionOf({ rate, upper, limit }: CapacitySearch): string {
  if (rate === undefined) return 'The search found no rate at which the limits held.';
  const least = `The service can take at least ${formatValue(rate, '1/s')}`;
  if (upper !== undefined) return `${least}, and less than ${formatValue(upper, '1/s')}.`;
  return `${least}. ${limit === 'generator' ? 'The load generator was the limit' : 'The limits still held at maxRate'}.`;
}

function chart({ Plot, draw }: Plotter, { rate, steps }: CapacitySearch): Content {
  // A rate that was tried again is drawn as it last went.
  const last = [...new Map(steps.map((step) => [step.rate, step])).values()].sort((a, b) => a.rate - b.rate);
  const timed = last.filter(({ p50 = 0 }) => p50 > 0);
  if (timed.length === 0) return undefined;
  const drawn = draw('Latency against rate', {
    width: 960,
    height: 260,
    marginLeft: 64,
    x: { label: null, zero: true, nice: true, tickFormat: (at) => formatExact(at, '1/s') },
    y: { label: null, type: 'log', grid: true, nice: true, ticks: 4, tickSize: 0, tickFormat: ',' },
    marks: [
      Plot.ruleX(rate === undefined ? [] : [rate], { className: 'capacity' }),
      ...percentiles.map((name, index) => Plot.line(timed, { x: 'rate', y: name, marker: 'dot', ...lineLook(index) })),
      Plot.dot(
        timed.filter(({ held }) => !held),
        { x: 'rate', y: 'p95', symbol: 'times', r: 6, className: 'fault' },
      ),
    ],
  });
  const keys = [
    ...percentiles.map((name, index) => lineKey(name, index)),
    {
      look: 'fault',
      key: html`<path d="M7 1l10 10M17 1L7 11" stroke="currentColor" stroke-width="2" />`,
      label: 'not met',
    },
    { look: 'capacity', key: html`<path d="M12 0v12" stroke="currentColor" stroke-width="2" />`, label: 'capacity' },
  ];
  return html`<div class="aligned">
    ${figure('Latency against rate', 'ms, on a log scale', [drawn, legend(keys)])}
  </div>`;
}

function stepRow({ rate, seconds, reached, p95, errorRate, held, cause }: Step): Content[] {
  const shown = (value: number | undefined, unit: string): Content => value !== undefined && formatValue(value, unit);
  return [
    [badge(held ? { tone: 'good', word: 'Held' } : { tone: 'bad', word: 'Not met' }), aside(cause)],
    shown(rate, '1/s'),
    `${seconds}s`,
    shown(reached, '1/s'),
    shown(p95, 'ms'),
    shown(errorRate, 'ratio'),
  ];
}

export async function capacitySection({ capacity: searches = [] }: Result): Promise<Section | undefined> {
  if (searches.length === 0) return undefined;
  const plotter = await loadPlotter();
  const one = (search: CapacitySearch): Markup => {
    const steps = table(['Limits', '>Rate', '>For', '>Reached', '>p95', '>Failed'], search.steps.map(stepRow));
    return html`<p>${searches.length > 1 && `${search.metric}: `}${conclusionOf(search)}</p>
      ${chart(plotter, search)} ${folded(`The search's ${search.steps.length} steps`, steps)}`;
  };
  return { title: 'Capacity', body: searches.map(one) };
}
