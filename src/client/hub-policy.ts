// What a hub's policy would refuse, for `plan` and `validate` to say beforehand.
import { mergeBundles } from '../api/experiment/bundle.ts';
import type { Problem } from '../api/problems.ts';
import { experimentSpecOf, type RunManifest, runSpecOf, variantsOf } from '../api/run-manifest.ts';
import { deliveriesOf } from '../delivery/deliveries.ts';
import { inComparison, policyProblems, repositoryProblems } from '../lifecycle/policy.ts';
import { pendingRepository } from '../manifests/local/local-component.ts';
import { resolveExperiment } from '../manifests/resolve.ts';
import type { ValidationContext } from '../manifests/run.ts';

export async function hubPolicyProblems(
  manifest: RunManifest,
  { lookup, config }: ValidationContext,
): Promise<Problem[]> {
  const run = runSpecOf(manifest);
  // A Comparison has the TTL and the budget of all its trials.
  const { ttl, ttlDays, budget } = run.spec;
  const { namespace = 'default' } = manifest.metadata;
  const problems = policyProblems({ ...experimentSpecOf(manifest), ttl, ttlDays, budget }, namespace, config)
    .map((problem) => (run.kind === 'Comparison' ? inComparison(problem) : problem))
    .map((problem) => ({ ...problem, path: run.pathOf(problem.path) }));
  if (config.policy.repositories.includes('*')) return problems;

  const repositories = new Set<string>();
  for (const { spec } of variantsOf(manifest)) {
    const { components } = mergeBundles(spec.bundle, (await resolveExperiment(spec, { lookup, config })).frozen);
    for (const { sources } of spec.targets.flatMap((target) => deliveriesOf(target, components)))
      for (const { repoURL } of sources) if (repoURL && repoURL !== pendingRepository) repositories.add(repoURL);
  }
  return [...problems, ...repositoryProblems([...repositories], config)];
}
