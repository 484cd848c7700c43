// How the store is reached: under AWS's rules, against a stand-in before MinIO, and through a proxy.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { operatorConfig } from '../../src/api/config/config.ts';
import { Kube } from '../../src/kube/client.ts';
import { storeChecker } from '../../src/results/store/check.ts';
import { openStore, Store } from '../../src/results/store/store.ts';
import { type ApiServer, startApiServer } from '../support/api-server.ts';
import { startForwardProxy } from '../support/forward-proxy.ts';
import { type Minio, startMinio } from '../support/minio.ts';
import { experimentWith } from '../support/result-samples.ts';
import { type Account, startAws } from '../support/stand-ins/aws.ts';

const root = mkdtempSync(join(tmpdir(), 'petri-store-'));
let api: ApiServer;
let minio: Minio;
let store: Store;

const configWith = (more: object = {}) =>
  operatorConfig.parse({ store: { endpoint: minio.endpoint, bucket: minio.bucket, ...more } });

beforeAll(async () => {
  [api, minio] = await Promise.all([startApiServer(), startMinio()]);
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

describe("under AWS's rules, a run is admitted only if it can keep its results", () => {
  const roleArn = 'arn:aws:iam::123456789012:role/petri';
  const kmsKeyArn = 'arn:aws:kms:us-east-1:123456789012:key/1';
  const webIdentity = { roleArn, tokenFile: join(root, 'token') };

  test.for<[string, Partial<Account>, object, RegExp?]>([
    ['a role that lasts', {}, {}],
    ['a default role', { maxSessionSeconds: 3600 }, {}, /may take 2h20m. Raise the MaxSessionDuration of arn/],
    ['a default role, as configured', { maxSessionSeconds: 3600 }, { artifacts: { roleArn, maxSession: '1h' } }],
    ['no role', {}, { artifacts: {} }, /store.artifacts.roleArn/],
    ['only get and put', { mayListBucket: false }, {}, /s3:ListBucket/],
    ['a KMS key that is not configured', { kmsKeyArn }, {}, /A run needs s3:PutObject/],
    ['a KMS key', { kmsKeyArn }, { kmsKeyArn }],
    ['a web identity, and no Secret', { token: 'pod' }, { webIdentity, secret: 'absent', artifacts: {} }],
    ['a web identity that is not trusted', { token: 'other' }, { webIdentity }, /Check the trust policy/],
  ])('with %s', async ([, account, settings, refusal]) => {
    writeFileSync(webIdentity.tokenFile, 'pod\n');
    const aws = await startAws(minio, { maxSessionSeconds: 43_200, mayListBucket: true, ...account });
    onTestFinished(aws.close);
    const onAws = openStore(api.kube, configWith({ endpoint: aws.endpoint, artifacts: { roleArn }, ...settings }))!;
    expect(await storeChecker(onAws)(experimentWith().spec)).toEqual(refusal && expect.stringMatching(refusal));
    expect(await keysUnder('artifacts/check-')).toEqual([]);
  });
});

test('the store and an API server are reached through a proxy', async () => {
  const proxy = await startForwardProxy();
  onTestFinished(proxy.close);
  const far = (url: string, host: string) => url.replace('127.0.0.1', host);
  const hub = new Kube({
    ...api.credentials,
    server: far(api.credentials.server, 'hub.invalid'),
    serverName: 'kubernetes',
    proxyUrl: proxy.url,
  });
  onTestFinished(() => hub.close());
  const behind = openStore(hub, configWith({ endpoint: far(minio.endpoint, 'store.invalid') }), {
    HTTP_PROXY: proxy.url,
  })!;
  await behind.put('proxied', 'x');
  expect((await behind.read('proxied'))?.toString()).toBe('x');
  expect(new Set(proxy.hosts)).toEqual(new Set(['hub.invalid', 'store.invalid']));
});
