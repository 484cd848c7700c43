import { shortHash } from '../api/names.ts';

export type Slot = { variant: string; warmup: boolean };

/**
 * Rounds of one trial per variant, warm-up first, each round shuffled so that drift hits all variants alike.
 * Sorting by a hash is a fair shuffle, and gives the same order for a seed in every release.
 */
export function trialOrder(variants: string[], design: { trials: number; warmup: number; seed: number }): Slot[] {
  const { trials, warmup, seed } = design;
  return Array.from({ length: warmup + trials }, (_, round) =>
    variants
      .map((variant, index) => ({ variant, lot: Number.parseInt(shortHash(`${seed}/${round - warmup}/${index}`), 16) }))
      .sort((a, b) => a.lot - b.lot)
      .map(({ variant }) => ({ variant, warmup: round < warmup })),
  ).flat();
}
