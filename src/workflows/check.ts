// What Argo would refuse, or fail on, only after the clusters had been paid for.
import type { ExperimentSpec } from '../api/experiment/experiment.ts';
import { didYouMean, type Path, type Problem } from '../api/problems.ts';
import { sizeMistake, contextOf } from './dollars.ts';
import { kindMistakes, specMistakes, valueMistakes } from './kinds.ts';
import { givenNames, withValues } from './parameters.ts';
import { endlessCalls } from './recursion.ts';
import { scopeMistakes } from './scope.ts';
import { textsIn } from './tags.ts';
import {
  addressOf,
  type Call,
  calleeOf,
  callsOf,
  isDynamic,
  type Library,
  nestedTemplates,
  type Parameter,
  type Place,
  reachedFrom,
  startingCalls,
  type Step,
  type Template,
} from './template.ts';
import { type Globals, type Mistake, tagMistakes } from './variables.ts';

/** The search for a near name costs time for each problem, so a workflow full of mistakes is not read to its end. */
const maxProblems = 100;

export function problemIn(library: Pick<Library, 'name' | 'clusterScope'>, path: Path, message: string): Problem {
  const kind = library.clusterScope ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate';
  return { within: { kind, name: library.name }, path, message };
}

export function checkWorkflow(spec: ExperimentSpec, root: Library, libraries: Library[]): Problem[] {
  if (!root.spec.entrypoint)
    return [problemIn(root, ['spec'], 'it has no entrypoint, so an experiment cannot start it')];
  const problems: Problem[] = [];
  for (const problem of problemsOf(spec, root, libraries)) if (problems.push(problem) >= maxProblems) break;
  return problems;
}

function* within(library: Library, mistakes: Iterable<Mistake>): Generator<Problem> {
  for (const { path, message } of mistakes) yield problemIn(library, path, message);
}

function* problemsOf(spec: ExperimentSpec, root: Library, libraries: Library[]): Generator<Problem> {
  const places = reachedFrom(root, libraries);
  const params = spec.workflow?.params ?? {};
  const given = givenNames(spec.targets).map((name) => [name, ''] as const);
  const parameters = withValues(root.spec.arguments?.parameters ?? [], new Map([...Object.entries(params), ...given]));
  const templates = places.map(({ template }) => template);
  const globals = globalsOf(root, templates, parameters);
  const context = contextOf(root.spec, templates, parameters);
  const configMaps = new Map((spec.bundle?.configMaps ?? []).toReversed().map((each) => [each.name, each]));

  yield* parameterProblems(spec, root, places);
  yield* tagMistakes(params, ['spec', 'workflow', 'params'], globals);
  yield* within(root, specMistakes(root.spec, configMaps));
  const kept = { ...root.spec, templates: undefined, workflowMetadata: undefined };
  yield* within(root, tagMistakes(kept, ['spec'], globals));
  // Argo hands the workflow's arguments to the entrypoint and to the exit handler.
  const passed = { ...root.spec.arguments, parameters };
  for (const call of startingCalls(root))
    yield* callProblems({ ...call, site: { arguments: passed, ...call.site } }, root, libraries);

  for (const { library, template, path } of places) {
    for (const call of callsOf(template, path)) {
      yield* callProblems(call, library, libraries);
      yield* within(library, valueMistakes(call.site.arguments, [...call.path, 'arguments'], configMaps));
    }
    const callee = (step: Step): Template | undefined => calleeOf(step, library, libraries)?.template;
    yield* within(library, scopeMistakes(template, path, globals, callee));
    for (const each of nestedTemplates(template, path)) {
      yield* within(library, kindMistakes(each.template, each.path, root.spec.templateDefaults, configMaps));
      const tooLong = sizeMistake(each.template, context);
      if (tooLong) yield problemIn(library, each.path, tooLong);
    }
  }
  for (const { library, path, message } of endlessCalls(places, libraries)) yield problemIn(library, path, message);
}

