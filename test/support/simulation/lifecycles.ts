// Runs seeded lifecycles of all three kinds, and counts how they ended.
import { simulateComparison } from './comparison.ts';
import { ExperimentSimulation } from './experiment.ts';
import type { Lifecycle } from './scene.ts';
import { simulateSchedule } from './schedule.ts';

export type Tally = Record<string, { lifecycles: number; crashes: number; outcomes: Record<string, number> }>;

async function simulateExperiment(seed: number): Promise<Lifecycle> {
  const simulation = new ExperimentSimulation(seed);
  await simulation.run();
  return { outcome: `${simulation.fate}: ${simulation.verdict}`, crashes: simulation.crashes };
}

const simulators = { Experiment: simulateExperiment, Comparison: simulateComparison, Schedule: simulateSchedule };

/** Of ten seeds, five are Experiments, four are Schedules, and one is a Comparison, which takes the longest. */
export function kindOfSeed(seed: number): keyof typeof simulators {
  return seed % 10 === 0 ? 'Comparison' : seed % 10 <= 4 ? 'Schedule' : 'Experiment';
}

/** Rejects at the first broken promise, and names the seed. */
export async function simulateSeeds(first: number, last: number): Promise<Tally> {
  const tally: Tally = {};
  for (let seed = first; seed <= last; seed++) {
    const kind = kindOfSeed(seed);
    const { outcome, crashes } = await simulators[kind](seed).catch((error: Error) => {
      throw new Error(`Seed ${seed} (${kind}): ${error.message}`, { cause: error });
    });
    const own = (tally[kind] ??= { lifecycles: 0, crashes: 0, outcomes: {} });
    own.lifecycles++;
    own.crashes += crashes;
    own.outcomes[outcome] = (own.outcomes[outcome] ?? 0) + 1;
  }
  return tally;
}
