// The real operator on a real API server, with stand-ins for Argo and for the provider.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { conditionOf } from '../../src/api/conditions.ts';
import type { Experiment } from '../../src/api/experiment/experiment.ts';
import { annotations, apiVersion, labels } from '../../src/api/names.ts';
import { components, experiments } from '../../src/api/resources.ts';
import { isHeld } from '../../src/api/experiment/status.ts';
import { TerminalError } from '../../src/providers/provider.ts';
import { applications } from '../../src/delivery/application.ts';
import { appProjects } from '../../src/delivery/project.ts';
import { type Resource, secrets, secretValue } from '../../src/kube/objects.ts';
import type { Operator } from '../../src/operator/operator.ts';
import { workflows } from '../../src/workflows/workflow.ts';
import { syncedStatus, target, web } from '../support/experiments.ts';
import { startTestHub, type TestHub } from '../support/test-hub.ts';

let hub: TestHub;
let operator: Operator;
const patiently = { timeout: 30_000 };
const tries = new Map<string, number>();

beforeAll(async () => {
  hub = await startTestHub();
  hub.provider.around = async (verb, { owner: { name } }, call) => {
    if (verb === 'create') tries.set(name, (tries.get(name) ?? 0) + 1);
    if (verb === 'create' && name === 'flaky' && tries.get(name)! < 3) throw new Error('try again');
    if (verb === 'create' && name === 'doomed') throw new TerminalError('the zone has no such machine type');
    if (verb === 'observe' && name.startsWith('hanging')) await new Promise(() => {});
    return call();
  };
  operator = await hub.operator();
});

afterAll(async () => {
  await operator?.stop(0);
  await hub?.stop();
});

async function childOf(kind: Resource, { metadata }: Experiment, more = '') {
  const find = async () => (await hub.kube.list(kind, { labelSelector: `${labels.uid}=${metadata.uid}${more}` }))[0];
  await expect.poll(find, patiently).toBeDefined();
  return (await find())!;
}

const running = (experiment: Experiment) =>
  hub.until(experiment, ({ status }) => status?.workflowStatus?.phase === 'Running');

