// The real controller and planner, against crashes after any write, lost requests and replies, and late watches.
import { expect, test } from 'vitest';
import { comparisonWith, measured, numberOf, variantOf } from '../../test/support/comparisons.ts';
import { Dice } from '../../test/support/dice.ts';
import { ParentWorld } from '../../test/support/parent-world.ts';
import { nextStep } from '../../test/support/scripted-experiment.ts';
import { trialOrder } from '../analysis/order.ts';
import type { Comparison } from '../api/comparison.ts';
import { isTrue } from '../api/conditions.ts';
import type { Experiment } from '../api/experiment.ts';
import { annotations, finalizer } from '../api/names.ts';
import { isVacated } from '../api/status.ts';
import { isFinished, wasAskedToEnd } from '../lifecycle/offspring.ts';
import { comparisonController } from './comparison.ts';

type World = ParentWorld<Comparison>;

const edit = (world: World, patch: object) => world.parent && world.edit('delay', patch);

const disturbances: Record<string, (world: World) => unknown> = {
  none: () => undefined,
  extension: (world) => edit(world, { spec: { ttl: '3d' } }),
  deletion: (world) => world.delete('delay'),
  expiry: (world) => edit(world, { spec: { ttl: '1s' } }),
  budget: (world) => edit(world, { spec: { budget: 1 } }),
  ending: (world) => edit(world, { metadata: { annotations: { [annotations.end]: 'Ctrl-C' } } }),
  'a deleted trial': (world) => world.delete(world.children.findLast(variantOf)?.metadata.name ?? ''),
};

function insist(holds: boolean, what: string): void {
  if (!holds) throw new Error(what);
}

function checkInvariants(world: World, parallelism: number, outcomes: Map<number, string>): void {
  const { parent, children } = world;
  const busy = children.filter((child) => variantOf(child) && !isVacated(child.status));
  const holder = children.find((child) => !variantOf(child));
  insist(busy.length <= parallelism, 'more trials run at once than allowed');
  insist(!holder || !wasAskedToEnd(holder) || busy.length === 0, 'the holder was ended under a trial');
  if (!children.every(isFinished)) {
    insist(parent?.metadata.finalizers?.includes(finalizer) ?? false, 'the finalizer went before a child');
    insist(!isTrue(parent?.status, 'CleanedUp'), 'it claims to be clean while a child is not');
  }
  const verdict = parent?.status?.endedAt && `${parent.status.verdict} ${parent.status.endedAt}`;
  insist(!parent || (outcomes.get(0) ?? verdict) === verdict, 'the verdict was rewritten');
  if (verdict) outcomes.set(0, verdict);
  for (const { number, outcome, values } of parent?.status?.trials ?? []) {
    const recorded = JSON.stringify([outcome, values]);
    insist((outcomes.get(number) ?? recorded) === recorded, 'an outcome was rewritten');
    if (outcome) outcomes.set(number, recorded);
  }
}

async function simulate(seed: number, disturbance: string): Promise<World> {
  const dice = new Dice(seed);
  const world: World = new ParentWorld(dice, comparisonController, { prices: { clusters: { local: 3600 } } });
  const parallelism = 1 + dice.below(3);
  const isolation = parallelism > 1 && dice.chance(0.6) ? 'cluster' : 'deployment';
  const design = {
    isolation,
    parallelism: isolation === 'cluster' ? parallelism : 1,
    warmup: dice.below(2),
    seed,
  } as const;
  const outcomes = new Map<number, string>();
  // Half the time just after a creation, when the operator is least sure of what exists.
  const [atTick, atCreation] = dice.chance(0.5) ? [dice.below(120), Infinity] : [199, 1 + dice.below(6)];
  let disturbed = false;
  world.add(comparisonWith(design));

  for (let tick = 0, idle = 0; idle < 3; tick++) {
    insist(tick < 2000, 'it does not come to rest');
    world.faults = tick < 200 ? 0.12 : 0;
    world.now += 1000;
    if (!disturbed && (tick === atTick || world.created.length >= atCreation)) {
      disturbances[disturbance]!(world);
      disturbed = true;
    }
    const reconciled = await world.step();
    checkInvariants(world, design.parallelism, outcomes);
    const steps = world.children.map((child) => ({ child, step: nextStep(child, measured(child), world.now) }));
    for (const { child, step } of steps) if (step && dice.chance(0.7)) world.edit(child.metadata.name, step);
    idle = reconciled || world.faults > 0 || steps.some(({ step }) => step) ? 0 : idle + 1;
  }
  return world;
}

function expectEveryTrialOnce({ parent, created }: World): void {
  const { spec, status } = parent!;
  const trials = created.filter(variantOf).sort((a: Experiment, b) => numberOf(a) - numberOf(b));
  const order = trialOrder(['fast', 'slow'], { ...spec, seed: spec.seed! });
  expect(trials.map(variantOf)).toEqual(order.map(({ variant }) => variant));
  expect(status?.trials?.map(({ uid, values }) => [uid, values?.p95])).toEqual(
    trials.map((trial) => [trial.metadata.uid, measured(trial).metrics?.p95]),
  );
  expect(status?.results?.summaries.map(({ n }) => n)).toEqual([4, 4]);
  expect([status?.verdict, status?.results?.comparisons[0]?.verdict]).toEqual(['passed', 'worse']);
}

test.each(Object.keys(disturbances))(
  'through crashes and %s, no trial is lost or doubled and nothing is left',
  async (disturbance) => {
    let crashes = 0;
    for (let seed = 0; seed < 60; seed++) {
      const world = await simulate(seed, disturbance).catch((error: Error) => {
        throw new Error(`seed ${seed}: ${error.message}`, { cause: error });
      });
      const { parent, children } = world;
      crashes += world.crashes;
      if (disturbance === 'deletion' || disturbance === 'expiry') {
        expect(parent).toBeUndefined();
        // The records of a comparison that had already finished are the garbage collector's.
        expect(disturbance === 'expiry' ? children : children.filter((child) => !isFinished(child))).toEqual([]);
        continue;
      }
      expect(isTrue(parent?.status, 'CleanedUp') && children.every(isFinished)).toBe(true);
      expect(parent?.metadata.finalizers).toEqual([]);
      if (disturbance === 'none' || disturbance === 'extension') expect(parent?.status?.verdict).toBe('passed');
      if (parent?.status?.verdict === 'passed' && disturbance !== 'a deleted trial') expectEveryTrialOnce(world);
      if (parent?.status?.verdict === 'passed')
        expect(parent.status.results?.summaries.map(({ n }) => n)).toEqual([4, 4]);

      const { writes } = world;
      world.crash();
      await world.settle();
      expect(world.writes).toBe(writes);
    }
    expect(crashes).toBeGreaterThan(60);
  },
);
