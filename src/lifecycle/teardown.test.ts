import { expect, test } from 'vitest';
import { absent, allGone, planned, type Situation } from '../../test/support/planned.ts';
import { hour, minute } from '../api/duration.ts';

const cloud = { needsDrain: true, leaksResources: true };

test('goes step by step: Application, load balancers and claims, Secret, cluster', () => {
  const drained = { attempts: new Map([['drainCluster app', { notBefore: 0 }]]) };
  const step = (children: Situation['children'], observed = {}) =>
    planned({ past: 'teardown', target: cloud, children, observed }).does;
  expect(step({})).toEqual(['remove application']);
  expect(step({ application: { state: 'deleting' } })).toEqual([]);
  expect(step({ application: absent })).toEqual(['drainCluster app', 'remove project', 'remove namespace']);
  expect(step({ ...allGone, registration: {} }, drained)).toEqual(['remove registration']);
  expect(step(allGone, drained)).toEqual(['deleteCluster app']);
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
  expect(planned({ past: 'ended', spec, now: hour + 2 * minute }).does).toEqual(['remove application']);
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
  ).toEqual(['release']);
});

test('never deletes a borrowed cluster', () => {
  const { does } = planned({ past: 'teardown', children: allGone, target: { footprint: 'none' } });
  expect(does).toEqual(['release']);
});
