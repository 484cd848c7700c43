import type { Kube } from '../kube/client.ts';
import { type KubeObject, type Resource, resource } from '../kube/objects.ts';

type Service = KubeObject & { spec: { type?: string } };
type Volume = KubeObject & { spec: { persistentVolumeReclaimPolicy?: string }; status?: { phase?: string } };

const services = resource<Service>('v1', 'Service');
const claims = resource('v1', 'PersistentVolumeClaim');
const volumes = resource<Volume>('v1', 'PersistentVolume');

/** On a borrowed cluster: only what appeared in these namespaces since this time. */
export type DrainScope = { namespaces: string[]; since: number };

/**
 * Deletes the load balancers and volume claims that deleting an Application leaves, such as a StatefulSet's.
 * In a cloud they would go on billing, and on a borrowed cluster the next trial would find their data.
 * Gives what has yet to go.
 */
export async function drain(cluster: Kube, scope?: DrainScope): Promise<string[]> {
  async function ours<T extends KubeObject>(kind: Resource<T>): Promise<T[]> {
    if (!scope) return cluster.list(kind);
    const lists = await Promise.all(scope.namespaces.map((namespace) => cluster.list(kind, { namespace })));
    // Creation times are cut to the second.
    return lists.flat().filter(({ metadata }) => Date.parse(metadata.creationTimestamp ?? '') + 1000 > scope.since);
  }

  async function remove(kind: Resource, object: KubeObject): Promise<KubeObject | undefined> {
    return object.metadata.deletionTimestamp
      ? object
      : cluster.remove(kind, object.metadata, { uid: object.metadata.uid });
  }

  const [allServices, allClaims] = await Promise.all([ours(services), ours(claims)]);
  const balancers = allServices.filter(({ spec }) => spec.type === 'LoadBalancer');
  const lingering = await Promise.all([
    ...balancers.map((each) => remove(services, each)),
    ...allClaims.map((each) => remove(claims, each)),
  ]);
  // The disk goes after its claim, and only while the cluster's own controller is there to delete it.
  const disks = scope
    ? []
    : (await cluster.list(volumes)).filter(
        ({ spec, status }) => spec.persistentVolumeReclaimPolicy === 'Delete' && status?.phase !== 'Available',
      );
  return [...lingering, ...disks].flatMap((each) => (each ? [`${each.kind} ${each.metadata.name}`] : []));
}