function globalsOf({ spec }: Library, templates: Template[], parameters: Parameter[]): Globals {
  const all = templates.flatMap((each) => nestedTemplates(each)).map(({ template }) => template);
  const outputs = all
    .flatMap((each) => [...(each.outputs?.parameters ?? []), ...(each.outputs?.artifacts ?? [])])
    .flatMap(({ globalName }) => (typeof globalName === 'string' ? globalName : []));
  const retried = all.some(({ retryStrategy }) => retryStrategy) ? 'some' : 'none';
  return {
    parameters: new Set(parameters.map(({ name }) => name)),
    outputs: outputs.some(isDynamic) ? undefined : new Set(outputs),
    retried: spec.retryStrategy || spec.templateDefaults?.retryStrategy ? 'all' : retried,
    hasPriority: spec.priority !== undefined,
  };
}

function hasValue(parameter: Parameter): boolean {
  return ['value', 'default', 'valueFrom'].some((field) => parameter[field] !== undefined && parameter[field] !== null);
}

function* parameterProblems({ targets, workflow }: ExperimentSpec, root: Library, places: Place[]): Generator<Problem> {
  const params = workflow?.params ?? {};
  const given = new Set(givenNames(targets));
  const entry = root.spec.templates.find(({ name }) => name === root.spec.entrypoint);
  const declared = root.spec.arguments?.parameters ?? [];
  const known = new Map([...(entry?.inputs?.parameters ?? []), ...declared].map((each) => [each.name, each]));
  const mentioned = [...textsIn([root.spec, places.map(({ template }) => template), params])].flatMap(([text]) =>
    [...text.matchAll(/workflow\.parameters(?:\.|\[['"])([-\w]+)/g)].map(([, name = '']) => name),
  );
  const names = new Set([...known.keys(), ...mentioned].filter((name) => name !== 'json' && !given.has(name)));
  const causeOf = (name: string, value: string): string | undefined => {
    if (given.has(name)) return `Petri sets the parameter "${name}" itself`;
    if (!names.has(name)) {
      const hint = didYouMean(name, names) || (names.size ? ` It takes ${[...names].join(', ')}.` : '');
      return `template "${root.name}" has no parameter "${name}".${hint}`;
    }
    const choices = known.get(name)?.enum?.map(String);
    return choices && !choices.includes(value) ? `${name} must be one of ${choices.join(', ')}` : undefined;
  };
  for (const [name, value] of Object.entries(params)) {
    const message = causeOf(name, value);
    if (message) yield { path: ['spec', 'workflow', 'params', name], message };
  }
  for (const { name } of declared.filter((each) => !hasValue(each)))
    if (!Object.hasOwn(params, name) && !given.has(name))
      yield {
        path: ['spec', 'workflow'],
        message: `template "${root.name}" needs the parameter "${name}". Set it in params.`,
      };
}

type Needs = Record<'parameters' | 'artifacts', string[]>;

const locations = ['s3', 'git', 'http', 'artifactory', 'hdfs', 'raw', 'oss', 'gcs', 'azure', 'plugin'];
const needsByTemplate = new WeakMap<Template, Needs>();

/** The inputs that a call must give. Remembered, because a thousand steps may call one template. */
function needsOf(template: Template): Needs {
  const { parameters = [], artifacts = [] } = template.inputs ?? {};
  const needs = needsByTemplate.get(template) ?? {
    parameters: parameters.filter((each) => !hasValue(each)).map(({ name }) => name),
    artifacts: artifacts
      .filter((each) => !each.optional && !locations.some((key) => key in each))
      .map(({ name }) => name),
  };
  needsByTemplate.set(template, needs);
  return needs;
}

function* callProblems({ site, path }: Call, from: Library, libraries: Library[]): Generator<Problem> {
  const { library, name } = addressOf(site, from, libraries);
  // A library that is missing was reported when it was looked for.
  if (!library || isDynamic(name)) return;
  const callee = name ? calleeOf(site, from, libraries)?.template : undefined;
  if (!callee) {
    const hint = didYouMean(
      name,
      library.spec.templates.map((each) => each.name ?? ''),
    );
    const absent = `"${library.name}" has no template "${name}".${hint}`;
    yield problemIn(from, path, name ? absent : 'name what to run, with template, templateRef or inline');
    return;
  }
  for (const kind of ['parameters', 'artifacts'] as const) {
    const passed = new Set(site.arguments?.[kind]?.map((argument) => argument.name));
    for (const input of needsOf(callee)[kind].filter((each) => !passed.has(each)))
      yield problemIn(from, path, `template "${name}" needs the ${kind.slice(0, -1)} "${input}"`);
  }
}
