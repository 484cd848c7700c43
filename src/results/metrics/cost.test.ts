import { expect, test } from 'vitest';
import type { Points } from '../format.ts';
import { costOf, counterGain } from './cost.ts';
import type { Track } from './usage.ts';

const load = { prefix: '', start: 100, end: 106, requests: 300, excusable: [] };

/** Readings of a counter that gains half a core during the load, and `before` cores until then. */
const counter = (times: number[], before = 0): Points =>
  times.map((time) => [time, 7 + before * Math.min(time, 100) + 0.5 * Math.min(6, Math.max(0, time - 100))]);

test.each([
  ['at its edges', counter([100, 103, 106])],
  ['on either side of its edges', counter([97, 99, 101, 103, 105, 107, 109])],
  ['after a warm-up', counter([97, 99, 101, 103, 105, 107, 109], 0.5)],
  ['after a busy start', counter([97, 99, 101, 103, 105, 107, 109], 2)],
  ['that stop before its end', counter([100, 102, 104])],
])("a load's CPU time is exact from readings %s", (_, points) => {
  expect(counterGain(points, load)).toBeCloseTo(3);
});

test('readings around the whole load give no figure, unless the pod was idle', () => {
  expect(counterGain(counter([90, 110]), load)).toBeUndefined();
  expect(
    counterGain(
      [
        [90, 7],
        [110, 7],
      ],
      load,
    ),
  ).toBe(0);
});

const track = (fields: Partial<Track>): Track => ({
  target: 'app',
  component: 'web',
  workload: { kind: 'Deployment', name: 'web', namespace: 'default' },
  first: 90,
  last: 110,
  cpu: [],
  memory: [[103, 64]],
  ...fields,
});

function metricsOf(tracks: Track[], more: object = {}) {
  const { metrics, missing } = costOf({ since: 90, tracks, targets: [{ name: 'app', components: ['web'] }], ...more }, [
    load,
  ]);
  return { ...Object.fromEntries(metrics.map(({ name, value }) => [name, value])), missing };
}

test('a killed pod and its replacement both count', () => {
  const killed = track({ last: 102, cpu: counter([100, 101, 102]), memory: [[101, 64]] });
  const next = track({
    born: 104,
    first: 105,
    cpu: [
      [105, 0.5],
      [106, 1],
    ],
    memory: [[105, 32]],
  });
  expect(metricsOf([killed, next])).toMatchObject({ 'app.web.cpu_seconds': 2, 'app.web.memory_peak': 64, missing: [] });
});

test.each([
  ['one workload has too few readings', {}, /too few readings of Deployment db/],
  ['the operator came late', { since: 103 }, /restarted/],
  ['a target cannot be read', { targets: [{ name: 'other', components: ['x'], failure: 'forbidden' }] }, /forbidden/],
])('there is no cpu_per_request, and a reason, where %s', (_, more, reason) => {
  const db = track({ workload: { kind: 'Deployment', name: 'db' }, cpu: counter([90, 110]) });
  const found = metricsOf([track({ cpu: counter([100, 106]) }), db], more);
  expect(found).not.toHaveProperty('cpu_per_request');
  expect(found.missing).toEqual([expect.stringMatching(reason)]);
});
