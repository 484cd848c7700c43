import { expect, test } from 'vitest';
import { absent, allGone, planned, type Situation } from '../../../test/support/planned.ts';
import { comparisonKeys } from '../../api/comparison/comparison.ts';
import { hour, minute } from '../../api/duration.ts';

const cloud = { needsDrain: true, leaksResources: true };

test('goes step by step: Application, load balancers and claims, Secret, cluster', () => {
  const drained = { attempts: new Map([['drainCluster app', { notBefore: 0 }]]) };
  const step = (children: Situation['children'], observed = {}) =>
    planned({ past: 'teardown', target: cloud, children, observed }).does;
  expect(step({})).toEqual(['remove application']);
  expect(step({ application: { state: 'deleting' } })).toEqual(['shortenGrace app']);
  expect(step({ application: absent })).toEqual(['drainCluster app', 'remove project', 'remove namespace']);
  expect(step({ ...allGone, registration: {} }, drained)).toEqual(['remove registration']);
  expect(step(allGone, drained)).toEqual(['deleteCluster app']);
});

test('names a retained disk as left behind, also once its cluster has gone', () => {
  const { status } = planned({
    past: 'teardown',
    target: { ...cloud, retained: [{ name: 'pv-1', disk: 'disks/db' }] },
  });
  const end = planned({ past: 'teardown', target: cloud, status, children: allGone, cluster: { kind: 'absent' } });
  expect(end.cleanup).toMatchObject({
    reason: 'Leftovers',
    message: expect.stringMatching(/PersistentVolume pv-1.*disks\/db/),
  });
});

test('deletes the cluster after a grace period, and names for good what it could not confirm', () => {
  const stuck = {
    past: 'teardown',
    now: 5 * minute,
    target: cloud,
    children: { application: { state: 'deleting', blocker: 'cluster unreachable' } },
  } as const;
  const { does, status } = planned(stuck);
  expect(does).toEqual(['remove registration', 'remove namespace']);
  expect(planned({ ...stuck, status, children: { ...stuck.children, registration: absent } }).does).toContain(
    'deleteCluster app',
  );

  const end = planned({ ...stuck, status, children: allGone, cluster: { kind: 'absent' } });
  expect(end.cleanup).toMatchObject({
    status: 'False',
    reason: 'Leftovers',
    message: expect.stringContaining('cluster unreachable'),
  });
});

test('names the load balancers of a cloud cluster that broke before it was drained', () => {
  const { does, status } = planned({
    past: 'teardown',
    target: cloud,
    cluster: { kind: 'failed', message: 'its node pool was deleted' },
    children: { ...allGone, registration: {} },
  });
  expect([does, status.cleanup?.leftovers]).toMatchObject([['remove registration'], [{ kind: 'Workloads' }]]);
});

test('does not drain a borrowed cluster again after a restart, when the next trial may be on it', () => {
  const does = (phase: 'Deleting' | 'Deleted') =>
    planned({
      past: 'teardown',
      target: { footprint: 'none', needsDrain: true },
      children: { ...allGone, namespace: { state: 'deleting' } },
      status: { targets: [{ name: 'app', phase, endpoint: 'https://app' }] },
    }).does;
  expect([does('Deleting'), does('Deleted')]).toEqual([['drainCluster app'], []]);
});

test('begins within about an hour of the end, however long timeouts.teardown is', () => {
  const spec = { timeouts: { teardown: '999d' } };
  expect(planned({ past: 'ended', spec, now: hour + 2 * minute }).does).toContain('deleteCluster app');
});

test('keeps the finalizer while a cluster lingers or cannot be observed', () => {
  for (const cluster of [
    { kind: 'deleting', waitingFor: 'GKE' },
    { kind: 'unknown', message: 'timeout' },
  ] as const) {
    const { does, status } = planned({ past: 'teardown', now: hour, children: allGone, cluster });
    expect(does).toEqual(['deleteCluster app']);
    expect(status.cleanup?.leftovers).toMatchObject([{ kind: 'Cluster' }]);
  }
});

