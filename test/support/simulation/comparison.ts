// One seeded life of a Comparison, through crashes, lost requests and replies, late watches and one disturbance.
import assert from 'node:assert/strict';
import { trialOrder } from '../../../src/analysis/order.ts';
import type { Comparison } from '../../../src/api/comparison/comparison.ts';
import { trialsAtOnce, warmupRoundsOf } from '../../../src/api/comparison/design.ts';
import type { TrialStatus } from '../../../src/api/comparison/status.ts';
import { isTrue } from '../../../src/api/conditions.ts';
import { operatorConfig } from '../../../src/api/config/config.ts';
import type { Experiment } from '../../../src/api/experiment/experiment.ts';
import { areTargetsRemoved } from '../../../src/api/experiment/status.ts';
import { annotations, hasFinalizer } from '../../../src/api/names.ts';
import { isFinished, wasAskedToEnd } from '../../../src/lifecycle/owned.ts';
import { comparisonWith, measured, numberOf, type SpecInput, template, variantOf } from '../comparisons.ts';
import { Dice } from '../dice.ts';
import { nextStep, type Script } from '../scripted-experiment.ts';
import { OwnerWorld } from './owner-world.ts';
import type { Lifecycle } from './scene.ts';

type World = OwnerWorld<Comparison>;

const config = operatorConfig.parse({ prices: { clusters: { local: 3600 } } });
const designs = [
  { isolation: 'deployment', parallelism: 1 },
  { isolation: 'deployment', parallelism: 1, warmup: 1 },
  { isolation: 'cluster', parallelism: 2 },
  { isolation: 'cluster', parallelism: 3 },
  // Six rounds settle these two.
  { method: 'paired', trials: 7 },
  { method: 'interleaved', trials: 7, template: { ...template, workflow: { template: 'k6-http' } } },
].map((design) => comparisonWith(design as SpecInput));

const edit = (world: World, patch: object) => world.owner && world.edit('delay', patch);

const disturbances = {
  none: () => undefined,
  'a failed trial': () => undefined,
  extension: (world) => edit(world, { spec: { ttl: '3d' } }),
  deletion: (world) => world.delete('delay'),
  expiry: (world) => edit(world, { spec: { ttl: '1s' } }),
  budget: (world) => edit(world, { spec: { budget: 1 } }),
  ending: (world) => edit(world, { metadata: { annotations: { [annotations.end]: 'Ctrl-C' } } }),
  'a deleted trial': (world) => world.delete(world.children.findLast(variantOf)?.metadata.name ?? ''),
} satisfies Record<string, (world: World) => unknown>;

type Disturbance = keyof typeof disturbances;

export async function simulateComparison(seed: number): Promise<Lifecycle> {
  const dice = new Dice(seed);
  const world: World = new OwnerWorld(dice, config);
  const disturbance = dice.pick(Object.keys(disturbances) as Disturbance[]);
  const faults = dice.pick([0.03, 0.12]);
  const failing = disturbance === 'a failed trial' ? 3 + dice.below(6) : -1;
  // Half the time just after a creation, when the operator is least sure of what exists.
  const [atTick, atCreation] = dice.chance(0.5) ? [dice.below(60), Infinity] : [99, 1 + dice.below(6)];
  const seen: Seen = { trials: new Map() };
  let disturbed = false;
  world.add(dice.pick(designs));

  for (let tick = 0, idle = 0; idle < 4; tick++) {
    assert.ok(tick < 2000, 'it does not come to rest');
    world.faults = tick < 100 ? faults : 0;
    // Once nothing else happens, time passes quickly, so that each back-off runs out.
    world.now += idle > 0 ? 30_000 : 1000;
    if (!disturbed && (tick === atTick || world.created.length >= atCreation)) {
      disturbances[disturbance](world);
      disturbed = true;
    }
    const reconciled = await world.step();
    if (reconciled) checkComparison(world, seen);
    const script = (child: Experiment) =>
      numberOf(child) === failing ? { verdict: 'failed' as const } : measured(child);
    const moved = advanceExperiments(world, dice, script);
    const collected = !world.owner && world.collectGarbage();
    idle = reconciled || moved || collected || world.faults > 0 ? 0 : idle + 1;
  }
  await checkEnd(world, disturbance, seen);
  return { outcome: `${disturbance}: ${seen.last?.status?.verdict}`, crashes: world.crashes };
}

