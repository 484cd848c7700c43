// A branch, a tag or a range of chart versions can move. A Comparison holds each to what its first trial deployed.
import * as z from 'zod';
import { shortHash } from '../api/names.ts';
import type { Delivery } from './deliveries.ts';
import type { ArgoSource } from './sources.ts';

/** Revisions, by `sourceKey`. */
export type Pins = Record<string, string>;

const pinsSchema = z.record(z.string(), z.string());

/** Two folders of one branch have one key, so that they come from one commit. */
function sourceKey({ repoURL, chart, targetRevision }: ArgoSource): string {
  return shortHash(JSON.stringify([repoURL.toLowerCase().replace(/(\.git)?\/?$/, ''), chart, targetRevision]));
}

/** `annotation` holds the pins as JSON. Anyone can edit it, so other text pins nothing. */
export function pinned(delivery: Delivery, annotation: string | undefined): Delivery {
  if (annotation === undefined) return delivery;
  try {
    const pins = pinsSchema.parse(JSON.parse(annotation));
    const sources = delivery.sources.map((source) => ({
      ...source,
      targetRevision: pins[sourceKey(source)] ?? source.targetRevision,
    }));
    return { ...delivery, sources };
  } catch {
    return delivery;
  }
}

/** The pins for those sources that named something other than the revision that Argo CD deployed. */
export function pinsOf({ sources }: Delivery, revisions: string[]): Pins {
  return Object.fromEntries(
    sources.flatMap((source, index) => {
      const revision = revisions[index];
      return revision && revision !== source.targetRevision ? [[sourceKey(source), revision]] : [];
    }),
  );
}
