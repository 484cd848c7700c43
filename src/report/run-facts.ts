// What every format says about one run, in the same words.
import type { Result } from '../results/format.ts';
import { failedSteps } from '../results/collect/steps.ts';
import { capitalised, counted, formatAgainst, formatElapsed, formatExact, formatValue } from './figures.ts';

/** Chooses both a colour and a sign, so that colour is never the only signal. */
export type Tone = 'good' | 'bad' | 'unsure' | 'same';

export type Judgement = { tone: Tone; word: string };

export type CriterionFact = Judgement & { rule: string; actual: string; description?: string };

const verdictTones = { passed: 'good', failed: 'bad', inconclusive: 'unsure', error: 'bad' } as const;
const operators = { lt: '<', lte: '≤', gt: '>', gte: '≥' } as const;

export function verdictOf({ verdict }: Pick<Result, 'verdict'>): Judgement {
  return verdict ? { tone: verdictTones[verdict], word: capitalised(verdict) } : { tone: 'unsure', word: 'No verdict' };
}

export function causeOf({ verdict, message, reason, phase }: Result): string {
  if (message) return message;
  return verdict ? (reason ?? '') : `The run was saved while ${phase}, before it was judged.`;
}

export type Note = { label: 'Breached' | 'Failed step' | 'Missing'; text: string };

/** All that went wrong in a run, whatever its verdict: a verdict's message is cut short, and gives one kind of cause. */
export function notesOf(
  result: Pick<Result, 'breaches' | 'gaps' | 'missing' | 'steps'> & Parameters<typeof failedSteps>[0],
): Note[] {
  const labelled = (label: Note['label'], texts: string[]): Note[] =>
    [...new Set(texts)].map((text) => ({ label, text }));
  return [
    ...labelled('Breached', result.breaches),
    ...labelled('Failed step', failedSteps(result)),
    ...labelled('Missing', [...result.gaps, ...result.missing]),
  ];
}

/** A failed step's text says what it is. */
export function noteLine({ label, text }: Note): string {
  return label === 'Failed step' ? text : `${label}: ${text}`;
}

export function unitOf({ metricDetails }: Result, metric: string): string | undefined {
  return metricDetails[metric]?.unit;
}

export function criteriaOf(result: Result): CriterionFact[] {
  return result.criteria.map(({ metric, operator, value, description, actual, held }) => {
    const unit = unitOf(result, metric);
    const judgement: Judgement =
      held === undefined
        ? { tone: 'unsure', word: 'No data' }
        : { tone: held ? 'good' : 'bad', word: held ? 'Held' : 'Not met' };
    return {
      ...judgement,
      rule: `${metric} ${operators[operator]} ${formatExact(value, unit)}`,
      actual: actual === undefined ? 'missing' : formatAgainst(actual, value, unit),
      description,
    };
  });
}

export function faultsOf({
  faults = [],
}: Pick<Result, 'faults'>): { fault: string; effect: string; recovery: string }[] {
  return faults.map(({ fault, startedAt, endedAt = '', pods, recoverySeconds }) => {
    const lasted = Date.parse(endedAt) - Date.parse(startedAt ?? '');
    const effect =
      pods === undefined
        ? `lasted ${lasted >= 0 ? formatElapsed(lasted) : 'to the end'}`
        : `killed ${counted(pods, 'pod')}`;
    const recovery = recoverySeconds === undefined ? 'not seen' : formatValue(recoverySeconds, 's');
    return startedAt ? { fault, effect, recovery } : { fault, effect: 'never fired', recovery: '' };
  });
}

export type Receipt = NonNullable<Result['cleanup']>;
export type ReceiptItem = Receipt['removed'][number];

function nameOfItem({ kind, namespace, name }: ReceiptItem): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

export function cleanupOf(receipt: Receipt | undefined): Judgement & { detail: string } {
  if (!receipt) return { tone: 'unsure', word: 'Not torn down', detail: 'Teardown had not begun when this was saved.' };
  const { removed, pending, leftovers } = receipt;
  const gone = `${counted(removed.length, 'object')} removed and confirmed gone.`;
  const named = (items: ReceiptItem[]): string =>
    items.slice(0, 5).map(nameOfItem).join(', ') + (items.length > 5 ? ` and ${items.length - 5} more` : '');
  if (leftovers.length)
    return { tone: 'bad', word: `${counted(leftovers.length, 'object')} left behind`, detail: `${named(leftovers)}.` };
  if (pending.length)
    return { tone: 'unsure', word: 'Cleanup unfinished', detail: `Still being removed when saved: ${named(pending)}.` };
  return { tone: 'good', word: 'Nothing left behind', detail: gone };
}

/** In milliseconds, from creation to the end of the last phase. */
export function durationOf({ createdAt, timeline }: Result): number | undefined {
  const elapsed = Math.max(...timeline.map(({ finishedAt }) => Date.parse(finishedAt))) - Date.parse(createdAt);
  return elapsed >= 0 ? elapsed : undefined;
}
