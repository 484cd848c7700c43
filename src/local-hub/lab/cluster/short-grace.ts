// Kubernetes lets a second deletion cut a pod's grace period, but the kubelet sees out the period that it has begun
// (kubernetes/kubernetes#113606). So the lab ends the containers of such a pod itself.
import { setTimeout as sleep } from 'node:timers/promises';
import { type KubeObject, type ObjectMeta, resource } from '../../../kube/objects.ts';
import { shortestGrace } from '../../../providers/pods.ts';
import { until } from '../../../system/wait.ts';
import { follow, type Follower } from '../cloud/follow.ts';
import type { Sandbox } from '../sandbox.ts';

type ContainerStatus = { containerID?: string; state?: { running?: object; terminated?: object } };
type Pod = KubeObject & {
  metadata: ObjectMeta & { deletionGracePeriodSeconds?: number };
  spec: {
    terminationGracePeriodSeconds?: number;
    containers: { ports?: { hostPort?: number }[] }[];
    volumes?: { persistentVolumeClaim?: object; ephemeral?: object }[];
  };
  status?: { containerStatuses?: ContainerStatus[]; initContainerStatuses?: ContainerStatus[] };
};

const pods = resource<Pod>('v1', 'Pod');

/** Ends with the signal. */
export function enforceShortGrace(follower: Follower, sandbox: Sandbox): Promise<void> {
  const { kube, signal } = follower;
  const tasks = (...args: string[]): Promise<string> => sandbox.run('ctr', ['--namespace=k8s.io', 'tasks', ...args]);

  async function end(pod: Pod, seconds: number): Promise<void> {
    const statuses = [...(pod.status?.containerStatuses ?? []), ...(pod.status?.initContainerStatuses ?? [])];
    const ids = statuses
      .filter(({ state }) => state?.running)
      .map(({ containerID = '' }) => containerID.replace(/.*\//, ''));
    // Petri asks for the shortest period where it wants none, since with zero nothing would confirm the pod's end.
    await sleep(seconds > shortestGrace ? seconds * 1000 : 0, undefined, { signal });
    // A kill fails where the container has ended meanwhile.
    await Promise.allSettled(ids.map((id) => tasks('kill', '--signal=SIGKILL', id)));
    const mayStart = statuses.some(({ state }) => !state?.running && !state?.terminated);
    if (ids.length === 0 || mayStart || holdsOnNode(pod)) return;
    // The kubelet would take up to two seconds more to see the same.
    const haveEnded = async (): Promise<boolean> =>
      !(await tasks('list'))
        .split('\n')
        .some((line) => ids.some((id) => line.startsWith(id)) && !line.includes('STOPPED'));
    await until('the containers to end', haveEnded, { signal, timeoutMs: 2000 });
    await kube.remove(pods, pod.metadata, { uid: pod.metadata.uid }, 0);
  }

  return follow(follower, pods, async (pod) => {
    const { deletionGracePeriodSeconds: left = Infinity } = pod.metadata;
    // Whatever fails here is left to the kubelet.
    if (left < (pod.spec.terminationGracePeriodSeconds ?? 0)) void end(pod, left).catch(() => undefined);
  });
}

/** A port of the node and a volume are free for the next pod only once the kubelet has released them. */
function holdsOnNode({ spec: { containers, volumes = [] } }: Pod): boolean {
  return (
    containers.some(({ ports = [] }) => ports.some(({ hostPort }) => hostPort)) ||
    volumes.some(({ persistentVolumeClaim, ephemeral }) => persistentVolumeClaim ?? ephemeral)
  );
}
