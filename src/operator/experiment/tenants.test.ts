// What one run's author, or a careless copy, must not be able to do to the hub or to another run.
import { expect, test } from 'vitest';
import { manifestOf, target } from '../../../test/support/experiments.ts';
import { FakeProvider } from '../../../test/support/fake-provider.ts';
import { SimulatedHub } from '../../../test/support/simulation/hub.ts';
import { localDefaults, operatorConfig } from '../../api/config/config.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { childName, labels, ownerMetadata, type Owner } from '../../api/names.ts';
import { experiments } from '../../api/resources.ts';
import type { Kube } from '../../kube/client.ts';
import { ApiError } from '../../kube/errors.ts';
import type { KubeObject, Ref, Resource } from '../../kube/objects.ts';
import { nothingOnHub } from '../../manifests/resolve.ts';
import { Cache } from '../../runtime/cache.ts';
import { findOrphans } from '../sweep.ts';
import { ActiveExperiments } from './active-experiments.ts';
import { admit } from './admission.ts';
import { Children } from './children.ts';
import { Clusters } from './clusters.ts';
import type { ExperimentContext } from './context.ts';
import { Observer } from './observe.ts';
import { previewRun } from './preview.ts';
import { ExperimentState, type Results } from './state.ts';

const owner = { namespace: 'default', name: 'live', uid: 'live-uid' };
const config = localDefaults();
const clusters = new Clusters({ local: new FakeProvider() }, () => undefined);

function hubWithRun(spec: object = {}) {
  const hub = new SimulatedHub(Date.now);
  const experiment = hub.create(manifestOf(owner.name, spec), owner.uid) as Experiment;
  const kube = {
    list: async ({ kind }: Resource) => hub.all(kind),
    async get({ kind }: Resource, ref: Ref) {
      if (ref.name.includes('/')) throw new ApiError(400, 'BadRequest', 'name may not contain "/"');
      return hub.get(kind, ref);
    },
  } as unknown as Kube;
  function marked(kind: string, role: string, ref: Ref, of: Owner = owner): KubeObject {
    const marks = ownerMetadata(of);
    return hub.create({
      apiVersion: 'v1',
      kind,
      metadata: { ...ref, ...marks, labels: { ...marks.labels, [labels.role]: role } },
    });
  }
  return { experiment, kube, marked };
}

test("teardown neither waits for nor removes a Secret that merely has the run's labels", async () => {
  const { experiment, kube, marked } = hubWithRun();
  const children = new Children('argocd');
  for (const [role, namespace, name] of [
    ['registration', 'argocd', childName(owner, ['stray'])],
    ['registration', 'argocd', 'copy'],
    ['kubeconfig', 'default', 'copy'],
    ['registration', 'default', childName(owner, ['lookalike'])],
    ['application', 'argocd', childName(owner, ['miscast'])],
  ] as const)
    children.cacheFor('registration').remember(marked('Secret', role, { namespace, name }));

  const context = { hub: kube, config, children, clusters, now: Date.now } as unknown as ExperimentContext;
  const status = { phase: 'Failed', timeline: { admitted: 'then', ended: 'then' } } as const;
  const observed = await new Observer(context, new ExperimentState(context, {} as Results, owner.uid), {
    ...experiment,
    status,
  }).observe();
  expect(observed.children.filter(({ state }) => state !== 'absent').map(({ name }) => name)).toEqual([
    childName(owner, ['stray']),
  ]);
});

test("an object with a live run's UID and a wrong name gets nothing of that run's swept", async () => {
  const { kube, marked } = hubWithRun();
  marked('Application', 'application', { namespace: 'argocd', name: childName(owner, ['app']) });
  marked('Secret', 'kubeconfig', { namespace: 'default', name: childName(owner) }, { ...owner, name: 'wrong' });
  expect((await findOrphans(kube, {}, 'argocd')).orphans).toMatchObject([{ kind: 'Secret' }]);
});

