// The extra memory that one large artifact costs, from collection to the unpacked file, against a real MinIO and API
// server. The baseline is the same work on an artifact of 1 MB.
import { execFile } from 'node:child_process';
import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { type IncomingMessage, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { AwsV4Signer } from 'aws4fetch';
import { create } from 'tar';
import { artifactPrefix } from '../src/api/config/store.ts';
import { operatorConfig } from '../src/api/config/config.ts';
import { Kube } from '../src/kube/client.ts';
import type { Credentials } from '../src/kube/kubeconfig.ts';
import { argoWorkflowsCrds } from '../src/local-hub/lab/addons/argo-crds.ts';
import { collect } from '../src/results/collect/collect.ts';
import { download } from '../src/results/download.ts';
import { Store } from '../src/results/store/store.ts';
import { startApiServer } from '../test/support/api-server.ts';
import { type Minio, startMinio } from '../test/support/minio.ts';
import { experimentWith } from '../test/support/result-samples.ts';
import { type Figure, median, repeats } from './figures.ts';

type Job = { uid: string; dir: string; credentials: Credentials; minio: Pick<Minio, 'endpoint' | 'bucket' | 'keys'> };

/** Peak resident megabytes of the process once it has collected, and once it has downloaded too. */
type Peaks = { collected: number; downloaded: number };

/** In a process of its own, whose peak is then that of this work alone. */
async function work({ uid, dir, credentials, minio: { endpoint, bucket, keys } }: Job): Promise<Peaks> {
  const config = operatorConfig.parse({ store: { endpoint, bucket } }).store;
  const store = config && new Store(config, () => Promise.resolve(keys));
  const experiment = experimentWith();
  experiment.metadata.uid = uid;
  const hub = new Kube(credentials);
  const workflow = { namespace: 'default', name: uid };
  const { lost } = await collect({
    experiment,
    hub,
    store,
    workflow,
    failed: false,
    targets: [],
    signal: AbortSignal.timeout(600_000),
  });
  if (lost) throw new Error(lost);
  const collected = process.resourceUsage().maxRSS / 1000;
  await download(store, uid, dir);
  hub.close();
  return { collected, downloaded: process.resourceUsage().maxRSS / 1000 };
}

async function digestOf(file: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return hash.digest('hex');
}

/** Random bytes, packed as Argo packs them. Resolves with their digest. */
async function makeArchive(folder: string, megabytes: number): Promise<string> {
  const file = join(folder, 'data.bin');
  await pipeline(function* () {
    for (let count = 0; count < megabytes; count++) yield randomBytes(1e6);
  }, createWriteStream(file));
  await create({ cwd: folder, file: join(folder, 'data.tgz'), gzip: { level: 0 }, maxReadSize: 2 ** 20 }, ['data.bin']);
  return digestOf(file).finally(() => rm(file));
}

async function upload({ endpoint, bucket, keys }: Minio, key: string, file: string): Promise<void> {
  const url = `${endpoint}/${bucket}/${key}`;
  const identity = { accessKeyId: keys.accessKey, secretAccessKey: keys.secretKey, service: 's3', region: 'us-east-1' };
  const headers: Record<string, string> = { 'content-length': `${(await stat(file)).size}` };
  (await new AwsV4Signer({ method: 'PUT', url, ...identity }).sign()).headers.forEach(
    (value, name) => (headers[name] = value),
  );
  const { statusCode } = await new Promise<IncomingMessage>((resolve, reject) => {
    pipeline(
      createReadStream(file),
      request(url, { method: 'PUT', headers }, (answer) => resolve(answer.resume())),
    ).catch(reject);
  });
  if (statusCode !== 200) throw new Error(`MinIO answered ${statusCode} to the upload`);
}

async function measure(megabytes: number): Promise<Peaks[]> {
  const folder = await mkdtemp(join(tmpdir(), 'petri-bench-'));
  const [api, minio] = await Promise.all([startApiServer({ crds: argoWorkflowsCrds }), startMinio()]);
  try {
    const digest = await makeArchive(folder, megabytes);
    const all: Peaks[] = [];
    while (all.length < repeats) {
      const [uid, dir] = [randomUUID(), join(folder, 'result')];
      const key = `${artifactPrefix(uid)}step/data.tgz`;
      await upload(minio, key, join(folder, 'data.tgz'));
      const status = { phase: 'Succeeded', outputs: { artifacts: [{ name: 'data', s3: { key } }] } };
      const metadata = { namespace: 'default', name: uid };
      await api.kube.create({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', metadata, spec: {}, status });
      const job: Job = { uid, dir, credentials: api.credentials, minio };
      const args = [...process.execArgv, fileURLToPath(import.meta.url)];
      const { stdout } = await promisify(execFile)(process.execPath, args, {
        env: { ...process.env, PETRI_BENCH_JOB: JSON.stringify(job) },
      });
      if ((await digestOf(join(dir, 'artifacts/data.bin'))) !== digest)
        throw new Error('the artifact came back changed');
      await rm(dir, { recursive: true });
      all.push(JSON.parse(stdout) as Peaks);
    }
    return all;
  } finally {
    await Promise.all([api.stop(), minio.stop(), rm(folder, { recursive: true, force: true })]);
  }
}

export async function largeArtifact(): Promise<Figure[]> {
  const [small, large] = [await measure(1), await measure(1000)];
  return (['collected', 'downloaded'] as const).map((field) => ({
    work: `Extra memory for 1 GB over 1 MB, once ${field}`,
    unit: 'MB',
    samples: large.map((each) => each[field] - median(small.map((other) => other[field]))),
    limit: 100,
  }));
}

if (process.env.PETRI_BENCH_JOB)
  console.log(JSON.stringify(await work(JSON.parse(process.env.PETRI_BENCH_JOB) as Job)));
