// Writes comparison.json to the hub's store. Each trial's own result is there too, under the trial's UID.
import { comparisonFile, resultOf } from '../../analysis/result.ts';
import { variantNames } from '../../api/comparison/variants.ts';
import type { Comparison } from '../../api/comparison/comparison.ts';
import { resultPrefix } from '../../api/config/store.ts';
import { storedResult } from '../../results/collect/collect.ts';
import { maskComparison } from '../../results/mask-comparison.ts';
import type { Store } from '../../results/store/store.ts';

export type ComparisonStore = { urlOf(uid: string): string; put(comparison: Comparison): Promise<void> };

const timeoutMs = 30_000;

export function comparisonStore(store: Store): ComparisonStore {
  return {
    urlOf: (uid) => store.urlOf(uid),
    async put(comparison) {
      const { metadata, spec, status } = comparison;
      const signal = AbortSignal.timeout(timeoutMs);
      // A trial's stored result shows which of its variant's parameters are a Secret's values.
      const samples = await Promise.all(
        variantNames(spec).map(async (name) => {
          const own = status?.trials?.filter(({ variant, uid }) => variant === name && uid) ?? [];
          const { uid } = own.find(({ outcome }) => outcome === 'passed') ?? own[0] ?? {};
          return uid === undefined ? undefined : storedResult(store, uid, signal);
        }),
      );
      const known = samples.filter((sample) => sample !== undefined);
      const result = maskComparison(resultOf(comparison), comparison, known);
      await store.put(resultPrefix(metadata.uid) + comparisonFile, `${JSON.stringify(result, null, 2)}\n`, signal);
    },
  };
}
