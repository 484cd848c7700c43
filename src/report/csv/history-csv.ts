// Metrics over time as CSV: one row for each run and metric, in any order.
import type { MetricSeries } from '../../analysis/history.ts';
import { readNumbers } from './csv-numbers.ts';
import { namesIn, readTable } from './csv-table.ts';
import { readTimes } from './csv-times.ts';
import { CsvError } from './csv.ts';
import { describeMetric } from './trials-csv.ts';

const required = ['time', 'metric', 'value'] as const;
const columns = [...required, 'commit', 'unit', 'better', 'margin'] as const;

/** What spreadsheets and data frames write for a missing value. */
const noValue = /^(|-|nan|n\/?a|#n\/a|null|none)$/i;

/** `time` is absent where the file only numbers its runs. */
export type CsvRun = { label: string; time?: number; commit?: string };

export type CsvSeries = { runs: CsvRun[]; metrics: MetricSeries[] };

/** Metrics that were measured together are one series. Where each has times of its own, each is a series by itself. */
export async function readHistoryCsv(bytes: Uint8Array): Promise<CsvSeries[]> {
  const { rows, delimiter } = await readTable(bytes, required, columns);
  for (const column of ['time', 'metric'] as const) {
    const line = rows.find((row) => !row[column])?.line;
    if (line) throw new CsvError(line, `the ${column} is empty. Fill it in on every row.`);
  }
  const { times, isOrdinal } = readTimes(rows.map(({ line, time }) => ({ line, text: time })));
  const valued = rows.filter(({ value }) => !noValue.test(value));
  const numbers = readNumbers(
    valued.map(({ line, value }) => ({ line, text: value })),
    delimiter,
  );
  const values = new Map(valued.map((row, at) => [row, numbers[at]]));

  // A metric's second value at one time belongs to a second run, as when the file has only dates.
  const runs = new Map<string, CsvRun & { order: [number, number] }>();
  const byMetric = new Map(namesIn(rows, 'metric').map((name) => [name, new Map<string, (typeof rows)[number]>()]));
  const repeats = new Map<string, number>();
  for (const [at, row] of rows.entries()) {
    const time = times[at] ?? NaN;
    const repeat = repeats.get(`${time} ${row.metric}`) ?? 0;
    repeats.set(`${time} ${row.metric}`, repeat + 1);
    const key = `${time} ${repeat}`;
    const commit = runs.get(key)?.commit ?? (row.commit || undefined);
    runs.set(key, { label: row.time, time: isOrdinal ? undefined : time, commit, order: [time, repeat] });
    byMetric.get(row.metric)?.set(key, row);
  }
  const ordered = [...runs].sort(([, { order: a }], [, { order: b }]) => a[0] - b[0] || a[1] - b[1]);
  const seriesOf = (metrics: typeof byMetric): CsvSeries => {
    const own = ordered.filter(([key]) => [...metrics.values()].some((each) => each.has(key)));
    return {
      runs: own.map(([, { order: _order, ...run }]) => run),
      metrics: [...metrics].map(([name, byRun]) => {
        const { unit, better } = describeMetric(name, [...byRun.values()]);
        const valueAt = (key: string): number | undefined => {
          const row = byRun.get(key);
          return row && values.get(row);
        };
        return { name, unit, better, values: own.map(([key]) => valueAt(key)) };
      }),
    };
  };
  const areTogether = [...byMetric.values()].some(({ size }) => size > runs.size / 2);
  return areTogether ? [seriesOf(byMetric)] : [...byMetric].map((entry) => seriesOf(new Map([entry])));
}
