// What the Experiments that a Comparison or a Schedule makes have in common.
import type { Experiment, ExperimentSpec } from '../api/experiment.ts';
import type { StoredMetadata } from '../api/fields.ts';
import { annotations, apiVersion, finalizer, type Marks } from '../api/names.ts';

type Reference = { apiVersion: string; kind: string; name: string; uid: string; controller: boolean };

export type NewExperiment = {
  apiVersion: string;
  kind: 'Experiment';
  metadata: Marks & { name: string; namespace: string; finalizers: string[]; ownerReferences: Reference[] };
  spec: ExperimentSpec;
};

export function offspringOf(
  { kind, metadata: parent }: { kind: string; metadata: StoredMetadata },
  child: Marks & { name: string; spec: ExperimentSpec },
): NewExperiment {
  // The parent's other marks stay behind: a GitOps tool would take its own for a sign that it may prune the child.
  const images = parent.annotations?.[annotations.images];
  return {
    apiVersion,
    kind: 'Experiment',
    metadata: {
      name: child.name,
      namespace: parent.namespace,
      labels: child.labels,
      annotations: { ...(images && { [annotations.images]: images }), ...child.annotations },
      finalizers: [finalizer],
      ownerReferences: [{ apiVersion, kind, name: parent.name, uid: parent.uid, controller: true }],
    },
    spec: child.spec,
  };
}

/** All that it made is gone, and its result is written. */
export function isFinished({ metadata, status }: Experiment): boolean {
  return status?.timeline?.cleanedUp !== undefined && !metadata.finalizers?.includes(finalizer);
}

export function wasAskedToEnd({ metadata }: Experiment): boolean {
  return metadata.deletionTimestamp !== undefined || metadata.annotations?.[annotations.end] !== undefined;
}
