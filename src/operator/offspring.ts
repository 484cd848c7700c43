// The writes that the Comparison and Schedule controllers share. Each tells the cache what came of it.
import type { Experiment } from '../api/experiment.ts';
import type { StoredMetadata } from '../api/fields.ts';
import { annotations } from '../api/names.ts';
import type { Objects } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { mergePatch } from '../kube/merge-patch.ts';
import type { KubeObject, Ref } from '../kube/objects.ts';
import type { NewExperiment } from '../lifecycle/offspring.ts';
import type { Cache } from '../runtime/cache.ts';
import type { ParentContext } from './parent.ts';

type Stored = KubeObject & { metadata: StoredMetadata; status?: Record<string, unknown> };

/** Trying again will not help. */
export class Refused extends Error {
  override readonly name = 'Refused';
}

/** A live read of an Experiment; undefined unless it exists and this parent controls it. */
export async function findChild(
  { hub, experiments }: ParentContext,
  parentUid: string | undefined,
  ref: Ref,
): Promise<Experiment | undefined> {
  const child = await hub.get(experiments.resource, ref);
  const { ownerReferences = [] }: KubeObject['metadata'] = child?.metadata ?? ref;
  if (!child || !ownerReferences.some(({ uid, controller }) => controller && uid === parentUid)) return undefined;
  experiments.remember(child);
  return child;
}

/** Succeeds too where an earlier try landed and its reply was lost. */
export async function createChild(context: ParentContext, experiment: NewExperiment): Promise<void> {
  const { metadata } = experiment;
  try {
    // The server's answer has the fields that a stored object has.
    context.experiments.remember((await context.hub.create<KubeObject>(experiment)) as Experiment);
  } catch (error) {
    if (hasStatus(error, 400, 413, 422)) throw new Refused(error.message);
    if (!hasStatus(error, 409)) throw error;
    if (!(await findChild(context, metadata.ownerReferences[0]?.uid, metadata)))
      throw new Refused(`the name ${metadata.name} is taken by another Experiment`);
  }
}

export function endChild(context: ParentContext, child: Experiment, why: string): Promise<void> {
  return patchChild(context, child, { metadata: { annotations: { [annotations.end]: why } } });
}

/** The UID in the patch keeps it from reaching a namesake. */
export async function patchChild(
  { hub, experiments }: ParentContext,
  child: Experiment,
  patch: { metadata?: object; spec?: object },
): Promise<void> {
  try {
    const metadata = { ...patch.metadata, uid: child.metadata.uid };
    experiments.remember(await hub.patch(experiments.resource, child.metadata, { ...patch, metadata }));
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
    experiments.forget(child);
  }
}

/** Only the version that was judged, so that an edit at the last moment, such as a longer TTL, wins. */
export async function removeObject<T extends Stored>(hub: Objects, cache: Cache<T>, object: T): Promise<void> {
  const { uid, resourceVersion } = object.metadata;
  const lingering = await hub.remove(cache.resource, object.metadata, { uid, resourceVersion });
  if (lingering) cache.remember(lingering);
  else cache.forget(object);
}

/** Fails with 409 if the object has changed since it was read. It writes nothing where nothing differs. */
export async function writeStatus<T extends Stored>(
  hub: Objects,
  cache: Cache<T>,
  stored: T,
  status: Record<string, unknown>,
): Promise<T> {
  const changes = mergePatch(stored.status ?? {}, status);
  if (!changes) return stored;
  const patch = { metadata: { resourceVersion: stored.metadata.resourceVersion }, status: changes };
  const written = await hub.patch(cache.resource, stored.metadata, patch, 'status');
  cache.remember(written);
  return written;
}

/** Catches the cache up after a write has shown it to be behind. */
export async function reread<T extends Stored>(hub: Objects, cache: Cache<T>, stale: T): Promise<boolean> {
  const live = await hub.get(cache.resource, stale.metadata);
  if (live?.metadata.uid !== stale.metadata.uid) cache.forget(stale);
  if (live) cache.remember(live);
  return live?.metadata.resourceVersion !== stale.metadata.resourceVersion;
}
