// What an admin relies on: policy, the workflow's account, the sweeper, and two replicas of `petri operator`.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { annotations } from '../../src/api/names.ts';
import { experiments } from '../../src/api/resources.ts';
import { isHeld } from '../../src/api/experiment/status.ts';
import { Kube } from '../../src/kube/client.ts';
import { resource, secrets } from '../../src/kube/objects.ts';
import { freePort } from '../../src/system/ports.ts';
import { leases } from '../../src/runtime/lease.ts';
import { workflowAccount } from '../../src/workflows/render.ts';
import { manifestOf, target, web } from '../support/experiments.ts';
import { Workspace } from '../support/petri.ts';
import { openConfig, startTestHub, type TestHub } from '../support/test-hub.ts';

let hub: TestHub;
const workspace = new Workspace();
const onHub = { targets: [target('app', 'hub')] };
const patiently = { timeout: 30_000 };
const petri = (...args: string[]) => workspace.json(...args, '--kubeconfig', hub.server.kubeconfigPath);

beforeAll(async () => void (hub = await startTestHub()));
afterAll(async () => {
  await hub?.stop();
  await workspace.remove();
});

async function operate(...args: Parameters<TestHub['operator']>) {
  const operator = await hub.operator(...args);
  onTestFinished(() => operator.stop());
}

test('policy refuses, with the cause, before anything is created', async () => {
  await operate({
    policy: {
      hubTargetNamespaces: ['team'],
      repositories: ['https://git.example/*'],
      clusterTypes: ['local', 'hub'],
      maxTargets: 2,
      maxNodes: 1,
      maxTtl: '2h',
    },
  });
  const from = (repoURL: string) => ({
    bundle: { components: [{ ...web, spec: { sources: [{ repoURL, path: '.' }] } }] },
  });
  const cases: [object, RegExp][] = [
    [onHub, /does not allow hub targets in the namespace "default"/],
    [{ targets: [target('app', 'gke')] }, /does not allow clusters of type gke/],
    [{ targets: [target('a'), target('b'), target('c')] }, /3 targets are more/],
    [{ targets: [target('a'), target('b')] }, /2 nodes are more/],
    [{ ttl: '3h' }, /TTL of 3h/],
    [{ budget: 5 }, /lacks a price/],
    [from('https://elsewhere.example/web.git'), /does not allow the repository https:\/\/elsewhere/],
    [from('https://git.example/../web.git'), /does not allow the repository/],
  ];
  for (const [index, [spec, message]] of cases.entries()) {
    const { status } = await hub.closed(await hub.create(`denied${index}`, spec));
    expect(status).toMatchObject({ reason: 'Denied', message: expect.stringMatching(message) });
  }
  expect(hub.provider.made).toEqual([]);

  const allowed = await hub.closed(await hub.create('allowed', onHub, 'team'));
  const extended = await hub.kube.patch(experiments, allowed.metadata, { spec: { ttl: '30d' } });
  const { status } = (await hub.until(
    extended,
    (latest) => latest.status?.observedGeneration === extended.metadata.generation,
  ))!;
  expect(status?.verdict).toBe('passed');
  expect(Date.parse(status!.expiresAt!) - Date.parse(allowed.metadata.creationTimestamp)).toBe(2 * 3600_000);
});

test('runs beyond the limit wait in Pending, say why, and start in turn', async () => {
  await operate({ policy: { maxConcurrent: 1 } });
  const first = await hub.create('first', { workflow: undefined });
  await hub.until(first, ({ status }) => isHeld(status));
  const queued = await Promise.all(['second', 'third'].map((name) => hub.create(name)));
  for (const each of queued)
    await hub.until(each, ({ status }) => status?.phase === 'Pending' && status.message?.includes('may run 1 at once'));
  expect((await hub.closed(await hub.create('elsewhere', {}, 'team'))).status?.verdict).toBe('passed');

  await hub.kube.patch(experiments, first.metadata, { metadata: { annotations: { [annotations.end]: '' } } });
  const [second, third] = await Promise.all(queued.map((each) => hub.closed(each)));
  expect([second?.status?.verdict, third?.status?.verdict]).toEqual(['passed', 'passed']);
  expect(third!.status!.timeline!.admitted! >= second!.status!.timeline!.clustersGone!).toBe(true);
});

