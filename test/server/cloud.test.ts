import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { resource } from '../../src/kube/objects.ts';
import { waitFor } from '../../src/kube/watch.ts';
import { runCloud } from '../../src/local-hub/lab/cloud/cloud.ts';
import { ingresses, services } from '../../src/local-hub/lab/cloud/load-balancers.ts';
import { claims, volumes } from '../../src/local-hub/lab/cloud/volumes.ts';
import { type ApiServer, startApiServer } from '../support/api-server.ts';

const stop = new AbortController();
const { signal } = stop;
const namespace = 'default';
const log: string[] = [];
let server: ApiServer;
let volumesDir: string;
let running: Promise<void>;

beforeAll(async () => {
  server = await startApiServer({ controllers: true });
  volumesDir = await mkdtemp(join(tmpdir(), 'petri-volumes-'));
  const node = { nodeName: 'node', nodeAddress: '192.0.2.1', loadBalancerAddresses: ['192.0.2.2', '192.0.2.3'] };
  running = runCloud({ kube: server.kube, ...node, volumesDir, signal, log: (text) => log.push(text) });
  await waitFor(
    server.kube,
    resource('storage.k8s.io/v1', 'StorageClass'),
    { name: 'petri-local', signal },
    (found) => found,
  );
});

afterAll(async () => {
  stop.abort();
  await running;
  await server.stop();
  await rm(volumesDir, { recursive: true });
});

describe('a volume claim', () => {
  const size = { storage: '1Gi' };
  const accessModes = ['ReadWriteOnce'];

  async function bound(name: string, storageClassName?: string): Promise<string> {
    const spec = { accessModes, resources: { requests: size }, storageClassName };
    await server.kube.create({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name, namespace }, spec });
    return waitFor(server.kube, claims, { name, namespace, signal }, (claim) => claim?.spec.volumeName);
  }

  it("binds with no class or a cloud's, and its folder goes with it", async () => {
    const [first, other] = await Promise.all([bound('data'), bound('fast', 'premium-rwo')]);
    expect(existsSync(join(volumesDir, first))).toBe(true);

    await server.kube.remove(claims, { name: 'data', namespace });
    await waitFor(server.kube, volumes, { name: first, signal }, (volume) => (volume ? undefined : true));
    expect([first, other].map((name) => existsSync(join(volumesDir, name)))).toEqual([false, true]);
    expect(await bound('data')).not.toBe(first);
  });

  it('is left to the volume that a chart brings for it', async () => {
    const spec = { accessModes, capacity: size, storageClassName: 'manual', hostPath: { path: '/data' } };
    await server.kube.create({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'brought' }, spec });
    expect(await bound('own', 'manual')).toBe('brought');
  });
});

describe('an address', () => {
  const addressOf = (kind: typeof services, name: string) =>
    waitFor(server.kube, kind, { name, namespace, signal }, (object) => object?.status?.loadBalancer?.ingress?.[0]?.ip);
  const balance = (name: string) =>
    server.kube.create({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name, namespace },
      spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
    });

  it('goes to one LoadBalancer Service at a time, and to one that waits once it is free', async () => {
    await Promise.all([balance('a'), balance('b')]);
    const [a, b] = await Promise.all([addressOf(services, 'a'), addressOf(services, 'b')]);
    expect(new Set([a, b])).toEqual(new Set(['192.0.2.2', '192.0.2.3']));

    await balance('c');
    await expect
      .poll(() => log.join(), { timeout: 60_000 })
      .toContain('Service default/c: all 2 load balancer addresses');
    await server.kube.remove(services, { name: 'a', namespace });
    expect(await addressOf(services, 'c')).toBe(a);
  });

  it("is the node's, for an Ingress", async () => {
    const spec = { defaultBackend: { service: { name: 'b', port: { number: 80 } } } };
    await server.kube.create({
      apiVersion: 'networking.k8s.io/v1',
      kind: 'Ingress',
      metadata: { name: 'web', namespace },
      spec,
    });
    expect(await addressOf(ingresses, 'web')).toBe('192.0.2.1');
  });
});
