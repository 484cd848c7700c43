// The Kind hub, with the real `kind` and a real API server, and stand-ins for the container engine and Argo's releases.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rm, stat, symlink, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { experiments } from '../../src/api/resources.ts';
import { resource } from '../../src/kube/objects.ts';
import { watch } from '../../src/kube/watch.ts';
import { chooseHub } from '../../src/local-hub/choice.ts';
import { attach, down } from '../../src/local-hub/client.ts';
import { buildImageArchive } from '../../src/local-hub/kind/engine-images.ts';
import { KindFolder } from '../../src/local-hub/kind/folder.ts';
import { argoCdCrds, argoWorkflowsCrds } from '../../src/local-hub/lab/addons/argo-crds.ts';
import { type LabSettings, labSettings } from '../../src/local-hub/settings.ts';
import type { AttachOptions } from '../../src/local-hub/supervisor-connection.ts';
import { packagePath } from '../../src/system/package.ts';
import { findProgram, systemFolders } from '../../src/system/programs.ts';
import { until } from '../../src/system/wait.ts';
import { type ApiServer, startApiServer } from '../support/api-server.ts';
import { realKind, type StandInEngine, standInEngine } from '../support/stand-ins/engine.ts';
import { advertise, pretendNodes } from '../support/stand-ins/nodes.ts';

const deployments = resource('apps/v1', 'Deployment');
const role = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name: 'argo-server-cluster-role' },
};

function deployment(name: string) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name, image: name, args: ['server'] }] } };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template },
  };
}

const releases: Record<string, object[]> = {
  '/argocd': [
    ...argoCdCrds,
    deployment('argocd-repo-server'),
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'argocd-cm' },
      data: { 'resource.exclusions': '- kinds: [Endpoints]', 'timeout.reconciliation': '120s' },
    },
  ],
  '/argo': [
    ...argoWorkflowsCrds,
    deployment('argo-server'),
    { ...role, rules: [{ apiGroups: ['argoproj.io'], resources: ['workflows'], verbs: ['get', 'create'] }] },
  ],
};
const downloads = createServer(({ url = '' }, response) => {
  response.statusCode = releases[url] ? 200 : 404;
  response.end(releases[url]?.map((each) => JSON.stringify(each)).join('\n---\n'));
});

const stopping = new AbortController();
let server: ApiServer;
let engine: StandInEngine;
let settings: LabSettings;
let folder: string;

function options(more: Partial<AttachOptions>, path = ''): AttachOptions {
  const url = `http://127.0.0.1:${(downloads.address() as AddressInfo).port}${path}`;
  const supervisor = [
    process.execPath,
    '--import',
    packagePath('node_modules/tsx/dist/loader.mjs'),
    packagePath('test/support/stand-ins/kind-supervisor.ts'),
    url,
  ];
  return { start: true, progress: () => undefined, supervisor, ...more };
}

beforeAll(async () => {
  [server, folder] = await Promise.all([startApiServer(), mkdtemp(join(tmpdir(), 'petri-kind-'))]);
  await once(downloads.listen(0, '127.0.0.1'), 'listening');
  engine = await standInEngine(join(folder, 'bin'), 'docker', server.credentials);
  await symlink(await realKind(), join(engine.folder, 'kind'));
  await symlink(findProgram('git', systemFolders(process.env))!, join(engine.folder, 'git'));
  settings = labSettings({ ...engine.env, PETRI_HOME: join(folder, 'home'), PETRI_CACHE: join(folder, 'cache') });
  await mkdir(dirname(settings.configFile), { recursive: true });
  await writeFile(settings.configFile, 'storeImage: registry.example.test/minio\n');
  await advertise(server.kube);
  stopping.signal.addEventListener('abort', await pretendNodes(server.kube, ['node']));
  void watch(server.kube, deployments, { signal: stopping.signal }, (event) => {
    if (event.type === 'changed')
      void server.kube.patch(
        deployments,
        event.object.metadata,
        { status: { replicas: 1, readyReplicas: 1 } },
        'status',
      );
  });
});

afterAll(async () => {
  await down(settings);
  stopping.abort();
  downloads.close();
  await server.stop();
  await rm(folder, { recursive: true, force: true });
});

