import { existsSync, readFileSync } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import type { ClusterSpec } from '../../src/api/experiment/cluster.ts';
import { labels, runNamespace } from '../../src/api/names.ts';
import { formatKubeconfig } from '../../src/kube/kubeconfig.ts';
import { namespaces, resourceOf, secrets } from '../../src/kube/objects.ts';
import { type ClusterRequest, type Provider, TerminalError } from '../../src/providers/provider.ts';
import { packagePath } from '../../src/system/package.ts';
import { until } from '../../src/system/wait.ts';
import { runAgainst } from '../support/chart.ts';
import { composite, configured, gke } from '../support/provider-bench.ts';
import { providerContract, requestFor, type Subject } from '../support/provider-contract.ts';
import { hasRealCrds, kinds } from '../support/stand-ins/crds.ts';
import { bench, drive, onHub, useBench } from '../support/provider-suite.ts';

vi.setConfig({ maxConcurrency: 50 });
useBench();

const templated: ClusterSpec = { type: 'template', template: 'composite' };

function declared(type: 'gke' | 'talos' | 'vcluster' | 'template', words: string, providers?: object): () => Subject {
  let provider: Provider | undefined;
  return () => ({
    provider: (provider ??= bench.providers(providers)[type]),
    cluster: type === 'template' ? templated : { type },
    async breaking({ owner }, create) {
      bench.troubles.set(owner.uid, new Error(words));
      return create().then(() => words);
    },
    async stalling({ owner }, create) {
      bench.troubles.set(owner.uid, undefined);
      await create();
      await until('the controller', () => bench.controllers.seen.has(owner.uid));
    },
    remains: onHub,
    route: bench.route,
  });
}

function kindOn(engine: 'docker' | 'podman'): () => Subject {
  let provider: Provider | undefined;
  const remains = async (request: ClusterRequest) =>
    (await bench.engines[engine].containers()).filter((name) => name.startsWith(provider!.clusterName(request)));
  return () => ({
    provider: (provider ??= bench.providers({}, engine).kind),
    cluster: { type: 'kind' },
    breaking: (_, create) => create().then(() => 'no space left on device'),
    stalling: (request, create) =>
      create().then(() => until('a node', async () => (await remains(request)).length > 0)),
    remains,
    route: bench.route,
  });
}

