import { isHopelessPull } from '../api/image-pulls.ts';
import type { Kube } from '../kube/client.ts';
import { type KubeObject, resource } from '../kube/objects.ts';

type Ended = { exitCode: number; reason?: string };
type ContainerStatus = {
  name: string;
  image?: string;
  ready: boolean;
  state?: { waiting?: { reason?: string; message?: string }; running?: object; terminated?: Ended };
  lastState?: { terminated?: Ended };
};

type Pod = KubeObject & {
  status?: {
    phase?: string;
    conditions?: { type: string; status: string; message?: string }[];
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
};
type Deployment = KubeObject & { status?: { conditions?: { type: string; status: string; message?: string }[] } };
type Service = KubeObject & { spec: { type?: string }; status?: { loadBalancer?: { ingress?: unknown[] } } };
type Claim = KubeObject & { status?: { phase?: string } };

/** `hopeless` is a cause that no waiting will remove. */
export type Diagnosis = { cause?: string; hopeless?: string };

/** `updatedAt` is when an update of the workloads began. */
type Times = { now: number; updatedAt?: number };

/** How long an update gets to replace the pods that were there before it. */
const rolloutMs = 20_000;

/** Why the workloads of a namespace are not healthy. Argo CD says only that they are not. */
export async function diagnose(cluster: Kube, namespace: string, times: Times): Promise<Diagnosis> {
  const [pods, deployments, services, claims] = await Promise.all([
    cluster.list(resource<Pod>('v1', 'Pod'), { namespace }),
    cluster.list(resource<Deployment>('apps/v1', 'Deployment'), { namespace }),
    cluster.list(resource<Service>('v1', 'Service'), { namespace }),
    cluster.list(resource<Claim>('v1', 'PersistentVolumeClaim'), { namespace }),
  ]);
  const causes = [
    ...deployments.map((each) =>
      said(each, each.status?.conditions?.find(({ type }) => type === 'ReplicaFailure')?.message),
    ),
    ...pods.map((each) => said(each, troubleOf(each))),
    ...claims.map((each) => said(each, each.status?.phase === 'Pending' ? 'it has no volume' : undefined)),
    ...services.map((each) =>
      said(
        each,
        each.spec.type === 'LoadBalancer' && !each.status?.loadBalancer?.ingress?.length
          ? 'it has no address'
          : undefined,
      ),
    ),
  ].filter((cause) => cause !== undefined);
  const hopeless = pods.map((pod) => hopelessPullOf(pod, times)).find(Boolean);
  return { cause: causes.slice(0, 3).join('; ') || undefined, hopeless };
}

function hopelessPullOf({ metadata, status = {} }: Pod, { now, updatedAt = 0 }: Times): string | undefined {
  const created = Date.parse(metadata.creationTimestamp ?? '');
  if (metadata.deletionTimestamp || (created < updatedAt && now < updatedAt + rolloutMs)) return undefined;
  for (const { image, state } of [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])]) {
    const { reason, message = '' } = state?.waiting ?? {};
    if (isHopelessPull(`${reason}: ${message}`, now - created))
      return `the image ${image} cannot be pulled, for the pod ${metadata.name}: ${pullCauseIn(message)}`;
  }
  return undefined;
}

/** The kubelet and containerd each put the image's name, or the request, before the registry's answer. */
function pullCauseIn(message: string): string {
  return message.replace(
    /^.*failed to resolve reference "[^"]*": (.*?(status code \[.*?\]|request to \S+):? \d{3} )?/,
    '',
  );
}

function said({ kind, metadata }: KubeObject, trouble: string | undefined): string | undefined {
  return trouble && `${kind} ${metadata.name}: ${trouble}`;
}

function troubleOf({ status = {} }: Pod): string | undefined {
  if (status.phase === 'Succeeded') return undefined;
  const unscheduled = status.conditions?.find(
    ({ type, status: truth }) => type === 'PodScheduled' && truth === 'False',
  );
  if (unscheduled) return unscheduled.message ?? 'it cannot be scheduled';
  const container = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])].find(
    ({ ready }) => !ready,
  );
  if (!container) return undefined;
  const { waiting, running, terminated = container.lastState?.terminated } = container.state ?? {};
  const subject = `container "${container.name}"`;
  if (terminated)
    return `${subject} exited with code ${terminated.exitCode}${terminated.reason === 'OOMKilled' ? ', out of memory' : ''}`;
  if (running) return `${subject} runs, but is not ready`;
  return `${subject} is in ${waiting?.reason ?? 'an unknown state'}${waiting?.message ? ` (${waiting.message})` : ''}`;
}
