import type { Points, Result } from '../../results/format.ts';
import { formatElapsed, formatExact, formatValue, scaleFor, unitName } from '../figures.ts';
import { type Content, html, type Markup, plainText } from '../markup.ts';
import { figure, legend, loadPlotter, type Plotter, seriesClass } from './plot.ts';
import { unitOf } from '../run-facts.ts';
import { timeTicks } from './timeline.ts';

type Line = { label: string; points: Points };
type Chart = { title: string; unit?: string; lines: Line[] };

const dashes = ['none', '6 3', '1.5 3', '9 3 2 3', '3 3', '12 4'];
const mostPoints = 480;
const latencies = ['min', 'p50', 'avg', 'p90', 'p95', 'p99', 'max'];

/** k6's request durations, as plain bars: most runs have no other chart, and so never load Plot. */
function latencyBars(result: Result): Content {
  const bars = latencies.flatMap((name) => {
    const value = result.metrics[name];
    return value !== undefined && result.metricDetails[name]?.source === 'k6' ? [{ name, value }] : [];
  });
  const longest = Math.max(...bars.map(({ value }) => value));
  if (bars.length < 2 || longest <= 0) return undefined;
  const bar = ({ name, value }: (typeof bars)[number]): Markup =>
    html`<div>${name}</div>
      <svg class="s1" aria-hidden="true">
        <rect width="${Math.max(0.4, (100 * value) / longest).toFixed(2)}%" y="50%" height="12" rx="3" />
      </svg>
      <div class="figure">${formatValue(value, unitOf(result, name))}</div>`;
  return figure('Request duration', undefined, html`<div class="bars">${bars.map(bar)}</div>`);
}

function chartsOf(result: Result): Chart[] {
  const queried = [...new Set(result.series.map(({ metric }) => metric))].map((title) => ({
    title,
    unit: unitOf(result, title),
    lines: result.series
      .filter(({ metric }) => metric === title)
      .map(({ labels, points }) => ({
        label: Object.entries(labels)
          .map((pair) => pair.join('='))
          .join(', '),
        points,
      })),
  }));
  const used = (resource: 'cpu' | 'memory'): Line[] =>
    result.usage.map((each) => ({ label: `${each.target}/${each.component}`, points: each[resource]?.points ?? [] }));
  return [
    ...queried,
    { title: 'CPU', unit: 'cores', lines: used('cpu') },
    { title: 'Memory', unit: 'bytes', lines: used('memory') },
  ]
    .map((chart) => ({ ...chart, lines: chart.lines.filter(({ points }) => points.length > 0) }))
    .filter(({ lines }) => lines.some(({ points }) => points.length > 1));
}

/** Keeps the lowest and the highest of each stretch, so that no spike is lost. */
export function thinned(points: Points): Points {
  if (points.length <= mostPoints) return points;
  const size = Math.ceil((2 * points.length) / mostPoints);
  const kept: Points = [];
  for (let from = 0; from < points.length; from += size) {
    const stretch = points.slice(from, from + size).sort((a, b) => a[1] - b[1]);
    kept.push(...stretch.filter((_, at) => at === 0 || at === stretch.length - 1).sort((a, b) => a[0] - b[0]));
  }
  return kept;
}

function lineChart({ Plot, draw }: Plotter, { title, unit, lines: all }: Chart): Markup {
  const peak = ({ points }: Line): number => Math.max(...points.map(([, value]) => Math.abs(value)));
  const lines = all
    .map((line) => ({ ...line, points: thinned(line.points) }))
    .sort((a, b) => peak(b) - peak(a))
    .slice(0, dashes.length);
  const times = lines.flatMap(({ points }) => points.map(([time]) => time * 1000));
  const origin = Math.min(...times);
  const scale = scaleFor(Math.max(...lines.map(peak)), unit);
  const position = {
    x: ([time]: Points[0]) => time * 1000 - origin,
    y: ([, value]: Points[0]) => value * scale.factor,
  };
  const chart = draw(`${title} over time`, {
    x: { label: null, ticks: timeTicks(Math.max(...times) - origin), tickFormat: formatElapsed },
    y: { label: null, grid: true, zero: true, nice: true, ticks: 4, tickSize: 0, tickFormat: (at) => formatExact(at) },
    marks: lines.map(({ points, label }, index) =>
      Plot.line(points, {
        ...position,
        className: seriesClass(index + 1),
        strokeWidth: 1.8,
        strokeDasharray: dashes[index],
        marker: points.length === 1 ? 'dot' : undefined,
        title: () => plainText(label || title),
      }),
    ),
  });
  const keys = lines.map(({ label }, index) => ({
    look: seriesClass(index + 1),
    key: html`<path d="M0 6h24" stroke="currentColor" stroke-width="2" stroke-dasharray="${dashes[index]}" />`,
    label,
  }));
  const note = [unitName(scale), all.length > lines.length && `the ${lines.length} highest of ${all.length} series`];
  return figure(title, note.filter(Boolean).join(', '), [chart, keys.some(({ label }) => label) && legend(keys)]);
}

export async function runCharts(result: Result): Promise<Content> {
  const charts = chartsOf(result);
  const plotter = charts.length ? await loadPlotter() : undefined;
  const figures = [latencyBars(result), ...charts.map((chart) => plotter && lineChart(plotter, chart))];
  return figures.some(Boolean) && html`<div class="charts">${figures}</div>`;
}
