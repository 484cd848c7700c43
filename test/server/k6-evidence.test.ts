// `k6-http` under the real k6 passes only on evidence, and does not fail a healthy app.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { k6Environment, runK6Step } from '../support/k6-pod.ts';
import { type K6Target, k6Target } from '../support/k6-target.ts';

let env: Record<string, string>;
let target: K6Target;

beforeAll(async () => {
  env = await k6Environment();
  target = await k6Target();
});

afterAll(() => target.close());

type Params = Record<string, string>;

const load = (params: Params) => runK6Step({ params: { port: target.port, ...params }, env });

const imports = `import http from 'k6/http'; import ws from 'k6/ws'; import { check, sleep } from 'k6';
  import exec from 'k6/execution'; import { Counter, Rate, Trend } from 'k6/metrics'; const { URL } = __ENV;\n`;

/** A script with these options, whose iteration is `body`. */
const script = (options: object, body = 'http.get(URL)', rest = ''): Params => ({
  script: `${imports}export const options = ${JSON.stringify(options)}; ${rest}\nexport default async function () { ${body} }`,
});
const scenario = (fields: object) => ({ scenarios: { only: fields } });
const cutShort = scenario({ executor: 'constant-vus', vus: 2, duration: '2s', gracefulStop: '2s' });
const threshold = (name: string, ...tests: string[]) => ({ thresholds: { [name]: tests } });
const greeted = (path: string) =>
  `ws.connect(URL.replace('http', 'ws') + '${path}', (socket) => socket.on('message', () => socket.close()))`;

test.concurrent.for<[string, Params, string | RegExp]>([
  ['a server that hangs', script(cutShort, "http.get(URL + 'hangs-after/4?get')"), /^2 requests were never answered/],
  [
    'a hung request that is asynchronous, whatever errors are allowed',
    script(
      { ...cutShort, ...threshold('http_req_failed', 'rate<0.9') },
      "await http.asyncRequest('GET', URL + 'hangs-after/4?async')",
    ),
    /^2 requests were never answered/,
  ],
  [
    'a hung batch in a scenario that ramps down',
    script(
      scenario({
        executor: 'ramping-vus',
        startVUs: 1,
        gracefulRampDown: '0s',
        stages: [
          { duration: '3s', target: 1 },
          { duration: '1s', target: 0 },
        ],
      }),
      "http.batch([URL, URL + 'hangs-after/2?batch'])",
    ),
    /^1 request was never answered/,
  ],
  [
    "a server that stays hung past the script's own timeout",
    script(
      { iterations: 8, ...threshold('http_req_failed', 'rate<0.9') },
      "http.get(URL + 'hangs-after/5?timeout', { timeout: '700ms' })",
    ),
    '3 requests were never answered: 3 timed out',
  ],
  [
    'a WebSocket that hangs',
    script(cutShort, greeted('hangs-after/4?ws')),
    'WebSocket or gRPC call was never answered',
  ],
  [
    'a rate that too few users cannot reach',
    { path: '/slow/200', rate: '50', users: '2', duration: '1s' },
    /rate was missed: k6 dropped \d+ of 50/,
  ],
  [
    'a failed request',
    { path: '/broken', rate: '5', duration: '1s' },
    'http_req_failed rate==0 was breached: it was 1',
  ],
  [
    'a failed request outside the tag that may fail',
    script(
      threshold('http_req_failed{flaky:yes}', 'rate<0.9'),
      "http.get(URL, { tags: { flaky: 'yes' } }); http.get(URL + 'broken')",
    ),
    'http_req_failed rate==0 was breached',
  ],
  [
    'a failed check',
    script({}, 'check(http.get(URL), { never: () => false })'),
    'checks rate==1 was breached: it was 0 ("never" failed)',
  ],
  [
    'a threshold on the default scenario',
    { ...script(threshold('http_req_duration{scenario:default}', 'max<0.001')), rate: '5', duration: '1s' },
    '{scenario:default} max<0.001 was breached',
  ],
  [
    "a threshold in Petri's names",
    { ...script({}), thresholds: 'requests>0; p99.9<0.001' },
    /^the k6 threshold http_req_duration p\(99.9\)<0.001 was/,
  ],
  [
    'a tag without samples',
    { ...script({}), thresholds: 'http_req_duration{a:b}: p(95)<9, http_req_failed{a:b}: rate<0.1' },
    /(no samples.*){2}/,
  ],
  [
    'a trend without samples',
    script(threshold('idle', 'max<5'), undefined, "new Trend('idle');"),
    'idle max<5 had no samples',
  ],
  [
    'an empty list of thresholds',
    script(threshold('http_req_failed')),
    /^the script has an empty list of thresholds for http_req_failed/,
  ],
  [
    'a limit that no share can break',
    script(threshold('errors', 'rate<5'), undefined, "new Rate('errors');"),
    'errors rate<5 can never be breached',
  ],
  ['a load that sends nothing', script({}, '', 'export const setup = () => void http.get(URL);'), 'k6 sent no request'],
  [
    'an exception after an await',
    script({}, "await http.asyncRequest('GET', URL); throw new Error('boom')"),
    'the script threw Error: boom (script.js:4)',
  ],
  [
    'an exception in a plain function',
    { script: `${imports}export default () => { http.get(URL); throw 'boom'; }` },
    'the script threw boom',
  ],
  [
    'an exception in a timer',
    script({}, 'http.get(URL); setTimeout(() => nothing(), 1)'),
    'the script threw ReferenceError',
  ],
  [
    'an exception in setup',
    script({}, undefined, 'export const setup = () => nothing();'),
    'the script threw ReferenceError',
  ],
  [
    'an exception in teardown',
    script({}, undefined, 'export const teardown = () => nothing();'),
    'the script threw ReferenceError',
  ],
  [
    'an exception in handleSummary',
    script({}, undefined, 'export const handleSummary = () => nothing();'),
    'the script threw ReferenceError',
  ],
  [
    'a hung request that was sent through a named import',
    script(cutShort, "get(URL + 'hangs-after/4?named')", "import { get } from 'k6/http';"),
    /^2 requests were never answered/,
  ],
  [
    'a server that hangs for all users, within the errors that are allowed',
    script(
      {
        ...scenario({ executor: 'per-vu-iterations', vus: 2, iterations: 3 }),
        ...threshold('http_req_failed', 'rate<0.9'),
      },
      "http.get(URL + (__ITER ? 'hangs-after/0' : ''), { timeout: '2s' })",
    ),
    '4 requests were never answered: 4 timed out',
  ],
  ['a floor on checks that were never made', script(threshold('checks', 'rate>0.9')), 'checks rate>0.9 had no samples'],
  ['a script that aborts', script({}, "http.get(URL); exec.test.abort('no stock')"), 'no stock'],
  ['a script that does not parse', { script: 'export default ((' }, 'Unexpected'],
  [
    'a scenario without its function',
    script(scenario({ executor: 'shared-iterations', exec: 'visit' })),
    'exports no function "visit"',
  ],
])('%s fails the step, which says why', async ([, params, cause]) => {
  const { code, message, summary, breaches } = await load(params);
  expect(message).toMatch(cause);
  expect(code).not.toBe(0);
  if (summary) expect(breaches.join('; ').toLowerCase()).toBe(message.toLowerCase());
});

