// As much of a WorkflowTemplate as Petri reads. Every other field passes through to Argo untouched.
import * as z from 'zod';
import type { BundledTemplate } from '../api/experiment/bundle.ts';
import type { Path } from '../api/problems.ts';
import { Dag } from './dag.ts';
import { turnIntoStrings } from './strings.ts';

const parameter = z.looseObject({ name: z.string(), enum: z.array(z.unknown()).optional() });

const artifact = z.looseObject({
  name: z.string(),
  s3: z.looseObject({ key: z.string().optional() }).optional(),
  raw: z.looseObject({ data: z.string().optional() }).optional(),
});

const container = z.looseObject({ env: z.array(z.looseObject({ name: z.string() })).nullish() });

const bodyFields = z.object({
  container: container.nullish(),
  script: container.nullish(),
  containerSet: z.looseObject({ containers: z.array(container) }).nullish(),
  sidecars: z.array(container).nullish(),
  initContainers: z.array(container).nullish(),
  resource: z.looseObject({ action: z.string(), manifest: z.string().optional() }).nullish(),
  suspend: z.looseObject({}).nullish(),
  data: z
    .looseObject({
      source: z.looseObject({ artifactPaths: artifact }),
      transformation: z.array(z.unknown()).nullish(),
    })
    .nullish(),
  synchronization: z.looseObject({}).nullish(),
});

const values = z.looseObject({ parameters: z.array(parameter).optional(), artifacts: z.array(artifact).optional() });

const callFields = {
  template: z.string().optional(),
  templateRef: z
    .looseObject({ name: z.string(), template: z.string(), clusterScope: z.boolean().optional() })
    .optional(),
  arguments: values.optional(),
};

const hooks = z.record(z.string(), z.looseObject({ ...callFields, expression: z.string().optional() }));

const stepFields = z.looseObject({
  ...callFields,
  name: z.string(),
  when: z.string().optional(),
  depends: z.string().optional(),
  dependencies: z.array(z.string()).optional(),
  onExit: z.string().optional(),
  hooks: hooks.optional(),
});

export type Parameter = z.infer<typeof parameter>;
export type Artifact = z.infer<typeof artifact>;
export type Container = z.infer<typeof container>;
export type Values = z.infer<typeof values>;
export type Hook = z.infer<typeof hooks>[string];
/** An entry of `steps`, or a task of a DAG. */
export type Step = z.infer<typeof stepFields> & { inline?: Template };
export type Template = z.infer<typeof bodyFields> & {
  name?: string;
  inputs?: Values;
  outputs?: Values;
  steps?: Step[][];
  dag?: { tasks: Step[] };
  [field: string]: unknown;
};

const step: z.ZodType<Step> = stepFields.extend({ inline: z.lazy(() => template).optional() });

const template: z.ZodType<Template> = z.looseObject({
  ...bodyFields.shape,
  name: z.string().optional(),
  inputs: values.optional(),
  outputs: values.optional(),
  steps: z.array(z.array(step, 'must be a list: each group of steps starts with "- -"')).optional(),
  dag: z.looseObject({ tasks: z.array(step) }).optional(),
});

export const templateSpec = z.looseObject({
  entrypoint: z.string().optional(),
  onExit: z.string().optional(),
  hooks: hooks.optional(),
  arguments: values.optional(),
  synchronization: bodyFields.shape.synchronization,
  templateDefaults: template.optional(),
  podMetadata: z.looseObject({ labels: z.record(z.string(), z.string()).optional() }).optional(),
  templates: z.array(template),
});

export type TemplateSpec = z.infer<typeof templateSpec>;

/** Parses a copy of a template's spec, with strings wherever Argo's CRDs take only strings. */
export function parseSpec(spec: unknown): z.ZodSafeParseResult<TemplateSpec> {
  const copy = structuredClone(spec);
  turnIntoStrings(copy);
  return templateSpec.safeParse(copy);
}

/** A parsed WorkflowTemplate or ClusterWorkflowTemplate. */
export type Library = { name: string; clusterScope: boolean; spec: TemplateSpec };

/** A plain name prefers the namespaced kind; `clusterScope` insists on the other. */
export function lookUp<T extends Pick<BundledTemplate, 'name' | 'clusterScope'>>(
  templates: T[],
  name: string,
  clusterScope?: boolean,
): T | undefined {
  const named = templates.filter((each) => each.name === name);
  return (
    (clusterScope ? undefined : named.find((each) => !each.clusterScope)) ?? named.find((each) => each.clusterScope)
  );
}

/** Argo fills it in at run time, so nothing can be said of it before. */
export function isDynamic(text: string): boolean {
  return text.includes('{{');
}

/** Each with its path from the template, and the group that it runs in. */
export function stepsOf({ steps = [], dag }: Template): { step: Step; path: Path; group: number }[] {
  return [
    ...steps.flatMap((list, group) =>
      list.map((each, index) => ({ step: each, path: ['steps', group, index], group })),
    ),
    ...(dag?.tasks ?? []).map((each, index) => ({ step: each, path: ['dag', 'tasks', index], group: 0 })),
  ];
}

/** The template itself, and the inline templates of its steps at any depth. */
export function nestedTemplates(outer: Template, base: Path = []): { template: Template; path: Path }[] {
  const inner = stepsOf(outer).flatMap(({ step: { inline }, path }) =>
    inline ? nestedTemplates(inline, [...base, ...path, 'inline']) : [],
  );
  return [{ template: outer, path: base }, ...inner];
}

