import { expect, test } from 'vitest';
import { planned, type Situation } from '../../../test/support/planned.ts';
import { withCondition } from '../../api/conditions.ts';
import { annotations } from '../../api/names.ts';

const time = new Date(0).toISOString();
const conditions = ['Admitted', 'Provisioned'].flatMap((type) =>
  withCondition([], { type, status: 'True', reason: type, message: '' }, 0),
);
const metadata = { annotations: { [annotations.pauseAfter]: 'workflow' } };
const idle = { automated: false, running: false, busy: false, finalized: true, deleteHooks: false };
const succeeded = (key: string) => ({ attempts: new Map([[key, { notBefore: 0 }]]) });

const tested: Situation = {
  past: 'collected',
  metadata,
  spec: { round: 2 },
  status: { conditions, verdict: 'passed', metrics: { p95: 1 }, workflowStatus: { name: 'workflow', uid: 'w' } },
};

const second = (more: Situation = {}) =>
  planned({
    past: 'provisioned',
    metadata,
    spec: { round: 2 },
    ...more,
    status: { round: 2, conditions, timeline: { admitted: time, provisioned: time, restarted: time }, ...more.status },
  });

test("a new round forgets the last one's outcome, and does nothing until that is stored", () => {
  const { status, does, writesFirst } = planned(tested);
  expect([does, writesFirst, status.round, Object.keys(status.timeline!)]).toEqual([
    [],
    true,
    2,
    ['admitted', 'provisioned', 'restarted'],
  ]);
  expect([status.verdict, status.metrics, status.workflowStatus]).toEqual([undefined, undefined, undefined]);
});

test("the store gets the last round's verdict first", () => {
  expect(planned({ ...tested, observed: { hasStore: true } })).toMatchObject({
    does: ['record round'],
    status: { verdict: 'passed' },
  });
});

test.each<[string, Situation]>([
  ['teardown has begun', { past: 'teardown' }],
  ['it was asked to end', { metadata: { annotations: { [annotations.end]: 'now' } } }],
  ['its TTL has passed', { spec: { round: 2, ttl: '0s' } }],
])('there is no new round once %s', (_, situation) => {
  expect(planned({ ...tested, ...situation }).status).toMatchObject({
    verdict: 'passed',
    timeline: { teardown: expect.any(String) },
  });
});

test('the next Workflow waits for the last one to go, and then for the old pods', () => {
  const obsolete = [{ role: 'workflow', kind: 'Workflow', name: 'last', state: 'present' } as const];
  expect(second({ observed: { obsolete } }).does).toEqual(['remove workflow last']);
  expect(second().does).toEqual(['replacePods application finish']);
  expect(second({ observed: succeeded('replacePods application finish') }).does).toEqual(['create workflow']);
});

test("an outdated Application's health counts for nothing, and its sync is ended before it is updated", () => {
  const does = (sync: typeof idle) => second({ children: { application: { outdated: true, sync } } }).does;
  expect(does({ ...idle, busy: true, running: true })).toEqual(['terminateSync application']);
  expect(does({ ...idle, busy: true })).toEqual([]);
  expect(does(idle)).toEqual(['update application']);
});

test('an update that fails keeps the clusters for the next', () => {
  const timeline = { admitted: time, provisioned: time, restarted: time, ended: time, collected: time };
  expect(second({ status: { verdict: 'failed', timeline } })).toMatchObject({ does: [], cleanup: { reason: 'Held' } });
});

test('a workflow whose image does not exist fails at once', () => {
  const message = 'step "load" cannot start: ErrImagePull: example.com/k6:9: not found';
  const workflow = { name: 'workflow', uid: 'w', phase: 'Running', stopping: false, message };
  expect(planned({ past: 'submitted', observed: { workflow } }).status).toMatchObject({
    verdict: 'failed',
    message: expect.stringContaining(message),
  });
});
