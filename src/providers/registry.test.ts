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
    expect.stringMatching(/variables.serviceAccount /),
  ]);
  expect((await plan({ type: 'kind' })).problems).toEqual([expect.stringContaining('docker or podman')]);
});

it('refuses a region as a zone, which would multiply the nodes, and an even control plane', async () => {
  const gke = await plan({ type: 'gke', zone: 'us-central1' }, { gke: { project: 'p', nodeServiceAccount: 'a' } });
  const talos = await plan(
    { type: 'talos', controlPlaneCount: 2 },
    { talos: { variables: { project: 'p', image: 'i', serviceAccount: 'a' } } },
  );
  expect([...gke.problems, ...talos.problems]).toEqual([
    expect.stringContaining('not a zone'),
    expect.stringContaining('odd'),
  ]);
});

it('asks GKE for a hardened cluster that can be deleted, labelled with its expiry', async () => {
  const { spec, objects, problems } = await plan(
    { type: 'gke', nodeCount: 2, spot: true },
    { gke: { project: 'demo' } },
  );
  expect(objects[1]?.metadata.name.length).toBeLessThanOrEqual(40);
  expect(spec('Cluster')).toMatchObject({
    forProvider: {
      deletionProtection: false,
      networkingMode: 'VPC_NATIVE',
      enableShieldedNodes: true,
      workloadIdentityConfig: { workloadPool: 'demo.svc.id.goog' },
      binaryAuthorization: { evaluationMode: 'PROJECT_SINGLETON_POLICY_ENFORCE' },
      resourceLabels: { 'petri-expires': '1900000000', 'petri-experiment': expect.stringMatching(/^9_[a-z]{61}$/) },
      initialNodeCount: 2,
      nodeConfig: { machineType: 'e2-standard-4', spot: true, preemptible: false },
    },
  });
  expect(objects.map(({ kind }) => kind)).toEqual(['Namespace', 'Cluster']);
  expect(problems).toEqual([expect.stringContaining('nodeServiceAccount is not set')]);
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

it("lets Talos run privileged pods as an account of the admin's, and labels no machine with an expiry that cannot follow", async () => {
  const { spec, objects } = await plan({ type: 'talos' }, { talos: { variables: { serviceAccount: 'nodes@demo' } } });
  expect(JSON.stringify(spec('TalosControlPlane'))).toMatch(/PodSecurity.*enforce\W+privileged/);
  expect(JSON.stringify(spec('TalosConfigTemplate'))).not.toMatch(/apiServer|kubernetesTalosAPIAccess/);
  expect(spec('GCPMachineTemplate')).toHaveProperty('template.spec.serviceAccounts.email', 'nodes@demo');
  expect(JSON.stringify(objects)).not.toContain('petri-expires');
});

it("holds a virtual cluster's pods to the hub's Pod Security level, network policy and quota", async () => {
  const { objects } = await plan({ type: 'vcluster' });
  expect(objects[0]?.metadata.labels).toMatchObject({ 'pod-security.kubernetes.io/enforce': 'baseline' });
  expect(objects.map(({ kind }) => kind).join(' ')).toBe(
    'Namespace NetworkPolicy LimitRange ResourceQuota AppProject Application',
  );
});

const part = { apiVersion: 'example.test/v1', kind: 'Thing', plural: 'things', ready: { condition: 'Ready' } };

it('fills a cluster template, keeping types, and makes its parts last', async () => {
  const spec = { nodes: '${nodeCount}', where: '${region}/${zone}', tier: '${spot?cheap:steady}', team: '${team}' };
  const objects = [
    { ...part, spec },
    { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps', metadata: { name: '${name}-notes' } },
  ];
  const templates = {
    own: { nameLimit: 20, defaults: { zone: 'eu-west-1a' }, variables: { team: '${name}' }, objects },
  };
  const planned = await plan({ type: 'template', template: 'own', nodeCount: 3, spot: true }, { templates });
  expect(planned.problems).toEqual([]);
  expect(planned.spec('Thing')).toEqual({ nodes: 3, where: 'eu-west-1/eu-west-1a', tier: 'cheap', team: '${name}' });
  expect(planned.objects.slice(1).map(({ kind, metadata }) => [kind, metadata.name.length])).toEqual([
    ['ConfigMap', 26],
    ['Thing', 20],
  ]);
  expect(planned.objects.at(-1)).not.toHaveProperty('ready');
});

it.for<[Partial<ClusterSpec>, string]>([
  [{ template: 'onw' }, 'Did you mean "own"?'],
  [{ template: 'constructor' }, 'It has: own'],
  [{ machineType: 'big', spot: true }, 'has no use for spot'],
  [{ machineType: 'big', nodeCount: 2 }, 'has no use for nodeCount'],
  [{}, 'has no default for machineType'],
])('refuses a target that its template would not give: %j', async ([fields, words]) => {
  const templates = { own: { objects: [{ ...part, spec: { size: '${machineType}' } }] } };
  const { problems } = await plan({ type: 'template', template: 'own', ...fields }, { templates });
  expect(problems).toEqual([expect.stringContaining(words)]);
});

it.for<[object, string]>([
  [{ objects: [{ ...part, ready: undefined }] }, 'must have \\"ready\\"'],
  [{ objects: [{ ...part, spec: { nodes: '${nodes}' } }] }, 'no variable ${nodes}'],
  [{ objects: [part, part] }, 'has the same name'],
  [{ objects: [{ ...part, metadata: { name: '${zone}' } }] }, 'a name takes only'],
  [{ objects: [part], variables: { name: 'x' } }, 'fills this variable in itself'],
])('refuses a mistake in a cluster template: %j', ([own, words]) => {
  expect(() => operatorConfig.parse({ providers: { templates: { own } } })).toThrow(words);
});
