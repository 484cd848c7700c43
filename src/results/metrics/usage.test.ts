import { describe, expect, test } from 'vitest';
import type { Workflow } from '../../workflows/workflow.ts';
import type { Points } from '../format.ts';
import { stepWindows } from './load-window.ts';
import type { Pod } from '../collect/target.ts';
import { summarise, usageDuring } from './usage-figures.ts';
import { componentOf, podReadings, type Track } from './usage.ts';

const load = [{ start: 100, end: 130 }];

const track = (fields: Partial<Track>): Track => ({
  target: 't',
  component: 'web',
  first: 80,
  last: 140,
  cpu: [],
  memory: [],
  ...fields,
});

/** Readings at these times, of a pod that is idle but for `cores` during the load. */
const counter = (cores: number, ...times: number[]): Points =>
  times.map((time) => [time, cores * Math.min(30, Math.max(0, time - 100))]);

const cpuOf = (...counters: Points[]) =>
  summarise(
    counters.map((cpu) => track({ cpu })),
    load,
  )[0]!.cpu;

describe('CPU', () => {
  test("adds up a component's pods, without the idle time before and after the load", () => {
    expect(cpuOf(counter(0.5, 85, 95, 105, 115, 125, 135), counter(0.25, 90, 101, 112, 127, 139))).toMatchObject({
      mean: 0.75,
      max: 0.75,
    });
  });

  test.each([
    ['a single reading', [110]],
    ['readings on both sides of its start', [85, 104]],
    ['readings on both sides of the whole load', [95, 135]],
    ['readings that span a tenth of it', [90, 101, 104, 135]],
  ])('of a load has no figure from %s', (_, times) => {
    expect(cpuOf(counter(0.25, ...times))).toBeUndefined();
  });

  test('of a pod that stayed idle needs no reading within the load', () => {
    expect(cpuOf(counter(0, 95, 135))).toMatchObject({ mean: 0 });
  });

  test('leaves out the pause between two loads', () => {
    const cpu = [100, 105, 110, 120, 125, 130].map((time, at): Points[number] => [time, [0, 5, 10, 10, 15, 20][at]!]);
    const twice = [
      { start: 100, end: 110 },
      { start: 120, end: 130 },
    ];
    expect(summarise([track({ cpu })], twice)[0]!.cpu).toMatchObject({ mean: 1 });
  });
});

describe('memory', () => {
  test('does not count a pod together with the one that replaced it', () => {
    const pods = [track({ last: 110, memory: [[105, 10]] }), track({ first: 115, memory: [[120, 12]] })];
    expect(summarise(pods, load)[0]!.memory!.max).toBe(12);
  });

  test('gives no sum where a lasting pod has no reading, but does where a passing one has none', () => {
    const beside = (other: Track) => summarise([track({ memory: [[105, 10]] }), other], load)[0]!.memory;
    expect(beside(track({}))).toBeUndefined();
    expect(beside(track({ last: 104 }))).toMatchObject({ max: 10 });
  });

  test.each([
    ['from before the load', 95, 4096],
    ['from after the load', 135, 4096],
    ['of a pod whose containers had not started', 105, 0],
  ])('takes no figure from a reading %s', (_, at, bytes) => {
    const memoryOf = (...others: Points) => summarise([track({ memory: [[at, bytes], ...others] })], load)[0]!.memory;
    expect(memoryOf()).toBeUndefined();
    expect(memoryOf([120, 12])).toMatchObject({ mean: 12, max: 12 });
  });
});

test('a figure that is left out is named, and so is a load that was mostly not sampled', () => {
  const usage = { since: 80, tracks: [track({ memory: [[128, 9]] })], targets: [{ name: 't', components: ['web'] }] };
  expect(usageDuring(usage, load).missing).toEqual([expect.stringMatching(/no CPU figure.*too few readings/)]);
  expect(usageDuring({ ...usage, since: 125 }, load)).toMatchObject({
    metrics: [],
    missing: [expect.stringContaining('too little of the load')],
  });
});

test("a kubelet's readings of pods keep the time at which they were measured", () => {
  const text = [
    '# TYPE pod_cpu_usage_seconds_total counter',
    'container_cpu_usage_seconds_total{container="a",namespace="n",pod="web-0"} 9 1700000000000',
    'pod_cpu_usage_seconds_total{namespace="n",pod="web-0"} 1.25 1700000000250',
    'pod_memory_working_set_bytes{namespace="n",pod="web-0"} 1.2288e+07 1700000000250',
  ].join('\n');
  expect(podReadings(text)).toEqual([
    { resource: 'cpu', namespace: 'n', pod: 'web-0', time: 1700000000.25, value: 1.25 },
    { resource: 'memory', namespace: 'n', pod: 'web-0', time: 1700000000.25, value: 12288000 },
  ]);
});

test("a workflow's load is while its steps' own containers ran, without start-up, pauses and the exit handler", () => {
  const times = (start: number, end: number) => ({
    startedAt: new Date(1000 * start).toISOString(),
    finishedAt: new Date(1000 * end).toISOString(),
  });
  const nodes = {
    pause: { id: 'pause', name: 'w[0].pause', type: 'Suspend', ...times(50, 80) },
    load: { id: 'load', name: 'w[1].load', type: 'Pod', ...times(80, 135) },
    gone: { id: 'gone', name: 'w[2].gone', type: 'Pod', ...times(140, 145) },
    exit: { id: 'exit', name: 'w.onExit', type: 'Pod', ...times(150, 160) },
  };
  const workflow: Workflow = { apiVersion: 'v1', kind: 'Workflow', metadata: { name: 'w' }, status: { nodes } };
  const ran = (name: string, start: number, end: number) => ({
    name,
    state: { terminated: { exitCode: 0, ...times(start, end) } },
  });
  const pod: Pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'p', annotations: { 'workflows.argoproj.io/node-id': 'load' } },
    status: { containerStatuses: [ran('wait', 95, 133), ran('main', 100, 130)] },
  };
  expect(stepWindows(workflow, [pod], 200)).toEqual([...load, { start: 140, end: 145 }]);
});

test.each([
  ['x-1', { tier: 'data' }, 'db'],
  ['x-1', { app: 'web' }, 'web'],
  ['web-proxy-5d9c7b8f6d-abcde', {}, 'web-proxy'],
  ['db-0', { app: 'stray' }, 'stray'],
  ['cache-5d9c7b8f6d-abcde', {}, 'cache'],
])('the pod %s with labels %o belongs to %s', (name, labels, expected) => {
  const components = [{ name: 'web' }, { name: 'web-proxy' }, { name: 'db', podLabels: { tier: 'data' } }];
  const pod: Pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace: 'n', labels } };
  expect(componentOf(pod, { components: components.map((each) => ({ ...each, namespace: 'n' })) })).toBe(expected);
});
