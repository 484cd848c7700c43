// Trials as CSV: one row for each trial and metric. What is written here reads back to the same verdicts.
import type { MetricToJudge } from '../../analysis/analyse.ts';
import type { Sample } from '../../analysis/samples.ts';
import type { ComparisonReport } from '../../analysis/result.ts';
import type { Method } from '../../api/comparison/status.ts';
import { namedMetric } from '../../api/own-metrics.ts';
import { didYouMean } from '../../api/problems.ts';
import type { Result } from '../../results/format.ts';
import { readNumbers } from './csv-numbers.ts';
import { inWholeRounds, methodIn, roundOf, uncounted, withAbsent } from './csv-rounds.ts';
import { CsvError, type CsvRecord, decode, delimiterOf, formatCsv, parseCsv, unguarded, visible } from './csv.ts';

const required = ['variant', 'metric', 'value'] as const;
const columns = [...required, 'trial', 'outcome', 'unit', 'better', 'margin', 'round', 'method'] as const;

type Row = Record<(typeof columns)[number], string> & { line: number };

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

/** The header may follow a title, comments or Excel's `sep=;`. It also settles the delimiter. */
function findHeader(lines: string[]): { at: number; delimiter: string } {
  const candidates = lines.slice(0, 50).map((line, at) => {
    const delimiter = delimiterOf(line);
    const names = line.split(delimiter).map((cell) => cell.replaceAll('"', '').trim().toLowerCase());
    return { at, delimiter, names, lacking: required.filter((name) => !names.includes(name)) };
  });
  const [best] = candidates.sort((a, b) => a.lacking.length - b.lacking.length);
  if (best && !best.lacking.length) return best;
  const wanted = 'The header must name the columns variant, metric and value.';
  const [lacking = ''] = best?.lacking ?? [];
  if (!best || best.lacking.length === required.length) throw new CsvError(1, `there is no header. ${wanted}`);
  const slip = best.names.find((name) => didYouMean(name, [lacking]));
  throw new CsvError(best.at + 1, `there is no column "${lacking}"${slip ? `, only "${slip}"` : ''}. ${wanted}`);
}

function rowsOf([header, ...records]: CsvRecord[]): Row[] {
  const names = header?.cells.map((cell) => cell.toLowerCase()) ?? [];
  const twice = columns.find((name) => names.indexOf(name) !== names.lastIndexOf(name));
  if (twice) throw new CsvError(header?.line, `there are two columns named "${twice}".`);
  // A comment, or the fence of a block pasted from Markdown.
  const isRemark = ({ cells }: CsvRecord): boolean => /^(#|```)/.test(cells[0] ?? '') && cells.length < names.length;
  const isHeader = ({ cells }: CsvRecord): boolean => cells.join().toLowerCase() === names.join();
  return records
    .filter((record) => !isHeader(record) && !isRemark(record))
    .map(({ line, cells }) => {
      if (cells.slice(names.length).some(Boolean)) {
        const fix = 'Put quotes around a cell that holds the separator.';
        throw new CsvError(line, `this row has ${cells.length} cells, and the header has ${names.length}. ${fix}`);
      }
      const cell = (name: string): string => unguarded(visible(cells[names.indexOf(name)] ?? '')).normalize();
      const row = { ...Object.fromEntries(columns.map((name) => [name, cell(name)])), line } as Row;
      const outcome = row.outcome.toLowerCase();
      // Only a row that says how its trial ended may be without a value.
      const empty = required.find((name) => !row[name] && !(name === 'value' && outcome));
      if (empty)
        throw new CsvError(
          line,
          `the ${empty} is empty. ${empty === 'value' ? emptyValueFix : 'Fill it in on every row.'}`,
        );
      return { ...row, outcome };
    });
}

const emptyValueFix = 'For a trial that failed, add a column "outcome" and write "failed" there.';

/** What a file or folder says of a metric. `own` marks one that Petri is known to have measured itself. */
export type DescribedMetric = MetricToJudge & { own?: boolean };

function describe(name: string, rows: Row[]): DescribedMetric {
  const agreed = (column: 'unit' | 'better' | 'margin'): Row | undefined => {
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

/** In the order of their first rows. One odd spelling would otherwise be a variant of its own, perhaps the baseline. */
function namesIn(rows: Row[], column: 'variant' | 'metric'): string[] {
  const counts = new Map<string, number>();
  for (const { [column]: name } of rows) counts.set(name, (counts.get(name) ?? 0) + 1);
  const commonest = new Map<string, [string, number]>();
  for (const [name, count] of [...counts].sort(([, a], [, b]) => b - a)) {
    const key = name
      .normalize('NFKC')
      .toLowerCase()
      .replace(/\s+|\.$/g, '');
    const [usual, often] = commonest.get(key) ?? [name, count];
    if (count < often) {
      const line = rows.find((row) => row[column] === name)?.line;
      throw new CsvError(line, `the ${column} "${name}" is spelled "${usual}" on other rows. Use one spelling.`);
    }
    commonest.set(key, [usual, often]);
  }
  return [...counts.keys()];
}

export type Trials = { variants: string[]; metrics: DescribedMetric[]; samples: Sample[]; method?: Method };

/** Rejects with a CsvError. Without `asked`, the method is the one that the file names. */
export async function readTrialsCsv(bytes: Uint8Array, asked?: Method): Promise<Trials> {
  const text = await decode(bytes);
  if (!text.trim()) throw new CsvError(undefined, 'is empty. It needs the columns variant, metric and value.');
  const lines = text.split('\n');
  const { at, delimiter } = findHeader(lines);
  const rows = rowsOf(parseCsv(lines.slice(at).join('\n'), delimiter, at + 1));
  if (!rows.length) throw new CsvError(at + 1, 'there are no rows below the header.');
  const method = asked ?? methodIn(rows);
  const isPaired = method !== 'independent';
  const counted = isPaired ? inWholeRounds(rows, at + 1) : rows.filter(({ outcome }) => !uncounted.includes(outcome));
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
      describe(
        name,
        rows.filter(({ metric }) => metric === name),
      ),
    ),
    samples: isPaired ? withAbsent(samples, variants) : samples,
  };
}
