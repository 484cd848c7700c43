// What every format says about a comparison, in the same words.
import type { Gate } from '../analysis/gate.ts';
import type { ComparisonReport, TrialResult } from '../analysis/result.ts';
import type { AnalysedMetric, Analysis, Change, ChangeVerdict, Summary } from '../api/comparison/status.ts';
import { capitalised, counted, formatChange, formatExact, formatValue } from './figures.ts';
import { type Judgement, type Tone, verdictOf } from './run-facts.ts';

/** One variant on one metric. The baseline has no `change`. */
export type Finding = { metric: AnalysedMetric; summary: Summary; change?: Change };

export const changeTones: Record<ChangeVerdict, Tone> = {
  better: 'good',
  worse: 'bad',
  equivalent: 'same',
  inconclusive: 'unsure',
};

export function findingsOf({ summaries, comparisons }: Analysis, metric: AnalysedMetric): Finding[] {
  const changes = comparisons.filter((change) => change.metric === metric.name);
  return summaries
    .filter((summary) => summary.metric === metric.name)
    .map((summary) => ({ metric, summary, change: changes.find(({ variant }) => variant === summary.variant) }));
}

export function judgementOf({ verdict }: Change): Judgement {
  return { tone: changeTones[verdict], word: capitalised(verdict) };
}

/** `10`, or `8 of 10` where some gave no value. */
export function trialsText({ n, missing }: Summary): string {
  return missing ? `${n} of ${n + missing}` : String(n);
}

export function medianText({ metric, summary }: Finding): string {
  return summary.median === undefined ? 'no value' : formatValue(summary.median, metric.unit);
}

export function medianIntervalText({ metric, summary }: Finding): string | undefined {
  return summary.interval?.map((end) => formatValue(end, metric.unit)).join(' to ');
}

/** In percent, or in the metric's unit where the baseline is zero. Either part is absent where the data gives none. */
export function changeText(change: Change, unit?: string): { estimate?: string; interval?: string } {
  if (change.change !== undefined)
    return { estimate: formatChange(change.change), interval: change.interval?.map(formatChange).join(' to ') };
  const signed = (amount: number): string => (amount > 0 ? '+' : '') + formatValue(amount, unit);
  return {
    estimate: change.difference === undefined ? undefined : signed(change.difference),
    interval: change.differenceInterval?.map(signed).join(' to '),
  };
}

export function changeSentence({ metrics }: Analysis, change: Change): string {
  const { estimate, interval } = changeText(change, metrics.find(({ name }) => name === change.metric)?.unit);
  return `${change.metric} ${estimate ?? 'has no value'}${interval ? ` (95% interval ${interval})` : ''}`;
}

export function marginText(margin: number): string {
  return `±${formatExact(margin, 'ratio')}`;
}

function listed(names: string[]): string {
  return names.length > 1 ? `${names.slice(0, -1).join(', ')} and ${names.at(-1)}` : (names[0] ?? '');
}

function grouped<T>(items: T[], keyOf: (item: T) => string | undefined): [string, T[]][] {
  const keys = new Set(items.map(keyOf).filter((key) => key !== undefined));
  return [...keys].map((key) => [key, items.filter((item) => keyOf(item) === key)]);
}

/** The rules that the verdicts follow, which a reader must know to check them. */
export function termsOf({ metrics, comparisons, method }: Analysis): string[] {
  const names = (members: AnalysedMetric[]): string => listed(members.map(({ name }) => name));
  const directions = grouped(metrics, ({ better }) => better).map(([better, members], index) =>
    members.length < metrics.length
      ? `${better}${index ? '' : ' is better'} for ${names(members)}`
      : `${better} is better`,
  );
  const margins = grouped(metrics, ({ margin }) => marginText(margin)).map(([margin, members], _, all) =>
    all.length > 1 ? `${margin} for ${names(members)}` : margin,
  );
  return [
    ...(directions.length ? [`${capitalised(directions.join('; '))}.`] : []),
    `Margin ${margins.join('; ')}.`,
    ...(method ? [method === 'paired' ? 'Paired by round.' : 'Interleaved in each round.'] : []),
    ...(comparisons.length > 1 ? [`p ${method ? 'and intervals ' : ''}adjusted for ${comparisons.length} tests.`] : []),
  ];
}

/** Each variant's CPU time, and a warning where the judged metrics do not account for its change. */
function cpuNotes({ cpuPerRequest: costs = [] }: Analysis): string[] {
  if (costs.length === 0) return [];
  const figures = costs.map(({ variant, median, change, interval }) => {
    const range = interval ? `, ${interval.map(formatChange).join(' to ')}` : '';
    return `${variant} ${formatValue(median, 'ms')}${change === undefined ? '' : ` (${formatChange(change)}${range})`}`;
  });
  const odd = costs.filter(({ unexplained }) => unexplained).map(({ variant }) => variant);
  const warning = `The metrics do not explain the CPU time of ${listed(odd)}. The load generator may be the limit. Or a variant works between its slices, and slows the others too: check with method: paired.`;
  return [`CPU time per request: ${figures.join('; ')}.`, ...(odd.length > 0 ? [warning] : [])];
}

