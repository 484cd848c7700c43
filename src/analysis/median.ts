import { alpha } from '../api/comparison/problems.ts';
import { choose, normalCdf } from './distributions.ts';

export type Median = { median: number; interval?: number[]; confidence?: number };

/** Above this, benchstat approximates the binomial, and the same choice keeps the two programs' intervals equal. */
const largestExact = 30;
/** Of two equally good intervals benchstat takes the lower, except at this size, where its rounding tips it. */
const leansUpAt = 24;

export function middleOf(sorted: ArrayLike<number>): [number, number] {
  const last = sorted.length - 1;
  return [sorted[Math.floor(last / 2)] ?? NaN, sorted[Math.ceil(last / 2)] ?? NaN];
}

/**
 * The median, and the narrowest run of sorted values that holds the true one with 95% confidence, whatever the
 * distribution. Fewer than six values have no such run.
 */
export function medianOf(values: number[]): Median {
  const sorted = values.toSorted((a, b) => a - b);
  const [below, above] = middleOf(sorted);
  const median = below / 2 + above / 2;
  for (let width = 1; width < sorted.length; width++) {
    const first = (sorted.length === leansUpAt ? Math.ceil : Math.floor)((sorted.length + 1 - width) / 2);
    const confidence = coverage(sorted.length, first, first + width);
    if (confidence >= 1 - alpha)
      return { median, interval: [sorted[first - 1] ?? NaN, sorted[first + width - 1] ?? NaN], confidence };
  }
  return { median };
}

/** The chance that the true median lies between the `first` and the `last` of `n` sorted values, counted from 1. */
function coverage(n: number, first: number, last: number): number {
  if (n > largestExact) {
    const upTo = (rank: number): number => normalCdf((rank - 0.5 - n / 2) / (Math.sqrt(n) / 2));
    return upTo(last) - upTo(first);
  }
  let ways = 0;
  for (let below = first; below < last; below++) ways += choose(n, below);
  return ways / 2 ** n;
}
