// A quick share of `npm run simulate`.
import { expect, test } from 'vitest';
import { simulateSeeds } from '../../test/support/simulation/lifecycles.ts';

test('all three kinds keep their promises through crashes, lost replies, stale caches and deletions', async () => {
  const { Experiment, Comparison, Schedule } = await simulateSeeds(1, 5000);

  // A simulation in which nothing ever passed, or nothing went wrong, would prove little.
  for (const kind of [Experiment, Comparison, Schedule]) expect(kind!.crashes).toBeGreaterThan(kind!.lifecycles / 2);
  expect(Experiment!.outcomes['all is well: passed']).toBeGreaterThan(Experiment!.lifecycles / 4);
  const outcomes = { ...Experiment!.outcomes, ...Comparison!.outcomes, ...Schedule!.outcomes };
  for (const outcome of [
    'cluster hangs: error',
    'app is empty: failed',
    'app sticks: passed',
    'workflow hangs: failed',
    'store is down: error',
    'none: passed',
    'a failed trial: inconclusive',
    'deletion: failed',
    'replace: Experiments',
    'skip: Comparisons',
  ]) {
    expect(outcomes[outcome], outcome).toBeGreaterThan(5);
  }
}, 300_000);

test.each([
  ['under a backlog, no write is put off for a run that is held', 507_768],
  ['under a backlog, no write is put off for a run that is cleaned up', 65_259],
  ['no workflow starts on an Application whose update lost its reply', 121_895],
])('%s', async (_, seed) => {
  const { Experiment } = await simulateSeeds(seed, seed);
  expect(Experiment!.lifecycles).toBe(1);
});
