import type { Markish, ScaleOptions, SymbolName } from '@observablehq/plot';
import type { ComparisonReport } from '../../analysis/result.ts';
import type { AnalysedMetric, Change } from '../../api/comparison/status.ts';
import { changeText, changeTones, findingsOf, marginText } from '../comparison-facts.ts';
import { formatExact, scaleFor, unitName } from '../figures.ts';
import { type Content, html, type Markup, plainText } from '../markup.ts';
import { figure, legend, type Plotter, seriesClass } from './plot.ts';

/** Each with its outline for the legend. Five shapes and six colours tell thirty variants apart. */
const shapes: [SymbolName, string][] = [
  ['circle', 'M8 6a4 4 0 1 0 8 0a4 4 0 1 0-8 0'],
  ['square', 'M8.5 2.5h7v7h-7z'],
  ['triangle', 'M12 1l5 9H7z'],
  ['diamond', 'M12 0l3.5 6L12 12 8.5 6z'],
  ['cross', 'M10.5 1.5h3v3h3v3h-3v3h-3v-3h-3v-3h3z'],
];

const shapeOf = (variant: number): [SymbolName, string] => shapes[variant % shapes.length] ?? ['circle', ''];

/** A change and its interval against the margin, with no change in the middle. `peers` share its scale. */
export function intervalChart(metric: AnalysedMetric, change: Change, peers: Change[]): Content {
  if (change.change === undefined) return undefined;
  const extents = peers.flatMap((peer) => [peer.change ?? 0, ...(peer.interval ?? [])]).map(Math.abs);
  const reach = 1.08 * Math.max(2 * metric.margin, ...extents) || 1;
  const x = (at: number): string => `${(50 + (50 * at) / reach).toFixed(2)}%`;
  const [low, high] = change.interval ?? [];
  const [left, right] = { lower: ['better', 'worse'], higher: ['worse', 'better'], '': ['lower', 'higher'] }[
    metric.better ?? ''
  ];
  const label = `Interval ${changeText(change).interval ?? 'unknown'}, margin ${marginText(metric.margin)}`;
  return html`<svg class="interval ${changeTones[change.verdict]}" role="img" aria-label="${label}">
    <line class="track" x2="100%" y1="13" y2="13" />
    <rect
      class="margin"
      x="${x(-metric.margin)}"
      width="${((100 * metric.margin) / reach).toFixed(2)}%"
      y="2"
      height="22"
    />
    <line class="zero" x1="50%" x2="50%" y1="2" y2="24" />
    ${low !== undefined && high !== undefined && html`<line class="range" x1="${x(low)}" x2="${x(high)}" y1="13" y2="13" />`}
    <circle cx="${x(change.change)}" cy="13" r="5" />
    <text y="36">${left}</text>
    <text x="50%" y="36" text-anchor="middle">${marginText(metric.margin)}</text>
    <text x="100%" y="36" text-anchor="end">${right}</text>
  </svg>`;
}

type Dot = { number: number; variant: number; value: number; warmup: boolean };

/**
 * One metric's trials, with values scaled for display. `lost` has the numbers of those that gave none, and `margin`
 * the two ends of the margin around the baseline's median.
 */
type Scatter = { dots: Dot[]; lost: number[]; margin: number[]; factor: number; unit: string };

function scatterOf(result: ComparisonReport, metric: AnalysedMetric): Scatter {
  const { trials, variants } = result;
  const { name, unit } = metric;
  const dots: Dot[] = [];
  const lost: number[] = [];
  for (const { number, variant, outcome, values, warmup = false } of trials) {
    const value = outcome === 'passed' ? values?.[name] : undefined;
    if (typeof value === 'number') dots.push({ number, variant: variants.indexOf(variant), value, warmup });
    else lost.push(number);
  }
  const scale = scaleFor(Math.max(0, ...dots.map(({ value }) => Math.abs(value))), unit);
  const { factor } = scale;
  const median = findingsOf(result, metric)[0]?.summary.median;
  const margin = median === undefined ? [] : [-1, 1].map((side) => median * factor * (1 + side * metric.margin));
  return {
    dots: dots.map((dot) => ({ ...dot, value: dot.value * factor })),
    lost,
    margin,
    factor,
    unit: unitName(scale),
  };
}

/** It spans the margin at least, so that noise which does not matter does not fill the chart. */
function valueScale(dots: Dot[], margin: number[]): ScaleOptions {
  const values = [...dots.map(({ value }) => value), ...margin];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const domain = low < high ? [low, high] : [Math.min(0, low), Math.max(0, 2 * high) || 1];
  return { label: null, grid: true, nice: true, tickSize: 0, tickFormat: (at: number) => formatExact(at), domain };
}

const tip = ({ number, value }: Dot): string => `Trial ${number}: ${formatExact(Number(value.toPrecision(5)))}`;

