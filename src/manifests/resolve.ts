// Follows an Experiment's references and checks the whole. The operator and the command line share it.
import type { Bundle, BundledTemplate } from '../api/experiment/bundle.ts';
import type { ComponentSpec } from '../api/component.ts';
import type { OperatorConfig } from '../api/config/config.ts';
import type { ExperimentSpec } from '../api/experiment/experiment.ts';
import { didYouMean, type Path, type Problem } from '../api/problems.ts';
import { componentName, type ComponentRef, type Target } from '../api/experiment/target.ts';
import { componentProblems } from '../delivery/component-checks.ts';
import type { Components } from '../delivery/deliveries.ts';
import { targetProblems } from '../delivery/target-checks.ts';
import { freezeTemplates, type FrozenTemplates } from '../workflows/freeze.ts';
import { componentImages, localImagesIn } from './local/local-images.ts';
import { specProblems } from './spec-checks.ts';

/** What a hub holds. */
export type Lookup = {
  component(name: string): Promise<ComponentSpec | undefined>;
  /** Without `clusterScope`: in the Experiment's namespace, then at cluster scope. */
  template(name: string, clusterScope?: boolean): Promise<BundledTemplate | undefined>;
  /** Asked only for suggestions. */
  names(kind: 'Component' | 'WorkflowTemplate'): Promise<string[]>;
};

export const nothingOnHub: Lookup = {
  component: () => Promise.resolve(undefined),
  template: () => Promise.resolve(undefined),
  names: () => Promise.resolve([]),
};

export type ResolveOptions = {
  lookup: Lookup;
  config: OperatorConfig;
  /** By Component, the lines of its local folders that name a `petri.local` image. Only the command line has them. */
  imageLines?: ReadonlyMap<string, string>;
  /** Nothing will run, so an image that the cluster could not pull is only a warning. */
  preview?: boolean;
};

/** `frozen` holds only what was not in `spec.bundle`. A problem marked `warning` is no reason to refuse. */
export type Resolution = { frozen: Bundle; problems: Problem[] };

type Mention = { ref: ComponentRef; target: Target; path: Path };

export async function resolveExperiment(spec: ExperimentSpec, options: ResolveOptions): Promise<Resolution> {
  const mentions = spec.targets.flatMap((target, targetIndex) =>
    (target.components ?? []).map((ref, index) => ({
      ref,
      target,
      path: ['spec', 'targets', targetIndex, 'components', index],
    })),
  );
  const bundled = spec.bundle?.components ?? [];
  const [found, workflow] = await Promise.all([
    findComponents(mentions, bundled, options),
    resolveWorkflow(spec, options),
  ]);
  const used = [...found, ...bundled.filter(({ name }) => mentions.some(({ ref }) => componentName(ref) === name))];
  const problems = [
    ...specProblems(spec),
    ...(await unknownComponents(mentions, [...bundled, ...found], options.lookup)),
    ...used.flatMap(({ name, spec }) => [...componentProblems(name, spec), ...folderProblems(name, spec)]),
    ...spec.targets.flatMap((target, index) => targetProblems(target, used, ['spec', 'targets', index])),
    ...mentions.flatMap((mention) => imageProblems(mention, used, options)),
    ...workflow.problems,
  ];
  const frozen = {
    ...(found.length > 0 && { components: found }),
    ...(workflow.templates.length > 0 && { workflowTemplates: workflow.templates }),
  };
  return { frozen, problems };
}

