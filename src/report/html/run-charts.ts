import type { Result } from '../../results/format.ts';
import { formatValue } from '../figures.ts';
import { type Content, html, type Markup } from '../markup.ts';
import { unitOf } from '../run-facts.ts';
import { alignedCharts, chartsOf } from './load-charts.ts';
import { figure, loadPlotter } from './plot.ts';

const latencies = ['min', 'p50', 'avg', 'p90', 'p95', 'p99', 'max'];

/** k6's request durations over the whole load. */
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

export async function runCharts(result: Result): Promise<Content> {
  const charts = chartsOf(result);
  const bars = latencyBars(result);
  const overTime = charts.length > 0 && alignedCharts(await loadPlotter(), result, charts);
  return (bars || overTime) && [overTime, bars && html`<div class="charts">${bars}</div>`];
}
