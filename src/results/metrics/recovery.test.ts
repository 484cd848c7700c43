import { expect, test } from 'vitest';
import { timelineLike } from '../../../test/support/timelines.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { CrashLog } from '../collect/crashes.ts';
import { capacityReadings, type K6Load, loadSeries } from './k6-loads.ts';
import { faultReadings } from './recovery.ts';

const loadLike = (letters: string): K6Load => ({
  prefix: '',
  start: 0,
  end: letters.length,
  requests: 0,
  timeline: timelineLike(letters),
  excusable: [{ column: 'errors', failure: 'requests failed' }],
});

function judged(letters: string, at: number | undefined) {
  const experiment = {
    spec: { faults: [{ at: '3s', kill: 'deploy/web' }] },
    status: { workflowStatus: {}, faults: [{ startedAt: at && new Date(at * 1000).toISOString(), pods: 1 }] },
  } as Experiment;
  const load = loadLike(letters);
  return faultReadings(experiment, [load], [load]);
}

test("a fault's errors fail nothing, and give the time to recover", () => {
  expect(judged('...xxxx...', 3.25)).toMatchObject({
    metrics: [{ name: 'recovery_seconds', value: 3.8 }],
    faults: [{ fault: 'kill deploy/web at 3s', recoverySeconds: 3.8 }],
    outages: [{ start: 3.25, end: 7 }],
    breaches: [],
    gaps: [],
  });
});

test.each([
  ['errors before the fault', 'e..xxxx...', 3.2, /requests failed, and 2 of those were not due to a fault/],
  ['a time-out before the fault', 'u.g.xx....', 4.2, /1 of those were not due to a fault/],
  ['no recovery', '...xxxxxxx', 3.2, /had not recovered/],
  ['a fault that never fired', '..........', undefined, /never fired/],
  ['a fault after the load', '..........', 11, /no load was running/],
  ['errors and no fault', '...xx.....', undefined, /^requests failed/],
  ['no traffic before the fault', '   xx.....', 3.2, /cannot be judged/],
])('%s keeps a run from passing', (_, letters, at, cause) => {
  const { breaches, gaps } = judged(letters, at);
  expect([...breaches, ...gaps].join('\n')).toMatch(cause);
});

test('a crash is excused only within an outage, and never if the container stays down', () => {
  const crashes = (finishedAt: number, state: object) => {
    const log = new CrashLog({ since: 0, deployed: [{ kind: 'Pod', name: 'web', namespace: 'n' }], expected: [] });
    const lastState = { terminated: { exitCode: 1, finishedAt: new Date(finishedAt * 1000).toISOString() } };
    const status = { containerStatuses: [{ name: 'web', state, lastState }] };
    log.see({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web', namespace: 'n' }, status }, true);
    return log.breaches(60_000, new Set(), [{ start: 3.5, end: 7 }]).length;
  };
  expect([1, 3, 7, 9].map((at) => crashes(at, {}))).toEqual([1, 0, 0, 1]);
  expect(crashes(5, { waiting: { reason: 'CrashLoopBackOff' } })).toBe(1);
});

test("a long load's series are still per second, and leave out latencies that nothing measured", () => {
  const load = loadLike('. .');
  const [rps, , p50] = loadSeries({ ...load, prefix: 'a.', timeline: { ...load.timeline!, step: 2 } });
  expect(rps).toMatchObject({
    metric: 'a.load.rps',
    points: [
      [0, 25],
      [2, 0],
      [4, 25],
    ],
  });
  expect(p50!.points).toEqual([
    [0, 5],
    [4, 5],
  ]);
});

test('a capacity that the generator limited says so, and is no value to compare', () => {
  const load = { ...loadLike(''), capacity: { metric: 'capacity', rate: 900, limit: 'generator' as const, steps: [] } };
  expect(capacityReadings(load, false).missing).toEqual([expect.stringContaining('the load generator was the limit')]);
  expect(capacityReadings(load, true).gaps).toEqual([expect.stringContaining('there is no upper bound for capacity')]);
});
