// The command line, end to end on the real lab. After each story the host must be as it was.
import { execFile, spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeEach, expect, test } from 'vitest';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureServerTools } from '../../src/local-hub/tools/toolbox.ts';
import { packagePath } from '../../src/system/package.ts';
import { hostChanges, hostState } from '../support/host-state.ts';
import { Workspace } from '../support/petri.ts';

const exec = promisify(execFile);
const workspace = new Workspace();
const patiently = { timeout: 90_000 };
let before: Awaited<ReturnType<typeof hostState>>;

beforeEach(async () => void (before = await hostState(workspace.home)));
afterEach(() => workspace.petri('down'));
afterAll(() => workspace.remove());

async function expectCleanHost() {
  expect(hostChanges(before, await hostState(workspace.home))).toEqual([]);
}

const head = (kind: string, name: string) =>
  `apiVersion: ${kind === 'WorkflowTemplate' ? 'argoproj.io' : 'experiments.illm.io'}/v1alpha1\nkind: ${kind}\nmetadata: {name: ${name}}\n`;

/** A folder with an Experiment whose one step runs this shell script. */
function scripted(name: string, script: string, cluster = 'hub') {
  const step = {
    name: 'step',
    container: { image: 'petri.local/busybox', imagePullPolicy: 'IfNotPresent', command: ['sh', '-c', script] },
  };
  workspace.write(
    `${name}/workflow.yaml`,
    `${head('WorkflowTemplate', name)}spec: ${JSON.stringify({ entrypoint: 'step', templates: [step] })}\n`,
  );
  workspace.write(
    `${name}/experiment.yaml`,
    `${head('Experiment', name)}spec: {targets: [{name: app, cluster: {type: ${cluster}}}], workflow: {template: ${name}}}\n`,
  );
  return name;
}

/** A copy of hello-app, edited. */
function hello(name: string, edit: (text: string) => string = (text) => text) {
  for (const file of ['experiment.yaml', 'web/web.yaml']) {
    workspace.write(
      `${name}/${file}`,
      edit(readFileSync(packagePath('examples/hello-app', file), 'utf8').replace('name: hello-app', `name: ${name}`)),
    );
  }
  return name;
}

test('a missing template or Component exits 2 with its line, before any lab starts', async () => {
  const { code, stderr } = await workspace.petri(
    'run',
    hello('typos', (text) => text.replace('k6-http', 'k6-htp').replace('- app: web', '- app: wbe')),
  );
  expect(code).toBe(2);
  expect(stderr).toMatch(
    /experiment\.yaml:\d+:\d+: .*Did you mean "web"[^]*experiment\.yaml:\d+:\d+: .*Did you mean "k6-http"/,
  );
  expect(existsSync(workspace.home)).toBe(false);
});

test('hello-app passes twice at once', async () => {
  const runs = [1, 2].map(() => workspace.petri('run', packagePath('examples/hello-app'), '--json'));
  const outputs = (await Promise.all(runs)).map(({ code, stdout, stderr }) => ({
    code,
    stderr,
    ...JSON.parse(stdout),
  }));
  for (const output of outputs) {
    expect(output).toMatchObject({
      code: 0,
      phase: 'Complete',
      verdict: 'passed',
      metrics: { error_rate: 0 },
      cleanup: { pending: [], leftovers: [] },
    });
    expect(output.metrics.requests).toBeGreaterThan(0);
    expect(Object.keys(output.timings)).toEqual(['pending', 'provision', 'deploy', 'workflow', 'collect', 'teardown']);
    expect(existsSync(join(workspace.dir, output.report))).toBe(true);
  }
  expect(new Set(outputs.map(({ name }) => name)).size).toBe(2);
  await expectCleanHost();
});

test('a failing workflow, an unhealthy app and Ctrl-C each say why, and clean up', async () => {
  const failing = workspace.petri('run', scripted('failing', 'echo the disk is on fire; exit 3'));
  const crashing = (text: string) =>
    text
      .replace(/command: .*/, 'command: [sh, -c, "exit 7"]')
      .replace('type: local', 'type: hub')
      .replace('ttl: 1h', 'timeouts: {deploy: 25s}')
      .replace(
        'image: petri.local/busybox',
        'image: petri.local/busybox\n          readinessProbe: {tcpSocket: {port: 8080}}',
      );
  const unhealthy = workspace.json('run', hello('unhealthy', crashing));
  const endless = workspace.start(['run', scripted('endless', 'sleep 600', 'local'), '--json']);
  await endless.says(/The workflow is running/);
  endless.child.kill('SIGINT');

  expect(await failing).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/failing: failed[^]*the disk is on fire[^]*Nothing is left behind/),
  });
  expect(await unhealthy).toMatchObject({
    code: 1,
    json: {
      reason: 'DeploymentTimedOut',
      message: expect.stringContaining('exited with code 7'),
      cleanup: { leftovers: [] },
    },
  });
  const interrupted = await endless.finished;
  expect(interrupted.code).toBe(130);
  expect(JSON.parse(interrupted.stdout).cleanup).toMatchObject({
    removed: expect.arrayContaining([expect.objectContaining({ kind: 'Cluster' })]),
    leftovers: [],
  });
  await expectCleanHost();
});

