// The objects that faults strike, on their clusters.
import type { Kube } from '../kube/client.ts';
import { type KubeObject, resource } from '../kube/objects.ts';

export type LiveSubject = { cluster: Kube; kind: string; name: string; namespace: string };

/** Trying again cannot help. */
export class FaultRefused extends Error {
  override readonly name = 'FaultRefused';
}

export type Pod = KubeObject & {
  spec?: {
    containers?: { name: string; ports?: { name?: string; containerPort: number }[] }[];
    ephemeralContainers?: { name: string }[];
  };
  status?: {
    phase?: string;
    podIPs?: { ip: string }[];
    containerStatuses?: ContainerStatus[];
    ephemeralContainerStatuses?: ContainerStatus[];
  };
};

type ContainerStatus = {
  name: string;
  ready?: boolean;
  restartCount?: number;
  state?: {
    waiting?: { reason?: string; message?: string };
    terminated?: { exitCode?: number; message?: string; startedAt?: string };
  };
};

export const pods = resource<Pod>('v1', 'Pod');

export function isRunning({ metadata, status }: Pod): boolean {
  return status?.phase === 'Running' && !metadata.deletionTimestamp;
}

export function isReady(pod: Pod): boolean {
  return isRunning(pod) && (pod.status?.containerStatuses ?? []).every(({ ready }) => ready);
}

/** Why a container of the pod has not started, to end a sentence with. */
export function troubleOf({ status }: Pod): string {
  const containers = [...(status?.containerStatuses ?? []), ...(status?.ephemeralContainerStatuses ?? [])];
  const message = containers.map(({ state }) => state?.waiting?.message).find(Boolean);
  return message ? ` (${message})` : '';
}