describe('a run', () => {
  test('passes, leaves nothing, and keeps credentials out of status and Events', async () => {
    const { status } = await hub.closed(await hub.create('plain'));
    const experiment = (await hub.kube.get(experiments, { name: 'plain', namespace: 'default' }))!;
    expect(status).toMatchObject({ phase: 'Complete', verdict: 'passed', cleanup: { pending: [], leftovers: [] } });
    expect(status!.cleanup!.removed.map(({ kind }) => kind).sort()).toEqual([
      'AppProject',
      'Application',
      'Cluster',
      'Namespace',
      'Secret',
      'Secret',
      'Workflow',
    ]);
    expect(await hub.remains(experiment)).toEqual([]);
    await expect
      .poll(async () => (await hub.events(experiment)).map(({ message }) => String(message)), patiently)
      .toEqual(['Verdict: passed. Everything that the run made is confirmed gone.']);
    expect(JSON.stringify([experiment, await hub.events(experiment)])).not.toContain('secret-token');
  });

  test('of the same name in another namespace has clusters and Applications of its own', async () => {
    const [ours, theirs] = await Promise.all([
      hub.create('twin', { workflow: undefined }),
      hub.create('twin', {}, 'team'),
    ]);
    await hub.until(ours, ({ status }) => isHeld(status));
    const before = await hub.remains(ours);
    expect((await hub.closed(theirs)).status?.verdict).toBe('passed');
    expect(await hub.remains(ours)).toEqual(before);
    expect(hub.provider.made.filter((name) => name.startsWith('twin-'))).toHaveLength(2);
  });

  test('deploys a target only once those that it depends on are healthy', async () => {
    hub.standIns.withhold('ordered', 'sync');
    const experiment = await hub.create('ordered', {
      targets: [target('load', 'hub', { depends: ['app'] }), target('app')],
    });
    await childOf(applications, experiment, ',cluster=app');
    await hub.until(experiment, ({ status }) => status?.message?.includes('waiting for "app"'));
    expect((await hub.remains(experiment)).filter((each) => each.startsWith('Application'))).toHaveLength(1);

    const shared = (await hub.kube.list(appProjects)).find(({ metadata }) =>
      metadata.name.startsWith('ordered-shared'),
    );
    expect(shared?.spec).toMatchObject({
      destinations: [{ server: 'https://kubernetes.default.svc', namespace: expect.stringMatching(/^ordered-/) }],
    });
    expect(shared?.spec).not.toHaveProperty('clusterResourceWhitelist');
    hub.standIns.resume('ordered');
    expect((await hub.closed(experiment)).status?.verdict).toBe('passed');
  });

  test('is refused before any cluster exists if it names what is not there', async () => {
    const { status } = await hub.closed(
      await hub.create('typo', {
        workflow: { template: 'nop' },
        targets: [target('app', 'local', { components: [{ app: 'wbe' }] })],
      }),
    );
    expect(status).toMatchObject({ phase: 'Failed', verdict: 'error', reason: 'Invalid' });
    expect(status?.message).toMatch(/Did you mean "web"[^]*Did you mean "noop"/);
    expect(tries.get('typo')).toBeUndefined();
  });

  test("keeps the hub's Component as it was when the run started", async () => {
    await hub.kube.create({ apiVersion, kind: 'Component', metadata: { name: 'shared' }, spec: web.spec });
    hub.standIns.withhold('frozen', 'sync');
    const experiment = await hub.create('frozen', {
      targets: [target('a'), target('b', 'local', { depends: ['a'], components: [{ app: 'shared' }] })],
    });
    await hub.until(experiment, ({ status }) => status?.timeline?.admitted);
    await hub.kube.remove(components, { name: 'shared' });
    hub.standIns.resume('frozen');
    expect((await hub.closed(experiment)).status?.verdict).toBe('passed');
  });

  test.for([
    [
      'broken',
      { conditions: [{ type: 'ComparisonError', message: 'Manifest generation error: bad indent' }] },
      /Argo CD says: .*bad indent/,
    ],
    ['empty', { resources: [] }, /render no objects/],
  ] as const)(
    'starts no workflow if the manifests are %s, though Argo CD says Healthy',
    async ([name, oddity, message]) => {
      hub.standIns.withhold(name, 'sync');
      const experiment = await hub.create(name);
      const { metadata, spec } = await childOf(applications, experiment);
      await hub.kube.patch(applications, metadata, { status: { ...syncedStatus(spec), ...oddity } });
      const { status } = await hub.closed(experiment);
      expect(status).toMatchObject({
        verdict: 'failed',
        reason: 'DeploymentFailed',
        message: expect.stringMatching(message),
      });
      expect(status?.workflowStatus).toBeUndefined();
    },
  );

  test('fails, and is cleaned up, if its Workflow is deleted', async () => {
    hub.standIns.withhold('cut', 'run');
    const experiment = await hub.create('cut');
    await running(experiment);
    await hub.kube.remove(workflows, (await childOf(workflows, experiment)).metadata);
    expect((await hub.closed(experiment)).status).toMatchObject({ verdict: 'failed', reason: 'WorkflowDeleted' });
    expect(await hub.remains(experiment)).toEqual([]);
  });

  test('fails with that reason, and is cleaned up, if its Workflow is terminated', async () => {
    hub.standIns.withhold('terminated', 'run');
    const experiment = await hub.create('terminated');
    await running(experiment);
    const { metadata } = await childOf(workflows, experiment);
    await hub.kube.patch(workflows, metadata, { spec: { shutdown: 'Terminate' } });
    expect((await hub.closed(experiment)).status).toMatchObject({ verdict: 'failed', reason: 'WorkflowStopped' });
    expect(await hub.remains(experiment)).toEqual([]);
  });

  test('passes rotated credentials on to Argo CD and the workflow', async () => {
    const experiment = await hub.create('rotated', { workflow: undefined });
    const name = (await hub.until(experiment, ({ status }) => isHeld(status)))!.status!.targets![0]!.clusterName!;
    hub.provider.clusters.get(name)!.token = 'second-token';
    hub.provider.move(name, 'ready');
    const texts = async () =>
      (await hub.kube.list(secrets, { labelSelector: `${labels.uid}=${experiment.metadata.uid}` })).map(
        (each) => secretValue(each, 'config') ?? secretValue(each, 'kubeconfig'),
      );
    await expect
      .poll(texts, patiently)
      .toEqual([expect.stringContaining('second-token'), expect.stringContaining('second-token')]);
  });
});

