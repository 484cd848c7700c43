// A run's series, steps and faults, one above the other on one time axis.
import type * as Plot from '@observablehq/plot';
import type { Points, Result } from '../../results/format.ts';
import { formatElapsed, formatExact, scaleFor, unitName } from '../figures.ts';
import { type Content, html, type Markup, plainText } from '../markup.ts';
import { unitOf } from '../run-facts.ts';
import { figure, legend, lineKey, lineLook, mostLines, type Plotter } from './plot.ts';
import { timeTicks } from './timeline.ts';

type Line = { label: string; points: Points };
export type Chart = { title: string; unit?: string; lines: Line[] };

/** In seconds since 1970. */
type Span = { label: string; start: number; end: number };

const mostPoints = 960;
const mostSteps = 12;
const frame = { width: 960, height: 150, marginLeft: 64 };

const loadFigure = /^(.*)load\.(rps|errors|dropped|iterations|p50|p95|p99)$/;
const ownTitles = new Map([
  ['workload.cpu', 'CPU'],
  ['workload.memory', 'Memory'],
]);
const lineNames = new Map([
  ['rps', 'requests'],
  ['errors', 'failed'],
]);

/** A load's point stands for the second that starts then, and would otherwise seem to come before a fault in that second. */
function centred(points: Points): Points {
  return points.map(([time, value]) => [time + 0.5, value]);
}

