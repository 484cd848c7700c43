// What the real k6 records for the timeline, under faults, and in a search for capacity.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { k6LoadsIn } from '../../src/results/metrics/k6-loads.ts';
import { k6Environment, runK6Step } from '../support/k6-pod.ts';
import { type K6Target, k6Target } from '../support/k6-target.ts';

let env: Record<string, string>;
let target: K6Target;

beforeAll(async () => {
  env = await k6Environment();
  target = await k6Target();
});

afterAll(() => target.close());

async function load(params: Record<string, string>, hasFaults = false) {
  const outcome = await runK6Step({ params: { port: target.port, ...params }, env, hasFaults });
  return { ...outcome, ...k6LoadsIn({ 'k6-summary': outcome.summary })[0]! };
}

const sum = (counts: number[] = []) => counts.reduce((total, count) => total + count, 0);
const imports = `import http from 'k6/http'; import { check, sleep } from 'k6'; const { BASE_URL } = __ENV;`;

test.concurrent('the timeline counts the requests of the load, and none of setup or teardown', async () => {
  const script = `${imports}
    export const options = { vus: 2, duration: '2s', systemTags: ['status'], thresholds: { http_req_failed: ['rate<0.9'] } };
    export function setup() { http.get(BASE_URL + '/broken'); }
    export function teardown() { http.get(BASE_URL + '/broken'); }
    export default function () { http.batch([BASE_URL + '/slow/50', BASE_URL + '/broken']); }`;
  const { timeline, metrics, log } = await load({ script });
  expect([sum(timeline?.requests), sum(timeline?.errors)], log).toEqual([metrics.requests, metrics.requests! / 2]);
  expect(timeline!.p95[0]).toBeGreaterThan(48);
});

test.concurrent('under faults, errors, failed checks and exceptions are left to the operator', async () => {
  const script = `${imports}
    export const options = { iterations: 3 };
    export default function () { const answer = http.get(BASE_URL + '/broken'); check(answer, { ok: ({ status }) => status === 200 }); answer.json(); }`;
  const { code, excusable, timeline, log } = await load({ script }, true);
  expect([code, excusable.map(({ column }) => column).sort()], log).toEqual([
    0,
    ['errors', 'failedChecks', 'failedChecks'],
  ]);
  expect([sum(timeline?.errors), sum(timeline?.failedChecks)]).toEqual([3, 6]);
});

test.concurrent("under faults, the user's own thresholds still fail the step", async () => {
  expect(await load({ path: '/broken', duration: '1s', users: '1', thresholds: 'error_rate<0.5' }, true)).toMatchObject(
    {
      code: 1,
      message: expect.stringContaining('rate<0.5 was breached'),
    },
  );
});

test.concurrent('under faults, a request without an answer counts when it was sent', async () => {
  const script = `${imports}
    export default function () { http.get(BASE_URL + '/hangs-after/0?late', { timeout: '3s' }); http.get(BASE_URL); sleep(1); }`;
  const { timeline } = await load({ script }, true);
  expect([timeline?.unanswered?.[0], sum(timeline?.unanswered), sum(timeline?.givenUp?.slice(3))]).toEqual([1, 1, 1]);
});

test.concurrent('a search says so when the limits hold at maxRate', async () => {
  const { code, capacity, log } = await load({ holds: 'p95<2000', maxRate: '2', stepDuration: '3s' });
  expect([code, capacity], log).toMatchObject([0, { rate: 2, limit: 'maxRate' }]);
});

test.concurrent('a search fails when the limits hold at no rate', async () => {
  const { code, message } = await load({ path: '/broken', holds: 'error_rate<0.01', maxRate: '1', stepDuration: '3s' });
  expect([code, message]).toEqual([
    1,
    expect.stringMatching(/did not hold even at 1 a second: .*rate<0.01 was breached/),
  ]);
});
