// The shipped cluster templates against Cluster API's real core controller. The operator is a process of its own, with
// no more rights than the chart gives it.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { configMap, operatorConfig } from '../../src/api/config/config.ts';
import { isTeardownFinished } from '../../src/api/experiment/status.ts';
import { labels } from '../../src/api/names.ts';
import { experiments } from '../../src/api/resources.ts';
import { formatKubeconfig } from '../../src/kube/kubeconfig.ts';
import { type KubeObject, namespaces, resource } from '../../src/kube/objects.ts';
import { install } from '../../src/local-hub/install.ts';
import { remoteProviders } from '../../src/providers/registry.ts';
import { packagePath } from '../../src/system/package.ts';
import { until } from '../../src/system/wait.ts';
import { installChart } from '../support/chart.ts';
import { type OwnLab, startOwnLab } from '../support/own-lab.ts';
import { type Started, Workspace } from '../support/petri.ts';
import { requestFor } from '../support/provider-contract.ts';
import { kinds } from '../support/stand-ins/crds.ts';
import { buildCoreController, startCoreController } from './core-controller.ts';
import { clusterClassObjects, labProviderCrds, startLabProvider } from './lab-provider.ts';

const workspace = new Workspace();
const configMaps = resource<KubeObject & { data: Record<string, string> }>('v1', 'ConfigMap');
const stored = { namespace: 'petri-system', name: configMap.name };
const shipped = (name: string) =>
  parse(readFileSync(packagePath(`deploy/cluster-templates/${name}.yaml`), 'utf8')).config;
let lab: OwnLab;
let provider: ReturnType<typeof startLabProvider>;
let operator: Started | undefined;

async function restartOperator() {
  operator?.child.kill('SIGKILL');
  expect((await operator?.finished)?.stdout ?? '').not.toMatch(/forbidden/);
  operator = workspace.start([
    'operator',
    '--config',
    'config.yaml',
    '--kubeconfig',
    'operator',
    '--lease-seconds',
    '5',
  ]);
  await operator.says(/"leading"/);
}

const clustersOf = (uid: string) => lab.kube.list(kinds.cluster, { labelSelector: `${labels.uid}=${uid}` });

async function expectNothingLeft(uid: string) {
  expect(await clustersOf(uid)).toEqual([]);
  expect(await lab.kube.list(namespaces, { labelSelector: `${labels.uid}=${uid}` })).toEqual([]);
  expect(await lab.provider.list()).toEqual([]);
  expect(provider.errors).toEqual([]);
}

beforeAll(async () => {
  const built = await buildCoreController();
  lab = await startOwnLab([]);
  await install(lab.kube, labProviderCrds, AbortSignal.timeout(60_000));
  await startCoreController(lab, built);
  for (const object of clusterClassObjects())
    await until(`${object.kind} to be admitted`, async () => !!(await lab.kube.apply(object)), { everyMs: 500 });
  provider = startLabProvider(lab);

  await lab.kube.remove(configMaps, stored);
  const { store, images } = lab.config;
  const admin = workspace.write('admin/kubeconfig', formatKubeconfig('hub', lab.credentials));
  const policy = { isolation: { networkPolicy: false } };
  await installChart(admin, { replicas: 0, config: { ...shipped('cluster-class'), store, images, policy } }, '--wait');
  workspace.write('config.yaml', (await lab.kube.get(configMaps, stored))!.data[configMap.key]!);
  const account = await lab.node.keys.authority.client({ user: 'system:serviceaccount:petri-system:petri' });
  workspace.write('operator', formatKubeconfig('hub', { ...lab.credentials, ...account }));
  await restartOperator();
}, 20 * 60_000);

afterAll(async () => {
  operator?.child.kill('SIGKILL');
  provider?.stop();
  await lab?.remove();
  await workspace.remove();
});

it('runs hello-app on a ClusterClass and confirms its deletion, with the operator killed in creation and in deletion', async () => {
  const { metadata } = await lab.kube.create(await lab.helloApp('classy', 'template:standard'));
  const uid = metadata.uid!;
  await until('the Cluster', async () => (await clustersOf(uid)).length > 0);
  await restartOperator();

  await lab.reaches('classy', ({ timeline, verdict }) => timeline?.provisioned ?? verdict);
  await lab.kube.patch(experiments, metadata, { spec: { ttl: '3h' } });
  const expiresAt = new Date(Date.parse(metadata.creationTimestamp!) + 3 * 3600_000).toISOString();
  await expect
    .poll(async () => (await clustersOf(uid))[0]?.metadata.annotations, { timeout: 30_000 })
    .toMatchObject({ 'experiments.illm.io/expires': expiresAt });

  await until('its deletion', async () => (await clustersOf(uid)).every((each) => each.metadata.deletionTimestamp));
  await restartOperator();
  const { status } = await lab.reaches('classy', isTeardownFinished);
  expect(status, status.message).toMatchObject({
    verdict: 'passed',
    metrics: { error_rate: 0 },
    cleanup: { leftovers: [] },
  });
  expect(provider.deletions.get(uid)).toEqual(['LabMachine', 'LabControlPlane', 'LabCluster']);
  await expectNothingLeft(uid);
});

it("ends a run in the webhook's own words, and leaves nothing", async () => {
  const manifest = await lab.helloApp('greedy', 'template:standard');
  manifest.spec.targets[0]!.cluster.machineType = 'x2iedn.metal';
  await lab.kube.create(manifest);
  const { status, metadata } = await lab.reaches('greedy', isTeardownFinished);
  expect(status).toMatchObject({
    reason: 'ProvisioningFailed',
    message: expect.stringMatching(/admission webhook.*x2iedn.metal/),
  });
  await expectNothingLeft(metadata.uid);
});

it('sweeps a cluster whose Experiment was forced out from under it', async () => {
  const { metadata } = await lab.kube.create(await lab.helloApp('orphan', 'template:standard'));
  await until('its lab cluster', async () => (await lab.provider.list()).length > 0);
  operator!.child.kill('SIGKILL');
  await operator!.finished;
  await lab.kube.patch(experiments, metadata, { metadata: { finalizers: null } });
  await lab.kube.remove(experiments, metadata);
  await restartOperator();
  const left = () => lab.kube.list(namespaces, { labelSelector: `${labels.uid}=${metadata.uid}` });
  await expect.poll(left, { timeout: 180_000, interval: 500 }).toEqual([]);
  await expectNothingLeft(metadata.uid!);
});

it.for(['eks', 'aks'])("has the webhooks admit the %s template's Cluster and MachinePool", async (template) => {
  const { template: templates } = remoteProviders({
    hub: undefined,
    config: operatorConfig.parse(shipped(template)),
    env: {},
  });
  const objects = await templates!.preview(requestFor('managed', { type: 'template', template, nodeCount: 2 }));
  const core = objects.filter(({ apiVersion }) => apiVersion === kinds.cluster.apiVersion);
  expect(core.map(({ kind }) => kind)).toEqual(['MachinePool', 'Cluster']);
  for (const object of core)
    await lab.kube.create({ ...object, metadata: { ...object.metadata, namespace: 'default' } }, { dryRun: 'All' });
});
