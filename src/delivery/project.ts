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
  /** On a hub that limits what pods may do. Argo CD is an admin there, so it must not lend its rights. */
  workloadsOnly: boolean;
};

// A RoleBinding would let a run lift its namespace's Pod Security level, and another controller's kind might make a cluster.
const workloadGroups = ['', 'apps', 'batch', 'autoscaling', 'policy', 'networking.k8s.io'];

/** Argo CD allows cluster-scoped kinds per project and not per destination, so shared targets have a project apart. */
export function renderProject({
  metadata,
  repositories,
  destinations,
  shared,
  workloadsOnly,
}: ProjectOptions): KubeObject {
  const limits = shared
    ? { namespaceResourceBlacklist: ['argoproj.io', group].map((denied) => ({ group: denied, kind: '*' })) }
    : { clusterResourceWhitelist: [{ group: '*', kind: '*' }] };
  const allowed = workloadsOnly && {
    namespaceResourceWhitelist: workloadGroups.map((each) => ({ group: each, kind: '*' })),
  };
  return {
    apiVersion: appProjects.apiVersion,
    kind: appProjects.kind,
    metadata,
    spec: { sourceRepos: repositories, destinations, ...limits, ...allowed },
  };
}
