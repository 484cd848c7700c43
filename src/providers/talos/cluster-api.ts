// Cluster API's own objects, as v1beta2 has them.
import { type KubeObject, type Resource, resource } from '../../kube/objects.ts';
import type { ClusterMetadata, ClusterObject } from '../driver.ts';

export const clusters = resource<ClusterObject>('cluster.x-k8s.io/v1beta2', 'Cluster');

export const clusterApi: [Resource, string] = [clusters, 'Cluster API v1.11 or later, with `clusterctl init`'];

export function objectOf(
  { apiVersion, kind }: Pick<Resource, 'apiVersion' | 'kind'>,
  metadata: ClusterMetadata,
  spec: object,
): KubeObject {
  return { apiVersion, kind, metadata, spec };
}

/** A reference as v1beta2 writes it, with no version. */
export function refTo({ apiVersion, kind, metadata }: KubeObject): object {
  return { apiGroup: apiVersion.split('/')[0], kind, name: metadata.name };
}

export function kubeconfigName({ name }: ClusterMetadata): string {
  return `${name}-kubeconfig`;
}
