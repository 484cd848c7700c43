// hello-app through each provider's own code, on real clusters. Stand-ins play Crossplane, Cluster API and Google,
// and hand over clusters of the lab.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { providersConfig } from '../../src/api/config/providers.ts';
import { isTeardownFinished } from '../../src/api/experiment/status.ts';
import { annotations, labels, ownerOf } from '../../src/api/names.ts';
import { experiments } from '../../src/api/resources.ts';
import { applications } from '../../src/delivery/application.ts';
import { appProjects } from '../../src/delivery/project.ts';
import { formatKubeconfig } from '../../src/kube/kubeconfig.ts';
import { type KubeObject, namespaces, resource } from '../../src/kube/objects.ts';
import { watch } from '../../src/kube/watch.ts';
import { hubManifests } from '../../src/operator/installation.ts';
import { Operator } from '../../src/operator/operator.ts';
import { inside } from '../../src/providers/inside.ts';
import type { ClusterRequest } from '../../src/providers/provider.ts';
import { remoteProviders } from '../../src/providers/registry.ts';
import { until } from '../../src/system/wait.ts';
import { type OwnLab, startOwnLab } from '../support/own-lab.ts';
import { configured } from '../support/provider-bench.ts';
import { Driver, providerContract, requestFor } from '../support/provider-contract.ts';
import { StandInControllers, uidOf } from '../support/stand-ins/controllers.ts';
import { providerConfigs, providerCrds } from '../support/stand-ins/crds.ts';
import { adminToken, startGoogle } from '../support/stand-ins/google.ts';
import { pretendNodes } from '../support/stand-ins/nodes.ts';

let lab: OwnLab;
let clusters: Driver;
let controllers: StandInControllers;
const cleanups: (() => unknown)[] = [];

/** The lab cluster that stands for a provider's. */
function backing({ metadata }: KubeObject): ClusterRequest {
  return { ...requestFor('', { type: 'local' }), owner: ownerOf(metadata)! };
}

/** The real Argo CD deploys, in place of vcluster's chart, a StatefulSet with a claim and the kubeconfig of a lab cluster. */
async function swapVclusterChart(application: KubeObject, noteAddress: (address: string) => void) {
  if (controllers.seen.has(uidOf(application))) return;
  for (const each of [controllers.seen, controllers.billing]) each.add(uidOf(application));
  await lab.provider.create(backing(application));
  const { credentials, address } = await clusters.ready(backing(application));
  // A real virtual cluster's node ports are the hub's. This one has a node of its own.
  noteAddress(address);
  const name = application.metadata.name.replace('vcluster-', '');
  const stringData = { config: formatKubeconfig(name, credentials) };
  const containers = [{ name: 'syncer', image: 'petri.local/busybox', command: ['sleep', '600'] }];
  const claim = {
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  };
  const template = {
    metadata: { labels: { app: 'vcluster' } },
    spec: { containers, terminationGracePeriodSeconds: 1 },
  };
  const spec = { selector: { matchLabels: template.metadata.labels }, template, volumeClaimTemplates: [claim] };
  const source = await lab.folderSource({
    'secret.json': JSON.stringify({ apiVersion: 'v1', kind: 'Secret', metadata: { name: `vc-${name}` }, stringData }),
    'set.json': JSON.stringify({ apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: { name }, spec }),
  });
  await lab.kube.patch(appProjects, application.metadata, { spec: { sourceRepos: [source.repoURL] } });
  await lab.kube.patch(applications, application.metadata, { spec: { sources: [source] } });
}

beforeAll(async () => {
  lab = await startOwnLab([...hubManifests(), ...providerCrds(false)]);
  cleanups.push(() => lab.remove());
  clusters = new Driver(lab.provider);
  const vcluster = { chart: { repo: 'https://charts.invalid' } };
  const config = { ...lab.config, providers: providersConfig.parse({ ...configured, vcluster }) };
  const virtual = { ...config, hub: { ...config.hub } };
  let googleToken = 'for-no-cluster';
  const google = await startGoogle(lab.folder, () => googleToken, 1);
  for (const each of providerConfigs) await lab.kube.create(each);

  controllers = new StandInControllers(
    lab.kube,
    {
      async provide(object) {
        await lab.provider.create(backing(object));
        const { credentials } = await clusters.ready(backing(object));
        const type = object.metadata.labels?.['experiments.illm.io/provider'];
        if (type === 'gke') googleToken = await inside(credentials, adminToken);
        if (type === 'talos') (await inside(credentials, (kube) => pretendNodes(kube, ['control-plane'])))();
        return credentials;
      },
      destroy: (object) => clusters.remove(backing(object)),
    },
    { playsArgoCd: false },
  );
  const stopped = new AbortController();
  cleanups.push(() => stopped.abort());
  void watch(
    lab.kube,
    applications,
    { labelSelector: 'experiments.illm.io/provider=vcluster', signal: stopped.signal },
    (event) => {
      if (event.type === 'changed') void swapVclusterChart(event.object, (address) => (virtual.hub.address = address));
      if (event.type === 'deleted')
        void clusters.remove(backing(event.object)).then(() => controllers.billing.delete(uidOf(event.object)));
    },
  );
  const operator = new Operator({
    connection: lab.credentials,
    config,
    log: pino({ level: 'silent' }),
    providers: (hub) => remoteProviders({ hub, config: virtual, env: {} }),
  });
  cleanups.push(() => (controllers.stop(), clusters.close(), google.close(), operator.stop(0)));
  await operator.start();
});

