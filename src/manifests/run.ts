// An Experiment, Comparison or Schedule from the user's files, with all that it uses from them.
import { comparisonProblems } from '../api/comparison/problems.ts';
import type { OperatorConfig } from '../api/config/config.ts';
import { type Bundle, mergeBundles } from '../api/experiment/bundle.ts';
import { type ClusterChoice, type ClusterType, isShared } from '../api/experiment/cluster.ts';
import type { ExperimentSpec } from '../api/experiment/experiment.ts';
import { componentName, type Target } from '../api/experiment/target.ts';
import { formatProblem, type Problem } from '../api/problems.ts';
import { experimentSpecOf, type RunManifest, runSpecOf, type Variant, variantsOf } from '../api/run-manifest.ts';
import type { Diagnostic } from '../system/diagnostics.ts';
import { builtInNames, builtInTemplate } from '../workflows/built-in.ts';
import { interleavingObstacle } from '../workflows/k6/interleaving.ts';
import { wordsIn } from './cache.ts';
import { nullParameters } from './charts/null-parameters.ts';
import { type Gathered, type SearchPath, templateKinds } from './gather.ts';
import { gatherK6Files } from './k6/k6-files.ts';
import type { BuiltImages } from './local/image-builds.ts';
import { publish, type Snapshot } from './local/local-component.ts';
import { componentImages, localImagesIn } from './local/local-images.ts';
import { type Entry, placed } from './objects.ts';
import { type Lookup, resolveExperiment } from './resolve.ts';
import { startsWith } from './yaml/schema-check.ts';

export type Overrides = { cluster?: ClusterChoice; namespace?: string; trials?: number };

export type ValidationContext = { lookup: Lookup; config: OperatorConfig; preview?: boolean };

export type Project = {
  /** With its namespace and its bundle. Local folders have no real repoURL until `prepare`. */
  manifest: RunManifest;
  /** Every `petri.local` image that the run names, built-in templates included. */
  images: string[];
  /** Those that run on the hub: the workflow's, and those of `hub` targets. */
  hubImages: string[];
  /** Those of `images` that only the built-in templates and faults name. A Kind hub has public images for those. */
  builtInImages: string[];
  /** What was found in the files that it uses, without following references to a hub. */
  diagnostics: Diagnostic[];
  gathered: Gathered;
  /** The folder of its manifest. */
  folder: string;
  /** The scripts that `file` parameters name, with their modules and data. */
  k6Files: string[];
  /** Follows every reference, and checks the whole. */
  diagnose(hub: ValidationContext): Promise<Diagnostic[]>;
  /** Where a problem of the manifest is written. */
  locate(problem: Problem): Diagnostic[];
  /** The manifest to send. */
  prepare(snapshot: Snapshot, built?: BuiltImages): Promise<RunManifest>;
};

/** An object in etcd may have 1.5 MB, and its status needs a part of that. */
const maxSentBytes = 900_000;

function changed(manifest: RunManifest, change: (spec: ExperimentSpec) => void): RunManifest {
  const copy = structuredClone(manifest);
  change(experimentSpecOf(copy));
  return copy;
}

function withBundle(manifest: RunManifest, found: Bundle): RunManifest {
  return changed(manifest, (spec) => {
    const lists = Object.entries(mergeBundles(spec.bundle, found)).filter(([, list]) => list.length);
    // Through JSON, so that no field is left that is merely undefined.
    if (lists.length) spec.bundle = JSON.parse(JSON.stringify(Object.fromEntries(lists))) as Bundle;
  });
}

/** A copy with the cluster type and the number of trials that the caller asks for. */
export function withOverrides(manifest: RunManifest, overrides: Overrides): RunManifest {
  const copy = changed(manifest, ({ targets }) => {
    const [type, template] = overrides.cluster?.split(':') ?? [];
    for (const { cluster } of type ? targets.filter((each) => !isShared(each.cluster.type)) : []) {
      delete cluster.template;
      Object.assign(cluster, { type: type as ClusterType }, template && { template });
    }
  });
  const run = runSpecOf(copy);
  if (run.kind === 'Comparison' && overrides.trials) run.spec.trials = overrides.trials;
  return copy;
}

