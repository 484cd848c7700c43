// The pods that Kubernetes would keep after an update, though they no longer are what the manifests describe.
import type { Kube } from '../kube/client.ts';
import { type KubeObject, type ObjectMeta, resource, secrets } from '../kube/objects.ts';
import { shortenGrace, shortestGrace } from './pods.ts';

type Pod = KubeObject & { status?: { phase?: string; conditions?: { type: string; status: string }[] } };
type StatefulSet = KubeObject & { status?: { updateRevision?: string } };
type Configuration = KubeObject & { metadata: ObjectMeta & { managedFields?: { manager?: string; time?: string }[] } };

const pods = resource<Pod>('v1', 'Pod');
const replacingKinds = ['ReplicaSet', 'StatefulSet', 'DaemonSet'];

/**
 * Deletes the pods that read a ConfigMap or a Secret before Argo CD changed it, and those that a StatefulSet would wait
 * for in vain. During the `rollout`, pods that are ready stay. Gives the names of the pods that are going or not ready.
 */
export async function replaceOldPods(cluster: Kube, namespace: string, stage: 'rollout' | 'finish'): Promise<string[]> {
  await shortenGrace(cluster, [namespace]);
  const [all, sets, changedAt] = await Promise.all([
    cluster.list(pods, { namespace }),
    cluster.list(resource<StatefulSet>('apps/v1', 'StatefulSet'), { namespace }),
    configurationChanges(cluster, namespace),
  ]);
  const managed = all.filter(
    ({ metadata, status }) =>
      status?.phase !== 'Failed' && metadata.ownerReferences?.some(({ kind }) => replacingKinds.includes(kind)),
  );
  const hasOldConfiguration = ({ metadata, spec }: Pod): boolean =>
    configurationsIn(spec).some((key) => (changedAt.get(key) ?? '') > (metadata.creationTimestamp ?? ''));
  const hasOldRevision = ({ metadata }: Pod): boolean => {
    const set = sets.find((each) => metadata.ownerReferences?.some(({ uid }) => uid === each.metadata.uid));
    const wanted = set?.status?.updateRevision;
    return wanted !== undefined && wanted !== metadata.labels?.['controller-revision-hash'];
  };
  const old = managed.filter((pod) =>
    isReady(pod) ? stage === 'finish' && hasOldConfiguration(pod) : hasOldConfiguration(pod) || hasOldRevision(pod),
  );
  await Promise.all(old.map(({ metadata }) => cluster.remove(pods, metadata, { uid: metadata.uid }, shortestGrace)));
  return managed
    .filter((pod) => old.includes(pod) || pod.metadata.deletionTimestamp || !isReady(pod))
    .map(({ metadata }) => metadata.name);
}

function isReady({ status }: Pod): boolean {
  return status?.conditions?.some(({ type, status: truth }) => type === 'Ready' && truth === 'True') ?? false;
}

/** When Argo CD last changed each ConfigMap and Secret, by `KIND NAME`. */
async function configurationChanges(cluster: Kube, namespace: string): Promise<Map<string, string>> {
  const lists = [resource('v1', 'ConfigMap'), secrets].map((kind) => cluster.list<Configuration>(kind, { namespace }));
  return new Map(
    (await Promise.all(lists)).flat().map(({ kind, metadata }) => {
      const applied = metadata.managedFields?.find(({ manager }) => manager === 'argocd-controller');
      return [`${kind} ${metadata.name}`, applied?.time ?? ''];
    }),
  );
}

/** The ConfigMaps and Secrets that a pod's spec names in its volumes and variables, as `KIND NAME`. */
function configurationsIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([field, inner]: [string, unknown]) => {
    const kind = /^(configMap|secret)(Ref|KeyRef)?$/.exec(field)?.[1];
    const { name, secretName } = Object(inner) as { name?: string; secretName?: string };
    return kind ? `${kind === 'secret' ? 'Secret' : 'ConfigMap'} ${name ?? secretName}` : configurationsIn(inner);
  });
}
