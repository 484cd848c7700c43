// The size of a change: the Hodges-Lehmann estimate, with the interval that comes from inverting the rank test.
import { medianOf, middleOf } from './median.ts';

/** What each value of the variant is against each value of the baseline, in ascending order. */
export type Effect = {
  differences: Float64Array;
  difference: number;
  /** 0.05 is 5% higher. Absent where the baseline's median is zero. */
  changes?: Float64Array;
  change?: number;
  /** The changes are true ratios, as they are when every value is positive. */
  ratios: boolean;
};

export function effectOf(baseline: number[], variant: number[]): Effect {
  const differences = pairwise(baseline, variant, (from, to) => to - from);
  const [below, above] = middleOf(differences);
  const difference = below / 2 + above / 2;
  if ([...baseline, ...variant].every((value) => value > 0)) {
    // The same as working on logarithms, without their rounding: 105 against 100 is exactly 0.05.
    const changes = pairwise(baseline, variant, (from, to) => (to - from) / from);
    const [low, high] = middleOf(changes);
    const change = low === high ? low : Math.sqrt(1 + low) * Math.sqrt(1 + high) - 1;
    return { differences, difference, changes, change, ratios: true };
  }
  const scale = Math.abs(medianOf(baseline).median);
  if (scale === 0) return { differences, difference, ratios: false };
  const changes = differences.map((each) => each / scale);
  return { differences, difference, changes, change: difference / scale, ratios: false };
}

/** What is left of the sorted pairs without the `trim` outermost on each side; nothing where `trim` is negative. */
export function intervalOf(pairs: Float64Array, trim: number): [number, number] | undefined {
  const [low, high] = [pairs[trim], pairs[pairs.length - 1 - trim]];
  return low === undefined || high === undefined ? undefined : [low, high];
}

function pairwise(baseline: number[], variant: number[], relate: (from: number, to: number) => number): Float64Array {
  const pairs = new Float64Array(baseline.length * variant.length);
  let next = 0;
  for (const from of baseline) for (const to of variant) pairs[next++] = relate(from, to);
  return pairs.sort();
}
