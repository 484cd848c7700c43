// The programs of `k6-http` under the real k6, against a server on loopback: what a test means, and what it measures.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { k6LoadsIn } from '../../src/results/metrics/k6-loads.ts';
import { k6Environment, type K6Step, runK6Step } from '../support/k6-pod.ts';
import { type K6Target, k6Target } from '../support/k6-target.ts';

let env: Record<string, string>;
let target: K6Target;

beforeAll(async () => {
  env = await k6Environment();
  target = await k6Target();
});

afterAll(() => target.close());

const load = (params: Record<string, string>, more: Partial<K6Step> = {}) =>
  runK6Step({ params: { port: target.port, ...params }, ...more, env: { ...env, ...more.env } });

const imports = `import http from 'k6/http'; import { check, group, sleep } from 'k6';
  import { Counter, Gauge, Rate, Trend } from 'k6/metrics';\n`;
const script = (text: string, params: Record<string, string> = {}) => load({ script: imports + text, ...params });
const brief = { duration: '1s', rate: '10' };
const passed = { code: 0, message: '', breaches: [], gaps: [] };

test.concurrent('the wait and the warm-up are not measured', async () => {
  const outcome = await load({ ...brief, path: '/late', warmup: '1s', thresholds: 'p95<60000' });
  expect(outcome).toMatchObject({ ...passed, metrics: { error_rate: 0, p99: expect.any(Number) } });
  expect(outcome.metrics.requests).toBeLessThanOrEqual(11);
  expect(target.seen.filter(({ url }) => url === '/late').length).toBeGreaterThan(outcome.metrics.requests! + 4);
});

test.concurrent('a URL that never answers fails, and is named', async () => {
  expect(await load({ path: '/never', wait: '1s' })).toMatchObject({
    code: 1,
    message: `http://127.0.0.1:${target.port}/never did not answer within 1s: HTTP 503`,
  });
});

test.concurrent('parameters stay text, and secrets are filled in', async () => {
  const odd = `'"; exit 3; $(false) \`false\` \${1} $$ {{item}} {{ é \\`;
  const params = {
    path: "/text';$(false)",
    method: 'POST',
    body: odd,
    headers: `X-Note: {{secrets.TOKEN}}${odd.replace('é', '')}`,
  };
  expect(await load({ ...brief, ...params }, { env: { TOKEN: '$&abc' } })).toMatchObject(passed);
  const note = `$&abc${odd.replace('é', '')}`;
  expect(target.seen).toContainEqual({ method: 'POST', url: "/text';$(false)", note, body: odd });
});

test.concurrent('a secret that the workflow lacks is named', async () => {
  const { message } = await load({ headers: 'X-Note: {{secrets.ABSENT}}' });
  expect(message).toBe('the workflow has no secret ABSENT');
});

test.concurrent('a script keeps its setup, scenarios, tags and metrics, and gets the URL', async () => {
  const outcome = await script(`
    const [mine, never, requests] = [new Trend('mine'), new Counter('ne' + 'ver'), new Counter('requests')];
    export const options = {
      scenarios: {
        once: { executor: 'shared-iterations', exec: 'visit', tags: { page: 'front page' } },
        twice: { executor: 'per-vu-iterations', iterations: 2 },
      },
      thresholds: {
        'http_req_duration{page:front page}': ['p(99.9)<60000'],
        'http_reqs{scenario:twice}': ['count==2'],
        'http_req_duration{page:unvisited}': ['max>=0'],
        'http_req_failed{page:front page}': ['rate>=0'],
        'http_reqs{status:500}': ['count==0'],
      },
    };
    export const setup = () => 4;
    export function visit(data) {
      mine.add(data);
      requests.add(70);
      check(http.get(__ENV.URL), { greets: ({ body }) => body === 'hello' });
    }
    export default () => void http.get(__ENV.URL);`);
  expect(outcome).toMatchObject(passed);
  expect(outcome.metrics).toMatchObject({
    requests: 3,
    checks: 1,
    never: 0,
    dropped_iterations: 0,
    'mine.p95': 4,
    'script.requests': 70,
    'page.front_page.p95': expect.any(Number),
    'page.front_page.error_rate': 0,
    'scenario.twice.requests': 2,
    'status.500.requests': 0,
  });
  expect(Object.keys(outcome.metrics).filter((name) => /unvisited|petri|once/.test(name))).toEqual([]);
});

test.concurrent('a script with no options runs once, as under k6 alone', async () => {
  const outcome = await script("export default () => { console.error('Uncaught nothing'); http.get(__ENV.URL); };");
  expect(outcome).toMatchObject({ ...passed, metrics: { iterations: 1 } });
});

test.concurrent('setup and teardown are not part of the load', async () => {
  const text = `
    const took = new Trend('took');
    const left = new Counter('left');
    export const options = { thresholds: { 'http_req_duration{api:yes}': ['max>=0'] } };
    const get = (path) => took.add(http.get(__ENV.URL + path, { tags: { api: 'yes' } }).timings.duration);
    export function setup() { get('slow/1500'); get('broken'); return { token: 'from-setup', end: Date.now() }; }
    export default () => void get('');
    export function teardown({ end }) { console.log('times', end, Date.now()); get('slow/1500'); left.add(2); }`;
  const outcome = await script(text, { ...brief, thresholds: 'max<1500' });
  const { metrics, summary, log } = outcome;
  expect(outcome).toMatchObject({ ...passed, metrics: { error_rate: 0, requests: metrics.iterations, left: 2 } });
  expect(Math.max(metrics.max!, metrics['took.max']!, metrics['api.yes.max']!)).toBeLessThan(1500);
  const [setupEnd, teardownStart] = /times (\d+) (\d+)/.exec(log)!.slice(1).map(Number);
  const { start, end } = k6LoadsIn({ summary })[0]!;
  expect(Math.round(start * 1000)).toBeGreaterThanOrEqual(setupEnd!);
  expect(Math.round(end * 1000)).toBeLessThanOrEqual(teardownStart!);
  expect(metrics.rps).toBeCloseTo(metrics.requests! / (end - start), 2);
  expect(summary).not.toContain('from-setup');
});

