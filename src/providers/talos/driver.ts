// Talos Linux, through Cluster API.
import { type TalosConfig, talosConfig } from '../../api/config/providers.ts';
import { controlPlaneOf, type Machines, nodesOf, workersOf } from '../../api/cost.ts';
import { type KubeObject, resource, type Resource, resourceOf } from '../../kube/objects.ts';
import {
  type ClusterDriver,
  conditionOn,
  type ClusterObject,
  type NotReady,
  type ClusterMetadata,
  kubeconfigIn,
  unserved,
  waitingOn,
} from '../driver.ts';
import { cloudLabels } from '../metadata.ts';
import type { ClusterRequest } from '../provider.ts';
import { fill, regionOf } from '../variables.ts';
import { clusterApi, clusters, kubeconfigName, objectOf, refTo } from './cluster-api.ts';
import { gcpTemplates, type Templates } from './infrastructure.ts';
import { patchesFor } from './patches.ts';

const controlPlanes = resource<ClusterObject>('controlplane.cluster.x-k8s.io/v1alpha3', 'TalosControlPlane');
const configTemplates = resource('bootstrap.cluster.x-k8s.io/v1alpha3', 'TalosConfigTemplate');
const machineDeployments = resource<ClusterObject>(clusters.apiVersion, 'MachineDeployment');

export function talosDriver(given: TalosConfig | undefined): ClusterDriver {
  const config = given ?? talosConfig.parse({});
  const templates = config.infrastructure ?? gcpTemplates;
  const infrastructure = config.infrastructure
    ? 'the infrastructure provider that providers.talos.infrastructure names'
    : "Cluster API's GCP provider, with `clusterctl init --infrastructure gcp`";
  const needs: [Resource, string][] = [
    clusterApi,
    [controlPlanes, "Talos's control-plane provider, with `clusterctl init --control-plane talos`"],
    [configTemplates, "Talos's bootstrap provider, with `clusterctl init --bootstrap talos`"],
    ...Object.values(templates).map((template): [Resource, string] => [resourceOf(template), infrastructure]),
  ];
  return {
    type: 'talos',
    // GCP's provider names an instance group `<name>-apiserver-<zone>`, within 63 characters. A zone may take 25.
    nameLimit: 27,
    leaksResources: true,
    // Deleting the Cluster removes the others in the right order. They are named for those that it never adopted.
    parts: ({ name, namespace }) =>
      [clusters, machineDeployments, controlPlanes].map((kind) => ({ resource: kind, name, namespace })),
    async problems(request, hub) {
      const missing = new Set<string>();
      infrastructureObjects(request, { name: '', namespace: '', labels: {}, annotations: {} }, config, missing);
      const unset = [...missing].map(
        (name) =>
          `providers.talos.variables.${name} is not set in the operator's configuration, so YOUR-${name.toUpperCase()} is a placeholder`,
      );
      if (controlPlaneOf(request.cluster).count % 2 === 0)
        unset.push('controlPlaneCount must be odd, since etcd needs a majority');
      return [...unset, ...(hub ? await unserved(hub, needs) : [])];
    },
    objects: async (request, clusterMetadata) => talosObjects(request, clusterMetadata, config),
    notReady,
    secretName: kubeconfigName,
    credentials: (hub, clusterMetadata) =>
      kubeconfigIn(hub, { ...clusterMetadata, name: kubeconfigName(clusterMetadata) }, 'value'),
    nodePorts: ({ cluster }) => ({ nodes: nodesOf(cluster), type: config.nodeAddress }),
  };
}

