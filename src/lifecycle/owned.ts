// The Experiments that a Comparison owns, and the Experiments and Comparisons that a Schedule owns.
import type { Comparison } from '../api/comparison/comparison.ts';
import type { Experiment } from '../api/experiment/experiment.ts';
import type { StoredMetadata } from '../api/fields.ts';
import { annotations, apiVersion, finalizer, hasFinalizer, type LabelsAndAnnotations } from '../api/names.ts';

export type Owned = Experiment | Comparison;

type Reference = { apiVersion: string; kind: string; name: string; uid: string; controller: boolean };

/** An owned object that the API server has yet to store. */
export type NewOwned<T extends Owned = Owned> = {
  apiVersion: string;
  kind: T['kind'];
  metadata: LabelsAndAnnotations & {
    name: string;
    namespace: string;
    finalizers: string[];
    ownerReferences: Reference[];
  };
  spec: T['spec'];
};

export type OwnedAction =
  | { type: 'create'; owned: NewOwned }
  | { type: 'end'; owned: Owned; why: string }
  | { type: 'setTtl'; owned: Owned; ttl: string }
  | { type: 'remove'; owned: Owned };

export function ownedObject<T extends Owned>(
  { kind, metadata: owner }: { kind: string; metadata: StoredMetadata },
  child: LabelsAndAnnotations & { kind: T['kind']; name: string; spec: T['spec'] },
): NewOwned<T> {
  // The owner's other labels and annotations are not copied: a GitOps tool that saw its own would prune the child.
  const keys: string[] = [annotations.images, annotations.revision];
  const inherited = Object.entries(owner.annotations ?? {}).filter(([key]) => keys.includes(key));
  return {
    apiVersion,
    kind: child.kind,
    metadata: {
      name: child.name,
      namespace: owner.namespace,
      labels: child.labels,
      annotations: { ...Object.fromEntries(inherited), ...child.annotations },
      finalizers: [finalizer],
      ownerReferences: [{ apiVersion, kind, name: owner.name, uid: owner.uid, controller: true }],
    },
    spec: child.spec,
  };
}

/** Whether all that the run made is gone and its result is written, so that only its record remains. */
export function isFinished(run: Owned): boolean {
  const end = run.kind === 'Comparison' ? run.status?.endedAt : run.status?.timeline?.cleanedUp;
  return end !== undefined && !hasFinalizer(run);
}

export function wasAskedToEnd({ metadata }: Owned): boolean {
  return metadata.deletionTimestamp !== undefined || metadata.annotations?.[annotations.end] !== undefined;
}
