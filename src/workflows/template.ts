// As much of a WorkflowTemplate as Petri reads. Every other field passes through to Argo untouched.
import * as z from 'zod';
import type { BundledTemplate } from '../api/bundle.ts';
import type { Path } from '../api/problems.ts';

const parameter = z.looseObject({ name: z.string(), enum: z.array(z.unknown()).optional() });

const artifact = z.looseObject({
  name: z.string(),
  s3: z.looseObject({ key: z.string().optional() }).optional(),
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
export type Values = z.infer<typeof values>;
export type Hook = z.infer<typeof hooks>[string];
/** An entry of `steps`, or a task of a DAG. */
export type Step = z.infer<typeof stepFields> & { inline?: Template };
export type Template = {
  name?: string;
  inputs?: Values;
  outputs?: Values;
  steps?: Step[][];
  dag?: { tasks: Step[] };
  [field: string]: unknown;
};

const step: z.ZodType<Step> = stepFields.extend({ inline: z.lazy(() => template).optional() });

const template: z.ZodType<Template> = z.looseObject({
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
  templateDefaults: template.optional(),
  podMetadata: z.looseObject({ labels: z.record(z.string(), z.string()).optional() }).optional(),
  templates: z.array(template),
});

export type TemplateSpec = z.infer<typeof templateSpec>;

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

/** The tasks that `task` names in `dependencies` or `depends`. */
export function dependenciesOf(task: Step): string[] {
  const terms = task.depends?.match(/[A-Za-z0-9][-A-Za-z0-9.]*/g) ?? [];
  return [...(task.dependencies ?? []), ...terms.map((term) => term.replace(/\..*/, ''))];
}

/** Every task that must end before `task` starts. It is among them only where the DAG has a cycle. */
export function ancestorsOf(task: Step, tasks: Step[]): Set<Step> {
  const parentsOf = (each: Step): Step[] => tasks.filter(({ name }) => dependenciesOf(each).includes(name));
  const found = new Set(parentsOf(task));
  for (const each of found) for (const parent of parentsOf(each)) found.add(parent);
  return found;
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
  return stepsOf(caller).flatMap(({ step: site, path: inner }) => {
    const path = [...base, ...inner];
    const own = site.inline ? callsOf(site.inline, [...path, 'inline']) : [{ site, path, conditional: false }];
    const guarded = isConditional(site, caller.dag?.tasks ?? []);
    return [...own, ...hookCalls(site, path)].map((call) => ({ ...call, conditional: call.conditional || guarded }));
  });
}

function isConditional(site: Step, tasks: Step[]): boolean {
  // A loop over what may be an empty list ends a recursion as well as `when` does.
  if (site.withParam !== undefined || isDynamic(JSON.stringify(site.withSequence ?? ''))) return true;
  if (site.when && site.when.trim() !== 'true') return true;
  return [site, ...ancestorsOf(site, tasks)].some(({ depends }) => /[.!]/.test(depends ?? ''));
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

/** Undefined where the template is missing, or is chosen at run time. */
export function calleeOf(site: Call['site'], from: Library, libraries: Library[]): Place | undefined {
  const { library, name } = addressOf(site, from, libraries);
  return library && placesIn(library).find((place) => place.template.name === name);
}

/** The templates that go into the Workflow: all of the root's, and those that they reach in other libraries. */
export function reachedFrom(root: Library, libraries: Library[]): Place[] {
  const reached = new Map(placesIn(root).map((place) => [place.template, place]));
  const follow = ({ site }: Call, from: Library): void => {
    const { library, name } = addressOf(site, from, libraries);
    for (const place of library ? placesIn(library) : [])
      if (isDynamic(name) || place.template.name === name) reached.set(place.template, place);
  };
  for (const call of hookCalls(root.spec, [])) follow(call, root);
  for (const place of reached.values()) for (const call of callsOf(place.template)) follow(call, place.library);
  return [...reached.values()];
}