function infrastructureObjects(
  request: ClusterRequest,
  clusterMetadata: ClusterMetadata,
  config: TalosConfig,
  missing = new Set<string>(),
): Record<keyof Templates, KubeObject> {
  const templates = config.infrastructure ?? gcpTemplates;
  const zone = request.cluster.zone ?? config.zone;
  const made = (role: keyof Templates, suffix: string, { machineType, diskSizeGb, tier }: Machines): KubeObject => {
    // A machine template cannot be changed, and GCP's provider never relabels what it has made.
    const isRelabelled = role === 'cluster' && config.infrastructure !== undefined;
    const variables = {
      network: 'default',
      region: regionOf(zone),
      ...config.variables,
      name: clusterMetadata.name,
      namespace: clusterMetadata.namespace,
      zone,
      machineType,
      diskSizeGb,
      preemptible: tier === 'preemptible',
      spot: tier === 'spot',
      // Compute Engine refuses a preemptible machine whose model is Standard.
      provisioningModel: { spot: 'Spot', standard: 'Standard', preemptible: undefined }[tier],
      labels: cloudLabels({ ...request, expiresAt: isRelabelled ? request.expiresAt : undefined }, config.labels),
    };
    const { apiVersion, kind, spec } = templates[role];
    return {
      apiVersion,
      kind,
      metadata: { ...clusterMetadata, name: clusterMetadata.name + suffix },
      spec: fill(spec, variables, missing),
    };
  };
  const workers = workersOf(request.cluster, config);
  return {
    cluster: made('cluster', '', workers),
    controlPlane: made('controlPlane', '-cp', controlPlaneOf(request.cluster, config)),
    worker: made('worker', '-workers', workers),
  };
}

function talosObjects(request: ClusterRequest, clusterMetadata: ClusterMetadata, config: TalosConfig): KubeObject[] {
  const { kubernetesVersion: version, talosVersion } = config;
  const infrastructure = infrastructureObjects(request, clusterMetadata, config);
  const talos = (generateType: 'controlplane' | 'worker'): object => ({
    generateType,
    talosVersion,
    strategicPatches: patchesFor(generateType, config),
  });
  const bootstrap = objectOf(configTemplates, clusterMetadata, {
    template: { spec: talos('worker') },
  });
  const { apiVersion, kind, metadata } = infrastructure.controlPlane;
  const controlPlane = objectOf(controlPlanes, clusterMetadata, {
    version,
    replicas: controlPlaneOf(request.cluster).count,
    // This provider still takes the older form of reference.
    infrastructureTemplate: { apiVersion, kind, name: metadata.name, namespace: clusterMetadata.namespace },
    controlPlaneConfig: { controlplane: talos('controlplane') },
  });
  const cluster = objectOf(clusters, clusterMetadata, {
    infrastructureRef: refTo(infrastructure.cluster),
    controlPlaneRef: refTo(controlPlane),
  });
  const matchLabels = {
    'cluster.x-k8s.io/cluster-name': clusterMetadata.name,
    'cluster.x-k8s.io/deployment-name': clusterMetadata.name,
  };
  const workers = objectOf(machineDeployments, clusterMetadata, {
    clusterName: clusterMetadata.name,
    replicas: workersOf(request.cluster).count,
    selector: { matchLabels },
    template: {
      metadata: { labels: matchLabels },
      spec: {
        clusterName: clusterMetadata.name,
        version,
        failureDomain: request.cluster.zone ?? config.zone,
        bootstrap: { configRef: refTo(bootstrap) },
        infrastructureRef: refTo(infrastructure.worker),
      },
    },
  });
  return [...Object.values(infrastructure), bootstrap, controlPlane, cluster, workers];
}

function notReady([cluster, , controlPlane]: ClusterObject[]): NotReady | undefined {
  if (!cluster || !controlPlane) return undefined;
  const { failureMessage, readyReplicas = 0 } = controlPlane.status ?? {};
  if (typeof failureMessage === 'string' && failureMessage) return { kind: 'failed', message: failureMessage };
  const available = conditionOn(cluster, 'Available');
  if (available?.status !== 'True') return waitingOn(cluster, available?.message);
  // The control plane calls itself available as soon as one of its nodes is.
  const { replicas = 1 } = controlPlane.spec as { replicas?: number };
  const ready = Number(readyReplicas);
  return ready >= replicas ? undefined : waitingOn(controlPlane, `${ready} of ${replicas} nodes are ready`);
}
