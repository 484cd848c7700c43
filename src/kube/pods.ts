import type { KubeObject } from './objects.ts';

export type Workload = { kind: string; name: string; namespace?: string };

/** A pod's CPU time in seconds and its working set in bytes, as they are now. Undefined for a pod on another machine. */
export type PodCounters = (uid: string, qosClass: string) => { cpu: number; memory: number } | undefined;

export type RunningPod = KubeObject & { status?: { qosClass?: string } };

/** What an operator can do to the pods on its own machine, as the lab's can. */
export type LocalPods = {
  counters: PodCounters;
  /**
   * Confines the generators to one half of the machine's cores, and the pods under load to the other. Until `signal`
   * fires, they also go before the machine's other work.
   */
  separateCores(generators: RunningPod[], loaded: RunningPod[], signal: AbortSignal): Promise<void>;
};

/** What made the pod, or the pod itself. A Deployment names each ReplicaSet after itself and the hash of the pod template. */
export function workloadOf({ metadata: { name, namespace, labels, ownerReferences } }: KubeObject): Workload {
  const owner = ownerReferences?.find(({ controller }) => controller);
  const suffix = `-${labels?.['pod-template-hash']}`;
  if (owner?.kind === 'ReplicaSet' && owner.name.endsWith(suffix))
    return { kind: 'Deployment', name: owner.name.slice(0, -suffix.length), namespace };
  return { kind: owner?.kind ?? 'Pod', name: owner?.name ?? name, namespace };
}

/** For the containers that Petri itself adds. It meets the `restricted` Pod Security Standard. */
export const unprivileged = {
  runAsNonRoot: true,
  runAsUser: 1000,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ['ALL'] },
  seccompProfile: { type: 'RuntimeDefault' },
};