test.concurrent("handleSummary and the summary's options stay the script's, and change no figure", async () => {
  const outcome = await script(`
    export const options = { summaryTrendStats: ['p(75)'], summaryTimeUnit: 's' };
    export const setup = () => 1;
    export default () => void http.get(__ENV.URL + 'slow/200');
    export function handleSummary({ metrics }) {
      const seen = Object.keys(metrics.http_req_duration.values) + ' ' + Object.keys(metrics).filter((name) => /petri|ws_/.test(name));
      for (const name in metrics) for (const each in metrics[name].values) metrics[name].values[each] = 0;
      return { stdout: 'saw ' + seen + '.', 'summary.json': '{}' };
    }`);
  expect(outcome).toMatchObject({ ...passed, log: expect.stringContaining('saw p(75) .'), metrics: { requests: 1 } });
  expect(outcome.metrics.p95).toBeGreaterThan(190);
});

test.concurrent('a script that uses only WebSocket passes, and has no figures for HTTP', async () => {
  const outcome = await script(`
    import ws from 'k6/ws';
    export const setup = () => 1;
    export default () => void ws.connect(__ENV.URL.replace('http', 'ws'), (socket) => socket.on('message', () => socket.close()));`);
  expect(outcome).toMatchObject({ ...passed, metrics: { ws_sessions: 1, 'ws_connecting.p95': expect.any(Number) } });
  expect(Object.keys(outcome.metrics).filter((name) => /^(p95|rps|error_rate|checks|grpc.*)$/.test(name))).toEqual([]);
});

test.concurrent('a CommonJS script runs', async () => {
  const text = `const http = require('k6/http');
    module.exports = { options: { iterations: 3 }, default: () => void http.get(__ENV.URL) };`;
  expect(await load({ script: text })).toMatchObject({ ...passed, metrics: { requests: 3 } });
});

test.concurrent('a test in several files and languages arrives byte for byte', async () => {
  const bytes = Buffer.from(Array.from({ length: 256 }, (_, index) => index));
  const odd = '\ufeff$$ $(HOME) {{workflow.name}} é\r\n';
  const files = {
    'project/load tests/main.ts': `
      import http from 'k6/http';
      import { check } from 'k6';
      import { SharedArray } from 'k6/data';
      import { open as openFile } from 'k6/experimental/fs';
      import { Client } from 'k6/net/grpc';
      import { Page } from './types';
      import { pages } from '../../shared/pages.js';
      const image = new Uint8Array(open('../data/image.bin', 'b'));
      const users = new SharedArray('users', () => [1, 2].map((n: number) => open('../data/users-' + n + '.csv')));
      const big = await openFile('big.txt');
      new Client().load(['protos'], 'shop.proto');
      export default async function (): Promise<void> {
        const { size } = await big.stat();
        const page: Page = { body: pages };
        http.post(__ENV.URL + 'files', [page.body, image.join(), ...users, size].join('|'));
      }`,
    'project/load tests/big.txt': 'x'.repeat(2_000_000),
    'project/load tests/protos/shop.proto': 'syntax = "proto3";\nimport "item.proto";\nmessage Cart { Item item = 1; }',
    'project/load tests/protos/item.proto': 'syntax = "proto3";\nmessage Item { string name = 1; }',
    'project/data/image.bin': bytes,
    'project/data/users-1.csv': 'ann',
    'project/data/users-2.csv': 'bob',
    'shared/pages.js': "exports.pages = require('./read.js').text;",
    'shared/read.js': "exports.text = open('./odd.txt');",
    'shared/odd.txt': odd,
  };
  expect(await load({ file: 'load tests/main.ts' }, { files })).toMatchObject(passed);
  const { body } = target.seen.find(({ url }) => url === '/files')!;
  // The server's decoder takes off the byte order mark.
  expect(body).toBe(`${odd.slice(1)}|${bytes.join()}|ann|bob|2000000`);
});

test.concurrent(
  'a script gets the address without its path, unless it has a fallback or the workflow has set one',
  async () => {
    const prints = (expression: string) => `${imports}export default () => console.log('is ' + (${expression}) + ';');`;
    const said = async (params: Record<string, string>, more = {}) =>
      /is (.*);/.exec((await load(params, { env: more })).log)?.[1];
    const origin = `http://127.0.0.1:${target.port}`;
    expect(
      await said({ path: '/a', urlVariable: 'API', script: prints('[__ENV.URL, __ENV.BASE_URL, __ENV.API]') }),
    ).toBe(`${origin}/a,${origin},${origin}`);
    expect(await said({ script: prints("__ENV.BASE_URL || 'own'") })).toBe(origin);
    expect(await said({ port: '', script: prints("__ENV.BASE_URL || 'own'") })).toBe('own');
    expect(await said({ script: prints('__ENV.BASE_URL') }, { BASE_URL: 'secret' })).toBe('secret');
  },
);
