// U counts the pairs (x, y) in which x is the larger, with a half for each tie.
import { alpha } from '../api/comparison/problems.ts';
import { choose, normalCdf, z975 } from './distributions.ts';

/** The exact work grows with the square of the number of pairs. This is 300 a side, more than a Comparison has. */
const maxExactPairs = 90_000;

/** `direction` is 1 where x tends to be larger, -1 where y does, and 0 where neither. */
export type RankTest = { p: number; direction: number };

/** The arrangements so far that have taken some number of x values: `ways[i]` of them have U = `from + i`. */
type Band = { from: number; ways: Float64Array };

type Span = { xs: number; from: number; length: number };

/** Two-sided: twice the smaller tail of U, over all ways to deal the pooled values into samples of these sizes. */
export function mannWhitney(x: number[], y: number[]): RankTest {
  const pairs = x.length * y.length;
  if (pairs === 0) return { p: 1, direction: 0 };
  const { groups, u } = rank(x, y);
  const direction = Math.sign(u - pairs / 2);
  if (pairs > maxExactPairs) {
    const z = (Math.abs(u - pairs / 2) - 0.5) / deviation(x.length, y.length, groups);
    return { p: z > 0 ? 2 * normalCdf(-z) : 1, direction };
  }
  if (groups.every((size) => size === 1)) {
    const tail = untiedTails(x.length, y.length, Math.min(u, pairs - u)).at(-1) ?? 1;
    return { p: Math.min(1, 2 * tail), direction };
  }
  const lower = (): number => lowerTail(groups, x.length, y.length, u);
  const upper = (): number => lowerTail(groups, y.length, x.length, pairs - u);
  const [near, far] = direction < 0 ? [lower, upper] : [upper, lower];
  const tail = near();
  // Ties can skew U, so that the tail on the far side of the mean is the smaller one.
  return { p: Math.min(1, 2 * (tail <= 0.5 ? tail : far())), direction };
}

/** The largest U that the two-sided test rejects when there are no ties, or -1 where it rejects none. */
export function criticalU(m: number, n: number): number {
  if (m * n > maxExactPairs) return Math.floor((m * n) / 2 - 0.5 - z975 * deviation(m, n, []));
  return untiedTails(m, n, Math.floor((m * n) / 2)).findIndex((tail) => tail > alpha / 2 + 1e-15) - 1;
}

/** P(U <= u) without ties, for each u up to `last`. */
function untiedTails(m: number, n: number, last: number): number[] {
  // The counts are the coefficients of a Gaussian binomial. Its recurrence subtracts, which floats do not survive.
  const counts = Array.from({ length: last + 1 }, (_, u): bigint => (u ? 0n : 1n));
  const [fewer, more] = m < n ? [m, n] : [n, m];
  for (let i = 1; i <= fewer; i++) {
    const top = Math.min(last, i * more);
    for (let u = top; u >= more + i; u--) counts[u] = (counts[u] ?? 0n) - (counts[u - more - i] ?? 0n);
    for (let u = i; u <= top; u++) counts[u] = (counts[u] ?? 0n) + (counts[u - i] ?? 0n);
  }
  const all = choose(m + n, m);
  let tail = 0n;
  return counts.map((count) => Number((tail += count)) / all);
}

/** The sizes of the runs of equal values in ascending order, and U. */
function rank(x: number[], y: number[]): { groups: number[]; u: number } {
  const tally = new Map<number, { xs: number; ys: number }>();
  for (const [index, value] of [...x, ...y].entries()) {
    const counts = tally.get(value) ?? { xs: 0, ys: 0 };
    counts[index < x.length ? 'xs' : 'ys']++;
    tally.set(value, counts);
  }
  const groups: number[] = [];
  let u = 0;
  let smallerYs = 0;
  for (const [, { xs, ys }] of [...tally].sort(([a], [b]) => a - b)) {
    groups.push(xs + ys);
    u += xs * (smallerYs + ys / 2);
    smallerYs += ys;
  }
  return { groups, u };
}

function deviation(m: number, n: number, groups: number[]): number {
  const total = m + n;
  const ties = groups.reduce((sum, size) => sum + size ** 3 - size, 0);
  return Math.sqrt(((m * n) / 12) * (total + 1 - ties / (total * (total - 1))));
}

/**
 * P(U <= u), by dealing the groups out in ascending order. An arrangement is dropped as soon as it must end above
 * `u`, and counted with all its endings as soon as it cannot, so only the undecided ones are carried along.
 */
function lowerTail(groups: number[], m: number, n: number, u: number): number {
  // In halves where a tie can add one.
  const unit = groups.some((size) => size % 2 === 0) ? 2 : 1;
  let bands = new Map<number, Band>([[0, { from: 0, ways: Float64Array.of(1) }]]);
  // Two buffers take turns to hold the bands. Allocating each band would take most of the time.
  let [memory, spare] = [new Float64Array(0), new Float64Array(0)];
  let dealt = 0;
  let counted = 0;
  for (const size of groups) {
    dealt += size;
    const spans = undecided(dealt, m, n, u, unit);
    const needed = spans.reduce((sum, { length }) => sum + length, 0);
    [memory, spare] = [spare.length < needed ? new Float64Array(2 * needed) : spare.fill(0, 0, needed), memory];
    const next = new Map<number, Band>();
    let used = 0;
    for (const { xs, from, length } of spans) {
      const ys = dealt - xs;
      const band = { from, ways: memory.subarray(used, (used += length)) };
      let decided = 0;
      for (let taken = Math.max(0, size - ys); taken <= Math.min(size, xs); taken++) {
        const before = bands.get(xs - taken);
        const added = unit * taken * (ys - (size - taken) / 2);
        if (before) decided += carry(before, band, added, choose(size, taken));
      }
      if (decided > 0) counted += decided * choose(m + n - dealt, m - xs);
      if (length > 0) next.set(xs, band);
    }
    bands = next;
  }
  return counted / choose(m + n, m);
}

/** For each number of x values among those dealt, the values of U so far that can still end on either side of `u`. */
function undecided(dealt: number, m: number, n: number, u: number, unit: number): Span[] {
  const spans: Span[] = [];
  for (let xs = Math.max(0, dealt - n); xs <= Math.min(m, dealt); xs++) {
    const ys = dealt - xs;
    const from = Math.max(0, unit * (u - (m - xs) * n) + 1);
    const to = unit * Math.min(xs * ys, u - (m - xs) * ys);
    spans.push({ xs, from, length: Math.max(0, to - from + 1) });
  }
  return spans;
}

/** Adds `source`, shifted and weighted, to `band`. Returns the weight of what falls below the band. */
function carry(source: Band, { from, ways }: Band, shift: number, weight: number): number {
  const counts = source.ways;
  const offset = source.from + shift - from;
  const start = Math.min(counts.length, Math.max(0, -offset));
  const end = Math.min(counts.length, ways.length - offset);
  let below = 0;
  for (let i = 0; i < start; i++) below += counts[i] ?? 0;
  for (let i = start; i < end; i++) ways[i + offset] = (ways[i + offset] ?? 0) + weight * (counts[i] ?? 0);
  return below * weight;
}