export async function projectOf(
  entry: Entry,
  written: RunManifest,
  searchPath: SearchPath,
  overrides: Overrides,
): Promise<Project> {
  const base = withOverrides(written, overrides);
  base.metadata.namespace ??= overrides.namespace ?? 'default';
  const gathered = await searchPath.gather(variantsOf(base).map(({ spec }) => spec));
  const { components, templates: workflowTemplates } = gathered;
  const k6 = await gatherK6Files(variantsOf(base), entry, gathered);
  const configMaps = [...gathered.configMaps, ...k6.configMaps];
  const manifest = withBundle(base, {
    components: components.map(({ entry: { name }, spec }) => ({ name, spec })),
    workflowTemplates,
    configMaps,
  });
  const imageLines = new Map(components.map((each) => [each.entry.name, each.imageLines]));
  const variants = variantsOf(manifest);
  const mistakes = (await ownProblems(manifest)).flatMap((problem) => locate(problem, entry));
  const imagesOn = (wanted: (target: Target) => boolean, withBuiltIn = true): string[] => {
    const specs = variants.map(({ spec }) => ({ ...spec, targets: spec.targets.filter(wanted) }));
    return [...new Set(specs.flatMap((spec) => imagesOf(spec, imageLines, withBuiltIn)))].sort();
  };

  return {
    manifest,
    gathered,
    folder: entry.folder,
    k6Files: k6.files,
    images: imagesOn(() => true),
    builtInImages: imagesOn(() => true).filter((image) => !imagesOn(() => true, false).includes(image)),
    hubImages: imagesOn(({ cluster }) => cluster.type === 'hub'),
    diagnostics: [...gathered.diagnostics, ...k6.diagnostics, ...mistakes],
    async diagnose({ lookup, config, preview }) {
      const options = { lookup: withLocalNames(lookup, searchPath), config, preview, imageLines };
      const found = variants.map(async ({ spec, pathOf }) => {
        const { frozen, problems } = await resolveExperiment(spec, options);
        const ofCharts = chartProblems({ spec, pathOf }, frozen, entry, gathered);
        // A warning that a name may be misspelt adds nothing to the error that no chart reads the name.
        const refused = new Set(ofCharts.map(({ path }) => path.join()));
        const others = problems.filter(({ path, warning }) => !warning || !refused.has(path.join()));
        const all = [...others, ...ofCharts];
        const run = runSpecOf(manifest);
        const isInterleaved = run.kind === 'Comparison' && run.spec.method === 'interleaved' && spec.workflow;
        const message =
          isInterleaved && all.every(({ warning }) => warning) && interleavingObstacle(spec, frozen, config);
        return [
          ...all.flatMap((problem) => locateWithin(problem, pathOf, entry, gathered.entries)),
          ...(message ? locate({ path: run.pathOf(['spec', 'method']), message }, entry) : []),
        ];
      });
      return (await Promise.all(found)).flat();
    },
    locate: (problem) => locate(problem, entry),
    async prepare(snapshot, built) {
      const published = [];
      for (const each of components)
        published.push({ name: each.entry.name, spec: await publish(each, snapshot, built) });
      return withBundle(base, { components: published, workflowTemplates, configMaps });
    },
  };
}

/** What only the user's files show: a null that was written for a chart, and the values that a local chart reads. */
function chartProblems({ spec, pathOf }: Variant, frozen: Bundle, entry: Entry, gathered: Gathered): Problem[] {
  const known = mergeBundles(spec.bundle, frozen).components;
  return spec.targets.flatMap(({ components = [] }, target) =>
    components.flatMap((ref, index) => {
      const [name, given] = [componentName(ref), ref.params ?? {}];
      const path = ['spec', 'targets', target, 'components', index];
      const used = known.find((each) => each.name === name);
      const local = gathered.components.find((each) => each.entry.name === name);
      if (!used) return [];
      return [
        ...nullParameters(used.spec, given, path, entry, pathOf),
        ...(local?.charts?.problems(name, given, path) ?? []),
      ];
    }),
  );
}

async function ownProblems(manifest: RunManifest): Promise<Problem[]> {
  const size = Buffer.byteLength(JSON.stringify(manifest));
  const message = `with the templates and ConfigMaps that it uses, this is ${Math.ceil(size / 1000)} KB, and a run may have ${maxSentBytes / 1000} KB`;
  const problems: Problem[] = size > maxSentBytes ? [{ path: [], message }] : [];
  const run = runSpecOf(manifest);
  if (run.kind === 'Comparison')
    problems.push(...comparisonProblems(run.spec).map((each) => ({ ...each, path: run.pathOf(each.path) })));
  if (manifest.kind === 'Schedule')
    problems.push(...(await import('../api/schedule-times.ts')).scheduleProblems(manifest.spec));
  return problems;
}

function withLocalNames(lookup: Lookup, searchPath: SearchPath): Lookup {
  return {
    component: (name) => lookup.component(name),
    template: (name, clusterScope) => lookup.template(name, clusterScope),
    names: async (kind) => [
      ...searchPath.names(kind === 'Component' ? [kind] : templateKinds),
      ...(await lookup.names(kind)),
    ],
  };
}

/** Nothing, where the problem may only follow from a mistake that was reported and mended. */
export function locate(problem: Problem, { document, mended }: Entry): Diagnostic[] {
  const follows = mended.some((path) => startsWith(problem.path, path) || startsWith(path, problem.path));
  return follows ? [] : [placed(document, problem)];
}

function locateWithin(problem: Problem, pathOf: Variant['pathOf'], run: Entry, used: Entry[]): Diagnostic[] {
  const { within, path, message } = problem;
  if (!within) return locate({ ...problem, path: pathOf(path) }, run);
  const holder = used.find(({ kind, name }) => kind === within.kind && name === within.name);
  if (holder) return locate(problem, holder);
  // It is on the hub, or written out in the bundle, so the message has to say where.
  const start = pathOf(['spec', within.kind === 'Component' ? 'targets' : 'workflow']);
  return [placed(run.document, { ...problem, path: start, message: formatProblem({ within, path, message }) })];
}

function imagesOf(
  { targets, workflow, faults = [], bundle }: ExperimentSpec,
  imageLines: Map<string, string>,
  withBuiltIn: boolean,
): string[] {
  const deployed = targets
    .flatMap(({ components = [] }) => components)
    .flatMap((ref) => {
      const name = componentName(ref);
      const spec = bundle?.components?.find((each) => each.name === name)?.spec;
      return spec ? componentImages(spec, ref.params, imageLines.get(name)) : localImagesIn(ref.params);
    });
  const run = [workflow, bundle?.workflowTemplates];
  const words = wordsIn(JSON.stringify(run));
  const builtIn = builtInNames
    .filter((name) => withBuiltIn && words.has(name))
    .map((name) => builtInTemplate(name, { images: { local: true } }));
  const isProxied = withBuiltIn && targets.length > 0 && faults.some(({ kill }) => kill === undefined);
  const ofFaults = isProxied ? ['petri.local/toxiproxy', 'petri.local/busybox'] : [];
  return [...deployed, ...ofFaults, ...localImagesIn([run, builtIn])];
}
