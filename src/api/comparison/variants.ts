// From a Comparison's template and its variants or matrix to one Experiment spec per variant.
import { type Axis, type ComparisonSpec, maxVariants } from './comparison.ts';
import type { ExperimentSpec } from '../experiment/experiment.ts';
import { holdsCredential } from '../masking/credential-spans.ts';
import { shortHash } from '../names.ts';
import { didYouMean, type Path, type Problem } from '../problems.ts';
import { componentName, type ComponentRef, type Target } from '../experiment/target.ts';

export type VariantSpec = {
  name: string;
  spec: ExperimentSpec;
  /** From a path in this variant's Experiment, such as `['spec', 'targets', 0]`, to where the Comparison says it. */
  pathOf: (path: Path) => Path;
  /** Changes that could not be made, with their paths in the Comparison. */
  problems: Problem[];
};

/** A spec being changed, and where in the Comparison each changed part came from. */
type Draft = { spec: ExperimentSpec; origins: { at: Path; from: Path; leaf?: boolean }[]; problems: Problem[] };

type Choice = { axis: Axis; index: number; position: number; value: string };

/** In the order written. A matrix with too many combinations gives none; `comparisonProblems` says so. */
export function variantSpecs(spec: ComparisonSpec): VariantSpec[] {
  if (variantCount(spec) > maxVariants) return [];
  if (spec.matrix) return combinations(spec.matrix).map((choices) => fromMatrix(spec, choices));
  return (spec.variants ?? []).map(
    ({ name, target, components = [], workflowParams = {}, substitutes = {} }, index) => {
      const draft = draftOf(spec);
      const from = ['spec', 'variants', index];
      substitute(draft, spec, substitutes, [...from, 'substitutes']);
      for (const [position, ref] of components.entries()) {
        const chosen = chooseTarget(draft, componentName(ref), target, from);
        if (chosen) mergeComponent(draft, chosen, ref, [...from, 'components', position]);
      }
      for (const [key, value] of Object.entries(workflowParams))
        setWorkflowParam(draft, key, value, [...from, 'workflowParams', key]);
      return finish(name, draft);
    },
  );
}

export function variantCount({ variants = [], matrix }: ComparisonSpec): number {
  return matrix ? matrix.reduce((count, axis) => count * valuesOf(axis).length, 1) : variants.length;
}

export function variantNames({ variants = [], matrix }: ComparisonSpec): string[] {
  return matrix ? combinations(matrix).map(nameOf) : variants.map(({ name }) => name);
}

function valuesOf(axis: Axis): string[] {
  return axis.apps ?? axis.values ?? [];
}

function combinations(matrix: Axis[]): Choice[][] {
  return matrix.reduce<Choice[][]>(
    (rows, axis, index) =>
      rows.flatMap((row) => valuesOf(axis).map((value, position) => [...row, { axis, index, position, value }])),
    [[]],
  );
}

/** Such as `caddy/replicas=3`. A name is in every report, so a credential is only numbered: `api-token=value-2`. */
function nameOf(choices: Choice[]): string {
  const name = choices
    .map(({ axis, value, position }) => {
      const parameter = axis.param ?? axis.workflowParam ?? '';
      return axis.apps ? value : `${parameter}=${holdsCredential(parameter, value) ? `value-${position + 1}` : value}`;
    })
    .join('/');
  return name.length > 100 ? `${name.slice(0, 91)}-${shortHash(name)}` : name;
}

function fromMatrix(spec: ComparisonSpec, choices: Choice[]): VariantSpec {
  const draft = draftOf(spec);
  const apps = choices.filter(({ axis }) => axis.apps);
  for (const { axis, index, position, value } of apps) {
    const target = chooseTarget(draft, value, axis.target, ['spec', 'matrix', index]);
    if (target) mergeComponent(draft, target, { app: value }, ['spec', 'matrix', index, 'apps', position], true);
  }
  for (const choice of choices) {
    const { axis, index, value } = choice;
    if (axis.workflowParam) setWorkflowParam(draft, axis.workflowParam, value, ['spec', 'matrix', index]);
    if (axis.param) setComponentParam(draft, choice, axis.param, apps);
  }
  return finish(nameOf(choices), draft);
}

