// Collection against a real MinIO and a real API server. The test writes what Argo would: test/lab has Argo itself.
import { randomBytes } from 'node:crypto';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { artifactPrefix, resultPrefix } from '../../src/api/config/store.ts';
import { operatorConfig } from '../../src/api/config/config.ts';
import { ownerFor } from '../../src/api/experiment/experiment.ts';
import { ownerMetadata, runNamespace } from '../../src/api/names.ts';
import { resultsFromStore } from '../../src/client/results/get-results.ts';
import { Kube } from '../../src/kube/client.ts';
import { formatKubeconfig } from '../../src/kube/kubeconfig.ts';
import { secretValue } from '../../src/kube/objects.ts';
import { argoWorkflowsCrds } from '../../src/local-hub/lab/addons/argo-crds.ts';
import { collect, type CollectRequest, finish, storedResult } from '../../src/results/collect/collect.ts';
import { download } from '../../src/results/download.ts';
import { failureLogs } from '../../src/results/folder.ts';
import { openStore, openStoreAsUser, Store } from '../../src/results/store/store.ts';
import { type Workflow, workflows } from '../../src/workflows/workflow.ts';
import { type ApiServer, startApiServer } from '../support/api-server.ts';
import { type Minio, startMinio } from '../support/minio.ts';
import { experimentWith, succeededStatus, tarball } from '../support/result-samples.ts';

const root = mkdtempSync(join(tmpdir(), 'petri-store-'));
const noise = randomBytes(50_000);
const token = randomBytes(16).toString('hex');
let api: ApiServer;
let minio: Minio;
let store: Store;

const configWith = (more: object = {}) =>
  operatorConfig.parse({ store: { endpoint: minio.endpoint, bucket: minio.bucket, ...more } });

beforeAll(async () => {
  [api, minio] = await Promise.all([startApiServer({ crds: argoWorkflowsCrds }), startMinio()]);
  await api.kube.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'petri-system' } });
  await api.kube.create({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'petri-store', namespace: 'petri-system' },
    stringData: minio.keys,
  });
  store = openStore(api.kube, configWith())!;
});

afterAll(async () => {
  await Promise.all([api?.stop(), minio?.stop()]);
  rmSync(root, { recursive: true });
});

async function keysUnder(prefix: string, from = store): Promise<string[]> {
  const keys = [];
  for await (const { key } of from.list(prefix)) keys.push(key.slice(prefix.length));
  return keys;
}

/** A run whose one step, `make`, has ended and stored `files`. */
async function ended(
  files: Record<string, string | Uint8Array> = {},
  edit: (status: NonNullable<Workflow['status']>) => void = () => undefined,
) {
  const experiment = experimentWith();
  const owner = ownerFor(experiment);
  const ref = { name: 'w', namespace: runNamespace(owner) };
  const prefix = `${artifactPrefix(owner.uid)}w-make-1/`;
  const all = {
    'main.log': `hello ${token} ${minio.keys.secretKey}\n`,
    'data.tgz': tarball({ path: 'noise.bin', content: noise }),
    ...files,
  };
  for (const [name, body] of Object.entries(all)) await store.put(prefix + name, body);
  const status = succeededStatus(prefix, Object.keys(all), token);
  edit(status);
  await api.kube.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: ref.namespace } });
  const stringData = { kubeconfig: formatKubeconfig('app', { server: 'https://app.example', token }) };
  await api.kube.create({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { ...ref, ...ownerMetadata(owner) },
    stringData,
  });
  await api.kube.create({ apiVersion: workflows.apiVersion, kind: 'Workflow', metadata: ref, spec: {}, status });
  const dir = join(root, owner.uid);
  return {
    experiment,
    ref,
    dir,
    uid: owner.uid,
    collect: (more: Partial<CollectRequest> = {}) =>
      collect({
        experiment,
        hub: api.kube,
        store,
        workflow: ref,
        failed: false,
        targets: [],
        signal: AbortSignal.timeout(60_000),
        ...more,
      }),
    download: async (options = {}) => (await download(store, owner.uid, dir, options)).result,
    read: (path: string) => readFileSync(join(dir, path)),
  };
}

