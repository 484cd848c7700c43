// The programs of `k6-http` under the real k6, against a server on loopback. The test fills in Argo's three tags.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { labSettings } from '../../src/lab/settings.ts';
import { ensureServerTools } from '../../src/lab/tools/toolbox.ts';
import { outputReadings } from '../../src/results/outputs.ts';
import { k6Template } from '../../src/workflows/k6.ts';

const root = mkdtempSync(join(tmpdir(), 'petri-k6-'));
const seen: { method?: string; url?: string; note: unknown; body: string }[] = [];
const server = createServer((request, response) => {
  void text(request).then((body) => {
    const { method, url, headers } = request;
    seen.push({ method, url, note: headers['x-note'], body });
    const starting = url === '/late' && seen.filter((each) => each.url === url).length < 4;
    response.writeHead(starting || url === '/never' ? 503 : url === '/broken' ? 500 : 200).end('hello');
  });
});
let env: Record<string, string>;

beforeAll(async () => {
  ({ env } = await ensureServerTools(labSettings(process.env), () => undefined));
  await once(server.listen(0, '127.0.0.1'), 'listening');
});

afterAll(() => {
  server.close();
  rmSync(root, { recursive: true });
});

async function load(given: Record<string, string>) {
  const dir = mkdtempSync(join(root, 'pod-'));
  const params: Record<string, string> = { port: `${(server.address() as AddressInfo).port}`, ...given };
  const { inputs, container } = k6Template({});
  const tags: Record<string, string> = {
    'workflow.parameters.json': JSON.stringify([{ name: 'target-address', value: '127.0.0.1' }]),
    'inputs.parameters': JSON.stringify(
      inputs!.parameters!.map((each) => ({ name: each.name, value: params[each.name] ?? each.default })),
    ),
    'inputs.parameters.script': params.script ?? '',
  };
  const moved = (script: string) => script.replace(/\/(petri|tmp|dev)\//g, `${dir}/`);
  for (const { path, raw } of inputs!.artifacts!)
    writeFileSync(
      moved(path as string),
      (raw as { data: string }).data.replace(/\{\{(.*?)\}\}/g, (_, tag: string) => tags[tag]!),
    );
  const script = moved((container as { command: string[] }).command[2]!);
  const code = await new Promise((resolve) =>
    execFile('sh', ['-c', script], { env, cwd: dir }, (error) => resolve(error?.code ?? 0)),
  );
  const read = (name: string) => (existsSync(join(dir, name)) ? readFileSync(join(dir, name), 'utf8') : '');
  const { metrics, breaches, gaps } = outputReadings({ 'k6-summary': read('summary.json') });
  return {
    code,
    breaches,
    gaps,
    message: read('termination-log'),
    metrics: Object.fromEntries(metrics.map(({ name, value }) => [name, value])),
  };
}

const brief = { duration: '1s', rate: '10' };

test.concurrent('the wait and the warm-up are not measured', async () => {
  const { code, metrics } = await load({ ...brief, path: '/late', warmup: '1s', users: '1', thresholds: 'p95<60000' });
  expect(code).toBe(0);
  expect(metrics).toMatchObject({ error_rate: 0, p99: expect.any(Number) });
  expect(metrics.requests).toBeLessThanOrEqual(11);
  expect(seen.filter(({ url }) => url === '/late').length).toBeGreaterThan(metrics.requests! + 4);
});

test.concurrent('a URL that never answers fails, and is named', async () => {
  expect(await load({ path: '/never', wait: '1s' })).toMatchObject({
    code: 1,
    message: expect.stringContaining('/never did not answer within 1s: HTTP 503'),
  });
});

test.concurrent('a failed request fails the step, unless a threshold allows for it', async () => {
  const [strict, lenient] = await Promise.all(
    ['', 'error_rate<=1'].map((thresholds) => load({ ...brief, path: '/broken', thresholds })),
  );
  expect(strict).toMatchObject({
    code: 99,
    breaches: ['The k6 threshold http_req_failed rate==0 was breached: it was 1'],
  });
  expect(lenient).toMatchObject({ code: 0, breaches: [] });
});

test.concurrent('parameters stay text', async () => {
  const odd = `'"; exit 3; $(false) \`false\` \${1} \\`;
  expect(
    (await load({ ...brief, path: "/text';$(false)", method: 'POST', body: odd, headers: `X-Note: ${odd}` })).code,
  ).toBe(0);
  expect(seen).toContainEqual({ method: 'POST', url: "/text';$(false)", note: odd, body: odd });
});

test.concurrent("a user's script keeps its setup, scenarios and metrics, and gets the URL", async () => {
  const script = `
    import http from 'k6/http';
    import { check } from 'k6';
    import { Trend } from 'k6/metrics';
    const mine = new Trend('mine');
    export const options = { scenarios: { once: { executor: 'shared-iterations', exec: 'visit' } } };
    export const setup = () => 4;
    export function visit(data) {
      mine.add(data);
      check(http.get(__ENV.URL), { greets: ({ body }) => body === 'hello' });
    }`;
  expect(await load({ script })).toMatchObject({ code: 0, metrics: { requests: 1, checks: 1, 'mine.p95': 4 } });
});

test.concurrent('a script that sends nothing fails', async () => {
  const script = 'export const options = { iterations: 1 }; export default () => {};';
  expect(await load({ script })).toMatchObject({ code: 99, gaps: ['k6 sent no request'] });
});

test.concurrent.for([
  [
    'throws',
    "export default () => { http.get(__ENV.URL); throw new Error('boom'); };",
    'the script threw Error: boom\n',
  ],
  ['throws in setup', 'export const setup = () => nothing(); export default () => {};', 'ReferenceError'],
  [
    'fails a check',
    'export default () => check(http.get(__ENV.URL), { never: () => false });',
    'threshold was breached',
  ],
  ['does not parse', 'export default ((', 'Unexpected'],
])('a script that %s fails, and says why', async ([, body, cause]) => {
  const script = `import http from 'k6/http'; import { check } from 'k6'; export const options = { iterations: 1 }; ${body}`;
  const { code, message } = await load({ script });
  expect(message).toContain(cause);
  expect(code).not.toBe(0);
});

test.concurrent('a script with no check passes', async () => {
  const script =
    "import http from 'k6/http'; export const options = { iterations: 1 }; export default () => http.get(__ENV.URL);";
  expect(await load({ script })).toMatchObject({ code: 0, breaches: [] });
});