describe.concurrent('providers', () => {
  const refusal = 'googleapi: Error 400: Invalid machine type, badRequest';
  providerContract('gke (namespaced API)', declared('gke', refusal));
  providerContract('gke (cluster-scoped API)', declared('gke', refusal, { gke: { ...gke, api: 'cluster' } }));
  providerContract('talos', declared('talos', 'the infrastructure template is missing'));
  providerContract('vcluster', declared('vcluster', 'error installing / upgrading vcluster'));
  providerContract('template', declared('template', 'no such machine size'));
  providerContract('kind (Docker)', kindOn('docker'));
  providerContract('kind (Podman)', kindOn('podman'));

  const everything = {
    network: 'n',
    subnetwork: 's',
    nodeServiceAccount: 'a@b',
    kubernetesVersion: '1.34',
    labels: { team: 'perf' },
  };
  const shipped = (name: string) =>
    parse(readFileSync(packagePath(`deploy/cluster-templates/${name}.yaml`), 'utf8')).config.providers;
  const sized = { zone: 'europe-west4-b', nodeCount: 5, machineType: 'n2-standard-8', diskSizeGb: 200 };
  it.for<[ClusterSpec, object]>([
    [{ type: 'gke', ...sized, spot: true }, { gke: { project: 'demo', ...everything } }],
    [{ type: 'gke', preemptible: true }, { gke: { project: 'demo', api: 'cluster', ...everything } }],
    [{ type: 'talos', ...sized, spot: true }, { talos: { ...configured.talos, strategicPatches: ['machine: {}'] } }],
    [{ type: 'talos', preemptible: true }, { talos: undefined }],
    [{ type: 'gke' }, { gke: undefined }],
    [{ type: 'template', template: 'standard', nodeCount: 3 }, shipped('cluster-class')],
    [{ type: 'template', template: 'eks', spot: true, nodeCount: 2 }, shipped('eks')],
    [{ type: 'template', template: 'aks', machineType: 'Standard_D8s_v5' }, shipped('aks')],
  ])('emits objects that the real CRDs accept under strict validation: %j', async ([cluster, providers], { skip }) => {
    skip(!hasRealCrds, 'the real CRDs, in ../shared/upstream-crds, are absent');
    const previewed = await bench.providers(providers)[cluster.type].preview(requestFor('strict', cluster));
    // The real core controller checks MachinePools, in test/cluster-api.
    const objects = previewed.slice(2).filter(({ kind }) => kind !== 'MachinePool');
    expect(objects).toHaveLength({ talos: 7, eks: 4, aks: 4 }[cluster.template ?? cluster.type] ?? 1);
    for (const object of objects) {
      const placed = { ...object, metadata: { ...object.metadata, namespace: object.metadata.namespace && 'default' } };
      await bench.kube.create(placed, { dryRun: 'All' });
      const misspelt = { ...placed, spec: { ...(object.spec as object), zoen: 'a' } };
      await expect(bench.kube.create(misspelt, { dryRun: 'All' })).rejects.toThrow('unknown field');
    }
  });

  it.for(['gke', 'talos', 'vcluster'] as const)(
    '%s finishes what a crash interrupted, out of its author’s reach',
    async (type) => {
      const request = requestFor('resumed', { type });
      const provider = bench.providers()[type];
      const objects = await provider.preview(request);
      for (const object of objects.slice(0, 2)) await bench.kube.create(object);
      expect(await provider.observe(request)).toMatchObject({ kind: 'creating', incomplete: true });
      expect((await drive(provider).ready(request)).credentials.server).toBe(bench.advertised);
      const homes = new Set(objects.slice(1).map(({ metadata }) => metadata.namespace));
      expect([...homes]).toEqual([objects[0]!.metadata.name, ...(type === 'vcluster' ? ['argocd'] : [])]);
      expect([request.owner.namespace, runNamespace(request.owner)]).not.toContain(objects[0]!.metadata.name);
      await expect(bench.kube.remove(namespaces, objects[0]!.metadata)).rejects.toThrow('holds a cluster');
      await drive(bench.providers()[type]).remove(request);
    },
  );

  it.for<[ClusterSpec, typeof kinds.cluster, string]>([
    [{ type: 'gke' }, kinds.gkeCluster, 'forProvider.resourceLabels'],
    [templated, kinds.composite, 'tags'],
  ])('relabels a cluster when its TTL is extended: %j', async ([cluster, kind, path]) => {
    const request = requestFor('extended', cluster);
    const provider = bench.providers()[cluster.type];
    await provider.create(request);
    await drive(provider).ready(request);
    await provider.observe({ ...request, expiresAt: new Date(2_000_000_000_000) });
    const [object] = await bench.kube.list(kind, { labelSelector: `${labels.uid}=${request.owner.uid}` });
    expect(object).toHaveProperty(`spec.${path}.petri-expires`, '2000000000');
  });

  it('brings up preemptible Talos workers', async () => {
    const request = requestFor('cheap', { type: 'talos', preemptible: true });
    const provider = bench.providers().talos;
    await provider.create(request);
    expect((await drive(provider).ready(request)).address).toBeTruthy();
  });

  it("refuses GKE in the hub's own project, where an experiment could take the operator's identity", async () => {
    const spec = { providerID: 'gce://home/us-central1-a/node' };
    await bench.kube.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'on-gke' }, spec });
    const provider = bench.providers({ gke: { ...gke, project: 'home' } }).gke;
    await expect(provider.create(requestFor('usurper', { type: 'gke' }))).rejects.toThrow(
      'the hub runs in the project home',
    );
  });

  it("gives out a lasting token in place of a template's kubeconfig, and removes the cluster after the template has gone", async () => {
    const request = requestFor('outlived', templated);
    const provider = bench.providers({ templates: { composite: { ...composite, nameLimit: 20 } } }).template;
    await provider.create(request);
    const { credentials } = await drive(provider).ready(request);
    expect([credentials.key, credentials.token]).toEqual([undefined, expect.any(String)]);
    const bare = { ...bench.values, config: { providers: {} } };
    await writeFile(join(bench.folder, 'bare.json'), JSON.stringify(bare));
    const flags = ['-n', 'petri-system', '--dry-run=server', '-f', join(bench.folder, 'bare.json')];
    expect(
      await runAgainst(bench.kubeconfigPath, 'helm', 'upgrade', 'petri', packagePath('deploy'), ...flags),
    ).toContain('resources: ["kubernetes"]');
    await drive(bench.providers({ templates: {} }).template).remove(request);
    expect(await onHub(request)).toEqual([]);
  });

  it('neither adopts nor deletes a namesake that lacks our labels', async () => {
    const request = requestFor('namesake', { type: 'gke' });
    const provider = bench.providers({ gke: { ...gke, api: 'cluster' } }).gke;
    const cluster = (await provider.preview(request)).at(-1);
    const theirs = await bench.kube.create({ ...cluster!, metadata: { name: cluster!.metadata.name } });
    await expect(provider.create(request)).rejects.toThrow(
      new TerminalError(`Cluster ${theirs.metadata.name} exists, and is not this run's`),
    );
    await drive(provider).remove(request);
    expect((await bench.kube.get(resourceOf(theirs), theirs.metadata))?.metadata.deletionTimestamp).toBeUndefined();
  });

  it('still finds a cluster-scoped GKE cluster whose namespace has gone', async () => {
    const request = requestFor('orphan', { type: 'gke' });
    const provider = bench.providers({ gke: { ...gke, api: 'cluster' } }).gke;
    await bench.kube.create((await provider.preview(request)).at(-1)!);
    expect(await provider.list()).toContainEqual({ owner: request.owner, target: 'app' });
    await drive(provider).remove(request);
    expect(await onHub(request)).toEqual([]);
  });

  it("waits out a quota error, and gives nobody the operator's Google token", async () => {
    const request = requestFor('quota', { type: 'gke' });
    const provider = bench.providers().gke;
    const driver = drive(provider);
    bench.troubles.set(request.owner.uid, new Error('googleapi: Error 403: Insufficient regional quota'));
    await provider.create(request);
    await driver.until(
      request,
      (state): state is never => state.kind === 'creating' && /regional quota/.test(state.waitingFor),
    );
    bench.troubles.delete(request.owner.uid);
    const cluster = (await provider.preview(request)).at(-1);
    await bench.kube.patch(kinds.gkeCluster, cluster!.metadata, { metadata: { annotations: { retry: 'now' } } });
    const { credentials } = await driver.ready(request);
    const claims = JSON.parse(Buffer.from(credentials.token!.split('.')[1]!, 'base64url').toString());
    expect(claims.sub).toBe(`system:serviceaccount:kube-system:petri-${provider.clusterName(request)}`);
  });

  it('reports rotated credentials, and fails a cluster that someone else deletes', async () => {
    const request = requestFor('rotated', { type: 'talos' });
    const provider = bench.providers().talos;
    const driver = drive(provider);
    await provider.create(request);
    expect((await driver.ready(request)).address).toBe('192.0.2.13');
    const { name, namespace } = (await provider.preview(request)).at(-1)!.metadata;
    const newer = await bench.credentialsFor({ user: 'newer', group: 'system:masters' });
    const rotation = driver.until(
      request,
      (state): state is never => state.kind === 'ready' && state.access.credentials.cert === newer.cert,
    );
    const stringData = { value: formatKubeconfig(name, newer) };
    await bench.kube.patch(secrets, { name: `${name}-kubeconfig`, namespace }, { stringData });
    await rotation;
    await bench.kube.remove(kinds.cluster, { name, namespace });
    expect((await driver.until(request, (state) => state.kind === 'failed')).message).toContain(
      'deleted by someone else',
    );
  });

  it("has the real kind make the nodes and load the images, and leaves the user's kubeconfig alone", async () => {
    const { docker } = bench.engines;
    const request = { ...requestFor('sized', { type: 'kind', nodeCount: 2 }), images: ['petri.local/k6'] };
    const provider = bench.providers({ kind: { image: 'kindest/node:v1.34.3' } }).kind;
    await writeFile(join(bench.folder, 'petri-local-k6'), 'k6 ');
    await provider.create(request);
    await drive(provider).ready(request);
    const name = provider.clusterName(request);
    const runs = (await docker.calls()).filter((call) => call.startsWith(`docker run --name ${name}`));
    expect(runs).toEqual(Array(3).fill(expect.stringContaining('kindest/node:v1.34.3')));
    expect(await readFile(join(docker.folder, 'loaded'), 'utf8')).toBe('k6 k6 k6 ');
    expect(existsSync(join(docker.env.HOME, '.kube'))).toBe(false);
    await drive(bench.providers().kind).remove(request);
    expect((await docker.containers()).filter((each) => each.startsWith(name))).toEqual([]);
  });
});

it('says that the engine is stopped, and keeps no record of a cluster that it never began', async () => {
  const request = requestFor('early', { type: 'kind' });
  const provider = bench.providers().kind;
  const stopped = join(bench.engines.docker.folder, 'stopped');
  await writeFile(stopped, '');
  await expect(provider.create(request)).rejects.toThrow(/Cannot connect to the docker daemon.*Is docker running\?/);
  await rm(stopped);
  expect(await provider.observe(request)).toEqual({ kind: 'absent' });
});
