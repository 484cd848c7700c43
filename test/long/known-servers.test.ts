// Cost, faults, capacity and runners on the real lab, against servers whose true figures are known by construction.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readResult, type Result } from '../../src/results/format.ts';
import { packagePath } from '../../src/system/package.ts';
import { Workspace } from '../support/petri.ts';
import { toYaml } from '../support/user-files.ts';

const workspace = new Workspace();
const apiVersion = 'experiments.illm.io/v1alpha1';
const results = join(workspace.dir, 'results');

beforeAll(() => cpSync(packagePath('test/fixtures/known-servers'), workspace.dir, { recursive: true }));
afterAll(() => workspace.remove());

async function run(command: string, path: string) {
  const finished = await workspace.petri(command, path, '--results', results);
  const said = finished.stderr + finished.stdout;
  return { ...finished, said, result: await readResult(results).catch(() => expect.fail(said)) };
}

/** One deployment serves every test, each of which is a round of it. */
async function round(params: object, more: object = {}, template = 'k6-http') {
  const targets = [{ name: 'app', cluster: { type: 'local' }, components: [{ app: 'web' }] }];
  const spec = { targets, workflow: { template, params: { service: 'web', ...params } }, ...more };
  const objects = [
    { apiVersion, kind: 'Experiment', metadata: { name: 'known' }, spec },
    { apiVersion, kind: 'Component', metadata: { name: 'web' }, spec: { sources: [{ path: './server' }] } },
  ];
  workspace.write('petri.yaml', objects.map((each) => toYaml(each)).join('---\n'));
  const deployed = await workspace.petri('deploy', 'petri.yaml');
  expect(deployed.code, deployed.stderr + deployed.stdout).toBe(0);
  return run('test', 'known');
}

const pointsOf = ({ series }: Result, name: string) => series.find(({ metric }) => metric === name)!.points;

/** The series' values from `from` to `to` seconds after a fault began. */
function after(result: Result, fault: number, name: string, from: number, to: number) {
  const start = Date.parse(result.faults[fault]!.startedAt!) / 1000;
  const values = pointsOf(result, name).flatMap(([at, value]) =>
    at >= start + from && at + 1 <= start + to ? value : [],
  );
  expect(values).not.toEqual([]);
  return values;
}

test('a server that burns 10 ms for each request shows that, with its timeline and its log', async () => {
  const { code, said, result } = await round({ path: '/burn', rate: '20', duration: '6s' });
  expect(code, said).toBe(0);
  expect(Math.abs(result.metrics.cpu_per_request! / 10 - 1)).toBeLessThan(0.25);
  expect(result.metrics['app.web.memory_peak']).toBeGreaterThan(2 ** 20);
  expect(pointsOf(result, 'load.rps').reduce((sum, [, count]) => sum + count, 0)).toBe(result.metrics.requests);
  expect(pointsOf(result, 'workload.cpu').length).toBeGreaterThan(3);
  const log = result.logs.find(({ kind }) => kind === 'pod')!;
  expect(readFileSync(join(results, log.path), 'utf8')).toBe('Listening\n');
});

test('a restart loses none of the CPU time that was used before it', async () => {
  const script = `import http from 'k6/http'; import { sleep } from 'k6';
    export const options = { thresholds: { http_req_failed: ['rate<0.1'] } };
    export default function () {
      for (let count = 0; count < 100; count++) http.get(__ENV.BASE_URL + '/burn');
      http.get(__ENV.BASE_URL + '/exit'); sleep(3);
    }`;
  const { said, result } = await round({ script });
  expect(result.reason, said).toBe('ContainerCrashed');
  expect(result.metrics['app.web.cpu_seconds']).toBeGreaterThan(1);
  expect(result.metrics['app.web.cpu_seconds']).toBeLessThan(1.6);
});

test('a server that takes 5 s to start recovers in 5 to 11 s', async () => {
  const { code, said, result } = await round(
    { rate: '20', duration: '17s' },
    { faults: [{ at: '3s', kill: 'deploy/web' }] },
  );
  expect(code, said).toBe(0);
  expect(result.metrics.recovery_seconds).toBeGreaterThanOrEqual(5);
  expect(result.metrics.recovery_seconds).toBeLessThanOrEqual(11);
  expect(result.metrics.error_rate).toBeGreaterThan(0);
  expect(result.metrics.cpu_per_request).toBeGreaterThan(0);
});

test('the same server fails if the load ends first', async () => {
  const { code, stdout } = await round(
    { users: '2', path: '/wait/20', duration: '5s' },
    { faults: [{ at: '2s', kill: 'deploy/web' }] },
  );
  expect(stdout).toContain('had not recovered from the fault "kill deploy/web at 2s"');
  expect(code).toBe(1);
});