function setComponentParam(draft: Draft, { axis, index, value }: Choice, param: string, apps: Choice[]): void {
  const from = ['spec', 'matrix', index];
  const deployed = draft.spec.targets.flatMap(({ components = [] }) => components.map(componentName));
  const candidates = apps.length > 0 ? apps.map((app) => app.value) : deployed;
  const name = axis.component ?? (candidates.length === 1 ? candidates[0] : undefined);
  if (name === undefined) {
    draft.problems.push({ path: from, message: `say whose parameter "${param}" is, with component` });
  } else if (!deployed.includes(name)) {
    const message = `"${name}" is not deployed in every variant.${didYouMean(name, deployed)}`;
    draft.problems.push({ path: [...from, 'component'], message });
  } else {
    const target = chooseTarget(draft, name, axis.target, from);
    if (target) mergeComponent(draft, target, { app: name, params: { [param]: value } }, from, true);
  }
}

function draftOf({ template }: ComparisonSpec): Draft {
  const { bundle, ...rest } = template;
  return { spec: { ...structuredClone(rest), ...(bundle && { bundle }) }, origins: [], problems: [] };
}

/** A Component's name is in its Helm release and so in its Services' names, which the workflow must find in each variant. */
function substitute(draft: Draft, { variants = [] }: ComparisonSpec, own: Record<string, string>, from: Path): void {
  const standIns = variants.flatMap(({ substitutes = {} }) => Object.values(substitutes));
  if (standIns.length === 0) return;
  const { bundle = {} } = draft.spec;
  const specs = new Map(bundle.components?.map(({ name, spec }) => [name, spec]));
  const definitions = new Map(specs);
  for (const [name, other] of Object.entries(own)) {
    const spec = specs.has(name) && specs.get(other);
    if (spec) definitions.set(name, spec);
    else
      draft.problems.push({ path: [...from, name], message: `the template's bundle needs "${name}" and "${other}"` });
  }
  const components = [...definitions].flatMap(([name, spec]) => (standIns.includes(name) ? [] : { name, spec }));
  draft.spec.bundle = { ...bundle, components };
}

/** The one named, else the one that has this Component, else the first. */
function chooseTarget(draft: Draft, component: string, name: string | undefined, from: Path): Target | undefined {
  const { targets } = draft.spec;
  if (name !== undefined) {
    const named = targets.find((target) => target.name === name);
    const names = targets.map((target) => target.name);
    const message = `"${name}" is not a target of the template.${didYouMean(name, names)}`;
    if (!named) draft.problems.push({ path: [...from, 'target'], message });
    return named;
  }
  const having = targets.filter(({ components }) => components?.some((ref) => componentName(ref) === component));
  if (having.length < 2) return having[0] ?? targets[0];
  draft.problems.push({ path: from, message: `several targets deploy "${component}": name one with target` });
  return undefined;
}

function mergeComponent(draft: Draft, target: Target, ref: ComponentRef, from: Path, leaf = false): void {
  const components = (target.components ??= []);
  const base = ['spec', 'targets', draft.spec.targets.indexOf(target), 'components'];
  const namesakes = components.filter((each) => componentName(each) === componentName(ref));
  const existing =
    namesakes.find((each) => each.namespace === ref.namespace) ?? (ref.namespace ? undefined : namesakes[0]);
  if (!existing) {
    draft.origins.push({ at: [...base, components.length], from, leaf });
    components.push(structuredClone(ref));
    return;
  }
  for (const [key, value] of Object.entries(ref.params ?? {})) {
    existing.params = { ...existing.params, [key]: value };
    const at = [...base, components.indexOf(existing), 'params', key];
    draft.origins.push({ at, from: leaf ? from : [...from, 'params', key] });
  }
}

function setWorkflowParam(draft: Draft, key: string, value: string, from: Path): void {
  const { workflow } = draft.spec;
  if (workflow) workflow.params = { ...workflow.params, [key]: value };
  draft.origins.push({ at: ['spec', 'workflow', 'params', key], from });
}

function finish(name: string, { spec, origins, problems }: Draft): VariantSpec {
  function pathOf(path: Path): Path {
    const origin = origins.findLast(({ at }) => at.every((step, index) => step === path[index]));
    if (origin) return origin.leaf ? origin.from : [...origin.from, ...path.slice(origin.at.length)];
    return path[0] === 'spec' ? ['spec', 'template', ...path.slice(1)] : path;
  }
  return { name, spec, pathOf, problems };
}
