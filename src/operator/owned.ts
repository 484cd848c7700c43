// Reads and writes the objects that a Comparison or a Schedule owns. Each call tells the cache what came of it.
import { annotations } from '../api/names.ts';
import { TerminalError } from '../providers/provider.ts';
import type { Objects } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import type { KubeObject, Ref } from '../kube/objects.ts';
import type { NewOwned, Owned, OwnedAction } from '../lifecycle/owned.ts';
import type { Cache } from '../runtime/cache.ts';
import { controllerOf, type StoredObject } from './caches.ts';
import type { ReconcilerContext } from './context.ts';

/** An owner reference is only a claim, and one from another namespace is not even valid. */
export function cachedOwned<T extends Owned>(cache: Cache<T>, { metadata: { uid, namespace } }: StoredObject): T[] {
  return cache.indexed(uid).filter(({ metadata }) => metadata.namespace === namespace);
}

/** A live read. Undefined unless the object exists and its controlling owner has `ownerUid`. */
export async function findOwned<T extends Owned>(
  hub: Objects,
  cache: Cache<T>,
  ownerUid: string | undefined,
  ref: Ref,
): Promise<T | undefined> {
  const object = await hub.get(cache.resource, ref);
  if (!object || controllerOf(object)?.uid !== ownerUid) return undefined;
  cache.remember(object);
  return object;
}

export function cacheOf(context: ReconcilerContext, kind: Owned['kind']): Cache<Owned> {
  return (kind === 'Comparison' ? context.comparisons : context.experiments) as Cache<Owned>;
}

export function executeOnOwned(context: ReconcilerContext, action: OwnedAction): Promise<void> {
  const { hub } = context;
  const cache = cacheOf(context, action.owned.kind);
  switch (action.type) {
    case 'create':
      return create(hub, cache, action.owned);
    case 'end':
      return patch(hub, cache, action.owned, { metadata: { annotations: { [annotations.end]: action.why } } });
    case 'setTtl':
      return patch(hub, cache, action.owned, { spec: { ttl: action.ttl } });
    case 'remove':
      return removeObject(hub, cache, action.owned);
  }
}

/** Deletes only the version that the planner saw, so that an edit at the last moment, such as a longer TTL, wins. */
export async function removeObject<T extends StoredObject>(hub: Objects, cache: Cache<T>, object: T): Promise<void> {
  const { uid, resourceVersion } = object.metadata;
  const lingering = await hub.remove(cache.resource, object.metadata, { uid, resourceVersion });
  if (lingering) cache.remember(lingering);
  else cache.forget(object);
}

/** Also succeeds where an earlier try created the object and its reply was lost. */
async function create(hub: Objects, cache: Cache<Owned>, object: NewOwned): Promise<void> {
  const { kind, metadata } = object;
  try {
    // The server's answer has the fields that a stored object has.
    cache.remember((await hub.create<KubeObject>(object)) as Owned);
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
    if (!(await findOwned(hub, cache, metadata.ownerReferences[0]?.uid, metadata)))
      throw new TerminalError(`the name ${metadata.name} is taken by another ${kind}`);
  }
}

/** The UID makes the patch fail if another object has since taken the name. */
async function patch(
  hub: Objects,
  cache: Cache<Owned>,
  object: Owned,
  change: { metadata?: object; spec?: object },
): Promise<void> {
  try {
    const metadata = { ...change.metadata, uid: object.metadata.uid };
    cache.remember(await hub.patch(cache.resource, object.metadata, { ...change, metadata }));
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
    cache.forget(object);
  }
}
