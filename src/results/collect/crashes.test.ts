import { expect, test } from 'vitest';
import { CrashLog, type WatchedPod } from './crashes.ts';

const time = (seconds: number) => new Date(seconds * 1000).toISOString();
const ended = (seconds: number, exitCode = 1, reason = 'Error') => ({
  terminated: { exitCode, reason, finishedAt: time(seconds), containerID: `c${seconds}` },
});
const owned = (kind: string, name: string) => ({
  labels: { 'pod-template-hash': 'abc' },
  ownerReferences: [{ apiVersion: 'v1', kind, name, uid: `${name}-uid`, controller: true }],
});

function pod(container: object, metadata: object = owned('ReplicaSet', 'web-abc'), restartPolicy = 'Always') {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'p', uid: 'p', namespace: 'default', creationTimestamp: time(150), ...metadata },
    spec: { restartPolicy },
    status: { containerStatuses: [{ name: 'main', ...container }] },
  } satisfies WatchedPod;
}

/** The workflow runs from second 100 to second 200. */
function breaches(states: WatchedPod[], { expected = [] as string[], succeeded = [] as string[] } = {}) {
  const deployed = [
    { kind: 'Deployment', name: 'web', namespace: 'default' },
    { kind: 'CronJob', name: 'sync', namespace: 'default' },
  ];
  const log = new CrashLog({ since: 100_000, deployed, expected });
  for (const state of states) log.see(state, state === states.at(-1));
  return log.breaches(200_000, new Set(succeeded));
}

test('names the workload, the container and the cause, and counts each crash once', () => {
  const oom = ended(160, 137, 'OOMKilled');
  expect(
    breaches([pod({ state: oom }), pod({ lastState: oom }), pod({ lastState: ended(170, 137, 'OOMKilled') })]),
  ).toEqual([
    'container "main" of Deployment web ran out of memory and was killed (OOMKilled) during the workflow (2 times)',
  ]);
});

test.for([
  ['a crash', pod({ lastState: ended(160) }), 1],
  ['a server that exits with 0', pod({ lastState: ended(160, 0, 'Completed') }), 1],
  ['a restart before the workflow', pod({ lastState: ended(99) }), 0],
  ['a crash after the workflow', pod({ lastState: ended(201) }), 0],
  [
    'a crash loop that began earlier',
    pod({ lastState: ended(90), state: { waiting: { reason: 'CrashLoopBackOff' } } }),
    1,
  ],
  [
    'a pod that is killed on deletion',
    pod({ state: ended(160, 137) }, { ...owned('ReplicaSet', 'web-abc'), deletionTimestamp: time(160) }),
    0,
  ],
  ['a pod that the workflow started', pod({ state: ended(160) }, {}, 'Never'), 0],
  [
    "an operator's pod",
    pod({ lastState: ended(160) }, { ...owned('StatefulSet', 'pg'), creationTimestamp: time(50) }),
    1,
  ],
  [
    "the cluster's own pod",
    pod({ lastState: ended(160) }, { namespace: 'kube-system', creationTimestamp: time(50) }),
    0,
  ],
  ['a Job that ends well', pod({ state: ended(160, 0, 'Completed') }, owned('Job', 'sync-123'), 'Never'), 0],
] as const)('%s', ([, state, count]) => {
  expect(breaches([state])).toHaveLength(count);
});

test('a crash still counts after its pod was replaced', () => {
  expect(
    breaches([pod({ lastState: ended(160) }), pod({}, { ...owned('ReplicaSet', 'web-abc'), uid: 'q' })]),
  ).toHaveLength(1);
});

test("a Job's crash is forgiven if that Job then succeeds", () => {
  const states = [pod({ state: ended(160) }, owned('Job', 'sync-123'), 'Never')];
  expect(breaches(states)).toEqual([expect.stringContaining('its Job did not succeed')]);
  expect(breaches(states, { succeeded: ['sync-123-uid'] })).toEqual([]);
});

test('expectRestarts excuses the workloads that it names', () => {
  const count = (name: string) => breaches([pod({ lastState: ended(160) })], { expected: [name] }).length;
  expect(['web', 'deployment/web', '*', 'db', 'statefulset/web'].map(count)).toEqual([0, 0, 0, 1, 1]);
});
