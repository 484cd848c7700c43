import type { ClusterType } from '../../api/experiment/cluster.ts';
import { variantNames } from '../../api/comparison/variants.ts';
import type { Comparison, ComparisonManifest } from '../../api/comparison/comparison.ts';
import { localDefaults, type OperatorConfig } from '../../api/config/config.ts';
import { formatCost, hourlyCost, mayBeBilled } from '../../api/cost.ts';
import { formatDuration, hour } from '../../api/duration.ts';
import { type ExperimentManifest, ttlOf } from '../../api/experiment/experiment.ts';
import { apiVersion } from '../../api/names.ts';
import { formatProblem } from '../../api/problems.ts';
import { experimentSpecOf, type RunManifest, runSpecOf } from '../../api/run-manifest.ts';
import { remoteProviders } from '../../providers/registry.ts';
import {
  childTtl,
  holderExperiment,
  lentTargets,
  trialExperiment,
  trialName,
} from '../../lifecycle/comparison/children.ts';
import { maskCredentials } from '../../manifests/mask.ts';
import { nothingOnHub, resolveExperiment } from '../../manifests/resolve.ts';
import { yamlOf } from '../../manifests/yaml/write.ts';
import { previewRun } from '../../operator/experiment/preview.ts';
import { hubLookup } from '../../operator/lookup.ts';
import { type Context, type HubOptions, printJson } from '../context.ts';
import { hubPolicyProblems } from '../../client/hub-policy.ts';
import { openHub } from '../../client/hub.ts';
import { loadForRun } from '../../client/load.ts';
import { painter, printable } from '../output/terminal.ts';

export type PlanOptions = HubOptions & { cluster?: ClusterType; json?: boolean };

/** One Experiment of the plan. */
type Part = { title: string; experiment: ExperimentManifest };

type Estimate = { currency: string; hourly?: number; untilTtl?: number };

export async function plan(context: Context, path: string, options: PlanOptions): Promise<number> {
  const project = await loadForRun(context, path, options);
  const { manifest } = project;
  const { namespace = 'default' } = manifest.metadata;
  const hub = await openHub(context, options);
  try {
    const config = (await hub?.config()) ?? localDefaults();
    const lookup = hub ? hubLookup(hub.kube, namespace) : nothingOnHub;
    await project.check({ lookup, config, preview: true });

    const providers = remoteProviders({ hub: hub?.kube, config, env: context.env });
    const warnings = new Set((await hubPolicyProblems(manifest, { lookup, config })).map(formatProblem));
    const sections = [{ title: `The ${manifest.kind}, as it is sent`, objects: [manifest] as object[] }];
    for (const { title, experiment } of partsOf(manifest)) {
      const { frozen } = await resolveExperiment(experiment.spec, { lookup, config });
      const preview = await previewRun(experiment, { config, providers, frozen });
      sections.push({ title, objects: preview.objects });
      for (const warning of preview.warnings) warnings.add(warning);
    }

    const paint = painter(context.stderr, context.env);
    for (const warning of warnings) context.stderr.write(`${paint('yellow', `warning: ${printable(warning)}`)}\n`);
    const shown = maskCredentials(sections).filter(({ objects }) => objects.length);
    const cost = estimateOf(manifest, config);
    if (options.json)
      printJson(context, { objects: shown.flatMap(({ objects }) => objects), cost, warnings: [...warnings] });
    else
      context.stdout.write(
        `${shown.map(({ title, objects }) => `# ${title}\n${yamlOf(objects)}`).join('---\n')}# ${costLine(manifest, cost)}\n`,
      );
    return 0;
  } finally {
    await hub?.close();
  }
}

function partsOf(manifest: RunManifest): Part[] {
  const run = runSpecOf(manifest);
  if (run.kind === 'Comparison') return comparisonParts({ ...manifest, kind: run.kind, spec: run.spec });
  const experiment = { ...manifest, kind: 'Experiment', spec: experimentSpecOf(manifest) } as const;
  return [{ title: `What ${manifest.kind === 'Schedule' ? 'each' : 'the'} run creates`, experiment }];
}

/** The trials of a variant differ only in their names, so one of each is shown. */
function comparisonParts(manifest: ComparisonManifest): Part[] {
  const { name = `${manifest.metadata.generateName}xxxxx`, namespace = 'default' } = manifest.metadata;
  const metadata = { name, namespace, uid: '', resourceVersion: '', generation: 1, creationTimestamp: '' };
  const comparison: Comparison = { ...manifest, metadata };
  const ttl = childTtl(comparison);
  const part = (title: string, { metadata, spec }: Pick<ExperimentManifest, 'metadata' | 'spec'>): Part => ({
    title,
    experiment: { apiVersion, kind: 'Experiment', metadata, spec },
  });
  const count = manifest.spec.trials + manifest.spec.warmup;
  const trials = variantNames(manifest.spec).map((variant, index) => {
    const trial = { number: index + 1, variant, experiment: trialName(comparison, index + 1) };
    return part(
      `What each of the ${count} trials of ${JSON.stringify(variant)} creates`,
      trialExperiment(comparison, trial, ttl),
    );
  });
  const isShared = lentTargets(manifest.spec).length > 0;
  return [...(isShared ? [part('What the trials share', holderExperiment(comparison, ttl))] : []), ...trials];
}

function lifetimeOf(manifest: RunManifest): number {
  return ttlOf(runSpecOf(manifest).spec);
}

function estimateOf(manifest: RunManifest, { prices, providers }: OperatorConfig): Estimate {
  const { currency, hourly } = hourlyCost(experimentSpecOf(manifest), prices, providers);
  if (hourly === undefined) return { currency };
  const run = runSpecOf(manifest);
  const total = hourly * (run.kind === 'Comparison' ? run.spec.parallelism : 1);
  return { currency, hourly: total, untilTtl: (total * lifetimeOf(manifest)) / hour };
}

function costLine(manifest: RunManifest, { currency, hourly, untilTtl }: Estimate): string {
  if (!hourly && !mayBeBilled(experimentSpecOf(manifest)))
    return 'Estimated cost: none, since no cloud cluster is created';
  if (hourly === undefined)
    return "Estimated cost: unknown, since the hub's configuration has no price for these machines";
  const ttl = formatDuration(lifetimeOf(manifest));
  return `Estimated cost: ${formatCost(hourly, currency)} an hour; ${formatCost(untilTtl, currency)} if it stays up for its whole TTL of ${ttl}`;
}