export function chartsOf(result: Result): Chart[] {
  const charts = new Map<string, Chart>();
  const add = (title: string, unit: string | undefined, line: Line): void =>
    void charts.set(title, { title, unit, lines: [...(charts.get(title)?.lines ?? []), line] });
  for (const { metric, labels, unit, points } of result.series) {
    const [, prefix, name] = (unit && loadFigure.exec(metric)) || [];
    const pairs = Object.entries(labels).map((pair) => pair.join('='));
    const own = unit && ownTitles.get(metric);
    if (name)
      add(unit === 'ms' ? 'Latency' : 'Load', unit, {
        label: prefix + (lineNames.get(name) ?? name),
        points: centred(points),
      });
    else if (own) add(own, unit, { label: `${labels.target}: ${labels.workload}`, points });
    else add(metric, unitOf(result, metric), { label: pairs.join(', '), points });
  }
  for (const { target, component, cpu, memory } of result.workloads?.length ? [] : result.usage) {
    add('CPU', 'cores', { label: `${target}/${component}`, points: cpu?.points ?? [] });
    add('Memory', 'bytes', { label: `${target}/${component}`, points: memory?.points ?? [] });
  }
  return [...charts.values()]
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

const secondsOf = (time = ''): number => Date.parse(time) / 1000;

export function alignedCharts(plotter: Plotter, result: Result, all: Chart[]): Content {
  const charts = all.map((chart) => ({
    ...chart,
    lines: chart.lines.map((line) => ({ ...line, points: thinned(line.points) })),
  }));
  const edges = charts.flatMap(({ lines }) => lines.flatMap(({ points }) => [points[0], points.at(-1)]));
  const times = edges.flatMap((point) => point?.[0] ?? []);
  const starts = result.series.flatMap(({ points }) => points[0]?.[0] ?? []);
  const [origin, last] = [Math.min(...times, ...starts), Math.max(...times)];
  const toAxis = (time: number): number => 1000 * (Math.min(last, Math.max(origin, time)) - origin);
  const x = { label: null, domain: [0, toAxis(last)], ticks: timeTicks(toAxis(last)), tickFormat: formatElapsed };
  const faults = (result.faults ?? [])
    .filter(({ startedAt }) => startedAt)
    .map(({ fault, startedAt, recoverySeconds = Infinity }) => {
      const start = secondsOf(startedAt);
      return { label: fault, start, end: start + recoverySeconds };
    });
  const steps = result.steps
    .filter(({ type }) => type === 'Pod')
    .map(({ name, startedAt, finishedAt }) => ({
      label: name,
      start: secondsOf(startedAt),
      end: secondsOf(finishedAt),
    }))
    .filter(({ start, end }) => start < last && end > origin);
  const axis = { x, toAxis };
  const marks = (): Plot.Markish[] => faultMarks(plotter, axis, faults);
  return html`<div class="aligned">
    ${(faults.length > 0 || steps.length > 1) && strip(plotter, axis, steps.slice(0, mostSteps), faults)}
    ${charts.map((chart) => lineChart(plotter, axis, chart, marks()))}
  </div>`;
}

type Axis = { x: Plot.ScaleOptions; toAxis(this: void, time: number): number };

function faultMarks({ Plot }: Plotter, { toAxis }: Axis, faults: Span[]): Plot.Markish[] {
  const [x1, x2] = [({ start }: Span): number => toAxis(start), ({ end }: Span): number => toAxis(end)];
  return faults.length > 0
    ? [Plot.rectX(faults, { x1, x2, className: 'outage' }), Plot.ruleX(faults, { x: x1, className: 'fault' })]
    : [];
}

function strip({ Plot, draw }: Plotter, { x, toAxis }: Axis, steps: Span[], faults: Span[]): Markup {
  const rows = [...steps, ...faults];
  const y = (row: Span): number => rows.indexOf(row);
  const ends = { x1: ({ start }: Span): number => toAxis(start), x2: ({ end }: Span): number => toAxis(end), y };
  const isLate = ({ start }: Span): boolean => toAxis(start) > toAxis(Infinity) * 0.6;
  const text = { y, text: ({ label }: Span): string => plainText(label), dy: -9 };
  const chart = draw('Steps and faults over time', {
    ...frame,
    height: 40 + 26 * rows.length,
    x,
    y: { type: 'point', axis: null, domain: [...rows.keys()] },
    marks: [
      Plot.ruleY(steps, { ...ends, className: 's0', strokeWidth: 5 }),
      Plot.ruleY(faults, { ...ends, className: 'fault', strokeWidth: 5, strokeLinecap: 'round' }),
      Plot.text(
        rows.filter((row) => !isLate(row)),
        { ...text, x: ends.x1, textAnchor: 'start' },
      ),
      Plot.text(rows.filter(isLate), { ...text, x: ends.x2, textAnchor: 'end' }),
    ],
  });
  const title = faults.length > 0 ? 'Steps and faults' : 'Steps';
  return figure(title, faults.length > 0 && 'each fault until its recovery', chart);
}

function lineChart(
  { Plot, draw }: Plotter,
  axis: Axis,
  { title, unit, lines: all }: Chart,
  under: Plot.Markish[],
): Markup {
  const peak = ({ points }: Line): number => Math.max(...points.map(([, value]) => Math.abs(value)));
  const highest = all.toSorted((a, b) => peak(b) - peak(a)).slice(0, mostLines);
  const lines = all.filter((line) => highest.includes(line));
  const scale = scaleFor(Math.max(...lines.map(peak)), unit);
  const position = { x: ([time]: Points[0]) => axis.toAxis(time), y: ([, value]: Points[0]) => value * scale.factor };
  const drawn = lines.map(({ points, label }, index) =>
    Plot.line(points, {
      ...position,
      ...lineLook(index),
      marker: points.length === 1 ? 'dot' : undefined,
      title: () => plainText(label || title),
    }),
  );
  const chart = draw(`${title} over time`, {
    ...frame,
    x: axis.x,
    y: { label: null, grid: true, zero: true, nice: true, ticks: 4, tickSize: 0, tickFormat: (at) => formatExact(at) },
    marks: [...under, ...drawn],
  });
  const keys = lines.map(({ label }, index) => lineKey(label, index));
  const note = [unitName(scale), all.length > lines.length && `the ${lines.length} highest of ${all.length} series`];
  return figure(title, note.filter(Boolean).join(', '), [chart, keys.some(({ label }) => label) && legend(keys)]);
}
