import { expect, test } from 'vitest';
import { planned, type Situation } from '../../../test/support/planned.ts';
import { withCondition } from '../../api/conditions.ts';
import type { FaultStatus } from '../../api/experiment/faults.ts';

const at = (seconds: number) => new Date(seconds * 1000).toISOString();
const faults = [
  { at: '5s', kill: 'deploy/web' },
  { at: '7s', for: '2s', cut: 'svc/web' },
];
const tried = (key: string, outcome: object = {}) => new Map([[key, { notBefore: Infinity, count: 1, ...outcome }]]);
const workflow = { name: 'workflow', uid: 'w', phase: 'Running', stopping: false };
const findings = { metrics: {}, breaches: [], gaps: [] };

/** The load began ten seconds in. */
function running(now: number, recorded: FaultStatus[], more: Situation = {}) {
  const reached = ['admitted', 'provisioned', 'deployed', 'submitted', ...(more.past ? ['ended'] : [])];
  const timeline = { ...Object.fromEntries(reached.map((each) => [each, at(0)])), loadStarted: at(10) };
  return planned({
    past: 'submitted',
    now: now * 1000,
    ...more,
    spec: { faults, ...more.spec },
    status: { timeline, faults: recorded, ...more.status },
    observed: { workflow: { ...workflow, phase: more.past ? 'Succeeded' : 'Running' }, ...more.observed },
  });
}

test('the workflow waits for the faults to be prepared, which status says first', () => {
  const deployed: Situation = { past: 'deployed', spec: { faults } };
  expect(planned(deployed)).toMatchObject({ does: ['prepareFaults'], writesFirst: true, status: { faults: [{}, {}] } });
  expect(planned({ ...deployed, observed: { attempts: tried('prepareFaults') } }).does).toEqual(['create workflow']);
  const refused = tried('prepareFaults', { error: 'no such Service', terminal: true });
  expect(planned({ ...deployed, observed: { attempts: refused } }).status).toMatchObject({
    verdict: 'error',
    reason: 'FaultRefused',
  });
});

test('a fault starts at its time, once, and lasts from when it really began', () => {
  expect(running(14, [{}, {}])).toMatchObject({ does: [], wakeAt: 15_000 });
  expect(running(15, [{}, {}]).does).toEqual(['startFault 0']);
  const done = new Map([[0, { startedAt: at(15), pods: 2 }]]);
  expect(running(16, [{}, {}], { observed: { faults: done } })).toMatchObject({
    does: [],
    writesFirst: true,
    status: { faults: [{ pods: 2 }, {}] },
  });
  const begun = [{ startedAt: at(15) }, { startedAt: at(18) }];
  expect(running(19, begun)).toMatchObject({ does: [], wakeAt: 20_000 });
  expect(running(20, begun).does).toEqual(['endFault 1']);
});

test("the workflow's end ends a fault, starts no other, and is followed by undoing them all", () => {
  expect(running(18.5, [{}, { startedAt: at(18) }], { past: 'ended' }).does).toEqual(['endFault 1', 'collect']);
  expect(running(30, [{}, {}], { past: 'ended', observed: { findings } }).does).toEqual(['undoFaults']);
  const undone = running(30, [{}, {}], { past: 'ended', observed: { findings, attempts: tried('undoFaults') } });
  expect(undone.status.timeline).toMatchObject({ faultsUndone: at(30), collected: at(30) });
  const failing = tried('undoFaults', { error: 'unreachable', count: 3 });
  expect(
    running(30, [{}, {}], { past: 'ended', observed: { findings, attempts: failing } }).status.timeline,
  ).toHaveProperty('teardown');
});

test('a new round waits until the faults of the last are undone', () => {
  const conditions = withCondition([], { type: 'Provisioned', status: 'True', reason: 'Provisioned', message: '' }, 0);
  const next: Situation = { spec: { round: 2 }, status: { conditions } };
  expect(running(18, [{}, {}], next).does).toEqual(['undoFaults']);
  expect(running(18, [{}, {}], { ...next, observed: { attempts: tried('undoFaults') } }).status).toMatchObject({
    round: 2,
    faults: undefined,
  });
});
