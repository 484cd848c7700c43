// What a trial of an interleaved Comparison is told about its share of the round's load.
import * as z from 'zod';
import { comparisonKeys } from './comparison.ts';

const slices = z.object({
  /** From 1. */
  slot: z.int().min(1),
  slots: z.int().min(1),
  /** With the time, it decides which slot owns each slice. */
  seed: z.int(),
  /** Zero loads all variants at once. */
  sliceMs: z.int().min(0),
  /** The round only finds out how long a slice must be, so its load may be cut short. */
  isProbe: z.boolean(),
});

export type Slices = z.infer<typeof slices>;

/** For the first round, when nothing is known of the load. */
export const firstSliceMs = 250;

/** A metric of each interleaved trial: the slice that its iterations need. */
export const neededSliceMetric = 'needed_slice';

/** The operator creates this ConfigMap in each trial's namespace once all the trials of a round are ready. */
export const loadStartName = 'petri-load-start';

/** Undefined for any other Experiment. Anyone can edit the annotation, so other text says nothing. */
export function slicesOf({ annotations }: { annotations?: Record<string, string> }): Slices | undefined {
  const text = annotations?.[comparisonKeys.slices];
  try {
    return text === undefined ? undefined : slices.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