/** Each with its path from the template. */
export function containersOf(holder: Template): { container: Container; path: Path }[] {
  const listed = (list: Container[] | null | undefined, path: Path): { container: Container; path: Path }[] =>
    (list ?? []).map((each, index) => ({ container: each, path: [...path, index] }));
  return [
    ...(holder.container ? [{ container: holder.container, path: ['container'] }] : []),
    ...(holder.script ? [{ container: holder.script, path: ['script'] }] : []),
    ...listed(holder.containerSet?.containers, ['containerSet', 'containers']),
    ...listed(holder.sidecars, ['sidecars']),
    ...listed(holder.initContainers, ['initContainers']),
  ];
}

/** One place where a template is called: a step, a task or a hook. */
export type Call = {
  site: Step | Hook;
  path: Path;
  /** It may not be made, so a recursion through it can end. */
  conditional: boolean;
};

export function hookCalls(owner: { onExit?: string; hooks?: Record<string, Hook> }, path: Path): Call[] {
  return [
    ...(owner.onExit ? [{ site: { template: owner.onExit }, path: [...path, 'onExit'], conditional: false }] : []),
    ...Object.entries(owner.hooks ?? {}).map(([name, site]) => ({
      site,
      path: [...path, 'hooks', name],
      conditional: site.expression !== undefined,
    })),
  ];
}

/** The calls that a template makes, those of its inline templates included. */
export function callsOf(caller: Template, base: Path = []): Call[] {
  const tasks = caller.dag?.tasks ?? [];
  // A task that waits for a certain outcome may be omitted, and so may all that come after it.
  const choosy = tasks.filter(({ depends }) => /[.!]/.test(depends ?? '')).map(({ name }) => name);
  const mayBeOmitted = choosy.length > 0 ? new Dag(tasks).withDescendants(choosy) : undefined;
  return stepsOf(caller).flatMap(({ step: site, path: inner }) => {
    const path = [...base, ...inner];
    const own = site.inline ? callsOf(site.inline, [...path, 'inline']) : [{ site, path, conditional: false }];
    const guarded = isConditional(site) || (mayBeOmitted?.has(site.name) ?? false);
    return [...own, ...hookCalls(site, path)].map((call) => ({ ...call, conditional: call.conditional || guarded }));
  });
}

function isConditional(site: Step): boolean {
  // A loop over what may be an empty list ends a recursion as well as `when` does.
  if (site.withParam !== undefined || isDynamic(JSON.stringify(site.withSequence ?? ''))) return true;
  return Boolean(site.when) && site.when?.trim() !== 'true';
}

/** A template, and where it is written. */
export type Place = { library: Library; template: Template; path: Path };

export function placesIn(library: Library): Place[] {
  return library.spec.templates.map((each, index) => ({ library, template: each, path: ['spec', 'templates', index] }));
}

/** The library in which a call looks for its template, and the name that it looks for. */
export function addressOf(
  { template: name = '', templateRef }: Call['site'],
  from: Library,
  libraries: Library[],
): { library: Library | undefined; name: string } {
  return templateRef
    ? { library: lookUp(libraries, templateRef.name, templateRef.clusterScope), name: templateRef.template }
    : { library: from, name };
}

const placesByName = new WeakMap<Library, Map<string | undefined, Place>>();

/** Undefined where the template is missing, or is chosen at run time. */
export function calleeOf(site: Call['site'], from: Library, libraries: Library[]): Place | undefined {
  const { library, name } = addressOf(site, from, libraries);
  if (!library) return undefined;
  const places =
    placesByName.get(library) ??
    new Map(
      placesIn(library)
        .reverse()
        .map((place) => [place.template.name, place]),
    );
  placesByName.set(library, places);
  return places.get(name);
}

/**
 * Every call that `starts` lead to, those in `starts` included, with the library that holds it. The templates on the
 * way are added to `reached`. A call is followed only after it is yielded, so the reader may add its library first.
 */
export function* callsFrom(
  starts: Call[],
  root: Library,
  libraries: Library[],
  reached: Map<Template, Place>,
): Generator<{ call: Call; from: Library }> {
  const queue = starts.map((call) => ({ call, from: root }));
  const takenWhole = new Set<Library>();
  for (const { call, from } of queue) {
    yield { call, from };
    const { library, name } = addressOf(call.site, from, libraries);
    if (!library || takenWhole.has(library)) continue;
    if (isDynamic(name)) takenWhole.add(library);
    for (const place of isDynamic(name) ? placesIn(library) : [calleeOf(call.site, from, libraries)]) {
      if (!place || reached.has(place.template)) continue;
      reached.set(place.template, place);
      for (const next of callsOf(place.template, place.path)) queue.push({ call: next, from: library });
    }
  }
}

/** The calls that Argo itself makes: of the entrypoint, the exit handler and the workflow's hooks. */
export function startingCalls({ spec }: Library): Call[] {
  const entry = { site: { template: spec.entrypoint }, path: ['spec', 'entrypoint'], conditional: false };
  return [entry, ...hookCalls(spec, ['spec'])];
}

/** The templates that go into the Workflow: those that it can call, the root's first and in their order. */
export function reachedFrom(root: Library, libraries: Library[]): Place[] {
  const reached = new Map<Template, Place>();
  Array.from(callsFrom(startingCalls(root), root, libraries, reached));
  const own = placesIn(root).filter((place) => reached.has(place.template));
  return [...own, ...[...reached.values()].filter(({ library }) => library !== root)];
}
