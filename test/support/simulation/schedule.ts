// One seeded life of a Schedule, through crashes, lost requests and replies, late watches and deletions.
import assert from 'node:assert/strict';
import { hour, minute } from '../../../src/api/duration.ts';
import { areTargetsRemoved } from '../../../src/api/experiment/status.ts';
import { apiVersion } from '../../../src/api/names.ts';
import { type Schedule, scheduleSpec } from '../../../src/api/schedule.ts';
import { type Owned, wasAskedToEnd } from '../../../src/lifecycle/owned.ts';
import { timeOf } from '../../../src/lifecycle/schedule/history.ts';
import { measured, specWith, template } from '../comparisons.ts';
import { Dice } from '../dice.ts';
import { advanceExperiments } from './comparison.ts';
import { OwnerWorld } from './owner-world.ts';
import type { Lifecycle } from './scene.ts';

type World = OwnerWorld<Schedule>;

const specs = (['skip', 'replace', 'allow'] as const).flatMap((overlap) =>
  [0, 1, 10].map((historyLimit) => ({ cron: '@hourly', overlap, historyLimit })),
);
const ofExperiments = specs.map((spec) => scheduleSpec.parse({ ...spec, template }));
const ofComparisons = specs.map((spec) => scheduleSpec.parse({ ...spec, comparison: specWith() }));

export async function simulateSchedule(seed: number): Promise<Lifecycle> {
  const dice = new Dice(seed);
  const world: World = new OwnerWorld(dice);
  const spec = dice.pick(dice.chance(0.04) ? ofComparisons : ofExperiments);
  const made: Owned[] = spec.comparison ? world.createdComparisons : world.created;
  const live = () =>
    (world.hub.all(spec.comparison ? 'Comparison' : 'Experiment') as Owned[]).filter(
      ({ status }) => !areTargetsRemoved(status),
    );
  const start = world.now;
  let isSlow = false;
  let deletedRuns = 0;

  async function tick(ms: number) {
    world.now += ms;
    const reconciled = await world.step();
    assert.ok(spec.overlap === 'allow' || live().length <= 1, 'two runs overlap');
    const moved = advanceExperiments(world, dice, (child) =>
      isSlow && !wasAskedToEnd(child) ? undefined : measured(child),
    );
    return world.collectGarbage() || reconciled || moved;
  }

  async function settle() {
    world.faults = 0;
    for (let ticks = 0, idle = 0; idle < 2; ticks++) {
      assert.ok(ticks < 1000, 'it does not come to rest');
      idle = (await tick(idle > 0 ? minute : 1000)) ? 0 : idle + 1;
    }
  }

  world.now += minute;
  world.add({ apiVersion, kind: 'Schedule', metadata: { name: 'nightly' }, spec });
  const periods = 2 + dice.below(2);
  for (let period = 1; period <= periods; period++) {
    const due = start + period * hour;
    const wasLive = live().length > 0;
    const deletedBefore = deletedRuns;
    isSlow = dice.chance(0.3);
    world.now = due - 1000;
    world.faults = dice.pick([0.05, 0.15]);
    for (let ticks = 2 + dice.below(10); ticks > 0; ticks--) {
      await tick(1000);
      const victim = dice.chance(0.02) && made.at(-1);
      if (victim) world.delete(victim.metadata.name);
      if (victim && world.owner?.status?.lastRunAt !== timeOf(victim)) deletedRuns++;
    }
    if (period === periods && dice.chance(0.3)) break;
    await settle();
    // A run that is deleted before status has its time has left no trace, so the operator starts it again.
    checkTime(world.owner!, made, due, { wasLive, mayRepeat: deletedRuns > deletedBefore });
  }

  world.delete('nightly');
  isSlow = false;
  for (let ticks = dice.below(5); ticks > 0; ticks--) await tick(1000);
  await settle();
  assert.equal(world.hub.objects.size, 0, 'something is left');
  return { outcome: `${spec.overlap}: ${spec.comparison ? 'Comparisons' : 'Experiments'}`, crashes: world.crashes };
}

/** The time had its one run, or was skipped for the one reason that this Schedule allows. */
function checkTime(
  { spec, status }: Schedule,
  made: Owned[],
  due: number,
  facts: { wasLive: boolean; mayRepeat: boolean },
) {
  const runs = made.filter((run) => Date.parse(timeOf(run)) === due).length;
  const isSkipped = Date.parse(status?.lastSkipped?.scheduledAt ?? '') === due;
  assert.ok(runs <= 1 || facts.mayRepeat, 'a time ran twice');
  assert.ok(runs > 0 || (isSkipped && facts.wasLive && spec.overlap === 'skip'), 'a scheduled run was lost');
  assert.ok(runs === 0 || !isSkipped, 'a time both ran and was skipped');
  const times = status?.history?.map(({ scheduledAt }) => scheduledAt) ?? [];
  assert.ok(new Set(times).size === times.length && times.length <= spec.historyLimit, 'a run counts twice');
}
