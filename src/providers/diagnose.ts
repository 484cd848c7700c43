import type { Kube } from '../kube/client.ts';
import { type KubeObject, resource } from '../kube/objects.ts';

type Ended = { exitCode: number; reason?: string };
type ContainerStatus = {
  name: string;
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

/** Why the workloads of a namespace are not healthy. Argo CD says only that they are not. */
export async function diagnose(cluster: Kube, namespace: string): Promise<string | undefined> {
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
  return causes.slice(0, 3).join('; ') || undefined;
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
