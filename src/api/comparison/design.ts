// What follows from a Comparison's method: how many rounds it may have, and how many trials run at once.
import type { ComparisonSpec } from './comparison.ts';
import type { Method } from './status.ts';
import { variantCount } from './variants.ts';

/** Each has clusters of its own, and a share of the load's time. */
export const maxInterleavedVariants = 8;

export function methodOf({ method = 'independent' }: { method?: Method }): Method {
  return method;
}

/** Counted rounds. The paired methods stop when the answer is known, so theirs is only a limit. */
export function roundsOf(spec: ComparisonSpec): number {
  return spec.trials ?? (methodOf(spec) === 'independent' ? 10 : 60);
}

/** An interleaved comparison learns from its first round how long a slice must be. */
export function warmupRoundsOf({ method, warmup }: ComparisonSpec): number {
  return method === 'interleaved' ? Math.max(1, warmup) : warmup;
}

export function totalTrials(spec: ComparisonSpec): number {
  return variantCount(spec) * (roundsOf(spec) + warmupRoundsOf(spec));
}

export function trialsAtOnce(spec: ComparisonSpec): number {
  return spec.method === 'interleaved' ? variantCount(spec) : spec.parallelism;
}

/** A slot is one set of the template's clusters. */
export function slotCount(spec: ComparisonSpec): number {
  return spec.method === 'interleaved' ? variantCount(spec) : 1;
}
