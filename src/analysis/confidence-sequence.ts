// An interval for a mean that stays valid however often it is looked at: Wang and Ramdas (2023), "Anytime-valid t-tests
// and confidence sequences for Gaussian means with unknown variance".
import { pairedRoundsNeeded } from '../api/comparison/problems.ts';

export type Moments = { n: number; mean: number; deviation: number };

export function momentsOf(values: number[]): Moments {
  const n = values.length;
  const mean = values.reduce((sum, value) => sum + value / n, 0);
  const isConstant = values.every((value) => value === values[0]);
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return { n, mean: isConstant ? (values[0] ?? NaN) : mean, deviation: isConstant ? 0 : Math.sqrt(squares / (n - 1)) };
}

/** How many standard errors the interval reaches after `n` values. `level` is its chance of ever missing the mean. */
export function criticalT(n: number, level: number): number {
  const g = 1 + n;
  const r = (g / level ** 2) ** (1 / n);
  return n < pairedRoundsNeeded(level) || r >= g ? Infinity : Math.sqrt(((n - 1) * (r - 1)) / (1 - r / g));
}

/** Undefined while it is unbounded. */
export function sequenceInterval({ n, mean, deviation }: Moments, level: number): [number, number] | undefined {
  const reach = (criticalT(n, level) * deviation) / Math.sqrt(n);
  return Number.isFinite(reach) ? [mean - reach, mean + reach] : undefined;
}

/** The smallest level at which the interval leaves out zero. */
export function sequenceP({ n, mean, deviation }: Moments): number {
  if (n < 2 || mean === 0) return 1;
  const g = 1 + n;
  const noise = ((n - 1) * (deviation / mean) ** 2) / n;
  const r = (1 + noise) / (1 / g + noise);
  return Math.min(1, Math.max(Math.sqrt(g) * r ** (-n / 2), 2 ** (1 - n)));
}
