// An interleaved load under the real k6. A stand-in for the hub lets each load start at once.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { k6LoadsIn } from '../../src/results/metrics/k6-loads.ts';
import { slicesScript } from '../../src/workflows/k6/slice-scripts.ts';
import { k6Environment, runK6Step } from '../support/k6-pod.ts';
import { type K6Target, k6Target } from '../support/k6-target.ts';

let env: Record<string, string>;
let target: K6Target;

beforeAll(async () => {
  env = await k6Environment();
  target = await k6Target();
});

afterAll(() => target.close());

const slices = { slot: 2, slots: 2, seed: 7, sliceMs: 200, isProbe: false };
const { owns }: { owns: (of: typeof slices, slice: number) => boolean } = await import(
  `data:text/javascript,${encodeURIComponent(slicesScript.replace(/^import .*/m, ''))}`
);
const imports = `import http from 'k6/http'; import { check, sleep } from 'k6'; const { BASE_URL } = __ENV;`;

async function load(params: Record<string, string>, changes = {}) {
  const outcome = await runK6Step({ params: { port: target.port, ...params }, env, slices: { ...slices, ...changes } });
  return { ...outcome, ...k6LoadsIn({ 'k6-summary': outcome.summary })[0]! };
}

test('each slice has one owner, and each group has every slot in an order of its own', () => {
  const orders = Array.from({ length: 600 }, (_, group) =>
    [0, 1, 2]
      .map((place) =>
        [1, 2, 3].filter((slot) => owns({ ...slices, slots: 3, slot }, 3 * (3e10 + group) + place)).join('+'),
      )
      .join(''),
  );
  const counts = ['123', '132', '213', '231', '312', '321'].map(
    (order) => orders.filter((each) => each === order).length,
  );
  expect(counts.reduce((sum, count) => sum + count)).toBe(600);
  expect(Math.min(...counts)).toBeGreaterThan(70);
});

test.concurrent(
  "a user's script keeps to its slices after a warm-up, and its rate is that of its own time",
  async () => {
    const script = `${imports}
    export const options = { vus: 2, duration: '2s' };
    export const setup = () => ({ path: '/slow/20?own=' });
    export default ({ path }) => void http.get(BASE_URL + path + Date.now(), { tags: { name: 'own' } });`;
    const { code, metrics, timeline, start, log, slices: needs } = await load({ script });
    const sent = target.seen.flatMap(({ url }) => /own=(\d+)/.exec(url)?.[1] ?? []).map(Number);
    // A busy machine may hold a user up between its look at the clock and the script's.
    const strays = sent.filter((time) => !owns(slices, Math.floor(time / 200)));
    expect([code, strays.length <= 2], log).toEqual([0, true]);
    expect(Math.abs(metrics.requests! - sent.filter((time) => time >= start * 1000).length)).toBeLessThanOrEqual(2);
    expect(sent.length).toBeGreaterThan(metrics.requests! + 2);
    expect(timeline!.requests.reduce((sum, count) => sum + count)).toBe(metrics.requests);
    expect(metrics.rps).toBeGreaterThan((1.5 * metrics.requests!) / 2);
    expect(metrics.rps).toBeLessThan(105);
    expect(needs!.neededMs).toBeGreaterThanOrEqual(200);
  },
);

test.concurrent('thresholds are judged as if the load had had the whole time', async () => {
  const run = (thresholds: string) =>
    load({ path: '/slow/20', users: '1', duration: '3s', thresholds }, { slots: 8, sliceMs: 100 });
  // With an eighth of the time, k6 itself would count at most 25 requests in 4 s.
  const [kept, broken] = await Promise.all([
    run('http_reqs: rate>8, http_reqs: count>26, requests>26'),
    run('http_reqs: rate>60'),
  ]);
  expect([kept.message, broken.message]).toEqual(['', expect.stringContaining('rate>60 was breached')]);
});

test.concurrent('a fixed rate is never sliced, since a queue would drain between slices', async () => {
  const { metrics, slices: needs } = await load({ rate: '20', duration: '2s', path: '/?paced' });
  expect([Math.abs(metrics.requests! - 40) <= 4, Math.abs(metrics.rps! - 20) <= 3, needs!.neededMs]).toEqual([
    true,
    true,
    0,
  ]);
});

test.concurrent('the first round is cut short, and users who mostly sleep need no slices', async () => {
  const script = `${imports}
    export const options = { vus: 2, duration: '1h' };
    export default function () { http.get(BASE_URL); sleep(0.3); }`;
  expect(await load({ script }, { isProbe: true })).toMatchObject({ code: 0, slices: { neededMs: 0 } });
});

test.concurrent('a script with a number of iterations runs just those', async () => {
  const script = `${imports} export const options = { iterations: 5 }; export default () => void http.get(BASE_URL);`;
  expect(await load({ script })).toMatchObject({ code: 0, metrics: { requests: 5 } });
});

test.concurrent.each([
  [
    "export function setup() { throw new Error('no login'); } export default function () {}",
    /the script threw .*no login/,
  ],
  ['export default function () { ', /script\.js/],
])('a script that cannot start fails with its cause: %s', async (script, message) => {
  expect(await load({ script })).toMatchObject({ message: expect.stringMatching(message) });
});