describe('collection', () => {
  test("keeps logs and artifacts without credentials, removes Argo's objects, and may be repeated", async () => {
    const run = await ended();
    const findings = await run.collect();
    expect(findings).toEqual({ metrics: { score: 7 }, breaches: [], gaps: [], resultsURL: store.urlOf(run.uid) });
    expect(await keysUnder(artifactPrefix(run.uid))).toEqual([]);
    await api.kube.remove(workflows, run.ref);
    expect(await run.collect()).toEqual(findings);

    await finish(store, { ...run.experiment, status: { phase: 'Complete', verdict: 'passed' } });
    expect(await run.download()).toMatchObject({ verdict: 'passed', missing: [], outputs: { leak: '[redacted]' } });
    expect(run.read('artifacts/data.bin').equals(noise)).toBe(true);
    expect(run.read('logs/steps/make.log').toString()).toBe('hello [redacted] [redacted]\n');
  });

  test('is found by its resultsURL alone, once the record has expired', async () => {
    const run = await ended();
    const { resultsURL } = await run.collect();
    const source = { kube: api.kube, store, stateDir: join(run.dir, 'state') };
    const get = (text: string) => resultsFromStore(source, text, { results: run.dir });
    expect([await get('nightly'), await get(crypto.randomUUID())]).toEqual([undefined, undefined]);
    expect(await get(resultsURL!)).toMatchObject({ folder: run.dir, report: join(run.dir, 'report.html') });
    expect(run.read('artifacts/data.bin').equals(noise)).toBe(true);
  });

  test.each([
    ['compressed', (nodes: unknown) => ({ compressedNodes: gzipSync(JSON.stringify(nodes)).toString('base64') }), []],
    [
      'offloaded',
      () => ({ offloadNodeStatusVersion: 'v1' }),
      [expect.stringContaining('written twice'), expect.stringContaining('database')],
    ],
  ])('finds the files of a Workflow whose nodes are %s', async (_, moved, missing) => {
    const run = await ended({}, (status) => Object.assign(status, moved(status.nodes), { nodes: undefined }));
    await run.collect();
    expect(await run.download()).toMatchObject({
      missing,
      logs: [{ kind: 'step' }],
      artifacts: [{ globalName: 'data' }],
    });
  });

  test('saves what a deleted Workflow had stored, and does not let it pass', async () => {
    const run = await ended();
    await api.kube.remove(workflows, run.ref);
    expect((await run.collect()).gaps).toEqual([expect.stringContaining('the Workflow was deleted')]);
    await run.download();
    expect(run.read('artifacts/steps/w-make-1/data.bin').equals(noise)).toBe(true);
    expect(await keysUnder(artifactPrefix(run.uid))).toEqual([]);
  });

  test("keeps both ends of a failed step's long log", async () => {
    const run = await ended({ 'main.log': `first\n${'filler\n'.repeat(1e6)}last\n` }, (status) => {
      status.phase = status.nodes!.n!.phase = 'Failed';
    });
    await run.collect();
    const { logs } = await run.download();
    expect(logs).toMatchObject([{ truncated: true, failed: true }]);
    expect(logs[0]!.bytes).toBeLessThan(4.3e6);
    expect(run.read(logs[0]!.path).toString('utf8', 0, 6)).toBe('first\n');
    expect(await failureLogs(run.dir, 2)).toMatchObject([{ name: 'make', tail: 'filler\nlast' }]);
  });

  test('names an artifact that passes the cap and leaves it in the store, and copies none of another run', async () => {
    const other = await ended();
    const run = await ended({}, ({ nodes }) => {
      nodes!.n!.outputs!.artifacts!.push({
        name: 'theirs',
        s3: { key: `${artifactPrefix(other.uid)}w-make-1/data.tgz` },
      });
    });
    await run.collect({ store: openStore(api.kube, configWith({ maxArtifactsGb: 1e-5 })) });
    expect(await run.download()).toMatchObject({
      artifacts: [],
      missing: [expect.stringContaining('"theirs"'), expect.stringContaining('It stays at')],
    });
    expect(await keysUnder(artifactPrefix(run.uid))).toEqual(['w-make-1/data.tgz']);
  });

  test("reads k6's summary from a global artifact", async () => {
    const metrics = { http_reqs: { count: 3, thresholds: { 'count>5': true } } };
    const run = await ended({
      'summary.tgz': tarball({ path: 's.json', content: JSON.stringify({ root_group: {}, metrics }) }),
    });
    expect(await run.collect()).toMatchObject({
      metrics: { requests: 3 },
      breaches: [expect.stringContaining('count>5')],
    });
  });

  test('with no store finds the metrics in one request', async () => {
    const run = await ended();
    const hub = new Kube(api.credentials);
    const requests = vi.spyOn(hub.transport, 'json');
    expect(await run.collect({ hub, store: undefined })).toEqual({ metrics: { score: 7 }, breaches: [], gaps: [] });
    expect(requests).toHaveBeenCalledTimes(1);
    hub.close();
  });

  test("keeps the values of a target's Secrets and of credential parameters out of every file", async () => {
    const text = 'signed in with fake-1111 and fake-2222 on 5432\n';
    const run = await ended({ 'main.log': text, 'data.tgz': tarball({ path: 'out.txt', content: text }) });
    const namespace = `app-${run.uid}`;
    await api.kube.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    const stringData = { login: 'fake-1111', port: '5432' };
    await api.kube.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db', namespace }, stringData });
    run.experiment.spec.workflow!.params = { 'api-token': 'fake-2222' };
    await run.collect({
      targets: [{ name: 'app', kube: api.kube, shared: true, namespaces: [namespace], components: [] }],
    });
    expect(JSON.stringify(await run.download())).not.toContain('fake-');
    for (const path of ['logs/steps/make.log', 'artifacts/data.txt'])
      expect(run.read(path).toString()).toBe('signed in with [redacted] and [redacted] on 5432\n');
  });

  test('tries again after the store has failed, and loses nothing', async () => {
    const run = await ended();
    const flaky = openStore(api.kube, configWith())!;
    const reset = new Error('the connection was reset');
    vi.spyOn(flaky, 'read').mockRejectedValueOnce(reset).mockRejectedValueOnce(reset);
    vi.spyOn(flaky, 'put').mockRejectedValueOnce(reset);
    expect((await run.collect({ store: flaky })).lost).toBeUndefined();
    expect(await run.download()).toMatchObject({
      missing: [],
      logs: [{ name: 'make' }],
      artifacts: [{ name: 'data' }],
    });
  });

  test('of a run that never began still leaves a result', async () => {
    const experiment = experimentWith({}, { phase: 'Failed', verdict: 'error', message: 'No quota.' });
    await finish(store, experiment);
    expect(await storedResult(store, experiment.metadata.uid)).toMatchObject({
      verdict: 'error',
      message: 'No quota.',
    });
  });
});