test("a workflow's account reaches its own namespace and no other, and cannot write its own verdict", async () => {
  await operate();
  const manual = { ...onHub, workflow: { template: 'noop', completion: { mode: 'manual' } } };
  const [own, other] = await Promise.all(
    ['own', 'other'].map(
      async (name) =>
        (await hub.until(await hub.create(name, manual), ({ status }) => isHeld(status)))!.status!.namespace!,
    ),
  );
  async function may(verb: string, group: string, kind: string, namespace?: string) {
    const spec = {
      user: `system:serviceaccount:${own}:${workflowAccount}`,
      resourceAttributes: { verb, group, resource: kind, namespace },
    };
    const review = await hub.kube.create({
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SubjectAccessReview',
      metadata: { name: '' },
      spec,
      status: { allowed: false },
    });
    return review.status.allowed;
  }
  await expect.poll(() => may('create', 'argoproj.io', 'workflowtaskresults', own), patiently).toBe(true);
  for (const namespace of [other, 'argocd', 'petri-system', 'default', undefined]) {
    expect([await may('get', '', 'secrets', namespace), await may('create', '', 'pods', namespace)]).toEqual([
      false,
      false,
    ]);
  }
  expect(await may('patch', 'argoproj.io', 'workflows', own)).toBe(false);
  expect(await may('patch', 'experiments.illm.io', 'experiments', 'default')).toBe(false);
  expect((await hub.kube.get(resource('v1', 'Namespace'), { name: own! }))?.metadata.labels).toMatchObject({
    'pod-security.kubernetes.io/enforce': 'baseline',
  });
});

test("authors get the kubeconfigs of their own namespace's runs, and of no others", async () => {
  await operate({ authors: [{ namespace: 'team', subjects: [{ kind: 'Group', name: 'team' }] }] });
  const author = new Kube(await hub.server.credentialsFor({ user: 'author', group: 'team' }));
  onTestFinished(() => author.close());
  async function kubeconfigIn(namespace: string) {
    const held = await hub.until(
      await hub.create('looked-at', { ...onHub, workflow: undefined }, namespace),
      ({ status }) => isHeld(status),
    );
    return () => author.get(secrets, { namespace: held!.status!.namespace, name: 'app-kubeconfig' });
  }
  await expect.poll(await kubeconfigIn('team'), patiently).toHaveProperty('data.kubeconfig');
  await expect((await kubeconfigIn('default'))()).rejects.toThrow('forbidden');
});

/** A run whose Experiment was forced out from under it, while no operator ran. */
async function orphaned(name: string, spec: object) {
  const operator = await hub.operator({ sweepEvery: '0s' });
  const experiment = await hub.create(name, { ...spec, workflow: undefined });
  await hub.until(experiment, ({ status }) => isHeld(status));
  await operator.stop();
  await hub.kube.patch(experiments, experiment.metadata, { metadata: { finalizers: null } });
  await hub.kube.remove(experiments, experiment.metadata);
  return experiment;
}

test('petri sweep lists orphans, removes them with --delete, and leaves live runs and copies of our labels alone', async () => {
  const experiment = await orphaned('orphan', onHub);
  const live = (await hub.kube.get(experiments, { name: 'own', namespace: 'default' }))!;
  const before = await hub.remains(live);
  const [original] = await hub.kube.list(secrets, {
    labelSelector: `experiments.illm.io/uid=${experiment.metadata.uid}`,
  });
  await hub.kube.create({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'copy', namespace: 'default', labels: original!.metadata.labels },
  });

  const listed = await petri('sweep');
  expect(listed.json.orphans.map(({ kind }: { kind: string }) => kind).sort()).toEqual([
    'AppProject',
    'Application',
    'Namespace',
  ]);
  expect(await hub.remains(experiment)).toHaveLength(5);
  expect(await petri('sweep', '--delete')).toMatchObject({ code: 0, json: { orphans: [] } });
  expect(await hub.remains(experiment)).toEqual(['Secret copy']);
  expect(await hub.remains(live)).toEqual(before);
});

test('the operator sweeps by itself, clusters included', async () => {
  const experiment = await orphaned('forgotten', {});
  await operate({ sweepEvery: '1s' });
  await expect.poll(() => hub.remains(experiment), patiently).toEqual([]);
});

