// What the terminal, the report and the web page say about a history, in the same words.
import { fewestValues as fewest, type Step } from '../analysis/change-points.ts';
import type { Gap, HistoryCheck, MetricHistory } from '../analysis/history.ts';
import { day, formatDuration } from '../api/duration.ts';
import type { Verdict } from '../api/experiment/status.ts';
import { counted, formatChange, formatTime, formatValue } from './figures.ts';
import type { Judgement } from './run-facts.ts';

/** A row of a CSV file has no folder and no verdict. */
export type HistoryRun = {
  label: string;
  time?: number;
  commit?: string;
  id?: string;
  dir?: string;
  verdict?: Verdict | 'unfinished';
  message?: string;
};

type Altered = { fact: string; from: string; to: string };

/** What differs between the runs on either side of a change. `from` and `to` are equal where the commit did not move. */
export type Circumstances = {
  commits: { component?: string; from: string; to: string }[];
  machine: Altered[];
  manifest: Altered[];
  software: Altered[];
};

export type History = {
  name: string;
  /** Oldest first. */
  runs: HistoryRun[];
  metrics: MetricHistory[];
  /** The names of all metrics, chosen or not. */
  known: string[];
  gaps: Gap[];
  /** By a step's `last` and `first`, with a space between. */
  circumstances: Map<string, Circumstances>;
  checks: HistoryCheck[];
};

/** The steps of all metrics between the same two runs. */
export type Turn = Pick<Step, 'last' | 'first'> & {
  steps: { metric: MetricHistory; step: Step }[];
  circumstances?: Circumstances;
};

/** The latest first. */
export function turnsOf({ metrics, circumstances }: History): Turn[] {
  const turns = new Map<string, Turn>();
  for (const metric of metrics) {
    for (const step of metric.steps) {
      const key = `${step.last} ${step.first}`;
      const turn = turns.get(key) ?? {
        last: step.last,
        first: step.first,
        steps: [],
        circumstances: circumstances.get(key),
      };
      turns.set(key, turn);
      turn.steps.push({ metric, step });
    }
  }
  return [...turns.values()].sort((a, b) => b.first - a.first);
}

export function whenOf({ time, label }: HistoryRun): string {
  return time === undefined ? label : formatTime(new Date(time).toISOString());
}

export function runText({ runs }: History, index: number): string {
  const run = runs[index];
  return `run ${index + 1}${run ? ` (${whenOf(run)})` : ''}`;
}

export function stepJudgement({ better }: MetricHistory, { difference }: Step): Judgement {
  if (!better) return { tone: 'same', word: difference > 0 ? 'Higher' : 'Lower' };
  return difference > 0 === (better === 'higher') ? { tone: 'good', word: 'Better' } : { tone: 'bad', word: 'Worse' };
}

export function stepText({ unit }: MetricHistory, step: Step): { size: string; interval: string; levels: string } {
  const signed = (amount: number): string => (amount > 0 ? '+' : '') + formatValue(amount, unit);
  const { change, interval, difference, differenceInterval, before, after } = step;
  return {
    size: change === undefined ? signed(difference) : formatChange(change),
    interval: (interval?.map(formatChange) ?? differenceInterval.map(signed)).join(' to '),
    levels: `from ${formatValue(before, unit)} to ${formatValue(after, unit)}`,
  };
}

const shortCommit = (text: string): string => text.replace(/\b([0-9a-f]{8})[0-9a-f]{32,56}\b/g, '$1');

export function circumstanceTexts({ last, first, circumstances }: Turn): string[] {
  const { commits = [], machine = [], manifest = [], software = [] } = circumstances ?? {};
  const clipped = (text: string): string => (text.length > 60 ? `${text.slice(0, 59)}…` : text);
  const told = (what: string, all: Altered[]): string[] => {
    const shown = all
      .slice(0, 3)
      .map(({ fact, from, to }) => `${fact} from ${clipped(shortCommit(from))} to ${clipped(shortCommit(to))}`);
    return all.length > 0
      ? [
          `${what} changed at that same run: ${shown.join('; ')}${all.length > 3 ? `; and ${all.length - 3} more` : ''}.`,
        ]
      : [];
  };
  return [
    ...commits.map(({ component, from, to }) =>
      from === to
        ? `The commit is ${shortCommit(to)} on both sides.`
        : `It lies between the commits ${shortCommit(from)} and ${shortCommit(to)}${component && commits.length > 1 ? ` of ${component}` : ''}.`,
    ),
    ...told('The machine', machine),
    ...told('The manifest', manifest),
    ...told('Other software', software),
    ...(first - last > 1
      ? [`The ${counted(first - last - 1, 'run')} before it gave no usable value, so it may have come earlier.`]
      : []),
  ];
}

export function gapText(history: History, { after, ms }: Gap): string {
  const length = ms > 1.5 * day ? counted(Math.round(ms / day), 'day') : formatDuration(ms);
  return `No run for ${length} after ${runText(history, after)}.`;
}

/** The indexes of the runs that did not pass, or that gave no value at all. */
export function failedRuns({ runs, metrics }: History): number[] {
  return runs.flatMap(({ verdict }, at) =>
    (verdict ? verdict !== 'passed' : metrics.every(({ values }) => values[at] === undefined)) ? at : [],
  );
}

export function spanText({ runs }: History): string {
  const [first, last] = [runs[0], runs.at(-1)];
  return (
    counted(runs.length, 'run') +
    (first && last ? `, ${whenOf(first)}${first === last ? '' : ` to ${whenOf(last)}`}` : '')
  );
}

/** What a reader should know where a metric shows no change. */
export function caveatsOf({ runs, metrics }: History): string[] {
  const odd = metrics.filter(({ outliers }) => outliers.at(-1) === runs.length - 1).map(({ name }) => name);
  const most = Math.max(0, ...metrics.map(({ values }) => values.filter((value) => value !== undefined).length));
  return [
    ...(most < fewest ? [`A change can be found only among ${fewest} values or more, and there are ${most}.`] : []),
    ...(most >= fewest && odd.length > 0
      ? [`The latest run stands out in ${odd.slice(0, 5).join(', ')}. One run is no change: a new level takes three.`]
      : []),
  ];
}
