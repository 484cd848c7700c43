import { trialOrder } from '../../analysis/order.ts';
import { assess } from '../../analysis/stopping.ts';
import { roundsOf, warmupRoundsOf } from '../../api/comparison/design.ts';
import { variantNames } from '../../api/comparison/variants.ts';
import type { Comparison } from '../../api/comparison/comparison.ts';
import type { Observed } from '../../lifecycle/comparison/draft.ts';
import { needsAdmission } from '../../lifecycle/comparison/plan.ts';
import { maxTtlOf, orUnchecked } from '../check.ts';
import type { ReconcilerContext } from '../context.ts';
import type { ReconcileState } from '../kind.ts';
import { cachedOwned, findOwned } from '../owned.ts';
import { admitComparison } from './admission.ts';
import type { ComparisonStore } from './store.ts';

export async function observeComparison(
  { hub, experiments, config, lookup }: ReconcilerContext,
  comparison: Comparison,
  { attempts }: ReconcileState,
  store: ComparisonStore | undefined,
): Promise<Observed> {
  const { metadata, spec, status } = comparison;
  const { uid, namespace } = metadata;
  const children = cachedOwned(experiments, comparison);
  const cached = new Set(children.map((child) => child.metadata.name));
  // An Experiment that status names and the cache lacks may exist all the same, if the reply to its creation was lost.
  for (const entry of [status?.holder, ...(status?.otherHolders ?? []), ...(status?.trials ?? [])]) {
    if (!entry || entry.cleanedUp || cached.has(entry.experiment)) continue;
    const unseen = await findOwned(hub, experiments, uid, { namespace, name: entry.experiment });
    if (unseen) children.push(unseen);
  }
  return {
    children,
    admission: needsAdmission(comparison)
      ? await orUnchecked(admitComparison(comparison, config, lookup(namespace)))
      : undefined,
    attempts,
    maxTtl: maxTtlOf(config),
    resultsURL: store?.urlOf(uid),
    order: (seed) => trialOrder(variantNames(spec), { trials: roundsOf(spec), warmup: warmupRoundsOf(spec), seed }),
    assess: (trials) => assess(comparison, trials),
  };
}