async function resolveWorkflow(spec: ExperimentSpec, { lookup, config }: ResolveOptions): Promise<FrozenTemplates> {
  const missing: string[] = [];
  const find = async (name: string, clusterScope?: boolean): Promise<BundledTemplate | undefined> => {
    const template = await lookup.template(name, clusterScope);
    if (!template) missing.push(name);
    return template;
  };
  const { templates, problems } = await freezeTemplates(spec, find, config);
  for (const name of missing.filter((each) => !templates.some((template) => template.name === each))) {
    const problem = problems.find(({ message }) => message.includes(`Template "${name}"`) && !message.endsWith('?'));
    if (problem) problem.message += didYouMean(name, await lookup.names('WorkflowTemplate'));
  }
  const [image] = config.images.local ? [] : localImagesIn([spec.workflow?.params, templates]);
  if (image) {
    const message = `the workflow uses the image ${image}, which only the local hub can run. Name an image in a registry.`;
    problems.push({ path: ['spec', 'workflow', 'template'], message });
  }
  return { templates: templates.filter((each) => !spec.bundle?.workflowTemplates?.includes(each)), problems };
}

function kindOf(ref: ComponentRef): 'app' | 'workflow' | 'config' {
  return ref.app ? 'app' : ref.workflow ? 'workflow' : 'config';
}

async function findComponents(
  mentions: Mention[],
  bundled: Components,
  { lookup, config }: ResolveOptions,
): Promise<Components> {
  const refs = mentions.map(({ ref }) => ref);
  const wanted = [...new Set(refs.map(componentName))].filter((name) => !bundled.some((each) => each.name === name));
  const found = await Promise.all(
    wanted.map(async (name) => {
      const uses = refs.filter((ref) => componentName(ref) === name);
      const spec = (await lookup.component(name)) ?? fromCatalog(name, uses, config.catalog);
      return spec ? [{ name, spec }] : [];
    }),
  );
  return found.flat();
}

/** Only a chart could take parameters, so a folder that is given some and is no chart fails to render. */
function fromCatalog(
  name: string,
  uses: ComponentRef[],
  catalog: OperatorConfig['catalog'],
): ComponentSpec | undefined {
  if (!catalog) return undefined;
  const type = kindOf(uses[0] ?? {});
  const hasParams = uses.some(({ params = {} }) => Object.keys(params).length);
  return { type, sources: [{ ...catalog, path: `components/${type}s/${name}`, ...(hasParams && { helm: {} }) }] };
}

async function unknownComponents(mentions: Mention[], known: Components, lookup: Lookup): Promise<Problem[]> {
  const unknown = mentions.filter(({ ref }) => !known.some(({ name }) => name === componentName(ref)));
  if (!unknown.length) return [];
  const names = [...known.map(({ name }) => name), ...(await lookup.names('Component'))];
  return unknown.map(({ ref, path }) => {
    const name = componentName(ref);
    const advice = didYouMean(name, names) || ' Put it beside the manifest, in a components folder or on the hub.';
    return { path: [...path, kindOf(ref)], message: `there is no Component "${name}".${advice}` };
  });
}

function folderProblems(name: string, { sources }: ComponentSpec): Problem[] {
  return sources.flatMap(({ repoURL, path, chart, targetRevision }, index) =>
    repoURL === undefined && path && !chart && !targetRevision
      ? {
          within: { kind: 'Component', name },
          path: ['spec', 'sources', index],
          message: `the hub cannot read the local folder "${path}". Set repoURL, or use "petri run", which sends a snapshot of it.`,
        }
      : [],
  );
}

function imageProblems({ ref, target, path }: Mention, used: Components, options: ResolveOptions): Problem[] {
  const { type } = target.cluster;
  if (type === 'local' || type === 'kind' || (type === 'hub' && options.config.images.local)) return [];
  const name = componentName(ref);
  const spec = used.find((each) => each.name === name)?.spec;
  // A local hub keeps the images that it builds to itself.
  const built = options.config.images.local ? (spec?.images ?? []).map((each) => each.name) : [];
  const [image] = [...(spec ? componentImages(spec, ref.params, options.imageLines?.get(name)) : []), ...built];
  if (!image) return [];
  const message = `Component "${name}" uses the image ${image}, which exists only on local and kind clusters, and target "${target.name}" is of type ${type}. Name an image in a registry, or run with --cluster local.`;
  return [{ path, message, ...(options.preview && { warning: true }) }];
}