describe('a provider', () => {
  test('is retried after a passing error', async () => {
    expect((await hub.closed(await hub.create('flaky'))).status?.verdict).toBe('passed');
    expect(tries.get('flaky')).toBe(3);
  });

  test('fails the run at once, in its own words, on a terminal error', async () => {
    const { status } = await hub.closed(await hub.create('doomed'));
    expect(status).toMatchObject({
      verdict: 'error',
      message: expect.stringContaining('the zone has no such machine type'),
    });
    expect(tries.get('doomed')).toBe(1);
  });

  test('that hangs for more runs than there are workers holds up no other', async () => {
    const stuck = await Promise.all(Array.from({ length: 40 }, (_, index) => hub.create(`hanging-${index}`)));
    await Promise.all(stuck.map((each) => hub.until(each, ({ status }) => status?.timeline?.admitted)));
    expect((await hub.closed(await hub.create('unbothered'))).status?.verdict).toBe('passed');
  });
});

describe('teardown', () => {
  function inACloud() {
    hub.provider.isLeaky = true;
    onTestFinished(() => void (hub.provider.isLeaky = false));
  }

  test('destroys a cluster that owns nothing outside itself, without waiting for Argo CD', async () => {
    hub.standIns.withhold('quick', 'undeploy');
    const experiment = await hub.create('quick');
    expect((await hub.closed(experiment)).status).toMatchObject({ verdict: 'passed', cleanup: { leftovers: [] } });
    expect(await hub.remains(experiment)).toEqual([]);
  });

  test('stops the workflow first, and keeps a cloud cluster and its Secret until the Application has gone', async () => {
    inACloud();
    hub.standIns.withhold('slow', 'run', 'stop', 'undeploy');
    const experiment = await hub.create('slow');
    await running(experiment);
    await hub.kube.remove(experiments, experiment.metadata);
    await expect
      .poll(async () => (await childOf(workflows, experiment)).spec, patiently)
      .toMatchObject({ shutdown: 'Stop' });
    expect((await childOf(applications, experiment)).metadata.deletionTimestamp).toBeUndefined();

    hub.standIns.resume('slow');
    hub.standIns.withhold('slow', 'undeploy');
    await hub.until(experiment, ({ status }) =>
      conditionOf(status, 'CleanedUp')?.message.includes('held by the finalizer'),
    );
    expect(await hub.remains(experiment)).toEqual(
      expect.arrayContaining([expect.stringMatching(/^Cluster/), expect.stringMatching(/^Secret slow-app/)]),
    );
    hub.standIns.resume('slow');
    await hub.gone(experiment);
    expect(await hub.remains(experiment)).toEqual([]);
  });

  test('deletes the cluster despite an Application that never goes, names it, and keeps the verdict and the finalizer', async () => {
    inACloud();
    hub.standIns.withhold('stuck', 'undeploy', 'run');
    const experiment = await hub.create('stuck');
    await running(experiment);
    hub.standIns.resume('stuck');
    hub.standIns.withhold('stuck', 'undeploy');
    await hub.until(experiment, ({ status }) => status?.timeline?.teardown);
    await hub.kube.patch(experiments, experiment.metadata, { spec: { timeouts: { teardown: '2s' } } });
    const late = (await hub.until(experiment, ({ status }) => status?.cleanup?.leftovers.length === 3))!;
    expect(late.status?.verdict).toBe('passed');
    const kinds = late.status?.cleanup?.leftovers.map(({ kind }) => kind);
    expect(kinds?.sort()).toEqual(['AppProject', 'Application', 'Workloads']);
    expect(late.metadata.finalizers).toHaveLength(1);
    expect(await hub.remains(experiment)).not.toContainEqual(expect.stringMatching(/^Cluster/));

    hub.standIns.resume('stuck');
    expect((await hub.closed(experiment)).status?.cleanup?.leftovers).toMatchObject([{ kind: 'Workloads' }]);
  });

  test('removes the clusters though a finalizer holds the Workflow, shows the blocker, and does not strip it', async () => {
    hub.standIns.withhold('held-up', 'run', 'finalize');
    const experiment = await hub.create('held-up');
    const { metadata } = await childOf(workflows, experiment);
    await hub.kube.patch(workflows, metadata, {
      metadata: { finalizers: ['workflows.argoproj.io/artifact-gc'] },
      status: { phase: 'Succeeded' },
    });
    await hub.until(experiment, ({ status }) => status?.timeline?.clustersGone);
    await hub.kube.remove(workflows, metadata);
    await hub.until(experiment, ({ status }) => conditionOf(status, 'CleanedUp')?.message.includes('artifact-gc'));
    expect((await hub.kube.get(workflows, metadata))?.metadata.finalizers).toHaveLength(1);
  });
});

