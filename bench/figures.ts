import { table } from '../src/system/table.ts';

/** Samples of one piece of work and of its baseline, from the same run. `limit` is the ratio to stay within. */
export type Ratio = {
  work: string;
  unit: string;
  samples: number[];
  against: string;
  baseline: number[];
  limit?: number;
};

/** A figure with no baseline. `limit` is the value to stay within. */
export type Amount = { work: string; unit: string; samples: number[]; limit?: number };

export type Figure = Ratio | Amount;

export const repeats = 3;

export function median(samples: number[]): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** Takes turns, so that whatever else the machine does falls on all alike. */
export async function alternate<T>(times: number, works: (() => Promise<T>)[]): Promise<T[][]> {
  const samples = works.map((): T[] => []);
  for (let round = 0; round < times; round++) {
    for (const [index, work] of works.entries()) samples[index]?.push(await work());
  }
  return samples;
}

export function formatFigures(figures: Figure[]): string {
  const rows = figures.map((figure) => {
    const isRatio = 'baseline' in figure;
    const value = isRatio ? median(figure.samples) / median(figure.baseline) : median(figure.samples);
    const goal = figure.limit === undefined ? '' : `${value <= figure.limit ? 'within' : 'OVER'} ${figure.limit}`;
    const against = isRatio
      ? [`${figure.against}: ${spread(figure.baseline, figure.unit)}`, value.toFixed(2)]
      : ['', ''];
    return [figure.work, spread(figure.samples, figure.unit), ...against, goal];
  });
  return table([['Work', 'Median (range)', 'Baseline', 'Ratio', 'Goal'], ...rows]);
}

function spread(samples: number[], unit: string): string {
  const short = (value: number): number => Number(value.toPrecision(3));
  const range = samples.length > 1 ? ` (${short(Math.min(...samples))} to ${short(Math.max(...samples))})` : '';
  return `${short(median(samples))} ${unit}${range}`;
}