/** Each distinct note once, with what it is about. */
export function notesOf(analysis: Analysis): string[] {
  const { comparisons, variants } = analysis;
  const remarks = comparisons.flatMap((change) => change.note?.split('; ').map((note) => ({ ...change, note })) ?? []);
  const notes = grouped(remarks, ({ note }) => note).map(([note, changes]) => {
    if (changes.length === comparisons.length) return `${capitalised(note)}.`;
    const subjects = changes.map(({ metric, variant }) => (variants.length > 2 ? `${metric} of ${variant}` : metric));
    return `${listed(subjects)}: ${note}.`;
  });
  return [...notes, ...cpuNotes(analysis)];
}

type Standing = ChangeVerdict | 'mixed';

/** One variant over all metrics. It is equivalent only if it is so on every one. */
function standingOf(changes: Change[]): Standing {
  const has = (verdict: ChangeVerdict): boolean => changes.some((change) => change.verdict === verdict);
  if (has('worse')) return has('better') ? 'mixed' : 'worse';
  if (has('better')) return 'better';
  return has('inconclusive') || !changes.length ? 'inconclusive' : 'equivalent';
}

function answerFor(variant: string, baseline: string, changes: Change[]): Judgement {
  const standing = standingOf(changes);
  const on = (verdict: ChangeVerdict): string => {
    const names = changes.filter((change) => change.verdict === verdict).map(({ metric }) => metric);
    if (names.length === changes.length) return '';
    return ` on ${names.length > 3 ? counted(names.length, 'metric') : listed(names)}`;
  };
  const word = {
    better: `${variant} is better than ${baseline}${on('better')}`,
    worse: `${variant} is worse than ${baseline}${on('worse')}`,
    mixed: `${variant} is better than ${baseline}${on('better')}, and worse${on('worse')}`,
    equivalent: `${variant} is equivalent to ${baseline}`,
    inconclusive: `${variant} against ${baseline} is inconclusive${on('inconclusive')}`,
  }[standing];
  return { tone: standing === 'mixed' ? 'unsure' : changeTones[standing], word };
}

/** What the data says, in one line. */
export function answerOf({ baseline, comparisons }: Analysis): Judgement {
  const variants = grouped(comparisons, ({ variant }) => variant);
  const [only] = variants;
  if (!only) return { tone: 'unsure', word: 'Nothing was compared' };
  if (variants.length === 1) return answerFor(only[0], baseline, only[1]);
  const standings = grouped(variants, ([, changes]) => standingOf(changes));
  const parts = standings.map(([standing, members], index) => {
    const names = members.length > 2 ? `${members.length} variants` : listed(members.map(([name]) => name));
    const relation = { better: 'than', worse: 'than', equivalent: 'to' }[standing] ?? 'against';
    return `${names} ${members.length > 1 ? 'are' : 'is'} ${standing}${index ? '' : ` ${relation} ${baseline}`}`;
  });
  const tones = new Set(variants.map(([name, changes]) => answerFor(name, baseline, changes).tone));
  const [tone = 'unsure'] = tones;
  return {
    tone: tones.size === 1 ? tone : tones.has('bad') ? 'bad' : tones.has('unsure') ? 'unsure' : 'good',
    word: parts.join('; '),
  };
}

/** A failed gate or a run that did not go through comes before what the data says, as it does in the exit code. */
export function headlineOf(result: ComparisonReport): Judgement {
  const answer = answerOf(result);
  const verdict =
    result.verdict === 'passed' || result.gate?.verdict === 'failed' ? result.gate?.verdict : result.verdict;
  if (!verdict) return answer;
  const { tone, word } = verdictOf({ verdict });
  return { tone, word: `${verdict === result.gate?.verdict ? `Gate ${verdict}` : word}: ${answer.word}` };
}

export function checkText({ rule, variant, message }: Gate['checks'][number]): string {
  return `'${rule}' on ${variant}: ${message}`;
}

export function outcomeOf({ outcome }: TrialResult): Judgement {
  if (outcome === undefined) return { tone: 'unsure', word: 'Unfinished' };
  return outcome === 'cancelled' ? { tone: 'unsure', word: 'Cancelled' } : verdictOf({ verdict: outcome });
}

export function titleOf({ manifest, name }: ComparisonReport): string {
  return manifest.spec.title ?? name;
}