test.concurrent.for<[string, Params]>([
  ['a slow app at a rate that needs many users', { path: '/slow/2200', rate: '20', duration: '1s' }],
  [
    'a slow app whose last requests are cut off',
    script(
      scenario({ executor: 'constant-vus', vus: 2, duration: '3s', gracefulStop: '0s' }),
      "http.get(URL + 'slow/1700')",
    ),
  ],
  [
    'a script that leaves k6 to add users',
    script(
      scenario({ executor: 'constant-arrival-rate', rate: 20, duration: '1s', preAllocatedVUs: 1, maxVUs: 50 }),
      "http.get(URL + 'slow/500')",
    ),
  ],
  [
    'timeouts that a limit allows, from a server that answers in between',
    script(
      { iterations: 3, ...threshold('http_req_failed', 'rate<0.9') },
      "http.get(URL); http.get(URL + 'hangs-after/0', { timeout: '300ms' })",
    ),
  ],
  [
    'a handleSummary that writes to a folder which was not sent',
    script({}, undefined, "export const handleSummary = () => ({ 'reports/load.html': 'text' });"),
  ],
  ['iterations that are cut off while they sleep', script(cutShort, 'http.get(URL); sleep(60)')],
  ['a WebSocket that is held open to the end', script(cutShort, "ws.connect(URL.replace('http', 'ws'), () => {})")],
  [
    'failed requests that a limit on their tag allows',
    script(
      threshold('http_req_failed{flaky:yes}', 'rate<0.9'),
      "for (const path of ['', 'broken']) http.get(URL + path, { tags: { flaky: 'yes' } })",
    ),
  ],
  [
    'a Counter and a Rate that nothing added to',
    script(
      { thresholds: { lost: ['count<1'], errors: ['rate<0.1'] } },
      undefined,
      "new Counter('lost'); new Rate('errors');",
    ),
  ],
  [
    'thresholds on a URL and on a route with braces',
    {
      ...script({}, "http.get(URL, { tags: { name: '/items/{id}' } })"),
      thresholds: 'http_reqs{name:/items/{id},method:GET}: count>0, error_rate<0.1',
    },
  ],
])('%s passes', async ([, params]) => {
  expect(await load(params)).toMatchObject({ message: '', code: 0, breaches: [], gaps: [] });
});
