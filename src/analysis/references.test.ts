import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../system/package.ts';
import { normalCdf } from './distributions.ts';
import { holm } from './holm.ts';
import { criticalU, mannWhitney } from './mann-whitney.ts';
import { type Median, medianOf } from './median.ts';

const read = (name: string): unknown => JSON.parse(readFileSync(packagePath('test/fixtures/statistics', name), 'utf8'));

const scipy = read('scipy.json') as {
  cases: { name: string; x: number[]; y: number[]; p: number }[];
  critical: { m: number; n: number; u: number }[];
  normal: { z: number; p: number }[];
};
const benchstat = read('benchstat.json') as { cases: Median[][]; ranks: Median[] };

function expectSame(ours: Median, theirs: Median) {
  expect(ours.median).toBeCloseTo(theirs.median, 9);
  expect(ours.interval).toEqual(theirs.interval);
  expect(ours.confidence ?? 0).toBeCloseTo(theirs.confidence ?? 0, 9);
}

describe('against SciPy', () => {
  test.each(scipy.cases)('the p-value agrees to nine digits: $name', ({ x, y, p }) => {
    expect(mannWhitney(x, y).p / p).toBeCloseTo(1, 9);
    expect(mannWhitney(y, x).p / p).toBeCloseTo(1, 9);
  });

  test('the critical values of U are the same', () => {
    expect(scipy.critical.map(({ m, n }) => ({ m, n, u: criticalU(m, n) }))).toEqual(scipy.critical);
  });

  test('the normal distribution agrees far into its tail', () => {
    for (const { z, p } of scipy.normal) expect(normalCdf(z) / p).toBeCloseTo(1, 10);
  });
});

describe('against benchstat', () => {
  test('medians and their intervals are the same for every sample', () => {
    for (const [index, { x, y }] of scipy.cases.entries()) {
      expectSame(medianOf(x), benchstat.cases[index]![0]!);
      expectSame(medianOf(y), benchstat.cases[index]![1]!);
    }
  });

  test('the same ranks are chosen for every size up to 300', () => {
    for (const [index, theirs] of benchstat.ranks.entries())
      expectSame(medianOf(Array.from({ length: index + 1 }, (_, i) => i + 1)), theirs);
  });
});

test('with any ties, the p-value is what going through every arrangement gives', () => {
  const uOf = (x: number[], y: number[]) => x.flatMap((a) => y.map((b) => Math.sign(a - b))).reduce((a, b) => a + b);
  const sample = fc.array(fc.integer({ min: 0, max: 4 }), { minLength: 1, maxLength: 6 });
  const agrees = (x: number[], y: number[]) => {
    const pool = [...x, ...y];
    const all = Array.from({ length: 2 ** pool.length }, (_, mask) =>
      [1, 0].map((side) => pool.filter((_, i) => ((mask >> i) & 1) === side)),
    )
      .filter(([first]) => first!.length === x.length)
      .map(([first, second]) => uOf(first!, second!));
    const seen = uOf(x, y);
    const tail = Math.min(all.filter((u) => u <= seen).length, all.filter((u) => u >= seen).length);
    expect(mannWhitney(x, y).p).toBeCloseTo(Math.min(1, (2 * tail) / all.length), 12);
  };
  fc.assert(fc.property(sample, sample, agrees), { seed: 1, numRuns: 200 });
});

test("Holm's adjustment steps down, never falls, and stops at one", () => {
  expect(holm([0.04, 0.01, 0.03, 0.9, 0.6])).toEqual([0.12, 0.05, 0.12, 1, 1]);
});
