import type { Bundle } from '../../api/experiment/bundle.ts';
import { slotCount, trialsAtOnce } from '../../api/comparison/design.ts';
import { comparisonProblems } from '../../api/comparison/problems.ts';
import { type VariantSpec, variantSpecs } from '../../api/comparison/variants.ts';
import type { Comparison } from '../../api/comparison/comparison.ts';
import type { OperatorConfig } from '../../api/config/config.ts';
import { hourlyCost } from '../../api/cost.ts';
import type { Problem } from '../../api/problems.ts';
import { refused } from '../../lifecycle/admission.ts';
import type { Admission } from '../../lifecycle/comparison/draft.ts';
import { inComparison, policyProblems, repositoryProblems } from '../../lifecycle/policy.ts';
import { type Lookup, resolveExperiment } from '../../manifests/resolve.ts';
import { interleavingObstacle } from '../../workflows/k6/interleaving.ts';
import { desiredObjectsOf, repositoriesOf } from '../experiment/desired-objects.ts';

/** Checks every variant as its trials will be checked, so that no cluster is made for a comparison that cannot run. */
export async function admitComparison(
  comparison: Comparison,
  config: OperatorConfig,
  lookup: Lookup,
): Promise<Admission> {
  const { metadata, spec } = comparison;
  const mistakes = comparisonProblems(spec).filter(({ warning }) => !warning);
  if (mistakes.length > 0) return refused('Invalid', mistakes);

  const { ttl, ttlDays, budget } = spec;
  const variants = variantSpecs(spec);
  const forbidden = policyProblems({ ...spec.template, ttl, ttlDays, budget }, metadata.namespace, config);
  if (forbidden.length > 0) return refused('Denied', forbidden.map(inComparison));
  const { maxConcurrent = Infinity } = config.policy;
  if (slotCount(spec) > maxConcurrent) {
    const message = `interleaving runs ${slotCount(spec)} Experiments at once, and this namespace may run ${maxConcurrent}. Use method: paired`;
    return refused('Denied', [{ path: ['spec', 'method'], message }]);
  }

  const found: Bundle[] = [];
  for (const variant of variants) {
    const { frozen, problems } = await resolveExperiment(variant.spec, { lookup, config });
    if (spec.method === 'interleaved' && problems.every(({ warning }) => warning)) {
      const message = interleavingObstacle(variant.spec, frozen, config);
      if (message) return refused('Invalid', [{ path: ['spec', 'method'], message }]);
    }
    const invalid = problems.filter(({ warning }) => !warning);
    if (invalid.length > 0)
      return refused(
        'Invalid',
        invalid.map((problem) => inVariant(variant, problem)),
      );
    const trial = {
      ...comparison,
      kind: 'Experiment',
      spec: variant.spec,
      status: { phase: 'Pending', frozen },
    } as const;
    const foreign = repositoryProblems(repositoriesOf(desiredObjectsOf(trial, config).targets), config);
    if (foreign.length > 0) return refused('Denied', foreign);
    found.push(frozen);
  }

  const { currency, hourly } = hourlyCost(spec.template, config.prices, config.providers);
  const frozen = {
    components: distinct(found.flatMap(({ components = [] }) => components)),
    workflowTemplates: distinct(found.flatMap(({ workflowTemplates = [] }) => workflowTemplates)),
  };
  return {
    kind: 'granted',
    frozen,
    cost: { currency, hourly: hourly === undefined ? undefined : hourly * trialsAtOnce(spec) },
  };
}

function inVariant({ pathOf }: VariantSpec, problem: Problem): Problem {
  return problem.within ? problem : { ...problem, path: pathOf(problem.path) };
}

function distinct<T extends { name: string; clusterScope?: boolean }>(items: T[]): T[] {
  return [...new Map(items.map((item) => [`${item.name} ${item.clusterScope ?? false}`, item])).values()];
}