describe('lifetime', () => {
  test('a TTL deletes a run that is still going, after a warning, and no sooner', async () => {
    hub.standIns.withhold('brief', 'run');
    const experiment = await hub.create('brief', { ttl: '4s' });
    await hub.gone(experiment);
    expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(experiment.metadata.creationTimestamp) + 4000);
    expect(await hub.events(experiment)).toContainEqual(
      expect.objectContaining({ type: 'Warning', reason: 'Expiring' }),
    );
    expect(await hub.remains(experiment)).toEqual([]);
  });

  test('ttlDays 0 expires at once, and creates nothing', async () => {
    await hub.gone(await hub.create('instant', { ttlDays: 0 }));
    expect(tries.get('instant')).toBeUndefined();
  });

  test('manual completion stays Running with its verdict until it is ended, and the record stays', async () => {
    const experiment = await hub.create('manual', {
      ttlDays: 365,
      workflow: { template: 'noop', completion: { mode: 'manual' } },
    });
    expect((await hub.until(experiment, ({ status }) => isHeld(status)))?.status).toMatchObject({
      phase: 'Running',
      verdict: 'passed',
    });
    await hub.kube.patch(experiments, experiment.metadata, {
      metadata: { annotations: { [annotations.end]: 'done' } },
    });
    expect((await hub.closed(experiment)).status).toMatchObject({ phase: 'Complete', verdict: 'passed' });
  });

  test('the API server lets the lifetime change, and nothing that defines the run', async () => {
    const { metadata } = await hub.create('fixed', { workflow: undefined });
    const edit = (spec: object) => hub.kube.patch(experiments, metadata, { spec });
    await expect(edit({ ttl: '3h', keepOnFailure: '1h' })).resolves.toMatchObject({ spec: { ttl: '3h' } });
    await expect(edit({ targets: [target('other')] })).rejects.toThrow('targets cannot change');
    await expect(edit({ workflow: { template: 'noop' } })).rejects.toThrow('workflow cannot change');
    await expect(edit({ round: 2, targets: [target('other')] })).rejects.toThrow('clusters cannot change');
    await expect(edit({ bundle: { components: [] } })).rejects.toThrow('bundle cannot change');
    await expect(edit({ ttlDays: 2 })).rejects.toThrow('not both');
  });
});
