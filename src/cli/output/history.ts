import type { MetricHistory } from '../../analysis/history.ts';
import { capitalised, counted, formatValue } from '../../report/figures.ts';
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
  turnsOf,
} from '../../report/history-facts.ts';
import { table } from '../../system/table.ts';
import { oneLine } from './comparison-table.ts';
import type { Colour, Paint } from './terminal.ts';

const bars = '▁▂▃▄▅▆▇█';
const mostListed = 5;
const colours: Record<string, Colour> = { good: 'green', passed: 'green', bad: 'red', failed: 'red' };

/** A column for each run, or for each few. Outliers do not set the scale, which would flatten the rest. */
function sparkline({ values, steps, outliers }: MetricHistory, { gaps }: History, width: number, paint: Paint): string {
  const odd = new Set(outliers);
  const usual = values.flatMap((value, at) => (value === undefined || odd.has(at) ? [] : value)).sort((a, b) => a - b);
  const [low = 0, high = 0] = [usual[0], usual.at(-1)];
  const size = Math.ceil(values.length / width);
  return Array.from({ length: Math.ceil(values.length / size) }, (_, column) => {
    const holds = (index: number): boolean => Math.floor(index / size) === column;
    const own = values
      .slice(column * size, (column + 1) * size)
      .filter((value) => value !== undefined)
      .sort((a, b) => a - b);
    const value = own[Math.floor(own.length / 2)];
    const share = high > low ? ((value ?? 0) - low) / (high - low) : Number((value ?? 0) > high);
    const bar = value === undefined ? paint('red', '×') : bars.charAt(Math.max(0, Math.min(7, Math.floor(share * 8))));
    const mark = steps.some(({ first }) => holds(first)) ? paint('yellow', '│') : '';
    return mark + bar + (gaps.some(({ after }) => holds(after)) ? paint('dim', '┄') : '');
  }).join('');
}

export function historyText(history: History, paint: Paint, columns = 100): string {
  const { metrics, gaps, checks } = history;
  const width = Math.max(20, Math.min(60, columns - 24 - Math.max(0, ...metrics.map(({ name }) => name.length))));
  const charts = metrics.map((metric) => {
    const latest = metric.values.findLast((value) => value !== undefined);
    return [
      oneLine(metric.name),
      latest === undefined ? '' : oneLine(formatValue(latest, metric.unit)),
      sparkline(metric, history, width, paint),
    ];
  });
  const changes = turnsOf(history).map((turn) => {
    const rows = turn.steps.map(({ metric, step }) => {
      const [{ size, interval, levels }, { tone, word }] = [stepText(metric, step), stepJudgement(metric, step)];
      const cells = [metric.name, size, `(95% interval ${interval})`, levels].map(oneLine);
      return [...cells, paint(colours[tone] ?? 'bold', word.toLowerCase())];
    });
    const notes = circumstanceTexts(turn).map((text) => `  ${oneLine(text)}\n`);
    return `${paint('bold', `Changed at ${oneLine(runText(history, turn.first))}`)}\n${table(rows, '  ')}${notes.join('')}`;
  });
  const failed = failedRuns(history);
  const failures = failed.slice(-mostListed).map((index) => {
    const { verdict = 'no value', message } = history.runs[index] ?? {};
    return `${capitalised(runText(history, index))}: ${[verdict, message].filter(Boolean).join('. ')}`;
  });
  const notes = [
    ...(changes.length === 0 ? ['No change was found.'] : []),
    ...caveatsOf(history),
    ...(failed.length > mostListed ? [`${counted(failed.length, 'run')} did not pass. The latest:`] : []),
    ...failures,
    ...(gaps.length > mostListed ? [`There are ${gaps.length} gaps. The latest:`] : []),
    ...gaps.slice(-mostListed).map((gap) => gapText(history, gap)),
  ];
  const heading = ['metric', 'latest', 'oldest to newest    │ change  × no value  ┄ gap'].map((each) =>
    paint('dim', each),
  );
  const blocks = [
    `${paint('bold', oneLine(history.name))}: ${oneLine(spanText(history))}\n`,
    charts.length > 0 ? table([heading, ...charts]) : '',
    ...changes,
    notes.map((note) => `${oneLine(note)}\n`).join(''),
    checks
      .map(
        ({ rule, verdict, message }) =>
          `${paint(colours[verdict] ?? 'yellow', capitalised(verdict))}: '${oneLine(rule)}': ${message}.\n`,
      )
      .join(''),
  ];
  return blocks.filter(Boolean).join('\n');
}

/** Places count from 1. */
export function historyJson(histories: History[]): object {
  const timeOf = ({ time }: { time?: number } = {}): string | undefined =>
    time === undefined ? undefined : new Date(time).toISOString();
  const changes = histories.flatMap((history) =>
    history.metrics.flatMap((metric) =>
      metric.steps.map((step) => {
        const { last, first, ...size } = step;
        const { label: name, dir: results, ...run } = history.runs[first] ?? {};
        const verdict = stepJudgement(metric, step).word.toLowerCase();
        const place = { run: first + 1, time: timeOf(run), ...(results && { name, results }) };
        return {
          series: history.name,
          metric: metric.name,
          ...size,
          verdict,
          ...place,
          ...history.circumstances.get(`${last} ${first}`),
        };
      }),
    ),
  );
  const series = histories.map((history) => ({
    name: history.name,
    runs: history.runs.map(({ label, dir, verdict, commit, ...run }) => ({
      name: label,
      time: timeOf(run),
      verdict,
      commit,
      results: dir,
    })),
    metrics: history.metrics.map(({ name, unit, better, values, outliers }) => ({
      name,
      unit,
      better,
      values,
      outliers: outliers.map((at) => at + 1),
    })),
    gaps: history.gaps.map(({ after, ms }) => ({ after: after + 1, seconds: ms / 1000 })),
  }));
  return { changes, series };
}
