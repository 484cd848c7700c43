// The hub's S3 store: MinIO on the hub's node, where the operator and workflow pods both reach it.
import { randomBytes } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { get } from 'node:http';
import { join } from 'node:path';
import type { StoreConfig } from '../../../api/config/store.ts';
import type { KubeObject } from '../../../kube/objects.ts';
import { until } from '../../../system/wait.ts';
import type { Node } from '../cluster/node.ts';

const port = 9000;

export function storeOn(address: string): Pick<StoreConfig, 'endpoint' | 'bucket' | 'secret'> {
  return { endpoint: `http://${address}:${port}`, bucket: 'results', secret: 'petri-store' };
}

/** Resolves with the Secret that holds its key. */
export async function startStore(
  { facts: { address, folder }, sandbox }: Node,
  namespace: string,
): Promise<KubeObject> {
  const { bucket, secret } = storeOn(address);
  const key = { accessKey: randomBytes(10).toString('hex'), secretKey: randomBytes(20).toString('hex') };
  // To MinIO on a single drive, a folder is a bucket.
  await mkdir(join(folder, 'store', bucket), { recursive: true });
  sandbox.start({
    program: 'minio',
    args: ['server', 'store', '--quiet', '--address', `${address}:${port}`, '--certs-dir', 'store-certs'],
    env: { MINIO_ROOT_USER: key.accessKey, MINIO_ROOT_PASSWORD: key.secretKey, MINIO_BROWSER: 'off' },
  });
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name: secret, namespace }, stringData: key };
}

/** `address` is the store's as this machine reaches it, which `reachStore` gives. */
export function storeReady(address: string, signal: AbortSignal): Promise<void> {
  const healthy = (): Promise<boolean> =>
    new Promise((resolve, reject) => {
      const url = `${address}/minio/health/cluster`;
      get(url, { agent: false, signal }, (response) => resolve(response.resume().statusCode === 200)).on(
        'error',
        reject,
      );
    });
  return until('MinIO', healthy, { signal, timeoutMs: Infinity });
}

export async function reachStore(node: Node): Promise<string> {
  return `http://${await node.reach(port)}`;
}
