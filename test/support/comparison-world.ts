// A Comparison on a simulated hub with no faults, whose Experiments follow a script.
import type { Comparison } from '../../src/api/comparison/comparison.ts';
import { conditionOf } from '../../src/api/conditions.ts';
import { operatorConfig, type OperatorConfigInput } from '../../src/api/config/config.ts';
import type { Experiment } from '../../src/api/experiment/experiment.ts';
import { comparisonWith, measured, type SpecInput } from './comparisons.ts';
import { Dice } from './dice.ts';
import { nextStep, type Script } from './scripted-experiment.ts';
import { OwnerWorld } from './simulation/owner-world.ts';

export function startComparison(changes: SpecInput = {}, config: OperatorConfigInput = {}) {
  const world = new OwnerWorld<Comparison>(new Dice(1), operatorConfig.parse(config));
  world.add(comparisonWith(changes));
  /** Runs a second at a time until `stop` holds, or for long enough that all is at rest. */
  async function run(script: (child: Experiment) => Script | false | undefined = () => undefined, stop = () => false) {
    for (let tick = 0; tick < 200 && !stop(); tick++) {
      await world.settle();
      world.now += 1000;
      for (const child of world.children) {
        const step = nextStep(child, script(child) || measured(child), world.now);
        if (step) world.edit(child.metadata.name, step);
      }
    }
    await world.settle();
    return world.owner?.status;
  }
  return { world, run, cleanup: () => conditionOf(world.owner?.status, 'CleanedUp') };
}