test('faults work under any workflow, never pass if they hit nothing or never fire, and are undone', async () => {
  const faults = [
    { at: '0s', for: '1m', cut: 'service/unused' },
    { at: '1m', kill: 'deployment/web' },
  ];
  const container = { image: 'petri.local/busybox', command: ['sleep', '2'] };
  const workflowTemplates = [{ name: 'nap', spec: { entrypoint: 'nap', templates: [{ name: 'nap', container }] } }];
  const { code, said, result } = await round(
    {},
    { faults, workflow: { template: 'nap' }, bundle: { workflowTemplates } },
  );
  expect(result.gaps, said).toEqual([expect.stringContaining('never fired'), expect.stringContaining('hit nothing')]);
  expect([code === 0, result.verdict]).toEqual([false, 'inconclusive']);
  expect((await round({ service: 'unused', users: '1', duration: '1s' })).code).toBe(0);
});

test("three runners' percentiles are within 2% of their raw samples', and thresholds judge the whole", async () => {
  const { code, said, result } = await round({ file: 'spread.js', runners: '3' });
  expect(code, said).toBe(0);
  const logs = result.logs
    .filter(({ kind }) => kind === 'step')
    .map(({ path }) => readFileSync(join(results, path), 'utf8'));
  const parts = logs.map((log) => [...log.matchAll(/sample ([\d.]+) at (\d+)/g)]);
  const samples = parts
    .flat()
    .map(([, value]) => Number(value))
    .sort((a, b) => a - b);
  expect([parts.length, samples.length]).toEqual([3, result.metrics.requests]);
  for (const percent of [50, 90, 95, 99]) {
    const rank = ((samples.length - 1) * percent) / 100;
    const [below, above] = [samples[Math.floor(rank)]!, samples[Math.ceil(rank)]!];
    expect(Math.abs(result.metrics[`p${percent}`]! / (below + (above - below) * (rank % 1)) - 1)).toBeLessThan(0.02);
  }
  const firsts = parts.map((part) => Number(part[0]![2]));
  expect(Math.max(...firsts) - Math.min(...firsts)).toBeLessThan(1000);
  expect(pointsOf(result, 'load.rps').reduce((sum, [, count]) => sum + count, 0)).toBe(samples.length);
});

test('a runner that is lost fails the run', async () => {
  // The second runner asks the API server to delete its own pod.
  const script = `import http from 'k6/http'; import exec from 'k6/execution'; import { sleep } from 'k6';
    const account = (name) => open('/var/run/secrets/kubernetes.io/serviceaccount/' + name);
    const [token, namespace] = ['token', 'namespace'].map(account);
    export const options = { vus: 2, duration: '5s', insecureSkipTLSVerify: true };
    export default function () {
      const own = 'https://' + __ENV.KUBERNETES_SERVICE_HOST + '/api/v1/namespaces/' + namespace + '/pods/' + __ENV.HOSTNAME;
      if (exec.vu.idInTest === 2) http.del(own, null, { headers: { authorization: 'Bearer ' + token } });
      http.get(__ENV.BASE_URL); sleep(1);
    }`;
  const { code, stdout } = await round({ script, runners: '2' });
  expect(stdout).toContain('runner 2 of 2 was lost');
  expect(code).toBe(1);
  await workspace.petri('down');
});

test("a delay and a cut show in the timeline, on an app's lasting connection, and end on time", async () => {
  const { code, said, result } = await run('run', packagePath('examples/fault-recovery'));
  expect(code, said).toBe(0);
  for (const latency of after(result, 1, 'load.p50', 0.5, 4)) expect(latency).toBeGreaterThanOrEqual(199);
  expect(Math.max(...after(result, 1, 'load.p50', 5, 8))).toBeLessThan(100);
  expect(Math.min(...after(result, 2, 'load.errors', 0.5, 3))).toBeGreaterThan(15);
  expect(Math.max(...after(result, 2, 'load.errors', 4.5, 9))).toBe(0);
  expect(result.cleanup).toMatchObject({ pending: [], leftovers: [] });
});

test('a server that can answer 100 requests a second gets a capacity within 10% of that', async () => {
  const { code, said, result } = await run('run', packagePath('examples/capacity-search'));
  expect(code, said).toBe(0);
  expect(Math.abs(result.metrics.capacity! / 100 - 1)).toBeLessThanOrEqual(0.1);
  expect(result.metrics.capacity_upper).toBeGreaterThan(result.metrics.capacity!);
});
