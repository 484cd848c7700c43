import { hour, minute, second } from '../../api/duration.ts';
import type { Result, Step } from '../../results/format.ts';
import { capitalised, counted, formatElapsed } from '../figures.ts';
import { type Content, html, type Markup } from '../markup.ts';
import { aside, type Section, sign } from './page.ts';
import { deepestIndent } from './styles.ts';

type Row = { label: Content; start: number; end: number; look: string; depth: number };

const mostSteps = 150;
const tickSteps = [second, minute, hour].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit));

export function hasFailed({ phase }: Step): boolean {
  return phase === 'Failed' || phase === 'Error';
}

/** Round times from zero to `span`, seven at most. */
export function timeTicks(span: number): number[] {
  const step = tickSteps.find((each) => span / each <= 6) ?? Math.ceil(span / 6 / hour) * hour;
  return Array.from({ length: Math.floor(span / step) + 1 }, (_, index) => index * step);
}

function stepRow(step: Step): Row {
  const failed = hasFailed(step);
  // A group only repeats its child's message.
  const message = step.type === 'Pod' && step.message ? `: ${step.message}` : '';
  return {
    label: [failed && sign('bad'), `${step.name} `, step.phase !== 'Succeeded' && aside(step.phase + message)],
    start: Date.parse(step.startedAt ?? ''),
    end: Date.parse(step.finishedAt ?? ''),
    look: `${failed ? 'bad' : 's1'} ${step.type === 'Pod' ? '' : 'group'}`,
    depth: Math.max(1, Math.min(step.depth + 1, deepestIndent)),
  };
}

/** In their own order. Where there are too many, failures are kept first. */
function chosenSteps(steps: Step[]): Step[] {
  const kept = new Set([...steps.filter(hasFailed), ...steps.filter((step) => !hasFailed(step))].slice(0, mostSteps));
  return steps.filter((step) => kept.has(step));
}

function gantt(rows: Row[]): Markup {
  const times = rows.flatMap(({ start, end }) => [start, end]).filter(Number.isFinite);
  const origin = Math.min(...times);
  const span = Math.max(Math.max(...times) - origin, second);
  const percent = (ms: number): string => `${((100 * ms) / span).toFixed(2)}%`;
  const ticks = timeTicks(span);
  const grid = ticks.map((at) => html`<line x1="${percent(at)}" x2="${percent(at)}" y2="100%" />`);
  const labels = ticks.map(
    (at, index) =>
      html`<text class="${index % 2 ? 'minor' : ''}" x="${percent(at)}" y="16" text-anchor="middle"
        >${formatElapsed(at)}</text
      >`,
  );
  const line = ({ label, start, end, look, depth }: Row): Markup => {
    const timed = end >= start;
    const width = percent(Math.max(end - start, span / 300));
    return html`<div class="label d${depth} ${depth ? '' : 'phase'}">${label}</div>
      <svg class="${look}" aria-hidden="true">
        ${grid}${timed && html`<rect x="${percent(start - origin)}" width="${width}" y="50%" height="12" rx="3" />`}
      </svg>
      <div class="figure">${timed && formatElapsed(end - start)}</div>`;
  };
  return html`<div class="bars">
    ${rows.map(line)}
    <div></div>
    <svg class="axis" aria-hidden="true">${labels}</svg>
  </div>`;
}

export function timelineSection({ timeline, steps }: Pick<Result, 'timeline' | 'steps'>): Section | undefined {
  const shown = chosenSteps(steps);
  const rows: Row[] = timeline.map(({ phase, startedAt, finishedAt }) => ({
    label: capitalised(phase),
    start: Date.parse(startedAt),
    end: Date.parse(finishedAt),
    look: 's0',
    depth: 0,
  }));
  const workflow = timeline.findIndex(({ phase }) => phase === 'workflow');
  rows.splice(workflow < 0 ? rows.length : workflow + 1, 0, ...shown.map(stepRow));
  if (!rows.length) return undefined;
  const hidden = steps.length - shown.length;
  return {
    title: 'Timeline',
    note: hidden > 0 && `${counted(hidden, 'more step')} can be found in result.json.`,
    body: gantt(rows),
  };
}
