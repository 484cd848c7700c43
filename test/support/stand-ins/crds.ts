// The kinds of Crossplane and Cluster API: their real definitions where ../shared has them, else ones with no schema.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { packagePath } from '../../../src/system/package.ts';
import { type KubeObject, resource, type Resource } from '../../../src/kube/objects.ts';

const upstream = packagePath('../shared/upstream-crds');

export const hasRealCrds = existsSync(upstream);

const infrastructure = 'infrastructure.cluster.x-k8s.io';

export const kinds = {
  gkeCluster: resource('container.gcp.m.upbound.io/v1beta1', 'Cluster'),
  unscopedGkeCluster: resource('container.gcp.upbound.io/v1beta2', 'Cluster'),
  cluster: resource('cluster.x-k8s.io/v1beta2', 'Cluster'),
  workers: resource('cluster.x-k8s.io/v1beta2', 'MachineDeployment'),
  controlPlane: resource('controlplane.cluster.x-k8s.io/v1alpha3', 'TalosControlPlane'),
  bootstrap: resource('bootstrap.cluster.x-k8s.io/v1alpha3', 'TalosConfigTemplate'),
  gcpCluster: resource(`${infrastructure}/v1beta1`, 'GCPCluster'),
  gcpMachines: resource(`${infrastructure}/v1beta1`, 'GCPMachineTemplate'),
  // A Crossplane composite, whose plural does not follow from its kind.
  composite: resource('platform.example.test/v1', 'Kubernetes', 'kubernetes'),
};

const configKinds = [
  resource('gcp.m.upbound.io/v1beta1', 'ClusterProviderConfig'),
  resource('gcp.upbound.io/v1beta1', 'ProviderConfig'),
];

export const providerConfigs: KubeObject[] = configKinds.map(({ apiVersion, kind }) => ({
  apiVersion,
  kind,
  metadata: { name: 'default' },
}));

export function providerCrds(real = hasRealCrds): KubeObject[] {
  return [
    ...configKinds.map(schemaless),
    ...(real ? [...realCrds(), schemaless(kinds.composite)] : Object.values(kinds).map(schemaless)),
  ];
}

function realCrds(): KubeObject[] {
  return readdirSync(upstream)
    .filter((folder) => /^(cluster-api(-gcp)?$|talos|crossplane|eks|aks)/.test(folder))
    .flatMap((folder) => readdirSync(join(upstream, folder)).map((file) => join(upstream, folder, file)))
    .filter((file) => !file.endsWith('nodepools.yaml'))
    .map((file) => parse(readFileSync(file, 'utf8'), withoutProse, { uniqueKeys: false }) as KubeObject);
}

/** Descriptions validate nothing, and are most of what the API server would have to digest. */
function withoutProse(key: unknown, value: unknown): unknown {
  return key === 'description' && typeof value === 'string' ? undefined : value;
}

export function schemaless({ apiVersion, kind, plural }: Resource): KubeObject {
  const [group = '', name] = apiVersion.split('/');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: group.endsWith('gcp.upbound.io') || kind === 'ClusterProviderConfig' ? 'Cluster' : 'Namespaced',
      names: { kind, plural },
      versions: [{ name, served: true, storage: true, subresources: { status: {} }, schema }],
    },
  };
}
