import { expect, test } from 'vitest';
import { halvesOf } from './pod-cores.ts';

test('the cores that the lab may use are split in two, and one core is not', () => {
  expect(['0-1', '2-4,8,10', '3'].map(halvesOf)).toEqual([
    [[0], [1]],
    [
      [2, 3],
      [4, 8, 10],
    ],
    undefined,
  ]);
});
