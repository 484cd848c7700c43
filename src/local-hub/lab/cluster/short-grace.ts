// Kubernetes lets a second deletion cut a pod's grace period, but the kubelet sees out the period that it has begun
// (kubernetes/kubernetes#113606). So the lab ends the containers of such a pod itself.
import { setTimeout as sleep } from 'node:timers/promises';
import { type KubeObject, type ObjectMeta, resource } from '../../../kube/objects.ts';
import { shortestGrace } from '../../../providers/pods.ts';
import { follow, type Follower } from '../cloud/follow.ts';
import type { Sandbox } from '../sandbox.ts';

type ContainerStatus = { containerID?: string; state?: { running?: object } };
type Pod = KubeObject & {
  metadata: ObjectMeta & { deletionGracePeriodSeconds?: number };
  spec: { terminationGracePeriodSeconds?: number };
  status?: { containerStatuses?: ContainerStatus[]; initContainerStatuses?: ContainerStatus[] };
};

/** Ends with the signal. */
export function enforceShortGrace(follower: Follower, sandbox: Sandbox): Promise<void> {
  async function kill({ containerID = '' }: ContainerStatus, seconds: number): Promise<void> {
    // Petri asks for the shortest period where it wants none, since with zero nothing would confirm the pod's end.
    await sleep(seconds > shortestGrace ? seconds * 1000 : 0, undefined, { signal: follower.signal });
    await sandbox.run('ctr', [
      '--namespace=k8s.io',
      'tasks',
      'kill',
      '--signal=SIGKILL',
      containerID.replace(/.*\//, ''),
    ]);
  }
  return follow(follower, resource<Pod>('v1', 'Pod'), async ({ metadata, spec, status = {} }) => {
    const { deletionGracePeriodSeconds: left = Infinity } = metadata;
    if (left >= (spec.terminationGracePeriodSeconds ?? 0)) return;
    const running = [...(status.containerStatuses ?? []), ...(status.initContainerStatuses ?? [])].filter(
      ({ state }) => state?.running,
    );
    // It fails where the container has ended meanwhile.
    for (const container of running) void kill(container, left).catch(() => undefined);
  });
}
