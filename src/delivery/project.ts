import { group } from '../api/names.ts';
import { type KubeObject, type ObjectMeta, resource } from '../kube/objects.ts';
import type { Destination } from './application.ts';

export const appProjects = resource('argoproj.io/v1alpha1', 'AppProject');

export type ProjectOptions = {
  metadata: ObjectMeta;
  repositories: string[];
  destinations: (Destination & { namespace: string })[];
  /** On the hub or someone's cluster, where components must not reach beyond the run's namespaces. */
  shared: boolean;
};

/** Argo CD allows cluster-scoped kinds per project and not per destination, so shared targets have a project apart. */
export function renderProject({ metadata, repositories, destinations, shared }: ProjectOptions): KubeObject {
  const limits = shared
    ? { namespaceResourceBlacklist: ['argoproj.io', group].map((denied) => ({ group: denied, kind: '*' })) }
    : { clusterResourceWhitelist: [{ group: '*', kind: '*' }] };
  return {
    apiVersion: appProjects.apiVersion,
    kind: appProjects.kind,
    metadata,
    spec: { sourceRepos: repositories, destinations, ...limits },
  };
}
