// The safeguards that every kind gets from the one reconciler.
import { describe, expect, test } from 'vitest';
import { startComparison } from '../../test/support/comparison-world.ts';
import { measured, type SpecInput, specWith, template } from '../../test/support/comparisons.ts';
import { Dice } from '../../test/support/dice.ts';
import { advanceExperiments } from '../../test/support/simulation/comparison.ts';
import { OwnerWorld } from '../../test/support/simulation/owner-world.ts';
import { conditionOf, isTrue } from '../api/conditions.ts';
import { hour } from '../api/duration.ts';
import { apiVersion } from '../api/names.ts';
import { type Schedule, scheduleSpec } from '../api/schedule.ts';
import { nothingOnHub } from '../manifests/resolve.ts';

describe('a Comparison whose lookups fail', () => {
  async function unchecked(changes: SpecInput = {}) {
    const started = startComparison({ template: { ...template, bundle: undefined }, ...changes });
    started.world.lookup = { ...nothingOnHub, component: () => Promise.reject(new Error('the hub is busy')) };
    await started.world.settle();
    expect(started.world.owner?.status?.message).toContain('the hub is busy');
    return started.world;
  }

  test('can be deleted', async () => {
    const world = await unchecked();
    world.delete('delay');
    await world.settle();
    expect(world.owner).toBeUndefined();
  });

  test('expires', async () => {
    const world = await unchecked({ ttl: '1m' });
    world.now += 61_000;
    await world.settle();
    expect(world.owner).toBeUndefined();
  });
});

test('a Comparison records an Event at each turning point', async () => {
  const { world, run } = startComparison();
  await run();
  expect(world.events.map(({ reason }) => reason)).toEqual(['Started', 'Succeeded', 'CleanedUp']);
});

describe("a Comparison's analysis", () => {
  test('is in the store, with the receipt, after the TTL has taken the record', async () => {
    const { world, run } = startComparison({ ttl: '1h' });
    expect((await run())?.resultsURL).toMatch(/^s3:/);
    world.now += hour;
    await world.settle();
    const [stored] = world.stored.values();
    expect(world.owner).toBeUndefined();
    expect(stored?.status).toMatchObject({
      results: { comparisons: [{ verdict: 'worse' }] },
      cleanup: { pending: [] },
    });
    expect(isTrue(stored?.status, 'CleanedUp')).toBe(true);
  });

  test('is reported as missing where the store is down, and does not keep the record for ever', async () => {
    const { world, run } = startComparison();
    world.storeIsDown = true;
    const status = await run();
    expect(conditionOf(status, 'ResultsCollected')).toMatchObject({ status: 'False', reason: 'ResultsMissing' });
    expect(world.owner?.metadata.finalizers).toEqual([]);
  });
});

test('a Schedule runs a Comparison, lists it in its history, and records Events', async () => {
  const dice = new Dice(1);
  const world = new OwnerWorld<Schedule>(dice);
  const spec = scheduleSpec.parse({ cron: '@hourly', comparison: specWith() });
  world.add({ apiVersion, kind: 'Schedule', metadata: { name: 'nightly' }, spec });
  world.now += hour;
  for (let tick = 0; tick < 200; tick++, world.now += 1000) {
    await world.settle();
    advanceExperiments(world, dice, measured);
  }
  const [comparison] = world.createdComparisons;
  expect(world.created).toHaveLength(9);
  expect(world.owner?.status?.history).toMatchObject([
    { comparison: comparison?.metadata.name, verdict: 'passed', resultsURL: expect.stringMatching(/^s3:/) },
  ]);
  expect(world.events.map(({ reason }) => reason)).toContain('RunStarted');
});

test('a Schedule needs either a template or a comparison', () => {
  for (const runs of [{}, { template, comparison: specWith() }])
    expect(scheduleSpec.safeParse({ cron: '@hourly', ...runs }).error?.message).toContain(
      'either template or comparison',
    );
});
