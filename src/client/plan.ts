// What a run would create, and what it would cost.
import type { Comparison, ComparisonManifest } from '../api/comparison/comparison.ts';
import { roundsOf, slotCount, trialsAtOnce, warmupRoundsOf } from '../api/comparison/design.ts';
import { placeInRound } from '../lifecycle/comparison/trials.ts';
import { variantNames } from '../api/comparison/variants.ts';
import type { OperatorConfig } from '../api/config/config.ts';
import { hourlyCost } from '../api/cost.ts';
import { hour } from '../api/duration.ts';
import { type ExperimentManifest, ttlOf } from '../api/experiment/experiment.ts';
import { apiVersion } from '../api/names.ts';
import { formatProblem } from '../api/problems.ts';
import { experimentSpecOf, type RunManifest, runSpecOf } from '../api/run-manifest.ts';
import {
  childTtl,
  holderExperiment,
  lentTargets,
  trialExperiment,
  trialName,
} from '../lifecycle/comparison/children.ts';
import { maskCredentials } from '../manifests/mask.ts';
import { resolveExperiment } from '../manifests/resolve.ts';
import { yamlOf } from '../manifests/yaml/write.ts';
import { previewRun } from '../operator/experiment/preview.ts';
import { remoteProviders } from '../providers/registry.ts';
import { hubPolicyProblems } from './hub-policy.ts';
import { withHubContext } from './hub.ts';
import type { Plan } from './library/types.ts';
import type { LoadedProject } from './loaded-project.ts';
import type { Session } from './session.ts';

/** One Experiment of the plan. */
type PlannedExperiment = { title: string; experiment: ExperimentManifest };

export type Estimate = { currency: string; hourly?: number; untilTtl?: number };

export type RunPlan = { sections: { title: string; objects: object[] }[]; cost: Estimate; warnings: string[] };

export function planProject(session: Session, project: LoadedProject): Promise<RunPlan> {
  const { manifest } = project;
  return withHubContext(session, manifest.metadata.namespace ?? 'default', async (context, hub) => {
    const { config } = context;
    await project.check({ ...context, preview: true }, session);
    const providers = remoteProviders({ hub, config, env: session.env });
    const warnings = new Set((await hubPolicyProblems(manifest, context)).map(formatProblem));
    const sections = [{ title: `The ${manifest.kind}, as it is sent`, objects: [manifest] as object[] }];
    for (const { title, experiment } of partsOf(manifest)) {
      const { frozen } = await resolveExperiment(experiment.spec, context);
      const preview = await previewRun(experiment, { config, providers, frozen });
      sections.push({ title, objects: preview.objects });
      for (const warning of preview.warnings) warnings.add(warning);
    }
    const shown = maskCredentials(sections).filter(({ objects }) => objects.length);
    return { sections: shown, cost: estimateOf(manifest, config), warnings: [...warnings] };
  });
}

/** As the library returns a plan, and as `--json` prints it. */
export function flatPlan({ sections, cost, warnings }: RunPlan): Plan {
  return { objects: sections.flatMap(({ objects }) => objects as Plan['objects']), cost, warnings };
}

export function planYaml({ sections }: RunPlan): string {
  return sections.map(({ title, objects }) => `# ${title}\n${yamlOf(objects)}`).join('---\n');
}

function partsOf(manifest: RunManifest): PlannedExperiment[] {
  const run = runSpecOf(manifest);
  if (run.kind === 'Comparison') return comparisonParts({ ...manifest, kind: run.kind, spec: run.spec });
  const experiment = { ...manifest, kind: 'Experiment', spec: experimentSpecOf(manifest) } as const;
  return [{ title: `What ${manifest.kind === 'Schedule' ? 'each' : 'the'} run creates`, experiment }];
}

/** The trials of a variant differ only in their names, so one of each is shown. */
function comparisonParts(manifest: ComparisonManifest): PlannedExperiment[] {
  const { name = `${manifest.metadata.generateName}xxxxx`, namespace = 'default' } = manifest.metadata;
  const metadata = { name, namespace, uid: '', resourceVersion: '', generation: 1, creationTimestamp: '' };
  const comparison: Comparison = { ...manifest, metadata };
  const ttl = childTtl(comparison);
  const part = (
    title: string,
    { metadata, spec }: Pick<ExperimentManifest, 'metadata' | 'spec'>,
  ): PlannedExperiment => ({
    title,
    experiment: { apiVersion, kind: 'Experiment', metadata, spec },
  });
  const count = roundsOf(manifest.spec) + warmupRoundsOf(manifest.spec);
  const trials = variantNames(manifest.spec).map((variant, index) => {
    const number = index + 1;
    const trial = {
      number,
      variant,
      ...placeInRound(manifest.spec, number),
      experiment: trialName(comparison, number),
    };
    return part(
      `What each of the ${count} trials of ${JSON.stringify(variant)} creates`,
      trialExperiment(comparison, trial, ttl),
    );
  });
  const length = lentTargets(manifest.spec).length > 0 ? slotCount(manifest.spec) : 0;
  const holders = Array.from({ length }, (_, index) =>
    part(
      `What the trials ${length > 1 ? `of slot ${index + 1} ` : ''}share`,
      holderExperiment(comparison, ttl, index + 1),
    ),
  );
  return [...holders, ...trials];
}

export function lifetimeOf(manifest: RunManifest): number {
  return ttlOf(runSpecOf(manifest).spec);
}

function estimateOf(manifest: RunManifest, { prices, providers }: OperatorConfig): Estimate {
  const { currency, hourly } = hourlyCost(experimentSpecOf(manifest), prices, providers);
  if (hourly === undefined) return { currency };
  const run = runSpecOf(manifest);
  const total = hourly * (run.kind === 'Comparison' ? trialsAtOnce(run.spec) : 1);
  return { currency, hourly: total, untilTtl: (total * lifetimeOf(manifest)) / hour };
}