afterAll(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup();
});

describe.concurrent('hello-app', () => {
  it.for(['gke', 'talos', 'vcluster'] as const)('passes on %s, and leaves nothing', async (type) => {
    const manifest = await lab.helloApp(type, type);
    if (type === 'talos') manifest.spec.targets[0]!.cluster.controlPlaneCount = 1;
    await lab.kube.create(manifest);
    const { status, metadata } = await lab.reaches(type, isTeardownFinished);
    expect(status, status.message).toMatchObject({
      verdict: 'passed',
      metrics: { error_rate: 0 },
      cleanup: { leftovers: [] },
    });
    expect(controllers.seen).toContain(metadata.uid);
    if (type === 'vcluster') await until('its lab cluster to go', () => !controllers.billing.has(metadata.uid));
    expect(controllers.billing).not.toContain(metadata.uid);
    expect(controllers.mistakes).toEqual([]);
    expect(await lab.kube.list(namespaces, { labelSelector: `${labels.uid}=${metadata.uid}` })).toEqual([]);
  });

  it('passes on an existing cluster, without disturbing another run there', async () => {
    const staging = requestFor('staging', { type: 'local' });
    await lab.provider.create(staging);
    const { credentials } = await clusters.ready(staging);
    const stringData = { kubeconfig: formatKubeconfig('staging', credentials) };
    await lab.kube.create({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'staging', namespace: 'default' },
      stringData,
    });
    const cluster = { type: 'existing' as const, kubeconfigSecret: { name: 'staging' } };
    const visitor = await lab.helloApp('visitor');
    visitor.spec.targets[0]!.cluster = cluster;
    const sources = [
      await lab.folderSource({ 'note.yaml': '{apiVersion: v1, kind: ConfigMap, metadata: {name: note}}' }),
    ];
    const resident = {
      ...visitor,
      metadata: { name: 'resident', namespace: 'default' },
      spec: { targets: visitor.spec.targets, bundle: { components: [{ name: 'web', spec: { sources } }] } },
    };
    await Promise.all([lab.kube.create(resident), lab.kube.create(visitor)]);
    const { status } = await lab.reaches('visitor', isTeardownFinished);
    expect(status, status.message).toMatchObject({ verdict: 'passed', cleanup: { leftovers: [] } });

    await lab.reaches('resident', ({ phase }) => phase === 'Running');
    const ours = () => inside(credentials, (kube) => kube.list(namespaces, { labelSelector: labels.uid }));
    const remaining = await ours();
    expect(remaining.map(({ metadata }) => metadata.labels?.[labels.experiment])).toEqual(['resident']);
    // Argo CD still looks after the run that stays.
    const [configMaps, note] = [resource('v1', 'ConfigMap'), { name: 'note', namespace: remaining[0]!.metadata.name }];
    await inside(credentials, (kube) => kube.remove(configMaps, note));
    await until('self-healing', async () => !!(await inside(credentials, (kube) => kube.get(configMaps, note))), {
      everyMs: 250,
      timeoutMs: 60_000,
    });

    await lab.kube.patch(experiments, resident.metadata, { metadata: { annotations: { [annotations.end]: 'done' } } });
    await lab.reaches('resident', isTeardownFinished);
    expect(await ours()).toEqual([]);
    await clusters.remove(staging);
  });
});

function slotsOf({ owner }: ClusterRequest): number[] {
  return lab.state.slots().filter((slot) => lab.state.cluster(slot).read()?.id?.owner.uid === owner.uid);
}

/** Signals the etcd of a cluster that this test started, found in that cluster's process namespace. */
async function signalEtcd(request: ClusterRequest, signal: NodeJS.Signals): Promise<void> {
  const init = () => lab.state.cluster(slotsOf(request)[0]!).read()!.init!.pid;
  const processSpace = (pid: string | number) => readlinkSync(`/proc/${pid}/ns/pid`);
  const isIts = (pid: string) => {
    try {
      return (
        processSpace(pid) === processSpace(init()) && readFileSync(join('/proc', pid, 'comm'), 'utf8') === 'etcd\n'
      );
    } catch {
      return false;
    }
  };
  await until('etcd', () =>
    readdirSync('/proc')
      .filter(isIts)
      .some((pid) => process.kill(Number(pid), signal)),
  );
}

providerContract('local', () => ({
  provider: lab.provider,
  cluster: { type: 'local' },
  breaking: (request, create) =>
    create()
      .then(() => signalEtcd(request, 'SIGKILL'))
      .then(() => 'etcd'),
  stalling: (request, create) => create().then(() => signalEtcd(request, 'SIGSTOP')),
  remains: async (request) => slotsOf(request).map((slot) => lab.state.clusterFolder(slot)),
}));
