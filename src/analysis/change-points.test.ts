import { expect, test } from 'vitest';
import { Dice } from '../../test/support/dice.ts';
import { findSteps } from './change-points.ts';

const series = 400;

function nights(dice: Dice, level: (night: number) => number = () => 1, noise = () => 0.05 * dice.normal()) {
  return Array.from({ length: 100 }, (_, night) => 200 * level(night) * (1 + noise()));
}

function share(seed: number, holds: (dice: Dice) => boolean) {
  const dice = new Dice(seed);
  return Array.from({ length: series }, () => holds(dice)).filter(Boolean).length / series;
}

const alarms = (values: number[]) => findSteps(values).steps.length > 0;

test.for<[string, (dice: Dice) => number[]]>([
  ['steady', (dice) => nights(dice)],
  ['skewed', (dice) => nights(dice, undefined, () => 0.05 * Math.exp(dice.normal()))],
  ['with one outlier', (dice) => nights(dice).with(dice.below(100), 200 * dice.pick([0.3, 1.2, 1.5, 10]))],
  ['with an outlier on the last night', (dice) => nights(dice).with(99, 200 * dice.pick([1.15, 1.25, 2]))],
  ['mostly zero', (dice) => nights(dice, () => Number(dice.chance(0.05)))],
])('at most one series in 20 raises an alarm: $0', ([, make]) => {
  expect(share(1, (dice) => alarms(make(dice)))).toBeLessThanOrEqual(0.05);
});

test.for([1.15, 0.85])(
  'a step by a factor of %s is placed within one run nine times in ten, and its interval holds',
  (factor) => {
    let covered = 0;
    const placed = share(2, (dice) => {
      const at = 5 + dice.below(91);
      const step = findSteps(nights(dice, (night) => (night < at ? 1 : factor))).steps.find(
        ({ first }) => Math.abs(first - at) <= 1,
      );
      if (step && step.interval![0] <= factor - 1 && factor - 1 <= step.interval![1]) covered++;
      return step !== undefined;
    });
    expect(placed).toBeGreaterThanOrEqual(0.9);
    expect(covered / (placed * series)).toBeGreaterThan(0.92);
  },
);

test('finds a regression that came and went, beside an outlier and missing runs', () => {
  const values: (number | undefined)[] = nights(new Dice(3), (night) => (night >= 40 && night < 48 ? 1.4 : 1));
  Object.assign(values, { 10: 900, 39: undefined, 70: undefined });
  expect(findSteps(values)).toMatchObject({
    steps: [{ last: 38, first: 40 }, { first: 48 }],
    outliers: expect.arrayContaining([10]),
  });
});

test('gives a difference where the level was zero, and nothing for a series that is constant or short', () => {
  const { steps } = findSteps([...Array(15).fill(0), ...Array(5).fill(0.02)]);
  expect(steps).toMatchObject([{ first: 15, change: undefined, difference: 0.02 }]);
  for (const values of [[], [1], [1, 1, 1, 9, 9, 9], Array(50).fill(3)]) expect(findSteps(values).steps).toEqual([]);
});
