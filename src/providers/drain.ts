import type { Kube } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { type KubeObject, type Resource, resource } from '../kube/objects.ts';

type Service = KubeObject & { spec: { type?: string } };
type Volume = KubeObject & {
  spec: { persistentVolumeReclaimPolicy?: string; claimRef?: { namespace?: string }; csi?: { volumeHandle?: string } };
  status?: { phase?: string };
};

const services = resource<Service>('v1', 'Service');
const claims = resource('v1', 'PersistentVolumeClaim');
const volumes = resource<Volume>('v1', 'PersistentVolume');

/** Each may have a cloud's load balancer behind it. Not every cluster serves Gateways. */
const entrances = [resource('networking.k8s.io/v1', 'Ingress'), resource('gateway.networking.k8s.io/v1', 'Gateway')];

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

  const [allServices, allClaims, ...allEntrances] = await Promise.all([
    ours(services),
    ours(claims),
    ...entrances.map((kind) =>
      ours(kind).catch((error: unknown) => (hasStatus(error, 404) ? [] : Promise.reject(error))),
    ),
  ]);
  const balancers = allServices.filter(({ spec }) => spec.type === 'LoadBalancer');
  const lingering = await Promise.all([
    ...balancers.map((each) => remove(services, each)),
    ...entrances.flatMap((kind, index) => (allEntrances[index] ?? []).map((each) => remove(kind, each))),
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

/** A volume and the disk behind it. */
export type RetainedVolume = { name: string; disk?: string };

/**
 * The volumes that were provisioned for claims in these namespaces, or in any, and that Kubernetes keeps when their
 * claims go. Petri never deletes their data. A volume that someone made by hand stands for a disk that the run did not make.
 */
export async function retainedVolumes(cluster: Kube, namespaces?: string[]): Promise<RetainedVolume[]> {
  return (await cluster.list(volumes))
    .filter(({ metadata }) => metadata.annotations?.['pv.kubernetes.io/provisioned-by'])
    .filter(({ spec }) => spec.persistentVolumeReclaimPolicy === 'Retain')
    .filter(({ spec }) => namespaces?.includes(spec.claimRef?.namespace ?? '') ?? true)
    .map(({ metadata, spec }) => ({ name: metadata.name, disk: spec.csi?.volumeHandle }));
}