/** Takes most Experiments a step or more further. Tells whether any has a step left to take. */
export function advanceExperiments(
  world: Pick<World, 'children' | 'now' | 'hub'>,
  dice: Dice,
  script: (child: Experiment) => Script | undefined,
) {
  let hasWork = false;
  for (let child of world.children) {
    const scripted = isFinished(child) ? undefined : script(child);
    for (let step; scripted && (step = nextStep(child, scripted, world.now));) {
      hasWork = true;
      if (!dice.chance(0.7)) break;
      child = world.hub.patch('Experiment', child.metadata, step) as Experiment;
    }
  }
  return hasWork;
}

/** What earlier steps showed of the Comparison. */
type Seen = { last?: Comparison; trials: Map<number, TrialStatus> };

function checkComparison({ owner, children }: World, seen: Seen) {
  const busy = children.filter((child) => variantOf(child) && !areTargetsRemoved(child.status));
  const isHolderEnded = children.some((child) => !variantOf(child) && wasAskedToEnd(child));
  assert.ok(busy.length <= (owner ? trialsAtOnce(owner.spec) : 0), 'more trials run at once than allowed');
  assert.ok(!isHolderEnded || busy.length === 0, 'the holder was ended under a trial');
  if (!children.every(isFinished)) {
    assert.ok(owner && hasFinalizer(owner), 'the finalizer went before a child');
    assert.ok(!isTrue(owner.status, 'CleanedUp'), 'it claims to be clean while a child is not');
  }
  if (!owner?.status || owner === seen.last) return;
  const { verdict, endedAt } = seen.last?.status ?? {};
  assert.ok(!endedAt || (verdict === owner.status.verdict && endedAt === owner.status.endedAt), 'the verdict changed');
  for (const trial of owner.status.trials ?? []) {
    const { outcome, values } = seen.trials.get(trial.number) ?? trial;
    assert.ok(outcome === trial.outcome && values?.p95 === trial.values?.p95, "a trial's outcome changed");
    if (outcome) seen.trials.set(trial.number, trial);
  }
  seen.last = owner;
}

async function checkEnd(world: World, disturbance: Disturbance, { last }: Seen) {
  const { owner, children, created } = world;
  const numbers = created.filter(variantOf).map(numberOf);
  // A trial that is deleted before the operator has learnt of it has left no trace, so the operator starts it again.
  if (disturbance !== 'a deleted trial') assert.equal(new Set(numbers).size, numbers.length, 'a trial ran twice');
  if (disturbance === 'none' || disturbance === 'extension') assert.equal(last?.status?.verdict, 'passed');
  if (last?.status?.verdict === 'passed') checkPass(last, created, disturbance);
  if (last && isTrue(last.status, 'ResultsCollected'))
    assert.deepEqual(
      world.stored.get(last.metadata.uid)?.status?.results,
      last.status?.results,
      'the stored analysis differs',
    );
  if (disturbance === 'deletion' || disturbance === 'expiry')
    return assert.equal(world.hub.objects.size, 0, 'something is left');

  assert.ok(
    owner && isFinished(owner) && isTrue(owner.status, 'CleanedUp') && children.every(isFinished),
    'something is left',
  );
  const { writes } = world;
  world.crash();
  await world.settle();
  assert.equal(world.writes, writes, 'it writes at rest');
}

/** Each planned trial ran, gave its own value, and counts once. */
function checkPass({ spec, status }: Comparison, created: Experiment[], disturbance: Disturbance) {
  assert.notEqual(disturbance, 'a failed trial', 'a false pass');
  const trials = spec.method ? 6 : 4;
  const order = trialOrder(['fast', 'slow'], { trials, warmup: warmupRoundsOf(spec), seed: status!.seed! });
  assert.equal(status?.trials?.length, order.length, 'a trial was lost');
  for (const [index, { variant, warmup }] of order.entries()) {
    const { uid, values } = status.trials[index]!;
    const ran = created.find(({ metadata }) => metadata.uid === uid);
    assert.ok(ran && variantOf(ran) === variant && numberOf(ran) === index + 1, 'a trial was lost');
    assert.ok(warmup || values?.p95 === measured(ran).metrics?.p95, "a trial has another's value");
  }
  assert.deepEqual(
    status.results?.summaries.map(({ n }) => n),
    [trials, trials],
    'a trial does not count once',
  );
}
