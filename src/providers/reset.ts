// Returns a borrowed cluster to the state in which a trial found it, or says why that cannot be done.
import { gunzipSync, gzipSync } from 'node:zlib';
import { shortHash } from '../api/names.ts';
import type { Kube } from '../kube/client.ts';
import { keyOf, type KubeObject, resource } from '../kube/objects.ts';
import { inventoryOf, type Item } from './inventory.ts';
import { shortestGrace } from './pods.ts';

/** By UID. Objects that have an owner are left out: their controller replaces them as it likes. */
type Inventory = Record<string, { name: string; signature: string }>;

type Stored = KubeObject & { data?: { trial?: string }; binaryData?: { inventory?: string } };

export type Reset = { remaining: string[] } | { tainted: string };

const configMaps = resource<Stored>('v1', 'ConfigMap');

/** The inventory is kept in the cluster itself, so that it outlasts a restart of the operator. */
const stored = { namespace: 'kube-system', name: 'petri-inventory' };

/** Field managers that act for the cluster and not for a trial. The lab installs its add-ons as `petri`. */
const systemManagers =
  /^(kube-apiserver|kube-controller-manager|kube-scheduler|kubelet|clusterrole-aggregation-controller|api-priority-and-fairness-.*|kube-addon-manager|petri)$/;

export async function recordInventory(cluster: Kube, trial: string): Promise<void> {
  const items = (await inventoryOf(cluster)).filter((item) => !isOwned(item) && !isTransient(item));
  const inventory: Inventory = Object.fromEntries(
    items.map((item) => [item.metadata.uid, { name: nameOf(item), signature: signatureOf(item) }]),
  );
  const binaryData = { inventory: gzipSync(JSON.stringify(inventory)).toString('base64') };
  await cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: stored, data: { trial }, binaryData });
}

/**
 * Deletes all that has appeared since `recordInventory`, of any kind and in any namespace. The trial's own
 * `namespaces` are emptied and kept, as Kubernetes takes five seconds to remove one. Call it until nothing remains.
 */
export async function reset(cluster: Kube, trial: string, namespaces: string[]): Promise<Reset> {
  const [record, items] = await Promise.all([cluster.get(configMaps, stored), inventoryOf(cluster)]);
  if (record?.data?.trial !== trial || !record.binaryData?.inventory)
    return { tainted: `ConfigMap ${keyOf(stored)}, the record of what the cluster held before, is gone` };
  const before = JSON.parse(gunzipSync(Buffer.from(record.binaryData.inventory, 'base64')).toString()) as Inventory;
  const present = new Map(items.map((item) => [item.metadata.uid, item]));
  for (const [uid, { name, signature }] of Object.entries(before)) {
    const item = present.get(uid);
    if (!item || signatureOf(item) !== signature) return { tainted: `${name} was ${item ? 'changed' : 'deleted'}` };
  }

  const isAdded = (item: Item, depth = 0): boolean => {
    if (!isOwned(item)) return !before[item.metadata.uid] && madeForTrial(item, namespaces);
    const owners = (item.metadata.ownerReferences ?? []).map(({ uid }) => present.get(uid));
    return depth < 10 && owners.every((owner) => !owner || isAdded(owner, depth + 1));
  };
  const added = items.filter((item) => isAdded(item));
  const stuck = added.some(({ resource: { kind } }) => kind === 'Pod') ? undefined : added.find(awaitsOperator);
  if (stuck) return { tainted: `${nameOf(stuck)} is held by a finalizer whose controller is gone` };
  await Promise.all(added.map((item) => remove(cluster, item)));
  return { remaining: added.map(nameOf) };
}

async function remove(cluster: Kube, { resource: kind, metadata }: Item): Promise<unknown> {
  if (kind.kind === 'Pod') return cluster.remove(kind, metadata, { uid: metadata.uid }, shortestGrace);
  return metadata.deletionTimestamp ? undefined : cluster.remove(kind, metadata, { uid: metadata.uid });
}

function madeForTrial(item: Item, namespaces: string[]): boolean {
  const { resource: kind, metadata } = item;
  const { name, labels = {}, annotations = {}, managedFields = [] } = metadata;
  // Kubernetes' own controllers make these for a StatefulSet. A volume goes after its claim, by its reclaim policy.
  if (kind.kind === 'PersistentVolumeClaim') return true;
  if (kind.kind === 'PersistentVolume') return annotations['pv.kubernetes.io/provisioned-by'] === undefined;
  if (kind.kind === 'Node' || 'addonmanager.kubernetes.io/mode' in labels) return false;
  if (kind.kind === 'Namespace' && namespaces.includes(name))
    return Object.keys(labels).length > 1 || Object.keys(annotations).length > 0;
  if (managersOf(item).length > 0) return true;
  // An object with no fields of its own has no managers, whoever made it.
  return managedFields.length === 0 && !(kind.kind === 'ServiceAccount' && isKubernetesAccount(item));
}

function isKubernetesAccount({ metadata: { name, namespace } }: Item): boolean {
  return name === 'default' || namespace === 'kube-system';
}

function isOwned({ metadata }: Item): boolean {
  return (metadata.ownerReferences?.length ?? 0) > 0;
}

/** What comes and goes without any trial's doing, such as the last trial's volumes. */
function isTransient({ resource: { kind }, metadata }: Item): boolean {
  const provisioned = kind === 'PersistentVolume' && metadata.annotations?.['pv.kubernetes.io/provisioned-by'];
  return Boolean(provisioned || metadata.deletionTimestamp) || keyOf(metadata) === keyOf(stored);
}

function awaitsOperator({ resource: { apiVersion }, metadata: { deletionTimestamp, finalizers = [] } }: Item): boolean {
  const isCustom = /\..*\//.test(apiVersion) && !/\.(k8s|gke)\.io\//.test(apiVersion);
  return isCustom && deletionTimestamp !== undefined && finalizers.some((each) => each !== 'foregroundDeletion');
}

function managersOf({ metadata: { managedFields = [] } }: Item): string[] {
  const managers = managedFields
    .filter(({ subresource }) => subresource !== 'status')
    .map(({ manager = '' }) => manager);
  return [...new Set(managers)].filter((manager) => !systemManagers.test(manager)).sort();
}

/** Changes when someone new writes to the object, or when its spec or labels change. */
function signatureOf(item: Item): string {
  const { generation, labels } = item.metadata;
  return shortHash(JSON.stringify([generation, labels, managersOf(item)]));
}

function nameOf({ resource: { kind }, metadata }: Item): string {
  return `${kind} ${keyOf(metadata)}`;
}
