// Trials as CSV: one row for each trial and metric. What is written here reads back to the same verdicts.
import type { MetricToJudge } from '../../analysis/analyse.ts';
import type { Sample } from '../../analysis/samples.ts';
import type { ComparisonReport } from '../../analysis/result.ts';
import type { Method } from '../../api/comparison/status.ts';
import { namedMetric } from '../../api/own-metrics.ts';
import type { Result } from '../../results/format.ts';
import { readNumbers } from './csv-numbers.ts';
import { inWholeRounds, methodIn, roundOf, uncounted, withAbsent } from './csv-rounds.ts';
import { type CsvRow, namesIn, readTable } from './csv-table.ts';
import { CsvError, formatCsv } from './csv.ts';

const required = ['variant', 'metric', 'value'] as const;
const columns = [...required, 'trial', 'outcome', 'unit', 'better', 'margin', 'round', 'method'] as const;

type Row = CsvRow<(typeof columns)[number]>;

/** Such a trial is counted as one without a value. */
const unpassed = ['failed', 'error', 'inconclusive'];

export function trialsCsv({ variants, trials, metrics, method }: ComparisonReport): string {
  // By variant, since a reader takes the first for the baseline. `trial` has the running order.
  const rows = variants
    .flatMap((name) => trials.filter(({ variant }) => variant === name))
    .flatMap(({ variant, number, warmup, outcome = 'unfinished', values, round }) =>
      metrics.map(({ name, unit, better, margin }) => {
        const percent = `${Number((margin * 100).toPrecision(12))}%`;
        const row = [variant, name, values?.[name], number, warmup ? 'warmup' : outcome, unit, better, percent];
        return method ? [...row, round, method] : row;
      }),
    );
  return formatCsv([columns.slice(0, method ? undefined : -2), ...rows]);
}

/** One run as one trial, so that the files of many runs can be joined and compared. */
export function runCsv({ name, metrics, metricDetails, verdict, uid }: Result): string {
  const rows = Object.entries(metrics).map(([metric, value]) => [
    name,
    metric,
    value,
    uid,
    verdict ?? 'unfinished',
    metricDetails[metric]?.unit,
  ]);
  return formatCsv([columns.slice(0, 6), ...rows]);
}

/** `5%` as 0.05; NaN where the text is no margin. */
export function parseMargin(text: string): number {
  const [, amount] = /^(\d{1,2}(?:[.,]\d+)?) ?%$/.exec(text.trim()) ?? [];
  return Number(`${amount?.replace(',', '.')}e-2`);
}

function rowsIn(table: CsvRow<(typeof columns)[number]>[]): Row[] {
  return table.map((row) => {
    const outcome = row.outcome.toLowerCase();
    // Only a row that says how its trial ended may be without a value.
    const empty = required.find((name) => !row[name] && !(name === 'value' && outcome));
    if (empty)
      throw new CsvError(
        row.line,
        `the ${empty} is empty. ${empty === 'value' ? emptyValueFix : 'Fill it in on every row.'}`,
      );
    return { ...row, outcome };
  });
}

const emptyValueFix = 'For a trial that failed, add a column "outcome" and write "failed" there.';

/** What a file or folder says of a metric. `own` marks one that Petri is known to have measured itself. */
export type DescribedMetric = MetricToJudge & { own?: boolean };

export function describeMetric(name: string, rows: CsvRow<'unit' | 'better' | 'margin'>[]): DescribedMetric {
  const agreed = (column: 'unit' | 'better' | 'margin'): (typeof rows)[number] | undefined => {
    const first = rows.find((row) => row[column]);
    const other = rows.find((row) => row[column] && row[column] !== first?.[column]);
    if (first && other)
      throw new CsvError(
        other.line,
        `${column} of "${name}" is "${other[column]}" here, and "${first[column]}" on line ${first.line}.`,
      );
    return first;
  };
  const [direction, bound] = [agreed('better'), agreed('margin')];
  const better = (['lower', 'higher'] as const).find((word) => word === direction?.better.toLowerCase());
  if (direction && !better)
    throw new CsvError(direction.line, `better is "${direction.better}". Write lower or higher.`);
  const margin = bound && parseMargin(bound.margin);
  if (bound && Number.isNaN(margin))
    throw new CsvError(bound.line, `the margin "${bound.margin}" is not a percentage, such as 5%.`);
  const unit = agreed('unit')?.unit;
  return { name, unit, better: better ?? namedMetric(name, unit)?.better, margin };
}

export type Trials = { variants: string[]; metrics: DescribedMetric[]; samples: Sample[]; method?: Method };

/** Rejects with a CsvError. Without `asked`, the method is the one that the file names. */
export async function readTrialsCsv(bytes: Uint8Array, asked?: Method): Promise<Trials> {
  const { rows: table, headerLine, delimiter } = await readTable(bytes, required, columns);
  const rows = rowsIn(table);
  const method = asked ?? methodIn(rows);
  const isPaired = method !== 'independent';
  const counted = isPaired
    ? inWholeRounds(rows, headerLine)
    : rows.filter(({ outcome }) => !uncounted.includes(outcome));
  const valued = counted.filter(({ value, outcome }) => value && !unpassed.includes(outcome));
  const numbers = readNumbers(
    valued.map(({ line, value }) => ({ line, text: value })),
    delimiter,
  );
  const values = new Map(valued.map((row, index) => [row, numbers[index]]));
  const variants = namesIn(rows, 'variant');
  const samples = counted.map((row) => ({
    variant: row.variant,
    metric: row.metric,
    value: values.get(row),
    ...(isPaired && { round: roundOf(row) }),
  }));
  return {
    ...(isPaired && { method }),
    variants,
    metrics: namesIn(rows, 'metric').map((name) =>
      describeMetric(
        name,
        rows.filter(({ metric }) => metric === name),
      ),
    ),
    samples: isPaired ? withAbsent(samples, variants) : samples,
  };
}
