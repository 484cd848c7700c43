// Each test prints its rates, which docs/statistics.md quotes.
import { expect, test } from 'vitest';
import { Dice } from '../../test/support/dice.ts';
import type { Change } from '../api/comparison/status.ts';
import { analyse } from './analyse.ts';
import { trialOrder } from './order.ts';

type Design = {
  runs?: number;
  trials?: number;
  variants?: string[];
  metrics?: string[];
  margin?: number;
  value: (dice: Dice, variant: string, place: number) => number | undefined;
};

function simulate({ runs = 10_000, trials = 10, variants = ['a', 'b'], metrics = ['m'], margin = 0, value }: Design) {
  const dice = new Dice(7);
  const judged = metrics.map((name) => ({ name, better: 'lower' as const }));
  return Array.from({ length: runs }, (_, seed) => {
    const samples = trialOrder(variants, { trials, warmup: 0, seed }).flatMap(({ variant }, place) =>
      metrics.map((metric) => ({ variant, metric, value: value(dice, variant, place) })),
    );
    return analyse(samples, judged, { variants, margin }).comparisons;
  });
}

function rate(label: string, runs: Change[][], holds: (change: Change) => boolean): number {
  const share = runs.filter((changes) => changes.some(holds)).length / runs.length;
  console.log(`${label}: ${(100 * share).toFixed(2)}% of ${runs.length}`);
  return share;
}

const differs = ({ verdict }: Change) => verdict === 'better' || verdict === 'worse';
const covers =
  (truth: number) =>
  ({ interval = [] }: Change) =>
    interval[0]! <= truth && truth <= interval[1]!;
const skewed = (dice: Dice, spread = 0.5) => 100 * Math.exp(spread * dice.normal());

test('identical variants with skewed noise are seldom told apart, and the interval covers zero', () => {
  const runs = simulate({ value: (dice) => skewed(dice) });
  expect(rate('identical, false verdict', runs, differs)).toBeLessThanOrEqual(0.055);
  expect(rate('identical, covered', runs, covers(0))).toBeGreaterThanOrEqual(0.94);
});

test('the interval covers a true change of 30% under heavy-tailed noise', () => {
  const runs = simulate({ value: (dice, variant) => (variant === 'b' ? 130 : 100) * dice.uniform() ** -0.5 });
  expect(rate('+30% with Pareto noise, covered', runs, covers(0.3))).toBeGreaterThanOrEqual(0.94);
});

test.each<[string, Design]>([
  ['coarse counts with many ties', { value: (dice) => Math.floor(skewed(dice) / 60) }],
  ['a machine that slows by 5% each trial', { value: (dice, _, place) => skewed(dice, 0.1) * 1.05 ** place }],
  [
    'three variants and three metrics',
    { variants: ['a', 'b', 'c'], metrics: ['x', 'y', 'z'], value: (dice) => skewed(dice) },
  ],
  [
    "one variant's slow trials fail",
    { value: (dice, variant) => [skewed(dice)].find((value) => variant === 'a' || value < 130) },
  ],
])('false verdicts stay rare with %s', (name, design) => {
  expect(rate(`${name}, false verdict`, simulate({ runs: 2000, ...design }), differs)).toBeLessThanOrEqual(0.055);
});

test('a change just past the margin is seldom called equivalent', () => {
  const value = (dice: Dice, variant: string) => skewed(dice, 0.02) * (variant === 'b' ? 1.0501 : 1);
  const runs = simulate({ runs: 2000, margin: 0.05, value });
  expect(rate('at the margin, equivalent', runs, ({ verdict }) => verdict === 'equivalent')).toBeLessThanOrEqual(0.035);
});

test('a change of twice the noise is nearly always found', () => {
  const value = (dice: Dice, variant: string) => skewed(dice, 0.05) * (variant === 'b' ? 1.1 : 1);
  const runs = simulate({ runs: 2000, margin: 0.05, value });
  expect(rate('+10% with 5% noise, worse', runs, ({ verdict }) => verdict === 'worse')).toBeGreaterThanOrEqual(0.9);
});

const doubted = ({ note }: Change) => note?.includes('far out') ?? false;
const stalling = (dice: Dice, chance: number) => skewed(dice, 0.02) * (dice.chance(chance) ? 10 : 1);

test.each<[string, number, Design]>([
  ['2% noise', 0.002, { value: (dice) => skewed(dice, 0.02) }],
  ['50% log-normal noise', 0.02, { value: (dice) => skewed(dice) }],
  ['one trial in 50 ten times slower', 0.025, { value: (dice) => stalling(dice, 0.02) }],
  // About one stall a side is the worst case, since two against none is then likeliest.
  ['one trial in 10 ten times slower', 0.12, { value: (dice) => stalling(dice, 0.1) }],
  ['one in 10 ten times slower, 30 trials', 0.12, { runs: 1000, trials: 30, value: (dice) => stalling(dice, 0.1) }],
])('outliers seldom cast doubt on identical variants with %s', (name, most, design) => {
  const runs = simulate({ runs: 2000, margin: 0.05, ...design });
  expect(rate(`identical, ${name}, doubted`, runs, doubted)).toBeLessThanOrEqual(most);
});

test('a variant that is ten times slower in a fifth of 30 trials is seldom called equivalent', () => {
  const value = (dice: Dice, variant: string) => stalling(dice, variant === 'b' ? 0.2 : 0);
  const runs = simulate({ runs: 1000, trials: 30, margin: 0.05, value });
  expect(rate('a fifth slow, equivalent', runs, ({ verdict }) => verdict === 'equivalent')).toBeLessThanOrEqual(0.02);
});
