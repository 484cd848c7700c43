// What the operator does to pods and Jobs itself, where Kubernetes' own timing would spoil or slow a run.
import type { Kube } from '../kube/client.ts';
import { type KubeObject, type ObjectMeta, type Ref, type Resource, resource } from '../kube/objects.ts';

type Pod = KubeObject & {
  metadata: ObjectMeta & { deletionGracePeriodSeconds?: number };
  status?: { phase?: string };
};
type Job = KubeObject & { spec?: { ttlSecondsAfterFinished?: number } };

const pods = resource<Pod>('v1', 'Pod');
const services = resource('v1', 'Service');
const jobs = resource<Job>('batch/v1', 'Job');

/** With zero, the API server would forget a pod whose containers still run. With one, the kubelet confirms their end. */
export const shortestGrace = 1;

/** Without `namespaces`, in the whole cluster. */
async function listIn<T extends KubeObject>(cluster: Kube, kind: Resource<T>, namespaces?: string[]): Promise<T[]> {
  return (await Promise.all((namespaces ?? [undefined]).map((namespace) => cluster.list(kind, { namespace })))).flat();
}

function kill(cluster: Kube, { metadata }: Pod): Promise<Pod | undefined> {
  return cluster.remove(pods, metadata, { uid: metadata.uid }, shortestGrace);
}

/** Cuts the grace period of the pods that are being deleted. A server that ignores SIGTERM would use all of it. Only the lab's nodes obey at once: see `enforceShortGrace`. */
export async function shortenGrace(cluster: Kube, namespaces?: string[]): Promise<void> {
  const slow = (await listIn(cluster, pods, namespaces)).filter(
    ({ metadata }) => (metadata.deletionGracePeriodSeconds ?? 0) > shortestGrace,
  );
  await Promise.all(slow.map((pod) => kill(cluster, pod)));
}

/** Ends the pods and Services of namespaces that are being deleted, where no new ones can appear. Gives what has yet to go. */
export async function emptyNamespaces(cluster: Kube, namespaces: string[]): Promise<string[]> {
  const [allPods, allServices] = await Promise.all([
    listIn(cluster, pods, namespaces),
    listIn(cluster, services, namespaces),
  ]);
  const running = allPods.filter(({ status }) => status?.phase !== 'Succeeded' && status?.phase !== 'Failed');
  const lingering = await Promise.all([
    ...running.map((pod) => kill(cluster, pod)),
    ...allServices.map(({ metadata }) => cluster.remove(services, metadata, { uid: metadata.uid })),
  ]);
  return lingering.flatMap((each) => (each ? [`${each.kind} ${each.metadata.name}`] : []));
}

/**
 * Takes `ttlSecondsAfterFinished` off deployed Jobs. To Argo CD, a Job that Kubernetes has removed is missing: self-heal
 * would run it again and again, and whether it succeeded would be unknown. The Job goes at teardown instead.
 */
export async function keepJobs(cluster: Kube, deployed: Ref[]): Promise<void> {
  await Promise.all(
    deployed.map(async (ref) => {
      const job = await cluster.get(jobs, ref);
      if (job?.spec?.ttlSecondsAfterFinished === undefined) return;
      await cluster.patch(jobs, ref, { metadata: { uid: job.metadata.uid }, spec: { ttlSecondsAfterFinished: null } });
    }),
  );
}
