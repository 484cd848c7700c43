// Whether a cluster acts on a run's policies and autoscalers. No controller runs, so the tests write each status.
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { addonAnnotation, type AddonName, type AddonStatus } from '../../src/providers/features/addons.ts';
import { checkFeatures, type FeatureCheck, type FeatureOptions } from '../../src/providers/features/features.ts';
import { type KubeObject, resourceOf } from '../../src/kube/objects.ts';
import { type ApiServer, startApiServer } from '../support/api-server.ts';

const metadata = { name: 'web', namespace: 'default' };
const ready = { state: 'ready' };
const created: KubeObject[] = [];
let server: ApiServer;

beforeAll(async () => {
  server = await startApiServer();
});

afterEach(async () => {
  for (const object of created.splice(0)) await server.kube.remove(resourceOf(object), object.metadata);
});

afterAll(() => server.stop());

async function put({ status, ...object }: KubeObject): Promise<void> {
  created.push(await server.kube.apply(object as KubeObject));
  if (status) await server.kube.patch(resourceOf(object), object.metadata, { status }, 'status');
}

function check(options: Partial<FeatureOptions> = {}): Promise<FeatureCheck> {
  return checkFeatures(server.kube, { type: 'kind', namespaces: undefined, waiveNetworkPolicy: false, ...options });
}

function labNode(name: AddonName, status?: AddonStatus): Promise<void> {
  const annotations = status && { [addonAnnotation(name)]: JSON.stringify(status) };
  return put({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: 'node', labels: { 'petri.local/lab': 'true' }, annotations },
  });
}

describe('a NetworkPolicy', () => {
  const policy = { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata, spec: { podSelector: {} } };

  function daemonSet(container: object, desiredNumberScheduled: number, numberReady: number): Promise<void> {
    const labels = { app: 'network' };
    const template = { metadata: { labels }, spec: { containers: [{ image: 'network', ...container }] } };
    return put({
      apiVersion: 'apps/v1',
      kind: 'DaemonSet',
      metadata: { name: 'network', namespace: 'kube-system' },
      spec: { selector: { matchLabels: labels }, template },
      status: { desiredNumberScheduled, numberReady },
    });
  }

  it("is refused where nothing enforces it, unless it is waived or is another run's", async () => {
    expect(await check()).toEqual(ready);
    await put(policy);
    expect(await check()).toEqual({
      state: 'refused',
      message: expect.stringMatching(/^NetworkPolicy default\/web would have no effect.*networkPolicy: optional/),
    });
    expect(await check({ waiveNetworkPolicy: true })).toEqual(ready);
    expect(await check({ type: 'hub', namespaces: ['kube-public'] })).toEqual(ready);
    expect(await check({ type: 'hub', namespaces: ['kube-public', 'default'] })).toMatchObject({ state: 'refused' });
  });

  it.each([
    [{ name: 'calico-node' }, 2, 2, 'ready'],
    [{ name: 'cilium-agent' }, 2, 0, 'waiting'],
    [{ name: 'calico-node' }, 0, 0, 'refused'],
    [{ name: 'kube-flannel' }, 1, 1, 'refused'],
    [{ name: 'kindnet-cni', image: 'kindest/kindnetd:v20250512-df8de77b' }, 1, 1, 'ready'],
    [{ name: 'kindnet-cni', image: 'kindest/kindnetd:v20240202-8f1494ea' }, 1, 1, 'refused'],
    [{ name: 'aws-eks-nodeagent', args: ['--enable-network-policy=true'] }, 1, 1, 'ready'],
    [{ name: 'aws-eks-nodeagent', args: ['--enable-network-policy=false'] }, 1, 1, 'refused'],
  ])('under %j, wanted on %i nodes and ready on %i, is %s', async (container, wanted, running, state) => {
    await Promise.all([put(policy), daemonSet(container, wanted, running)]);
    expect((await check()).state).toBe(state);
  });

  it("waits for the lab's enforcer, even where it is waived, and is refused if the enforcer failed", async () => {
    await Promise.all([put(policy), labNode('kube-network-policies')]);
    expect(await check({ waiveNetworkPolicy: true })).toMatchObject({ state: 'waiting' });
    await labNode('kube-network-policies', { state: 'starting', build: { startedAt: 1000, endedAt: 91_000 } });
    expect(await check()).toMatchObject({ state: 'waiting', buildMs: 90_000 });
    await labNode('kube-network-policies', { state: 'running' });
    expect(await check()).toEqual(ready);
    await labNode('kube-network-policies', { state: 'failed', message: 'no NFQUEUE' });
    expect(await check()).toMatchObject({ state: 'refused', message: expect.stringContaining('no NFQUEUE') });
    expect(await check({ waiveNetworkPolicy: true })).toEqual(ready);
  });
});

describe('a HorizontalPodAutoscaler', () => {
  function autoscaler(active?: { status: string; reason: string; message?: string }, metrics?: object[]) {
    return put({
      apiVersion: 'autoscaling/v2',
      kind: 'HorizontalPodAutoscaler',
      metadata,
      spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 2, metrics },
      status: active && { conditions: [{ type: 'ScalingActive', ...active }] },
    });
  }
  const failing = (message: string) => ({ status: 'False', reason: 'FailedGetResourceMetric', message });

  it('is refused on a cluster with no metrics API, which GKE adds by itself', async () => {
    await autoscaler();
    expect(await check()).toMatchObject({ state: 'refused', message: expect.stringContaining('metrics-server') });
    expect(await check({ type: 'gke' })).toMatchObject({ state: 'waiting' });
  });

  it('waits on the lab until it has read a metric', async () => {
    await Promise.all([autoscaler(failing('no metrics returned')), labNode('metrics-server', { state: 'building' })]);
    expect(await check()).toMatchObject({ state: 'waiting', message: expect.stringContaining('build metrics-server') });
    await labNode('metrics-server', { state: 'running' });
    expect(await check()).toMatchObject({ state: 'waiting', message: expect.stringContaining('no metrics returned') });
    await autoscaler({ status: 'True', reason: 'ValidMetricFound' });
    expect(await check()).toEqual(ready);
  });

  it('holds nothing up where no metrics-server would help it', async () => {
    await autoscaler(failing('missing request for cpu in container web of Pod web-0'));
    expect(await check()).toEqual(ready);
    const external = { metric: { name: 'queue' }, target: { type: 'Value', value: '1' } };
    await autoscaler(failing('no metrics returned'), [{ type: 'External', external }]);
    expect(await check()).toEqual(ready);
  });
});