describe('a download', () => {
  test('leaves an archive packed that is too large or broken, and names the entries that it refuses', async () => {
    const links = tarball({ path: 'd/ok', content: 'ok' }, { path: 'd/../../out', content: 'x' });
    const run = await ended({ 'broken.tgz': 'not an archive', 'links.tgz': links });
    await run.collect();
    const { artifacts, missing } = await run.download({ room: { bytes: 1000, entries: 10 } });
    expect(artifacts.map(({ path }) => path)).toEqual([
      'artifacts/broken.tgz',
      'artifacts/data.tgz',
      'artifacts/links',
    ]);
    expect(missing).toEqual([
      expect.stringContaining('"broken" is left packed'),
      expect.stringContaining('too large'),
      expect.stringContaining('d/../../out'),
    ]);
    expect(run.read('artifacts/links/ok').toString()).toBe('ok');
  });

  test('needs keys of their own from a user who may not read the Secret', async () => {
    const run = await ended();
    await run.collect();
    const user = new Kube(await api.credentialsFor({ user: 'someone' }));
    const config = configWith({ endpoint: 'http://inside.invalid', publicEndpoint: minio.endpoint });
    await expect(download(openStoreAsUser(user, config, {}), run.uid, run.dir)).rejects.toThrow(
      'Set PETRI_STORE_ACCESS_KEY',
    );
    const env = { PETRI_STORE_ACCESS_KEY: minio.keys.accessKey, PETRI_STORE_SECRET_KEY: minio.keys.secretKey };
    await download(openStoreAsUser(user, config, env), run.uid, run.dir);
    expect(run.read('artifacts/data.bin').equals(noise)).toBe(true);
    user.close();
  });
});

