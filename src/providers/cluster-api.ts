// What the providers built on Cluster API share.
import type { Kube } from '../kube/client.ts';
import { type Credentials, parseKubeconfig } from '../kube/kubeconfig.ts';
import { type KubeObject, type Resource, resource, secrets, secretValue } from '../kube/objects.ts';
import { messageOf } from '../system/errors.ts';
import type { ClusterObject, ClusterMetadata } from './driver.ts';
import { TerminalError } from './provider.ts';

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

export async function kubeconfigCredentials(hub: Kube, clusterMetadata: ClusterMetadata): Promise<Credentials> {
  const name = kubeconfigName(clusterMetadata);
  const text = secretValue(await hub.get(secrets, { namespace: clusterMetadata.namespace, name }), 'value');
  if (!text) throw new Error(`Secret ${name} has not been written`);
  try {
    return parseKubeconfig(text);
  } catch (error) {
    throw new TerminalError(`Secret ${name}: ${messageOf(error)}`);
  }
}