test('after SIGKILL, petri down removes everything', async () => {
  const killed = workspace.start(['run', hello('killed')]);
  await killed.says(/Deploying/);
  killed.child.kill('SIGKILL');
  await killed.finished;
  expect(hostChanges(before, await hostState(workspace.home))).not.toEqual([]);
  expect(await workspace.json('down')).toMatchObject({ code: 0, json: { leftovers: [] } });
  await expectCleanHost();
  expect((await workspace.petri('down')).code).toBe(0);
});

test('a hub kept by petri up serves kubectl, and deploy, test and teardown', async () => {
  expect((await workspace.petri('up')).code).toBe(0);
  const kubectl = (await ensureServerTools(labSettings(process.env), () => undefined)).path('kubectl');
  const flags = (name: string, kubeconfig: string) => [
    '--kubeconfig',
    workspace.write(name, kubeconfig),
    '--cache-dir',
    join(workspace.dir, 'kubectl'),
  ];
  const onHub = flags('hub.kubeconfig', (await workspace.petri('kubeconfig')).stdout);

  const tutorial = 'tutorial: {exposeKubeconfig: true, services: [{name: site, service: web}]}';
  expect(
    await workspace.json(
      'deploy',
      hello('steps', (text) => text.replace('5s}', '1s}').replace('ttl: 1h', tutorial)),
    ),
  ).toMatchObject({
    code: 0,
    json: {
      phase: 'Running',
      verdict: null,
      cleanup: { held: true },
      services: [{ name: 'site', url: expect.any(String) }],
    },
  });

  let watched = '';
  const watcher = spawn(kubectl, [...onHub, 'get', 'experiments', '-w']);
  watcher.stdout.on('data', (text) => (watched += text));
  try {
    await expect.poll(() => watched, patiently).toContain('steps');
    const applied = workspace.write(
      'applied.yaml',
      `${head('Experiment', 'applied')}spec: {targets: [{name: app, cluster: {type: hub}}], workflow: {template: noop}}\n`,
    );
    await exec(kubectl, [...onHub, 'apply', '-f', applied]);

    const [site] = (await workspace.json('status', 'steps')).json.services;
    await expect.poll(async () => (await fetch(site.url)).text(), patiently).toBe('hello\n');
    const onTarget = flags('app.kubeconfig', (await workspace.petri('kubeconfig', 'steps', 'app')).stdout);
    expect((await exec(kubectl, [...onTarget, 'get', 'deployments', '-o', 'name'])).stdout).toBe(
      'deployment.apps/web\n',
    );
    expect(await workspace.json('test', 'steps')).toMatchObject({
      code: 0,
      json: { phase: 'Running', verdict: 'passed' },
    });
    await expect
      .poll(() => watched, patiently)
      .toMatch(/applied +Provisioning[^]*applied +Running[^]*applied +Complete +passed +Removed/);
  } finally {
    watcher.kill();
  }

  const live = await workspace.petri('logs', 'steps');
  expect(await workspace.json('teardown', 'steps')).toMatchObject({
    code: 0,
    json: { phase: 'Complete', verdict: 'passed', cleanup: { leftovers: [] } },
  });
  expect(live.stdout).not.toBe('');
  expect((await workspace.petri('logs', 'steps')).stdout).toBe(live.stdout);
  expect((await workspace.json('ls')).json.items).toMatchObject([{ name: 'steps' }, { name: 'applied' }]);

  expect(await workspace.json('down')).toMatchObject({
    code: 0,
    json: { undownloaded: expect.arrayContaining([expect.objectContaining({ name: 'applied' })]) },
  });
  await expectCleanHost();
  expect((await workspace.json('results', 'applied', '--results', 'fetched')).code).toBe(0);
  expect(JSON.parse(readFileSync(join(workspace.dir, 'fetched/result.json'), 'utf8'))).toMatchObject({
    verdict: 'passed',
    logs: [{ kind: 'step' }],
  });
});