test('an owner that cannot be read is reported, and does not stop the sweep', async () => {
  const { kube, marked } = hubWithRun();
  for (const name of ['not/a/name', 'gone']) {
    const other = { namespace: 'default', name, uid: `${name.length}` };
    marked('Secret', 'kubeconfig', { namespace: 'default', name: childName(other) }, other);
  }
  expect(await findOrphans(kube, {}, 'argocd')).toMatchObject({
    orphans: [{ owner: { name: 'gone' } }],
    errors: [expect.stringContaining('not/a/name')],
  });
});

test('a run that leaves its status no room to grow is refused', async () => {
  const configMaps = ['a', 'b'].map((name) => ({ name, data: { text: 'x'.repeat(700_000) } }));
  const { experiment } = hubWithRun({ targets: [target('app', 'local', { components: [] })], bundle: { configMaps } });
  const active = new ActiveExperiments(new Cache(experiments), false, () => undefined);
  const hub = { get: async () => undefined };
  expect(await admit(experiment, { hub, config, clusters, active, lookup: () => nothingOnHub })).toMatchObject({
    kind: 'refused',
    message: expect.stringContaining('larger than 1 MiB'),
  });
});

test('components on the hub may be workloads only, unless its pods are privileged anyway', async () => {
  async function allowedGroups(podSecurity: string) {
    const { objects } = await previewRun(manifestOf('run', { targets: [target('app', 'hub')] }), {
      config: operatorConfig.parse({ policy: { podSecurity } }),
      providers: {},
      frozen: {},
    });
    const spec = objects.find(({ kind }) => kind === 'AppProject')?.spec as {
      namespaceResourceWhitelist?: { group: string }[];
    };
    return spec.namespaceResourceWhitelist?.map(({ group }) => group);
  }
  expect(await allowedGroups('baseline')).toEqual(expect.arrayContaining(['', 'apps']));
  expect(await allowedGroups('baseline')).not.toContain('rbac.authorization.k8s.io');
  expect(await allowedGroups('privileged')).toBeUndefined();
});

test('borrowing a cluster is no way round the limit on concurrent runs', () => {
  const cache = new Cache(experiments);
  const active = new ActiveExperiments(cache, true, () => undefined);
  let version = 0;
  function put(name: string, borrowFrom?: string, status?: object) {
    const { spec, ...rest } = manifestOf(name, { targets: [{ name: 'app', cluster: { type: 'local', borrowFrom } }] });
    const metadata = { ...rest.metadata, uid: name, resourceVersion: String(++version), creationTimestamp: 'then' };
    const experiment = { ...rest, metadata, spec, status } as Experiment;
    cache.remember(experiment);
    return experiment;
  }
  const admitted = { timeline: { admitted: 'then' } };
  put('holder', undefined, admitted);
  put('queued');
  const runs = [put('first', 'holder'), put('second', 'holder'), put('third', 'queued')];
  expect(runs.map((each) => active.hasSlot(each, 1))).toEqual([true, false, false]);
  put('first', 'holder', { ...admitted, conditions: [{ type: 'CleanedUp', reason: 'AwaitingNamespace' }] });
  expect(active.hasSlot(runs[1]!, 1)).toBe(true);
});

test("an Application diffs on the server, retries until its deadline, and may use the admin's chart repositories", async () => {
  const policy = { dependencyRepositories: ['https://charts.example/*'] };
  const { objects } = await previewRun(manifestOf('run', { timeouts: { deploy: '1h' } }), {
    config: operatorConfig.parse({ policy }),
    providers: {},
    frozen: {},
  });
  expect(objects.find(({ kind }) => kind === 'Application')).toMatchObject({
    metadata: { annotations: { 'argocd.argoproj.io/compare-options': 'ServerSideDiff=true' } },
    spec: { syncPolicy: { retry: { limit: 364, backoff: { maxDuration: '10s' } } } },
  });
  expect(objects.find(({ kind }) => kind === 'AppProject')?.spec).toMatchObject({
    sourceRepos: ['https://git.example/web.git', 'https://charts.example/*'],
  });
});
