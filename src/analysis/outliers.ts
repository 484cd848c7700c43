// A rank test describes the typical trial, and cannot see a variant that is much worse in a minority of its trials.
// Here such trials are found with Hampel's identifier, and their counts are compared with Fisher's exact test.
import { middleOf } from './median.ts';

/** 1 where a rise is bad, and -1 where a fall is. */
export type Side = 1 | -1;

/** How many trials of each side lie far from the baseline's median. */
export type Outliers = { variant: number; baseline: number };

/** An outlier is this many robust standard deviations out. */
const deviations = 5;
/** Makes the median absolute deviation estimate a normal standard deviation. */
const madScale = 1.4826;
/** One-sided, as a 95% interval is on each side. */
const significance = 0.025;
/** As a share of the baseline's median: so far out, two trials count although two are never significant. */
const gross = 0.25;

/**
 * The outliers that keep a variant from being called no worse than the baseline, if it has any. `allowance` is the
 * worsening that does not matter, in the metric's unit. A minority of trials within twice that cannot move the mean
 * past it.
 */
export function excessOutliers(
  baseline: number[],
  variant: number[],
  side: Side,
  allowance: number,
): Outliers | undefined {
  const centre = middle(baseline);
  // A fall counts as its reciprocal does, so that half the throughput is as far out as twice the latency.
  const reciprocal = side < 0 && centre > 0 && [...baseline, ...variant].every((value) => value >= 0);
  const distanceOf = (value: number): number =>
    reciprocal ? centre * (centre / Math.max(0, value) - 1) : side * (value - centre);
  const farthestFirst = (values: number[]): number[] => values.map(distanceOf).sort((a, b) => (a > b ? -1 : +(a < b)));
  const [usual, own] = [farthestFirst(baseline), farthestFirst(variant)];
  const noise = madScale * middle([...deviationsOf(baseline), ...deviationsOf(variant)]);
  const fence = Math.max(deviations * noise, 2 * distanceOf(centre + side * Math.max(0, allowance)), 0);
  const beyond = (distance: number): Outliers => ({
    variant: own.filter((each) => each > distance).length,
    baseline: usual.filter((each) => each > distance).length,
  });

  const outliers = beyond(fence);
  if (outliers.variant > 1 && fisherP(outliers, baseline.length, variant.length) <= significance) return outliers;
  // Equivalence is what has to be shown, so twice as many gross outliers, twice as far out, are doubt enough.
  const least = Math.max(fence, gross * Math.abs(centre));
  const perStray = 2 * Math.max(1, Math.floor(variant.length / baseline.length));
  for (const [strays, next] of usual.entries()) {
    const counts = beyond(Math.max(least, 2 * next));
    if (counts.variant >= perStray * (strays + 1)) return counts;
    if (2 * next <= least) break;
  }
  return undefined;
}

/** For a note, as in "new is far out in 4 of its 10 trials, and old in 0 of 10". */
export function outliersText(outliers: Outliers, names: [string, string], sizes: [number, number]): string {
  return `${names[1]} is far out in ${outliers.variant} of its ${sizes[1]} trials, and ${names[0]} in ${outliers.baseline} of ${sizes[0]}`;
}

/** The chance that the variant gets at least its count, if the outliers fall on the `m + n` trials at random. */
export function fisherP({ variant, baseline }: Outliers, m: number, n: number): number {
  const total = variant + baseline;
  let p = 0;
  for (let count = variant; count <= Math.min(total, n); count++)
    p += Math.exp(logChoose(n, count) + logChoose(m, total - count) - logChoose(m + n, total));
  return p;
}

/** `choose` overflows from about a thousand trials. */
function logChoose(n: number, k: number): number {
  let sum = 0;
  for (let i = 1; i <= k; i++) sum += Math.log((n - i + 1) / i);
  return sum;
}

function middle(values: number[]): number {
  const [below, above] = middleOf(Float64Array.from(values).sort());
  return below / 2 + above / 2;
}

function deviationsOf(values: number[]): number[] {
  const centre = middle(values);
  return values.map((value) => Math.abs(value - centre));
}
