// A live comparison's changes so far, and how each interval has narrowed from round to round.
import { analyseTrials } from '../analysis/analyse.ts';
import type { Comparison } from '../api/comparison/comparison.ts';
import { warmupRoundsOf } from '../api/comparison/design.ts';
import type { Change } from '../api/comparison/status.ts';
import { variantCount } from '../api/comparison/variants.ts';
import { changeText, judgementOf } from '../report/comparison-facts.ts';
import { counted, formatChange } from '../report/figures.ts';
import { aside, badge, type Section, table } from '../report/html/page.ts';
import { figure, loadPlotter, type Plotter } from '../report/html/plot.ts';
import { type Content, html, type Markup } from '../report/markup.ts';

const mostCharts = 6;

function funnel({ Plot, draw }: Plotter, byRound: (Change | undefined)[], latest: Change, margin: number): Markup {
  const points = byRound.flatMap((each, at) =>
    each?.change === undefined
      ? []
      : { round: at + 1, change: each.change, low: each.interval?.[0], high: each.interval?.[1] },
  );
  // The first intervals are vast, and would flatten the rest.
  const reach =
    1.1 *
    Math.max(
      2 * margin,
      ...[...points.map(({ change }) => change), ...(latest.interval ?? []).map((end) => 3 * end)].map(Math.abs),
    );
  const bounded = points.filter(({ low }) => low !== undefined);
  const svg = draw(`${latest.metric} after each round`, {
    x: { label: null, domain: [0.5, Math.max(6, byRound.length) + 0.5], ticks: 6, tickFormat: 'd' },
    y: {
      label: null,
      grid: true,
      domain: [-reach, reach],
      clamp: true,
      ticks: 4,
      tickSize: 0,
      tickFormat: formatChange,
    },
    marks: [
      Plot.rectY([margin], { y1: -margin, y2: margin, fillOpacity: 0.16 }),
      Plot.ruleY([0]),
      Plot.ruleX(bounded, { x: 'round', y1: 'low', y2: 'high', className: 's1', strokeWidth: 3, strokeOpacity: 0.5 }),
      Plot.dot(points, { x: 'round', y: 'change', className: 's1', fill: 'currentColor' }),
    ],
  });
  return figure(`${latest.variant}: ${latest.metric}`, 'after each round', svg);
}

export async function narrowingSection({ spec, status }: Comparison): Promise<Section> {
  const [trials, size, warmups] = [status?.trials ?? [], variantCount(spec), warmupRoundsOf(spec)];
  const running = trials.findIndex(({ outcome }) => outcome === undefined || outcome === 'cancelled');
  const rounds = Math.max(0, Math.floor((running < 0 ? trials.length : running) / size) - warmups);
  const analyses = Array.from({ length: rounds }, (_, at) =>
    analyseTrials(spec, trials.slice(0, (warmups + at + 1) * size)),
  );
  const latest = analyses.at(-1);
  if (!latest)
    return { title: 'So far', note: 'The first estimate comes once a round has been counted.', body: undefined };
  const rows = latest.comparisons.map((change): Content[] => {
    const { estimate = 'no value', interval = 'no interval yet' } = changeText(change);
    return [
      [change.metric, aside(change.variant)],
      [estimate, aside(interval)],
      latest.method && badge(judgementOf(change)),
    ];
  });
  const plotter = await loadPlotter();
  const charts = latest.comparisons.slice(0, mostCharts).map((change, at) => {
    const { margin = 0 } = latest.metrics.find(({ name }) => name === change.metric) ?? {};
    return funnel(
      plotter,
      analyses.map(({ comparisons }) => comparisons[at]),
      change,
      margin,
    );
  });
  const caution = latest.method ? '' : ' Only the last of these intervals holds: the rank test allows one look.';
  return {
    title: 'So far',
    note: `${counted(rounds, 'round')}, against ${latest.baseline}. The grey band is the margin.${caution}`,
    body: [
      table(['Metric', '>Change', latest.method ? 'Verdict' : ''], rows),
      html`<div class="charts">${charts}</div>`,
    ],
  };
}
