// Where a series steps to a new level: seeded binary segmentation (Kovács, Bühlmann, Li and Munk, 2023) of the CUSUM
// statistic, with a permutation test for each split, as E-divisive has.
import { effectOf, intervalOf } from './effect.ts';
import { criticalU } from './mann-whitney.ts';
import { middleOf } from './median.ts';

/** A level lasts this many runs at least. */
export const shortestLevel = 3;

/** With fewer values, no order of them is rare enough to be called a change. */
export const fewestValues = 11;

/** How often a steady series is split by chance. */
const falseAlarms = 0.01;
const permutations = 499;

/** A split this many times as strong as any in the first permutations needs no more of them. */
const overwhelming = { factor: 2.5, after: 19 };

/** In standard deviations, how far an outlier lies from both of its neighbours. */
const outlierDistance = 4;

/** The values on each side that a change's size is taken from. */
const sizeWindow = 50;

/** `change` is absent where the level before was zero. 0.15 is 15% higher. */
export type Step = {
  /** The indexes of the last value before the step, and of the first after it. */
  last: number;
  first: number;
  before: number;
  after: number;
  change?: number;
  interval?: [number, number];
  difference: number;
  differenceInterval: [number, number];
};

export type Segmentation = { steps: Step[]; outliers: number[] };

/** `values` are in time order. An undefined one is a run that gave none. */
export function findSteps(values: (number | undefined)[]): Segmentation {
  const known = values.flatMap((value, index) => (value === undefined ? [] : { index, value }));
  const isPositive = known.every(({ value }) => value > 0);
  const scaled = known.map(({ value }) => (isPositive ? Math.log(value) : value));
  const isOutlier = outliersAmong(scaled);
  const kept = known.filter((_, at) => !isOutlier[at]);
  const series = Float64Array.from(scaled.filter((_, at) => !isOutlier[at]));
  const cuts = refined(series, splits(series, 0, series.length, shuffler()));
  const steps = cuts.flatMap((cut, at): Step[] => {
    const side = (from: number, to: number): number[] => kept.slice(from, to).map(({ value }) => value);
    const before = side(Math.max(cuts[at - 1] ?? 0, cut - sizeWindow), cut);
    const size = sizeOf(before, side(cut, Math.min(cuts[at + 1] ?? Infinity, cut + sizeWindow)));
    const [low, high] = size.differenceInterval;
    return low > 0 || high < 0 ? [{ last: kept[cut - 1]?.index ?? 0, first: kept[cut]?.index ?? 0, ...size }] : [];
  });
  return { steps, outliers: known.filter((_, at) => isOutlier[at]).map(({ index }) => index) };
}

/** The Hodges-Lehmann estimate, with the rank test's 95% interval. */
export function sizeOf(before: number[], after: number[]): Omit<Step, 'last' | 'first'> {
  const { differences, difference, changes, change } = effectOf(before, after);
  const trim = Math.max(0, criticalU(before.length, after.length));
  return {
    before: median(before),
    after: median(after),
    change,
    interval: changes && intervalOf(changes, trim),
    difference,
    differenceInterval: intervalOf(differences, trim) ?? [difference, difference],
  };
}

function median(values: ArrayLike<number>): number {
  const [below, above] = middleOf(Float64Array.from(values).sort());
  return below / 2 + above / 2;
}

/** The noise is taken from the differences between neighbours, which a step hardly changes. */
function outliersAmong(values: number[]): boolean[] {
  const jumps = values.slice(1).map((value, at) => Math.abs(value - (values[at] ?? 0)));
  const rootMeanSquare = Math.sqrt(jumps.reduce((sum, jump) => sum + jump ** 2, 0) / jumps.length);
  const far = (outlierDistance * (median(jumps) / 0.6745 || rootMeanSquare)) / Math.SQRT2;
  return values.map((value, at) => {
    // At either end, the two nearest values stand in for the neighbours.
    const neighbours = [values[at - 1] ?? values[at + 2], values[at + 1] ?? values[at - 2]];
    const distances = neighbours.flatMap((other) => (other === undefined ? [] : value - other));
    return distances.length > 0 && [1, -1].some((side) => distances.every((distance) => side * distance > far));
  });
}

type Split = { at: number; strength: number };
type Shuffle = (values: Float64Array) => void;

function splits(series: Float64Array, from: number, to: number, shuffle: Shuffle): number[] {
  const segment = series.slice(from, to);
  if (segment.length < 2 * shortestLevel || segment.every((value) => value === segment[0])) return [];
  const { at, strength } = strongestSplit(segment);
  let [asStrong, strongest] = [0, 0];
  for (let round = 1; round <= permutations; round++) {
    shuffle(segment);
    const chance = strongestSplit(segment).strength;
    // The same split of the same values may differ in its last digits.
    if (chance >= strength * (1 - 1e-9) && ++asStrong + 1 > falseAlarms * (permutations + 1)) return [];
    strongest = Math.max(strongest, chance);
    if (round === overwhelming.after && strength > overwhelming.factor ** 2 * strongest) break;
  }
  return [...splits(series, from, from + at, shuffle), from + at, ...splits(series, from + at, to, shuffle)];
}

/** Over the whole, its overlapping halves, their halves and so on, so that a level which came and went is found too. */
function strongestSplit(values: Float64Array): Split {
  const sums = runningSums(values);
  let best = bestWithin(sums, 0, values.length);
  for (let parts = 4; (2 * values.length) / parts >= 4 * shortestLevel; parts *= 2) {
    for (let part = 0; part + 2 <= parts; part++) {
      const split = bestWithin(
        sums,
        Math.floor((part * values.length) / parts),
        Math.floor(((part + 2) * values.length) / parts),
      );
      if (split.strength > best.strength) best = split;
    }
  }
  return best;
}

function runningSums(values: Float64Array): Float64Array {
  const sums = new Float64Array(values.length + 1);
  const [origin = 0] = values;
  for (let at = 0; at < values.length; at++) sums[at + 1] = (sums[at] ?? 0) + (values[at] ?? 0) - origin;
  return sums;
}

/** `strength` is the squared CUSUM statistic. */
function bestWithin(sums: Float64Array, from: number, to: number): Split {
  const [start, length] = [sums[from] ?? 0, to - from];
  const mean = ((sums[to] ?? 0) - start) / length;
  let [at, strength] = [from, 0];
  for (let left = shortestLevel; left <= length - shortestLevel; left++) {
    const excess = (sums[from + left] ?? 0) - start - left * mean;
    const own = (excess * excess * length) / (left * (length - left));
    if (own > strength) {
      at = from + left;
      strength = own;
    }
  }
  return { at, strength };
}

/** Each cut is placed again, on all the values between its neighbours. */
function refined(series: Float64Array, cuts: number[]): number[] {
  const sums = runningSums(series);
  const placed: number[] = [];
  for (const [at, cut] of cuts.entries()) {
    const best = bestWithin(sums, placed.at(-1) ?? 0, cuts[at + 1] ?? series.length);
    placed.push(best.strength > 0 ? best.at : cut);
  }
  return placed;
}

/** Always the same shuffles, so that the same history gives the same changes. */
function shuffler(): Shuffle {
  let state = 1;
  return (values) => {
    for (let last = values.length - 1; last > 0; last--) {
      state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
      const other = Math.floor((state / 2 ** 32) * (last + 1));
      const value = values[last] ?? 0;
      values[last] = values[other] ?? 0;
      values[other] = value;
    }
  };
}
