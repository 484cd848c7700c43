// The columns `round` and `method`, with which a CSV file's trials are paired.
import type { Sample } from '../../analysis/samples.ts';
import { type Method, methods } from '../../api/comparison/status.ts';
import { CsvError } from './csv.ts';

type Row = Record<'variant' | 'metric' | 'outcome' | 'round' | 'method', string> & { line: number };

/** Such a trial is no part of the sample. */
export const uncounted = ['warmup', 'cancelled', 'unfinished'];

export function methodIn(rows: Row[]): Method {
  // Other programs use a column of this name for the method of a request.
  return methods.find((method) => rows.every((row) => row.method.toLowerCase() === method)) ?? 'independent';
}

/** A round is a name, which may be a number written as `7`, `07` or `7.0`. */
export function roundOf({ round }: Row): string {
  return /^\d+([.,]0+)?$/.test(round) ? String(Number.parseInt(round, 10)) : round;
}

/** The rows of the rounds that ran to their end. Each must be the only one of its variant, metric and round. */
export function inWholeRounds<R extends Row>(rows: R[], header: number): R[] {
  if (!rows.some(({ round }) => round))
    throw new CsvError(header, 'a paired method needs the column "round", which says which trials ran together.');
  const cutShort = new Set(
    rows.filter(({ outcome }) => outcome !== 'warmup' && uncounted.includes(outcome)).map(roundOf),
  );
  const counted = rows.filter((row) => !uncounted.includes(row.outcome) && !cutShort.has(roundOf(row)));
  const lines = new Map<string, number>();
  for (const row of counted) {
    const { variant, metric, round, line } = row;
    if (!round) throw new CsvError(line, 'the round is empty. Fill it in on every row.');
    const key = JSON.stringify([variant, metric, roundOf(row)]);
    if (lines.has(key))
      throw new CsvError(
        line,
        `round ${round} has ${metric} of "${variant}" on line ${lines.get(key)} too. Give one value per round, and deploy afresh for each round.`,
      );
    lines.set(key, line);
  }
  return counted;
}

/** A trial that its round lacks counts as one without a value. */
export function withAbsent(samples: Sample[], variants: string[]): Sample[] {
  const present = new Set(samples.map(({ variant, metric, round }) => JSON.stringify([variant, metric, round])));
  const rounds = new Map(samples.map(({ metric, round }) => [JSON.stringify([metric, round]), { metric, round }]));
  const absent = [...rounds.values()].flatMap(({ metric, round }) =>
    variants.flatMap((variant) =>
      present.has(JSON.stringify([variant, metric, round])) ? [] : { variant, metric, round },
    ),
  );
  return [...samples, ...absent];
}