test('petri run replaces a finished record, steps aside for a live one, and exits 5 on leftovers', async () => {
  await operate();
  const file = (name: string, more: object = {}) =>
    workspace.write(`${name}/run.json`, JSON.stringify(manifestOf(name, { ...onHub, ...more })));
  const [first, second] = [await petri('run', file('again')), await petri('run', file('again'))];
  expect([first.json, second.json]).toMatchObject([
    { name: 'again', verdict: 'passed' },
    { name: 'again', verdict: 'passed' },
  ]);
  expect(second.json.uid).not.toBe(first.json.uid);

  expect(await petri('run', file('own'))).toMatchObject({
    code: 0,
    json: { name: expect.stringMatching(/^own-\w+$/) },
  });
  expect(await petri('extend', 'own', '2h')).toMatchObject({ code: 0, json: { ttl: '1d2h' } });
  expect((await petri('status', 'own')).json).toMatchObject({ phase: 'Running', cleanup: { held: true } });
  expect((await petri('status', 'onw')).json).toEqual({
    exitCode: 2,
    error: expect.stringContaining('Did you mean "own"?'),
  });

  hub.standIns.withhold('untidy', 'finalize');
  const untidy = await petri('run', file('untidy', { timeouts: { teardown: '8s' } }));
  expect(untidy).toMatchObject({ code: 5, json: { verdict: 'passed' } });
  expect(untidy.json.cleanup.leftovers).toContainEqual(expect.objectContaining({ kind: 'Namespace' }));
});

test('on SIGTERM, petri run awaits the cleanup and exits 130', async () => {
  await operate();
  hub.standIns.withhold('cancelled', 'run');
  const file = workspace.write('cancelled/run.json', JSON.stringify(manifestOf('cancelled', onHub)));
  const started = workspace.start(['run', file, '--kubeconfig', hub.server.kubeconfigPath]);
  await started.says(/The workflow is running/);
  started.child.kill('SIGTERM');
  expect(await started.finished).toMatchObject({
    code: 130,
    stdout: expect.stringContaining('Nothing is left behind'),
  });
  expect(await hub.remains((await hub.kube.get(experiments, { name: 'cancelled', namespace: 'default' }))!)).toEqual(
    [],
  );
});

test('a deleted record leaves no timer behind for its TTL', async () => {
  await operate({ policy: { clusterTypes: [] } });
  const timers = () => process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;
  const records = await Promise.all(
    Array.from({ length: 20 }, async (_, index) => hub.closed(await hub.create(`record${index}`))),
  );
  const before = timers();
  await Promise.all(records.map(({ metadata }) => hub.kube.remove(experiments, metadata)));
  await expect.poll(timers, patiently).toBeLessThan(before - 10);
});

async function replica(name: string) {
  const port = await freePort();
  const config = workspace.write('config.yaml', JSON.stringify(openConfig));
  workspace.env.POD_NAME = name;
  const started = workspace.start([
    'operator',
    '--config',
    config,
    '--kubeconfig',
    hub.server.kubeconfigPath,
    '--host',
    '127.0.0.1',
    '--port',
    String(port),
    '--lease-seconds',
    '6',
  ]);
  onTestFinished(() => void started.child.kill('SIGKILL'));
  await started.says(/waiting for the lease/);
  return { ...started, get: (path: string) => fetch(`http://127.0.0.1:${port}${path}`) };
}

test('a leader paused past its lease stops when it resumes, its successor finishes the run, and hands over on SIGTERM', async () => {
  const first = await replica('first');
  await first.says(/"leading"/);
  const second = await replica('second');
  await expect.poll(async () => (await second.get('/readyz')).status, patiently).toBe(200);
  expect(await (await second.get('/metrics')).text()).toContain('petri_leader 0');

  hub.standIns.withhold('handover', 'run');
  const experiment = await hub.create('handover', onHub);
  await hub.until(experiment, ({ status }) => status?.workflowStatus?.phase === 'Running');
  first.child.kill('SIGSTOP');
  hub.standIns.resume('handover');
  const done = await hub.closed(experiment);
  expect(done.status?.verdict).toBe('passed');
  expect(await (await second.get('/metrics')).text()).toMatch(
    /petri_verdicts_total\{verdict="passed"\} 1[^]*petri_leader 1/,
  );

  first.child.kill('SIGCONT');
  expect(await first.finished).toMatchObject({ code: 4, stdout: expect.stringContaining('lost the lease') });
  expect(await hub.kube.get(experiments, experiment.metadata)).toMatchObject({
    metadata: { resourceVersion: done.metadata.resourceVersion },
  });
  expect(await hub.remains(experiment)).toEqual([]);

  second.child.kill('SIGTERM');
  const { code, stdout } = await second.finished;
  expect(code).toBe(0);
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).level),
  ).toContain('info');
  expect(
    (await hub.kube.get(leases, { name: 'petri-operator', namespace: 'petri-system' }))?.spec.holderIdentity,
  ).toBeFalsy();
});

test('a mistake in the configuration names its file and line', async () => {
  const config = workspace.write('bad.yaml', 'policy:\n  maxTargets: 2\n  maxTtll: 1h\n');
  expect(await workspace.petri('operator', '--config', config)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/bad\.yaml:3:\d+: policy\.maxTtll/),
  });
});
