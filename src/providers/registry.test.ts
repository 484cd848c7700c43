import { expect, it } from 'vitest';
import type { ClusterSpec } from '../api/experiment/cluster.ts';
import { operatorConfig } from '../api/config/config.ts';
import { ownerOf } from '../api/names.ts';
import { remoteProviders } from './registry.ts';

const owner = { namespace: 'team', name: `9.${'long'.repeat(40)}`, uid: '0b6f1c52-7d0e-4a53-9d0c-0c5f0d6c7e11' };

async function plan(cluster: ClusterSpec, providers: object = {}) {
  const config = operatorConfig.parse({ providers });
  const provider = remoteProviders({ hub: undefined, config, env: {} })[cluster.type]!;
  const request = {
    owner,
    target: 'app',
    cluster,
    expiresAt: new Date(1_900_000_000_000),
    namespaces: ['web'],
    images: [],
  };
  const objects = await provider.preview(request);
  const spec = (kind: string) => objects.findLast((object) => object.kind === kind)?.spec;
  return { objects, spec, problems: await provider.check(request) };
}

it.for(['gke', 'talos', 'vcluster', 'kind', 'existing'] as const)(
  'labels all that %s makes, and names it within limits',
  async (type) => {
    const { objects } = await plan({ type });
    expect(objects.length).toBeGreaterThan(0);
    for (const { metadata } of objects) {
      expect(ownerOf(metadata)).toEqual(owner);
      expect(metadata.name).toMatch(/^[a-z][-a-z0-9]{0,61}[a-z0-9]$/);
    }
  },
);

it('names each placeholder, and what is missing, where nothing is configured', async () => {
  expect((await plan({ type: 'gke' })).problems).toEqual([
    expect.stringMatching(/providers.gke.project .* placeholder/),
  ]);
  expect((await plan({ type: 'talos' })).problems).toEqual([
    expect.stringMatching(/variables.project .* YOUR-PROJECT/),
    expect.stringMatching(/variables.image .* YOUR-IMAGE/),
  ]);
  expect((await plan({ type: 'kind' })).problems).toEqual([expect.stringContaining('docker or podman')]);
});

it('refuses a region as a zone, which would multiply the nodes, and an even control plane', async () => {
  const gke = await plan({ type: 'gke', zone: 'us-central1' }, { gke: { project: 'p' } });
  const talos = await plan(
    { type: 'talos', controlPlaneCount: 2 },
    { talos: { variables: { project: 'p', image: 'i' } } },
  );
  expect([...gke.problems, ...talos.problems]).toEqual([
    expect.stringContaining('not a zone'),
    expect.stringContaining('odd'),
  ]);
});

it('asks GKE for a hardened cluster that can be deleted, labelled with its expiry', async () => {
  const { spec, objects } = await plan({ type: 'gke', nodeCount: 2, spot: true }, { gke: { project: 'demo' } });
  expect(objects[1]?.metadata.name.length).toBeLessThanOrEqual(40);
  expect(spec('Cluster')).toMatchObject({
    forProvider: {
      deletionProtection: false,
      networkingMode: 'VPC_NATIVE',
      enableShieldedNodes: true,
      workloadIdentityConfig: { workloadPool: 'demo.svc.id.goog' },
      binaryAuthorization: { evaluationMode: 'PROJECT_SINGLETON_POLICY_ENFORCE' },
      resourceLabels: { 'petri-expires': '1900000000', 'petri-experiment': expect.stringMatching(/^9_[a-z]{61}$/) },
    },
  });
  expect(spec('NodePool')).toMatchObject({
    forProvider: { nodeCount: 2, nodeConfig: { spot: true, preemptible: false } },
  });
});

it("fills the admin's Talos templates, keeping types, and never puts the control plane on spot machines", async () => {
  const template = (kind: string) => ({
    apiVersion: 'infrastructure.example.test/v1',
    kind,
    spec: { size: '${diskSizeGb}', spot: '${spot}', image: 'talos-${flavour}' },
  });
  const infrastructure = {
    cluster: template('ClusterMetadata'),
    controlPlane: template('Brain'),
    worker: template('Hand'),
  };
  const talos = { infrastructure, variables: { flavour: 'a: ${zone}' } };
  const { spec, problems } = await plan({ type: 'talos', spot: true, diskSizeGb: 20 }, { talos });
  expect(problems).toEqual([]);
  expect(spec('Hand')).toEqual({ size: 20, spot: true, image: 'talos-a: ${zone}' });
  expect(spec('Brain')).toMatchObject({ spot: false });
  expect(spec('TalosControlPlane')).toMatchObject({ replicas: 3, infrastructureTemplate: { kind: 'Brain' } });
});

it("holds a virtual cluster's pods to the hub's Pod Security level", async () => {
  const [home] = (await plan({ type: 'vcluster' })).objects;
  expect(home?.metadata.labels).toMatchObject({ 'pod-security.kubernetes.io/enforce': 'baseline' });
});
