// A GKE cluster as Crossplane's GCP provider takes it, in either of its two APIs.
import type { GkeConfig } from '../../api/config/providers.ts';
import { workersOf } from '../../api/cost.ts';
import { type KubeObject, resource, type Resource } from '../../kube/objects.ts';
import type { ClusterMetadata } from '../driver.ts';
import { cloudLabels } from '../metadata.ts';
import type { ClusterRequest } from '../provider.ts';

export type CrossplaneApi = { apiVersion: string; clusterScoped: boolean; providerConfigs: Resource };

export const crossplaneApis = {
  namespaced: {
    apiVersion: 'container.gcp.m.upbound.io/v1beta1',
    clusterScoped: false,
    providerConfigs: resource('gcp.m.upbound.io/v1beta1', 'ClusterProviderConfig'),
  },
  cluster: {
    apiVersion: 'container.gcp.upbound.io/v1beta2',
    clusterScoped: true,
    providerConfigs: resource('gcp.upbound.io/v1beta1', 'ProviderConfig'),
  },
} satisfies Record<string, CrossplaneApi>;

export function gkeObjects(
  request: ClusterRequest,
  clusterMetadata: ClusterMetadata,
  config: GkeConfig,
  api: CrossplaneApi,
): KubeObject[] {
  const { project, nodeServiceAccount: serviceAccount } = config;
  const { count, machineType, diskSizeGb, tier } = workersOf(request.cluster, config);
  const { namespace: _, ...unscoped } = clusterMetadata;
  const forProvider = {
    project,
    location: request.cluster.zone ?? config.zone,
    // Left out, it is true, and the cluster can never be deleted.
    deletionProtection: false,
    // Petri never resizes a cluster, so the default node pool will do, and saves building a second one.
    initialNodeCount: count,
    nodeConfig: {
      machineType,
      diskSizeGb,
      preemptible: tier === 'preemptible',
      spot: tier === 'spot',
      serviceAccount,
      oauthScopes: ['https://www.googleapis.com/auth/cloud-platform'],
      workloadMetadataConfig: { mode: 'GKE_METADATA' },
      shieldedInstanceConfig: { enableSecureBoot: true, enableIntegrityMonitoring: true },
    },
    network: config.network,
    subnetwork: config.subnetwork,
    networkingMode: 'VPC_NATIVE',
    // Dataplane V2 enforces NetworkPolicy, which the default dataplane ignores.
    datapathProvider: 'ADVANCED_DATAPATH',
    releaseChannel: { channel: config.releaseChannel },
    minMasterVersion: config.kubernetesVersion,
    workloadIdentityConfig: { workloadPool: `${project}.svc.id.goog` },
    binaryAuthorization: {
      evaluationMode: config.binaryAuthorization ? 'PROJECT_SINGLETON_POLICY_ENFORCE' : 'DISABLED',
    },
    enableShieldedNodes: true,
    // GKE copies these to the nodes and their disks.
    resourceLabels: cloudLabels(request, config.labels),
  };
  const providerConfigRef = {
    ...(!api.clusterScoped && { kind: api.providerConfigs.kind }),
    name: config.providerConfig,
  };
  const metadata = api.clusterScoped ? unscoped : clusterMetadata;
  return [{ apiVersion: api.apiVersion, kind: 'Cluster', metadata, spec: { forProvider, providerConfigRef } }];
}
