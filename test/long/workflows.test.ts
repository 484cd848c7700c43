// Workflows on the real Argo controller, and their results, through the command line. One hub serves them all.
import { createHash } from 'node:crypto';
import { cpSync, existsSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { LabFolder } from '../../src/local-hub/lab/folder.ts';
import { readResult } from '../../src/results/format.ts';
import { packagePath } from '../../src/system/package.ts';
import { Workspace } from '../support/petri.ts';

const space = new Workspace();
const features = packagePath('test/fixtures/workflows/features');

function manifest(name: string, spec: object, templates?: object[]): string {
  const metadata = { name };
  const targets = [{ name: 'app', cluster: { type: 'hub' } }];
  const documents = [
    {
      apiVersion: 'experiments.illm.io/v1alpha1',
      kind: 'Experiment',
      metadata,
      spec: { targets, workflow: { template: name }, ...spec },
    },
    ...(templates
      ? [
          {
            apiVersion: 'argoproj.io/v1alpha1',
            kind: 'WorkflowTemplate',
            metadata,
            spec: { entrypoint: 'main', templates },
          },
        ]
      : []),
  ];
  return space.write(`${name}/experiment.yaml`, documents.map((each) => JSON.stringify(each)).join('\n---\n'));
}

async function run(path: string, name: string) {
  const dir = join(space.dir, 'results', name);
  const finished = await space.json('run', path, '--results', dir);
  expect(finished.json.cleanup?.leftovers, finished.stderr + finished.stdout).toEqual([]);
  return { ...finished, dir, result: await readResult(dir), read: (file: string) => readFileSync(join(dir, file)) };
}

const k6 = (name: string, params: object) => run(manifest(name, { workflow: { template: 'k6-http', params } }), name);
const pause = [{ name: 'main', suspend: { duration: '1' } }];

afterAll(async () => {
  // To renew the saved folder in test/fixtures/results, when the format has a new version.
  if (process.env.PETRI_KEEP_RESULTS)
    cpSync(join(space.dir, 'results'), process.env.PETRI_KEEP_RESULTS, { recursive: true });
  await space.remove();
});

test('endless recursion is refused with its cycle, before there is a hub', async () => {
  const templates = [
    { name: 'main', steps: [[{ name: 'a', template: 'again' }]] },
    { name: 'again', dag: { tasks: [{ name: 'b', templateRef: { name: 'endless', template: 'main' } }] } },
  ];
  const { code, stderr } = await space.petri('run', manifest('endless', {}, templates));
  expect(stderr).toMatch(/experiment\.yaml:3:\d+: .*main -> again -> main/);
  expect(code).toBe(2);
  expect(existsSync(join(space.home, 'petri-lab'))).toBe(false);
});

describe('on one hub', () => {
  beforeAll(async () => expect(await space.petri('up')).toMatchObject({ code: 0 }));

  test.concurrent('every feature runs, and what it made is whole after teardown', async () => {
    const { code, result, read } = await run(features, 'features');
    expect(result).toMatchObject({ verdict: 'passed', metrics: { size: 20_000, depth: 15 } });
    expect(code).toBe(0);
    expect(result.cleanup!.removed).toContainEqual(expect.objectContaining({ kind: 'Namespace' }));

    const text = `it's "quoted", <b>bold</b> and $HOME`;
    expect(createHash('sha256').update(read('artifacts/noise.bin')).digest('hex')).toBe(result.outputs.digest);
    expect(read('artifacts/steps/make/folder/inner/text').toString()).toBe(text);
    expect(read('artifacts/loose/inner/a b+c.txt').toString()).toBe('loose\n');

    const logOf = (end: string) => read(result.logs.find(({ name }) => name.endsWith(end))!.path).toString();
    expect(result.logs.filter(({ kind }) => kind === 'step')).toHaveLength(
      result.steps.filter(({ type }) => type === 'Pod').length,
    );
    expect(['check.measure', 'flaky(0)', 'flaky(1)', 'onExit'].map(logOf)).toEqual([
      text,
      'attempt 0\n',
      'attempt 1\n',
      'features ended as Succeeded\n',
    ]);
    expect(logOf('make')).toContain('kind: Config');
    expect(logOf('make')).toContain('signed in with [redacted]\n');
    expect(Math.max(...result.steps.map(({ depth }) => depth))).toBeGreaterThan(15);

    expect(result.series).toMatchObject([{ metric: 'heap', labels: { job: 'self' } }]);
    expect(result.series[0]!.points.length).toBeGreaterThan(1);
    expect(result.metrics['app.prometheus.memory']).toBeGreaterThan(1e6);
    expect(result.targets).toMatchObject([
      {
        kubernetesVersion: expect.stringMatching(/^v1\./),
        nodes: [{ cpu: expect.any(String) }],
        images: [{ image: 'petri.local/prometheus', digest: expect.stringMatching(/^sha256:/) }],
        components: [{ sources: [{ revision: expect.stringMatching(/^[0-9a-f]{40}$/) }] }],
      },
    ]);
  });

  test.concurrent('each kind of template runs, and text reaches a pod byte for byte', async () => {
    const { code, json, result, read } = await run(packagePath('test/fixtures/workflows/kinds'), 'kinds');
    const text = '$$ $$$ $(ARGO_POD_NAME) $(TEXT) $$(TEXT) $(echo $$) \\n "a" \'b\' <&>\n\té $';
    expect(code, json.message).toBe(0);
    expect(json.failedSteps).toHaveLength(1);
    expect(result.outputs.price).toBe('$$5');
    const logOf = (step: string) => String(read(result.logs.find(({ path }) => path.includes(step))!.path));
    expect(logOf('print')).toContain(`${text}|$$ $(ARGO_POD_NAME) $(echo $$)||$$5 1.10|$$ ${text}`);
    expect(logOf('again')).toContain(`${text}|$$1|$$2|3|`);
  });

  test.concurrent('k6 with a breached threshold exits 1, and keeps its figures and its log', async () => {
    const store = { port: '9000', path: '/minio/health/live' };
    const { code, json, result } = await k6('breach', { ...store, duration: '1s', rate: '10', thresholds: 'p95<0' });
    expect(json.message).toContain('http_req_duration p(95)<0 was breached');
    expect(code).toBe(1);
    expect(json.metrics.requests).toBeGreaterThan(0);
    expect(json.failureLogs).toMatchObject([{ name: 'load' }]);
    expect(result.logs.map(({ kind }) => kind)).toEqual(['step', 'events']);
  });

  test.concurrent('k6 that sends no request does not pass, even with that threshold lifted', async () => {
    const script = 'export const options = { iterations: 1 }; export default () => console.log(`$${1 + 1} $(HOME)`);';
    const { code, json, read } = await k6('silent', { script, thresholds: 'requests>=0' });
    expect(json).toMatchObject({ verdict: 'failed', message: expect.stringContaining('sent no request') });
    expect(code).toBe(1);
    expect(read('logs/steps/load.log').toString()).toContain('$2 $(HOME)');
  });

  test.concurrent('a recursion whose condition never ends it fails with that cause', async () => {
    const templates = [{ name: 'main', steps: [[{ name: 'again', template: 'main', when: '1 == 1' }]] }];
    const { code, json } = await run(manifest('bottomless', {}, templates), 'bottomless');
    expect(json.message).toMatch(/recursion depth/i);
    expect(code).toBe(1);
  });

  test.concurrent('a query with nobody to ask is inconclusive, and its saved folder runs again', async () => {
    const first = await run(manifest('unasked', { metrics: [{ name: 'up', query: 'up' }] }, pause), 'unasked');
    expect(first).toMatchObject({ code: 3, json: { message: expect.stringContaining('no Prometheus answered') } });
    const second = await run(first.dir, 'again');
    expect(second.stderr).toContain('Not pinned: target "app"');
    expect(second.result.uid).not.toBe(first.result.uid);
    expect(second.result.manifest).toEqual(first.result.manifest);
  });

  test.concurrent("an app that never turns healthy leaves its pod's log and the target's Events", async () => {
    const containers = [
      {
        name: 'app',
        image: 'petri.local/busybox',
        command: ['sh', '-c', 'echo no database; exit 1'],
        readinessProbe: { tcpSocket: { port: 80 } },
      },
    ];
    const labels = { app: 'sick' };
    const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } };
    space.write(
      'sick/components/sick/app.yaml',
      JSON.stringify({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'sick' }, spec }),
    );
    const targets = [{ name: 'app', cluster: { type: 'hub' }, components: [{ app: 'sick' }] }];
    const { code, json, read } = await run(manifest('sick', { targets, timeouts: { deploy: '35s' } }, pause), 'sick');
    expect(json.failureLogs).toContainEqual(expect.objectContaining({ tail: 'no database' }));
    expect(code).toBe(1);
    expect(read('logs/targets/app/events.log').toString()).toContain('BackOff');
  });

  // Last, as it takes the hub's bucket away.
  test('where the store fails, teardown still happens, and the run says that results are missing', async () => {
    const bucket = join(new LabFolder(space.home).clusterFolder(1), 'store', 'results');
    renameSync(bucket, join(space.dir, 'bucket'));
    const { code, json, result } = await run(manifest('storeless', {}, pause), 'storeless');
    expect(json).toMatchObject({ verdict: 'error', reason: 'ResultsMissing' });
    expect(code).toBe(4);
    expect(json.conditions).toContainEqual(expect.objectContaining({ type: 'CleanedUp', status: 'True' }));
    expect(result.missing).toContainEqual(expect.stringContaining('NoSuchBucket'));
  });
});
