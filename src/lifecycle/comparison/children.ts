// The Experiments that a Comparison makes. Each follows from the Comparison alone, so creating one twice is harmless.
import { mergeBundles } from '../../api/experiment/bundle.ts';
import { isShared } from '../../api/experiment/cluster.ts';
import { neededSliceMetric } from '../../api/comparison/slices.ts';
import type { TrialStatus } from '../../api/comparison/status.ts';
import { variantSpecs } from '../../api/comparison/variants.ts';
import { type Comparison, comparisonKeys, type ComparisonSpec } from '../../api/comparison/comparison.ts';
import { formatDuration } from '../../api/duration.ts';
import { type Experiment, ownerFor, timeoutOf, ttlOf } from '../../api/experiment/experiment.ts';
import { annotations, childName, labelValue } from '../../api/names.ts';
import { revisionOf } from '../../api/revision.ts';
import type { Target } from '../../api/experiment/target.ts';
import { type NewOwned, ownedObject } from '../owned.ts';
import { slicesFor } from './rounds.ts';

export function holderName(comparison: Comparison, slot = 1): string {
  return childName(ownerFor(comparison), slot === 1 ? ['clusters'] : ['clusters', String(slot)]);
}

export function trialName(comparison: Comparison, number: number): string {
  return childName(ownerFor(comparison), [String(number).padStart(3, '0')]);
}

/** The targets whose clusters are made once and lent to every trial. */
export function lentTargets({ isolation, template }: ComparisonSpec): Target[] {
  return isolation === 'cluster' ? [] : template.targets.filter(({ cluster }) => !isShared(cluster.type));
}

/** A backstop, long enough that the Comparison's own expiry comes first and can remove things in order. */
export function childTtl({ spec }: Comparison, maxTtl = Infinity): string {
  return formatDuration(Math.min(ttlOf(spec) + timeoutOf(spec.template, 'teardown'), maxTtl));
}

export function holderExperiment(comparison: Comparison, ttl: string, slot = 1): NewOwned<Experiment> {
  const { metadata, spec } = comparison;
  return ownedObject(comparison, {
    kind: 'Experiment',
    name: holderName(comparison, slot),
    labels: { [comparisonKeys.comparison]: labelValue(metadata.name), [comparisonKeys.trial]: 'holder' },
    annotations: {},
    spec: {
      description: `Holds the clusters that the trials of Comparison ${metadata.name} share.`,
      ttl,
      timeouts: spec.template.timeouts,
      targets: lentTargets(spec).map(({ name, cluster, selfHeal }) => ({ name, cluster, selfHeal })),
    },
  });
}

export function trialExperiment(comparison: Comparison, trial: TrialStatus, ttl: string): NewOwned<Experiment> {
  const { metadata, spec, status } = comparison;
  const variant = variantSpecs(spec).find(({ name }) => name === trial.variant);
  if (!variant) throw new Error(`trial ${trial.number} is of "${trial.variant}", which is not a variant`);
  const lent = status?.freshClusters ? [] : lentTargets(spec).map(({ name }) => name);
  const borrowing = (target: Target): Target =>
    lent.includes(target.name)
      ? { ...target, cluster: { ...target.cluster, borrowFrom: holderName(comparison, trial.slot) } }
      : target;
  const slices = slicesFor(comparison, trial);
  const metrics = [...spec.metrics.map(({ name }) => name), ...(slices ? ['cpu_per_request', neededSliceMetric] : [])];
  return ownedObject(comparison, {
    kind: 'Experiment',
    name: trial.experiment,
    labels: { [comparisonKeys.comparison]: labelValue(metadata.name), [comparisonKeys.trial]: String(trial.number) },
    annotations: {
      [comparisonKeys.variant]: trial.variant,
      ...(status?.sources && { [annotations.pins]: JSON.stringify(status.sources) }),
      [comparisonKeys.metrics]: metrics.join(','),
      ...baselineRevision(comparison, trial),
      ...(slices && { [comparisonKeys.slices]: JSON.stringify(slices) }),
    },
    spec: {
      ...variant.spec,
      ttl,
      targets: variant.spec.targets.map(borrowing),
      bundle: mergeBundles(variant.spec.bundle, status?.frozen),
    },
  });
}

/** The baseline's trials under `--against` measure that commit, and not the working tree that their Comparison names. */
function baselineRevision({ metadata, spec }: Comparison, { variant }: TrialStatus): Record<string, string> {
  const { against } = revisionOf(metadata) ?? {};
  const isBaseline = against && spec.variants?.find(({ name }) => name === variant)?.substitutes;
  return isBaseline ? { [annotations.revision]: JSON.stringify({ commit: against.commit }) } : {};
}