function spreadChart(
  { Plot, draw }: Plotter,
  result: ComparisonReport,
  metric: AnalysedMetric,
  scatter: Scatter,
): Markup {
  const dots = scatter.dots.filter(({ warmup }) => !warmup);
  const rows = findingsOf(result, metric).map(({ summary }, row): Markish => {
    const own = dots.filter(({ variant }) => variant === row);
    const [x1, x2] = summary.interval?.map((end) => end * scatter.factor) ?? [];
    const className = seriesClass(row);
    const name = plainText(summary.variant) + (summary.missing ? ` (${summary.missing} without a value)` : '');
    return [
      Plot.text([name], {
        y: () => row - 0.36,
        frameAnchor: 'left',
        className,
        lineWidth: 34,
        textOverflow: 'ellipsis-middle',
        fontWeight: 600,
      }),
      x1 === undefined ? null : Plot.rect([0], { x1, x2, y1: row - 0.14, y2: row + 0.3, className, fillOpacity: 0.16 }),
      // The steps of the golden ratio spread equal values apart, the same way every time.
      Plot.dot(own, {
        x: 'value',
        y: (_, at) => row - 0.05 + 0.26 * ((at * 0.618 + 0.5) % 1),
        className,
        symbol: shapeOf(row)[0],
        fill: 'currentColor',
        fillOpacity: 0.75,
        r: 3.4,
        title: tip,
      }),
      summary.median === undefined
        ? null
        : Plot.ruleX([summary.median * scatter.factor], {
            y1: row - 0.18,
            y2: row + 0.34,
            className: 'median',
            strokeWidth: 2,
          }),
    ];
  });
  return draw(`${metric.name} in every trial, by variant`, {
    height: Math.max(190, 40 + 56 * rows.length),
    marginLeft: 18,
    x: { ...valueScale(dots.length ? dots : scatter.dots, scatter.margin), ticks: 5 },
    y: { axis: null, domain: [rows.length - 0.55, -0.5] },
    marks: rows,
  });
}

function orderChart(
  { Plot, draw }: Plotter,
  result: ComparisonReport,
  metric: AnalysedMetric,
  { dots, lost, margin }: Scatter,
): Markup {
  const last = Math.max(2, ...result.trials.map(({ number }) => number));
  const position = { x: 'number', y: 'value' };
  const series = result.variants.map((_, index): Markish => {
    const own = dots.filter(({ variant }) => variant === index);
    const [counted, warmups] = [own.filter(({ warmup }) => !warmup), own.filter(({ warmup }) => warmup)];
    const className = seriesClass(index);
    const look = { ...position, className, symbol: shapeOf(index)[0], r: last > 100 ? 2 : 3.4, title: tip };
    return [
      Plot.line(counted, { ...position, className, strokeOpacity: 0.35, strokeWidth: 1.2 }),
      Plot.dot(counted, { ...look, fill: 'currentColor' }),
      Plot.dot(warmups, { ...look, strokeWidth: 1.2 }),
    ];
  });
  return draw(`${metric.name} in running order`, {
    x: { label: null, domain: [1, last], inset: 8, ticks: Math.min(last - 1, 8), tickFormat: 'd' },
    y: { ...valueScale(dots, margin), ticks: 4, insetBottom: lost.length ? 18 : 6 },
    marks: [
      series,
      Plot.dot(lost, {
        x: (number) => number,
        frameAnchor: 'bottom',
        dy: -6,
        symbol: 'times',
        r: 4,
        strokeWidth: 2,
        className: 'lost',
        title: (number) => `Trial ${number}: no value`,
      }),
    ],
  });
}

export function metricCharts(plotter: Plotter, result: ComparisonReport, metric: AnalysedMetric): Content {
  const scatter = scatterOf(result, metric);
  if (!scatter.dots.length)
    return html`<h3>${metric.name}</h3>
      <p class="note">No trial gave a value.</p>`;
  const note = (text: string): string => [scatter.unit, text].filter(Boolean).join(', ');
  return html`<div class="charts">
    ${figure(metric.name, note(metric.better ? `${metric.better} is better` : ''), spreadChart(plotter, result, metric, scatter))}
    ${figure(metric.name, note('in running order'), orderChart(plotter, result, metric, scatter))}
  </div>`;
}

export function trialsLegend(result: ComparisonReport): Markup {
  const stroked = (path: string, width: number): Markup =>
    html`<path d="${path}" fill="none" stroke="currentColor" stroke-width="${width}" />`;
  const variants = result.variants.map((label, index) => ({
    look: seriesClass(index),
    key: html`<path d="${shapeOf(index)[1]}" fill="currentColor" />`,
    label: index || label === 'baseline' ? label : `${label} (baseline)`,
  }));
  const band = html`<rect width="24" height="12" fill="currentColor" opacity=".16" />${stroked('M12-1v14', 2)}`;
  const median = result.summaries.some(({ interval }) => interval)
    ? { key: band, label: 'median, with its 95% interval' }
    : { key: stroked('M12-1v14', 2), label: 'median' };
  const entries = [...variants, { look: 'median', ...median }];
  if (result.trials.some(({ warmup }) => warmup))
    entries.push({ look: '', key: stroked(shapeOf(0)[1], 1.2), label: 'warm-up, not counted' });
  if (result.metrics.some((metric) => scatterOf(result, metric).lost.length))
    entries.push({ look: 'lost', key: stroked('M8 2l8 8m0-8-8 8', 2), label: 'failed, or gave no value' });
  return legend(entries);
}