test('writes result.json before it drops the finalizer', () => {
  const gone = { past: 'teardown', children: allGone, cluster: { kind: 'absent' } } as const;
  expect(planned({ ...gone, observed: { hasStore: true } })).toMatchObject({
    does: ['record final'],
    writesFirst: true,
  });
  expect(
    planned({ ...gone, observed: { hasStore: true, attempts: new Map([['record final', { notBefore: 0 }]]) } }).does,
  ).toEqual(['removeFinalizer']);
});

test('never deletes a borrowed cluster', () => {
  const { does } = planned({ past: 'teardown', children: allGone, target: { footprint: 'none' } });
  expect(does).toEqual(['removeFinalizer']);
});

const syncing = { automated: true, running: true, finalized: true, deleteHooks: false };
const onHub = { footprint: 'none' } as const;

test('a cluster that owns nothing outside itself goes at once, with a sync still running on it', () => {
  expect(planned({ past: 'teardown', children: { application: { sync: syncing } } }).does).toEqual([
    'remove application',
    'remove registration',
    'deleteCluster app',
  ]);
  const deleting = { application: { state: 'deleting', sync: syncing }, registration: absent } as const;
  expect(planned({ past: 'teardown', children: deleting }).does).toEqual([
    'abandonWorkloads application',
    'deleteCluster app',
  ]);
});

test.for([
  ['a cloud', cloud],
  ['the hub', onHub],
  ['an existing cluster', { footprint: 'namespaces' }],
] as const)('on %s a running sync is ended, and Argo CD then removes the workloads', ([, target]) => {
  const children = { application: { state: 'deleting', sync: syncing } } as const;
  expect(planned({ past: 'teardown', target, children }).does).toEqual([
    'terminateSync application',
    'shortenGrace app',
  ]);
});

test('a delete hook that never ends is skipped, and the workloads are still awaited', () => {
  const sync = { ...syncing, running: false, deleteHooks: true };
  const does = (now: number) =>
    planned({ past: 'teardown', now, target: onHub, children: { application: { state: 'deleting', sync } } }).does;
  expect(does(1000)).toEqual(['shortenGrace app']);
  expect(does(20_000)).toEqual(['skipDeleteHooks application', 'shortenGrace app']);
});

const trial = {
  past: 'teardown',
  metadata: { labels: { [comparisonKeys.trial]: '1' } },
  target: { footprint: 'none', needsDrain: true, needsReset: true },
  children: { ...allGone, namespace: { state: 'deleting' } },
  status: { targets: [{ name: 'app', phase: 'Deleting', endpoint: 'https://app' }] },
} satisfies Situation;
const done = (...keys: string[]) => ({ attempts: new Map(keys.map((key) => [key, { notBefore: 0 }])) });

test('the next trial may start only once the cluster is reset and nothing runs in the namespace', () => {
  const reason = (observed: Situation['observed']) => planned({ ...trial, observed }).cleanup?.reason;
  expect(planned(trial).does).toEqual(['drainCluster app', 'emptyNamespaces']);
  expect(reason(done('drainCluster app'))).toBe('Removing');
  expect(reason(done('emptyNamespaces'))).toBe('Removing');
  expect(reason(done('drainCluster app', 'emptyNamespaces'))).toBe('AwaitingNamespace');
});

test('a borrowed cluster that cannot be reset is given up, and is no leftover', () => {
  const attempts = new Map([['drainCluster app', { notBefore: Infinity, error: 'still there: Ticket a' }]]);
  expect(planned({ ...trial, observed: { attempts } }).status.tainted).toBeUndefined();
  const { status } = planned({ ...trial, now: minute, observed: { attempts } });
  expect(status).toMatchObject({
    tainted: [{ target: 'app', reason: expect.stringContaining('Ticket a') }],
    targets: [{ phase: 'Deleted' }],
    cleanup: { leftovers: [] },
  });
});