it('is the default only where the lab cannot run, an engine is there, and the run is not offline', async () => {
  expect(chooseHub(settings, undefined, () => true)).toBe('local');
  expect(chooseHub(settings, undefined, () => false)).toBe('kind');
  expect(chooseHub({ ...settings, offline: true }, undefined, () => false)).toBe('local');
  expect(chooseHub({ ...settings, hostEnv: {} }, undefined, () => false)).toBe('local');
  await expect(attach({ ...settings, offline: true }, options({ type: 'kind' }))).rejects.toThrow('cannot be offline');
});

it('leaves nothing when a release cannot be downloaded', async () => {
  await expect(attach(settings, options({ type: 'kind', keep: true }, '/moved'))).rejects.toThrow(
    /could not download .* 404/,
  );
  expect(await engine.containers()).toEqual([]);
  expect(existsSync(new KindFolder(settings).hub)).toBe(false);
});

it('sets up a hub that outlives its supervisor, makes `local` targets with Kind, and removes them all', async () => {
  const { kube } = server;
  const hub = new KindFolder(settings);
  const session = (await attach(settings, options({ type: 'kind', keep: true })))!;
  const run = (await engine.calls()).findLast((call) => call.startsWith('docker run'));
  expect(run).toContain(`--volume=${hub.snapshots}:/petri/snapshots:ro`);
  expect(run).toContain(`--publish=127.0.0.1:${hub.record.read()?.ports.store}:30001/TCP`);
  expect(await kube.get(deployments, { namespace: 'argocd', name: 'argocd-repo-server' })).toMatchObject({
    spec: { template: { spec: { containers: [{ volumeMounts: [{ mountPath: '/run/petri/snapshots' }] }] } } },
  });
  expect((await kube.get(resource('v1', 'ConfigMap'), { namespace: 'argocd', name: 'argocd-cm' }))?.data).toMatchObject(
    {
      'kustomize.buildOptions': '--enable-helm',
      'resource.exclusions': '',
      'timeout.reconciliation': '120s',
    },
  );
  expect(await kube.get(resource(role.apiVersion, role.kind), role.metadata)).toMatchObject({
    rules: [{ verbs: ['get'] }],
  });

  await mkdir(join(folder, 'web'));
  await writeFile(join(folder, 'web/a.yaml'), 'a: 1');
  const { repoURL } = await session.snapshot(join(folder, 'web'));
  expect((await stat(join(hub.snapshots, basename(repoURL)))).mode & 0o005).toBe(0o005);

  process.kill(Number(await readFile(join(settings.stateDir, 'pid'), 'utf8')), 'SIGKILL');
  expect(await session.failure).toContain('supervisor died');
  const again = (await attach(settings, options({ start: false })))!;
  expect(again.credentials).toEqual(session.credentials);
  await expect(attach(settings, options({ type: 'local' }))).rejects.toThrow('A kind hub exists already');

  const metadata = { name: 'held', namespace: 'default' };
  const spec = { targets: [{ name: 'app', cluster: { type: 'local' } }] };
  await kube.create({ apiVersion: experiments.apiVersion, kind: 'Experiment', metadata, spec });
  await until('the run', async () => (await kube.get(experiments, metadata))?.status?.phase === 'Running');
  expect(await again.release()).toMatchObject({ stopped: false });
  expect(await engine.containers()).toHaveLength(2);
  expect(await down(settings)).toEqual({
    removed: [expect.stringContaining('Kind cluster held-app-'), `Kind cluster ${hub.name}`],
    leftovers: [],
  });
  expect(await engine.containers()).toEqual([]);
});

it('has the engine build an image that this machine cannot assemble', async () => {
  await buildImageArchive(settings, 'petri.local/k6/deb-curl', () => undefined);
  expect((await engine.calls()).slice(-3).map((call) => call.split(' ')[1])).toEqual(['build', 'save', 'rmi']);
  expect(await readFile(join(engine.folder, 'Dockerfile'), 'utf8')).toMatch(/busybox-static curl.*conda-forge k6=1\./s);
});
