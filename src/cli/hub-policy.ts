// What a hub's policy would refuse, for `plan` and `validate` to say beforehand.
import { mergeBundles } from '../api/bundle.ts';
import { variantSpecs } from '../api/comparison-variants.ts';
import type { Problem } from '../api/problems.ts';
import { deliveriesOf } from '../delivery/deliveries.ts';
import { policyProblems, repositoryProblems } from '../lifecycle/policy.ts';
import { pendingRepository } from '../manifests/local-component.ts';
import type { RunManifest } from '../manifests/objects.ts';
import { resolveExperiment } from '../manifests/resolve.ts';
import { experimentSpecOf, type Hub } from '../manifests/run.ts';

export async function hubPolicyProblems(manifest: RunManifest, { lookup, config }: Hub): Promise<Problem[]> {
  const template = experimentSpecOf(manifest);
  // A Comparison has the TTL and the budget of all its trials.
  const { ttl, ttlDays, budget } = manifest.kind === 'Comparison' ? manifest.spec : template;
  const isInTemplate = ({ path }: Problem): boolean =>
    manifest.kind === 'Schedule' || (manifest.kind === 'Comparison' && path[1] === 'targets');
  const { namespace = 'default' } = manifest.metadata;
  const problems = policyProblems({ ...template, ttl, ttlDays, budget }, namespace, config).map((problem) =>
    isInTemplate(problem) ? { ...problem, path: problem.path.toSpliced(1, 0, 'template') } : problem,
  );
  if (config.policy.repositories.includes('*')) return problems;

  const repositories = new Set<string>();
  for (const { spec } of manifest.kind === 'Comparison' ? variantSpecs(manifest.spec) : [{ spec: template }]) {
    const { components } = mergeBundles(spec.bundle, (await resolveExperiment(spec, { lookup, config })).frozen);
    for (const { sources } of spec.targets.flatMap((target) => deliveriesOf(target, components)))
      for (const { repoURL } of sources) if (repoURL && repoURL !== pendingRepository) repositories.add(repoURL);
  }
  return [...problems, ...repositoryProblems([...repositories], config)];
}