describe('the store', () => {
  test("gives a run a session that reaches its own artifacts, and neither another run's nor any result", async () => {
    const [mine, theirs] = [await ended(), await ended()];
    const secret = await store.artifactSecret(mine.experiment);
    const [accessKey, secretKey, sessionToken] = ['accessKey', 'secretKey', 'sessionToken'].map((key) =>
      secretValue(secret, key)!,
    );
    const pod = new Store(store.config, async () => ({ accessKey: accessKey!, secretKey: secretKey!, sessionToken }));
    await pod.put(`${artifactPrefix(mine.uid)}new`, 'x');
    expect(await keysUnder(artifactPrefix(mine.uid), pod)).toContain('new');
    for (const refused of [
      () => pod.read(`${artifactPrefix(theirs.uid)}w-make-1/main.log`),
      () => pod.put(`${resultPrefix(mine.uid)}result.json`, '{}'),
      () => keysUnder('artifacts/', pod),
    ])
      await expect(refused()).rejects.toThrow('AccessDenied');
  });

  test('without STS gives a run the keys of `artifacts.secret`, and never its own', async () => {
    const shared = { accessKey: 'runs', secretKey: randomBytes(20).toString('hex') };
    const metadata = { name: 'petri-runs', namespace: 'petri-system' };
    const withoutSts = openStore(api.kube, configWith({ artifacts: { secret: metadata.name } }))!;
    await expect(withoutSts.artifactSecret(experimentWith())).rejects.toThrow('petri-system/petri-runs cannot be read');

    await api.kube.create({ apiVersion: 'v1', kind: 'Secret', metadata, stringData: shared });
    const secret = await withoutSts.artifactSecret(experimentWith());
    const given = ['accessKey', 'secretKey', 'sessionToken'].map((key) => secretValue(secret, key));
    expect(given).toEqual([shared.accessKey, shared.secretKey, undefined]);
  });

  test('copies a large object in parts, under any name', async () => {
    const [key, body] = ["odd/a b+c&<é>'(1)%20*.bin", randomBytes(6 * 2 ** 20)];
    await store.put(key, body);
    expect(await keysUnder('odd/')).toEqual([key.slice(4)]);
    await store.copy({ key, bytes: body.length }, 'copy', undefined, 5 * 2 ** 20);
    expect((await store.read('copy'))!.equals(body)).toBe(true);
  });

  test('that hangs costs the files, not the metrics, and a later collection gets them', async () => {
    const run = await ended();
    minio.signal('SIGSTOP');
    const findings = await run.collect({ signal: AbortSignal.timeout(1500) }).finally(() => minio.signal('SIGCONT'));
    expect(findings).toMatchObject({ metrics: { score: 7 }, lost: expect.stringContaining('time ran out') });
    expect((await run.collect()).lost).toBeUndefined();
    expect((await run.download()).artifacts).toHaveLength(1);
  });

  // Last, as it ends the store.
  test('that is down is named in the findings, and in a folder made from the status', async () => {
    const run = await ended();
    minio.signal('SIGKILL');
    const experiment = {
      ...run.experiment,
      status: { phase: 'Failed', verdict: 'error', metrics: { score: 7 } },
    } as const;
    const [findings, saved] = await Promise.all([
      run.collect({ signal: AbortSignal.timeout(4000) }),
      download(store, run.uid, run.dir, { experiment }),
    ]);
    expect(findings).toMatchObject({ metrics: { score: 7 }, lost: expect.stringContaining('cannot be reached') });
    expect(saved).toMatchObject({
      lost: expect.any(String),
      result: { metrics: { score: 7 }, missing: [expect.stringContaining('could not be downloaded')] },
    });
    expect(existsSync(join(run.dir, 'result.json'))).toBe(true);
  });
});
