import { expect, test } from 'vitest';
import type * as z from 'zod';
import { template } from '../../../test/support/comparisons.ts';
import { Dice } from '../../../test/support/dice.ts';
import { nextStep } from '../../../test/support/scripted-experiment.ts';
import { OwnerWorld } from '../../../test/support/simulation/owner-world.ts';
import { day, hour, minute } from '../../api/duration.ts';
import { apiVersion } from '../../api/names.ts';
import { scheduleProblems } from '../../api/schedule-times.ts';
import { type Schedule, scheduleKeys, scheduleSpec } from '../../api/schedule.ts';
import { ApiError } from '../../kube/errors.ts';

async function start(
  changes: Partial<z.input<typeof scheduleSpec>> = {},
  { seed = 1, at = '2030-01-01T00:00:30Z' } = {},
) {
  const world = new OwnerWorld<Schedule>(new Dice(seed));
  world.now = Date.parse(at);
  world.add({
    apiVersion,
    kind: 'Schedule',
    metadata: { name: 'nightly' },
    spec: scheduleSpec.parse({ cron: '@hourly', template, ...changes }),
  });
  await world.settle();
  function advanceRuns() {
    for (const child of world.children) {
      const step = nextStep(child, {}, world.now);
      if (step) world.edit(child.metadata.name, step);
    }
  }
  async function finishRuns() {
    for (let step = 0; step < 8; step++) {
      advanceRuns();
      await world.settle();
    }
  }
  async function pass(ms: number) {
    world.now += ms;
    await world.settle();
  }
  const times = () =>
    world.created.map(({ metadata }) => metadata.annotations?.[scheduleKeys.scheduledAt]?.slice(5, 16));
  return { world, pass, advanceRuns, finishRuns, times };
}

test('a run starts at each time and not before, and nothing is written between', async () => {
  const { world, pass, finishRuns, times } = await start();
  const { writes } = world;
  await pass(hour - 30_001);
  expect([times(), world.writes]).toEqual([[], writes]);
  await pass(1);
  expect(world.created[0]).toMatchObject({
    metadata: { name: expect.stringMatching(/^nightly-20300101-0100-/) },
    spec: template,
  });
  await finishRuns();
  await pass(hour);
  expect(times()).toEqual(['01-01T01:00', '01-01T02:00']);
  expect(world.owner?.status).toMatchObject({ nextRunAt: '2030-01-01T03:00:00Z', history: [{ verdict: 'passed' }] });
});

test.each([
  ['forward', '2030-03-30T00:00:00Z', ['03-30T01:30', '03-31T01:00', '04-01T00:30']],
  ['back', '2030-10-26T00:00:00Z', ['10-26T00:30', '10-27T00:30', '10-28T01:30']],
])('a daily run happens once on the night the clocks go %s', async (_, at, expected) => {
  const { pass, times } = await start({ cron: '30 2 * * *', timeZone: 'Europe/Berlin', overlap: 'allow' }, { at });
  for (let step = 0; step < 3 * 24 * 6 - 1; step++) await pass(10 * minute);
  expect(times()).toEqual(expected);
});

test('by default a time is skipped while the last run is live, and not made up', async () => {
  const { world, pass, finishRuns, times } = await start();
  await pass(hour);
  await pass(hour);
  await finishRuns();
  expect(times()).toEqual(['01-01T01:00']);
  expect(world.owner?.status?.message).toContain('was still live');
});

test('replace starts the new run only once the old one is gone', async () => {
  const { world, pass, finishRuns, times } = await start({ overlap: 'replace' });
  await pass(hour);
  await pass(hour);
  expect(times()).toHaveLength(1);
  await finishRuns();
  expect(times()).toEqual(['01-01T01:00', '01-01T02:00']);
  expect(world.children[0]?.status?.reason).toBe('Interrupted');
});

test('after a year of downtime only the latest missed run starts', async () => {
  const { world, pass, times } = await start({ cron: '* * * * *', overlap: 'allow' });
  world.crash();
  await pass(365 * day + 5 * minute);
  expect(times()).toEqual(['01-01T00:05']);
});

test('a run that would start too late is skipped', async () => {
  const { world, pass, times } = await start({ startWithin: '10m' });
  await pass(hour + 15 * minute);
  expect([times(), world.owner?.status?.lastSkipped?.scheduledAt]).toEqual([[], '2030-01-01T01:00:00Z']);
});

test('neither the end of a suspension nor a new pattern reaches into the past', async () => {
  const { world, pass, times } = await start({ suspend: true });
  await pass(5 * hour + 20 * minute);
  world.edit('nightly', { spec: { suspend: false } });
  await pass(minute);
  world.edit('nightly', { spec: { cron: '10 * * * *' } });
  await pass(minute);
  expect([times(), world.owner?.status?.nextRunAt]).toEqual([[], '2030-01-01T06:10:00Z']);
});

test('only the newest finished runs are kept, and their lines outlive them', async () => {
  const { world, pass, finishRuns } = await start({ historyLimit: 2 });
  for (let run = 0; run < 4; run++) await pass(hour).then(finishRuns);
  const kept = world.created.slice(2).map(({ metadata }) => metadata.name);
  expect(world.children.map(({ metadata }) => metadata.name)).toEqual(kept);
  world.delete(kept[0]!);
  await world.settle();
  expect(world.owner?.status?.history?.map(({ experiment }) => experiment)).toEqual(kept.toReversed());
});

test('a run that the API server refuses is reported, and the next is tried', async () => {
  const { world, pass, times } = await start();
  world.refusal = new ApiError(403, 'Forbidden', 'exceeded quota');
  await pass(hour);
  expect(world.owner?.status?.message).toContain('exceeded quota');
  world.refusal = undefined;
  await pass(hour);
  expect(times()).toEqual(['01-01T02:00']);
});

test.each([
  ['61 * * * *', 'UTC', 'is not a cron pattern'],
  ['* * * * * *', 'UTC', 'needs five fields'],
  ['2031-01-01T00:00:00', 'UTC', 'needs five fields'],
  ['0 0 30 2 *', 'UTC', 'no date that exists'],
  ['@reboot', 'UTC', 'is not a cron pattern'],
  ['@daily', 'Mars/Olympus', 'is not a time zone'],
])('"%s" in %s is refused', async (cron, timeZone, words) => {
  expect(scheduleProblems({ cron, timeZone })[0]?.message).toContain(words);
  const { world } = await start({ cron, timeZone });
  expect(world.owner?.status?.conditions?.[0]).toMatchObject({ status: 'False', reason: 'Invalid' });
});
