// The operator's caches of Petri's own kinds.
import { type Comparison, comparisons } from '../api/comparison/comparison.ts';
import type { Experiment } from '../api/experiment/experiment.ts';
import type { StoredMetadata } from '../api/fields.ts';
import { experiments } from '../api/resources.ts';
import { type Schedule, schedules } from '../api/schedule.ts';
import { keyOf, type KubeObject } from '../kube/objects.ts';
import { isFinished } from '../lifecycle/owned.ts';
import { Cache } from '../runtime/cache.ts';

/** An Experiment, a Comparison or a Schedule, as the API server holds it. */
export type StoredObject = KubeObject & { metadata: StoredMetadata; status?: Record<string, unknown> };

/** In `experiments` and `comparisons`, `indexed(uid)` gives the objects whose controlling owner has that UID. */
export type Caches = { experiments: Cache<Experiment>; comparisons: Cache<Comparison>; schedules: Cache<Schedule> };

export function createCaches(): Caches {
  const index = (object: KubeObject): string | undefined => controllerOf(object)?.uid;
  return {
    experiments: new Cache<Experiment>(experiments, { trim, index }),
    comparisons: new Cache<Comparison>(comparisons, { index }),
    schedules: new Cache<Schedule>(schedules),
  };
}

export function controllerOf({
  metadata,
}: Pick<KubeObject, 'metadata'>): { kind: string; name: string; uid: string } | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

/** Gives `enqueue` the key of an object in `cache` whenever that object changes, or an object that it owns does. */
export function onChangeOfKindOrOwned<T extends StoredObject>(
  { experiments, comparisons }: Caches,
  cache: Cache<T>,
  enqueue: (key: string, isNew?: boolean) => void,
): void {
  // An object that is gone is enqueued too, which cancels the timer for its TTL.
  cache.onChange(({ metadata, status }) => enqueue(keyOf(metadata), !status && !metadata.ownerReferences));
  for (const owned of [experiments, comparisons]) {
    owned.onChange(({ metadata }: StoredObject) => {
      const owner = controllerOf({ metadata });
      if (owner?.kind === cache.resource.kind) enqueue(keyOf({ namespace: metadata.namespace, name: owner.name }));
    });
  }
}

/** A hub keeps thousands of finished Experiments, and the operator never reads these parts of them again. */
function trim(experiment: Experiment): Experiment {
  delete experiment.metadata.annotations?.['kubectl.kubernetes.io/last-applied-configuration'];
  if (!isFinished(experiment) || !experiment.status) return experiment;
  return {
    ...experiment,
    spec: { ...experiment.spec, bundle: undefined },
    status: { ...experiment.status, frozen: undefined, targets: undefined },
  };
}
