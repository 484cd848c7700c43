// How a provider tells what it made from everything else.
import { group, labels, type LabelsAndAnnotations, ownerMetadata, ownerOf } from '../api/names.ts';
import type { Kube } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { type KubeObject, type Resource, resourceOf } from '../kube/objects.ts';
import { type ClusterId, TerminalError } from './provider.ts';

/** Only the provider named may delete what carries this: it alone knows the order. */
const providerLabel = `${group}/provider`;

/** Set before anything is deleted, so that a half-deleted cluster is never taken for a half-made one. */
export const deletingAnnotation = `${group}/deleting`;

export function providerMetadata(
  type: string,
  { owner, target }: ClusterId,
  more: Record<string, string> = {},
): LabelsAndAnnotations {
  const ofOwner = ownerMetadata(owner, target);
  return { ...ofOwner, labels: { ...more, ...ofOwner.labels, [providerLabel]: type } };
}

export function selectorOf(type: string, id?: ClusterId): string {
  const all = `${providerLabel}=${type}`;
  return id ? `${all},${labels.uid}=${id.owner.uid},${labels.target}=${id.target}` : all;
}

export function idOf({ metadata }: KubeObject): ClusterId | undefined {
  const owner = ownerOf(metadata);
  const target = metadata.labels?.[labels.target];
  return owner && target ? { owner, target } : undefined;
}

export function idKey({ owner, target }: ClusterId): string {
  return `${owner.uid}/${target}`;
}

export function distinctIds(objects: KubeObject[]): ClusterId[] {
  const ids = objects.flatMap((object) => idOf(object) ?? []);
  return [...new Map(ids.map((id) => [idKey(id), id])).values()];
}

export function belongsTo(object: KubeObject | undefined, { owner }: ClusterId): object is KubeObject {
  const ofOwner = object?.metadata.labels;
  return ofOwner?.[labels.uid] === owner.uid && ofOwner[providerLabel] !== undefined;
}

/** Creates the object unless this run already has. One of the same name that is not ours is left alone. */
export async function createOwn(
  kube: Kube,
  object: KubeObject,
  id: ClusterId,
  resource = resourceOf(object),
): Promise<KubeObject> {
  const { kind, metadata } = object;
  try {
    return await kube.create(object, { resource });
  } catch (error) {
    const refused = hasStatus(error, 400, 422) || (hasStatus(error, 403) && !/being terminated/.test(error.message));
    if (refused) throw new TerminalError(`${kind} ${metadata.name} was refused: ${error.message}`);
    if (!hasStatus(error, 409)) throw error;
    const present = await kube.get(resource, metadata);
    if (!present) throw error;
    if (!belongsTo(present, id)) throw new TerminalError(`${kind} ${metadata.name} exists, and is not this run's`);
    return present;
  }
}

/** Deletes that very object, and not a later one of its name. Resolves with whether it is gone. */
export async function removeOwn(kube: Kube, resource: Resource, { metadata }: KubeObject): Promise<boolean> {
  return !metadata.deletionTimestamp && !(await kube.remove(resource, metadata, { uid: metadata.uid }));
}

export async function annotate(kube: Kube, object: KubeObject, key: string, value: string): Promise<void> {
  const { uid, annotations } = object.metadata;
  if (annotations?.[key] === value) return;
  await kube.patch(resourceOf(object), object.metadata, { metadata: { uid, annotations: { [key]: value } } });
}

export function isBeingDeleted({ metadata }: KubeObject): boolean {
  return metadata.deletionTimestamp !== undefined || metadata.annotations?.[deletingAnnotation] !== undefined;
}

/** Google's labels take only lower-case letters, digits, `_` and `-`. A label that cannot be changed later gets no expiry. */
export function cloudLabels(
  { owner, target, expiresAt }: ClusterId & { expiresAt?: Date },
  more: Record<string, string>,
): Record<string, string> {
  const own = {
    'petri-experiment': owner.name,
    'petri-namespace': owner.namespace,
    'petri-target': target,
    'petri-uid': owner.uid,
    ...(expiresAt && { 'petri-expires': String(Math.ceil(expiresAt.getTime() / 1000)) }),
  };
  const value = (text: string): string =>
    text
      .toLowerCase()
      .replace(/[^a-z0-9_-]/g, '_')
      .slice(0, 63);
  return { ...more, ...Object.fromEntries(Object.entries(own).map(([key, text]) => [key, value(text)])) };
}
