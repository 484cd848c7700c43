import { type KubeObject, type ObjectMeta, resource } from '../kube/objects.ts';
import type { Delivery } from './deliveries.ts';

export const applications = resource('argoproj.io/v1alpha1', 'Application');

/** A registered cluster by name, or the hub by its built-in address. */
export type Destination = { name: string } | { server: string };

/** Argo CD knows this address without a Secret, and a Secret for it would change it for every Application. */
export const hubServer = 'https://kubernetes.default.svc';

/** Argo CD removes this annotation once it has looked at the Application again. */
export const refreshAnnotation = 'argocd.argoproj.io/refresh';

/** A hard refresh renders the sources again. A normal one only compares them with the cluster. */
export function refreshPatch(kind: 'hard' | 'normal'): { metadata: object } {
  return { metadata: { annotations: { [refreshAnnotation]: kind } } };
}

/**
 * The patch that gives an Application the spec of `rendered`, and syncs it. The sync is asked for outright: by itself,
 * Argo CD would not try a revision again that it has tried before.
 */
export function updatePatch({ metadata, spec }: KubeObject): { metadata: object; [field: string]: unknown } {
  const { syncOptions, retry } = (spec as { syncPolicy: { syncOptions: string[]; retry: object } }).syncPolicy;
  return {
    metadata: { annotations: { ...metadata.annotations, [refreshAnnotation]: 'normal' } },
    spec,
    operation: { initiatedBy: { username: 'petri' }, retry, sync: { prune: true, syncOptions } },
    status: { operationState: null, conditions: null },
  };
}

/** Turns off self-heal, and syncs of new commits. */
export const manualSyncPatch = { spec: { syncPolicy: { automated: null } } };

/** What `argocd app terminate-op` writes. Argo CD deletes no Application while its sync runs. */
export const terminatePatch = { status: { operationState: { phase: 'Terminating' } } };

/** Argo CD adds these for a chart's pre-delete and post-delete hooks. */
export function isDeleteHookFinalizer(finalizer: string): boolean {
  return /^(pre|post)-delete-finalizer\.argocd\.argoproj\.io/.test(finalizer);
}

export function isArgoFinalizer(finalizer: string): boolean {
  return finalizer === resourcesFinalizer || isDeleteHookFinalizer(finalizer);
}

/** Without this finalizer, deleting an Application would leave its workloads running. */
const resourcesFinalizer = 'resources-finalizer.argocd.argoproj.io';

const longestRetrySeconds = 10;

/** Self-heal must not fight over these fields. */
const expectedDifferences = [
  // An autoscaler sets `replicas`, and role aggregation sets `rules`.
  { group: 'apps', kind: '*', managedFieldsManagers: ['kube-controller-manager'] },
  {
    group: 'rbac.authorization.k8s.io',
    kind: 'ClusterRole',
    managedFieldsManagers: ['clusterrole-aggregation-controller'],
  },
  // The operator takes the TTL off each Job: see `keepJobs`.
  { group: 'batch', kind: 'Job', jsonPointers: ['/spec/ttlSecondsAfterFinished'] },
];

export type ApplicationOptions = {
  metadata: ObjectMeta;
  project: string;
  destination: Destination;
  namespace: string;
  delivery: Delivery;
  selfHeal: boolean;
  /** False on a shared cluster, where Petri makes the namespaces so that it can remove them. */
  createNamespace: boolean;
  /** The deploy deadline, until which a failed sync is tried again. */
  timeoutMs: number;
};

export function renderApplication({
  metadata,
  project,
  destination,
  namespace,
  delivery,
  selfHeal,
  createNamespace,
  timeoutMs,
}: ApplicationOptions): KubeObject {
  return {
    apiVersion: applications.apiVersion,
    kind: applications.kind,
    metadata: {
      ...metadata,
      // Only the API server knows which fields it fills in, such as those of a StatefulSet's claim templates.
      annotations: { ...metadata.annotations, 'argocd.argoproj.io/compare-options': 'ServerSideDiff=true' },
      finalizers: [resourcesFinalizer],
    },
    spec: {
      project,
      destination: { ...destination, namespace },
      sources: delivery.sources,
      ignoreDifferences: [...delivery.ignoreDifferences, ...expectedDifferences],
      syncPolicy: {
        automated: { prune: true, selfHeal },
        syncOptions: delivery.syncOptions.filter((option) => createNamespace || !option.startsWith('CreateNamespace=')),
        // A first sync often fails until a CRD or webhook of the same chart is up.
        retry: {
          // The first four waits are shorter than the longest.
          limit: Math.ceil(timeoutMs / 1000 / longestRetrySeconds) + 4,
          backoff: { duration: '1s', factor: 2, maxDuration: `${longestRetrySeconds}s` },
        },
      },
    },
  };
}
