import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packagePath } from '../system/package.ts';
import { analyse } from './analyse.ts';
import { samplesOf } from './samples.ts';
import { comparisonResult } from './result.ts';

const saved = JSON.parse(readFileSync(packagePath('test/fixtures/statistics/comparison-v1.json'), 'utf8'));

test('a comparison.json of format 1 opens, and its trials give the verdict that it recorded', () => {
  const { trials, metrics, variants, comparisons } = comparisonResult.parse(saved);
  expect(analyse(samplesOf(trials, metrics), metrics, { variants }).comparisons).toEqual(comparisons);
  expect(comparisons).toMatchObject([{ variant: 'delayed', verdict: 'worse' }]);
});

test.each(['../elsewhere', 'trials/..', '/etc', 'trials/a/../../b'])("a trial's folder cannot be %s", (folder) => {
  expect(comparisonResult.safeParse({ ...saved, trials: [{ ...saved.trials[0], folder }] }).success).toBe(false);
});
