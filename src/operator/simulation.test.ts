import { expect, test } from 'vitest';
import { Simulation } from '../../test/support/simulation/simulation.ts';

const runs = 10_000;

test(`keeps its promises through ${runs} runs with crashes, lost replies, stale reads, deletion and TTL edits`, async () => {
  const outcomes = new Map<string, number>();
  let crashes = 0;
  for (let seed = 1; seed <= runs; seed++) {
    const simulation = new Simulation(seed);
    await simulation.run().catch((error: Error) => {
      throw new Error(
        `Seed ${seed} (${simulation.fate}): ${error.message}\n${JSON.stringify(simulation.experiment, null, 2)}`,
        { cause: error },
      );
    });
    const outcome = `${simulation.fate}: ${simulation.verdict}`;
    outcomes.set(outcome, (outcomes.get(outcome) ?? 0) + 1);
    crashes += simulation.crashes;
  }

  // A simulation in which nothing ever passed, or nothing went wrong, would prove little.
  expect(crashes).toBeGreaterThan(runs / 2);
  expect(outcomes.get('all is well: passed')).toBeGreaterThan(runs / 4);
  for (const outcome of [
    'cluster hangs: error',
    'app is empty: failed',
    'app sticks: passed',
    'workflow hangs: failed',
    'store is down: error',
  ]) {
    expect(outcomes.get(outcome), outcome).toBeGreaterThan(100);
  }
}, 300_000);
