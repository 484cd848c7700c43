import { type KubeObject, type ObjectMeta, resource } from '../kube/objects.ts';
import type { Delivery } from './deliveries.ts';

export const applications = resource('argoproj.io/v1alpha1', 'Application');

/** A registered cluster by name, or the hub by its built-in address. */
export type Destination = { name: string } | { server: string };

/** Argo CD knows this address without a Secret, and a Secret for it would change it for every Application. */
export const hubServer = 'https://kubernetes.default.svc';

export const refreshPatch = { metadata: { annotations: { 'argocd.argoproj.io/refresh': 'hard' } } };

export type ApplicationOptions = {
  metadata: ObjectMeta;
  project: string;
  destination: Destination;
  namespace: string;
  delivery: Delivery;
  selfHeal: boolean;
  /** False on a shared cluster, where Petri makes the namespaces so that it can remove them. */
  createNamespace: boolean;
};

export function renderApplication({
  metadata,
  project,
  destination,
  namespace,
  delivery,
  selfHeal,
  createNamespace,
}: ApplicationOptions): KubeObject {
  return {
    apiVersion: applications.apiVersion,
    kind: applications.kind,
    // Without this finalizer, deleting the Application would leave its workloads running.
    metadata: { ...metadata, finalizers: ['resources-finalizer.argocd.argoproj.io'] },
    spec: {
      project,
      destination: { ...destination, namespace },
      sources: delivery.sources,
      ...(delivery.ignoreDifferences.length > 0 && { ignoreDifferences: delivery.ignoreDifferences }),
      syncPolicy: {
        automated: { prune: true, selfHeal },
        syncOptions: delivery.syncOptions.filter((option) => createNamespace || !option.startsWith('CreateNamespace=')),
        // A first sync often fails until a CRD or webhook of the same chart is up. These tries span about two minutes.
        retry: { limit: 8, backoff: { duration: '1s', factor: 2, maxDuration: '30s' } },
      },
    },
  };
}
