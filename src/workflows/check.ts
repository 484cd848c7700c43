// What Argo would refuse, or fail on, only after the clusters had been paid for.
import type { ExperimentSpec } from '../api/experiment.ts';
import { didYouMean, type Path, type Problem } from '../api/problems.ts';
import { givenNames } from './parameters.ts';
import { scopeMistakes, textsIn } from './scope.ts';
import {
  addressOf,
  type Call,
  calleeOf,
  callsOf,
  hookCalls,
  isDynamic,
  type Library,
  type Parameter,
  type Place,
  reachedFrom,
  type Template,
} from './template.ts';

export function problemIn(library: Pick<Library, 'name' | 'clusterScope'>, path: Path, message: string): Problem {
  const kind = library.clusterScope ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate';
  return { within: { kind, name: library.name }, path, message };
}

export function checkWorkflow(spec: ExperimentSpec, root: Library, libraries: Library[]): Problem[] {
  const places = reachedFrom(root, libraries);
  const declared = root.spec.arguments?.parameters ?? [];
  const parameters = [
    ...givenNames(spec.targets),
    ...Object.keys(spec.workflow?.params ?? {}),
    ...declared.map(({ name }) => name),
  ];
  const { entrypoint } = root.spec;
  if (!entrypoint) return [problemIn(root, ['spec'], 'it has no entrypoint, so an experiment cannot start it')];
  // Argo hands the workflow's arguments to the entrypoint and to the exit handler.
  const passed = { ...root.spec.arguments, parameters: parameters.map((name) => ({ name })) };
  const entry = { site: { template: entrypoint }, path: ['spec', 'entrypoint'], conditional: false };
  const starts = [entry, ...hookCalls(root.spec, ['spec'])].map((call) => ({
    ...call,
    site: { arguments: passed, ...call.site },
  }));
  return [
    ...parameterProblems(spec, root, places),
    ...starts.flatMap((call) => callProblems(call, root, libraries)),
    ...places.flatMap(({ library, template, path }) => [
      ...callsOf(template, path).flatMap((call) => callProblems(call, library, libraries)),
      ...scopeMistakes(template, path, {
        parameters,
        calleeOf: (step) => calleeOf(step, library, libraries)?.template,
      }).map((mistake) => problemIn(library, mistake.path, mistake.message)),
    ]),
    ...recursionProblems(places, libraries),
  ];
}

function hasValue(parameter: Parameter): boolean {
  return ['value', 'default', 'valueFrom'].some((field) => parameter[field] !== undefined && parameter[field] !== null);
}

function parameterProblems({ targets, workflow }: ExperimentSpec, root: Library, places: Place[]): Problem[] {
  const params = workflow?.params ?? {};
  const given = givenNames(targets);
  const entry = root.spec.templates.find(({ name }) => name === root.spec.entrypoint);
  const declared = root.spec.arguments?.parameters ?? [];
  const known = [...declared, ...(entry?.inputs?.parameters ?? [])];
  const mentioned = [...textsIn([root.spec, places.map(({ template }) => template)])].flatMap(([text]) =>
    [...text.matchAll(/workflow\.parameters(?:\.|\[['"])([-\w]+)/g)].map(([, name = '']) => name),
  );
  const names = [...new Set([...known.map(({ name }) => name), ...mentioned])].filter(
    (name) => name !== 'json' && !given.includes(name),
  );
  const causeOf = (name: string, value: string): string | undefined => {
    if (given.includes(name)) return `Petri sets the parameter "${name}" itself`;
    const hint = didYouMean(name, names) || (names.length ? ` It takes ${names.join(', ')}.` : '');
    if (!names.includes(name)) return `template "${root.name}" has no parameter "${name}".${hint}`;
    const choices = known.find((each) => each.name === name)?.enum?.map(String);
    return choices && !choices.includes(value) ? `${name} must be one of ${choices.join(', ')}` : undefined;
  };
  const unset = declared.filter(
    (each) => !hasValue(each) && !Object.hasOwn(params, each.name) && !given.includes(each.name),
  );
  return [
    ...Object.entries(params).flatMap(([name, value]) => {
      const message = causeOf(name, value);
      return message ? [{ path: ['spec', 'workflow', 'params', name], message }] : [];
    }),
    ...unset.map(({ name }) => ({
      path: ['spec', 'workflow'],
      message: `template "${root.name}" needs the parameter "${name}". Set it in params.`,
    })),
  ];
}

function callProblems({ site, path }: Call, from: Library, libraries: Library[]): Problem[] {
  const { library, name } = addressOf(site, from, libraries);
  // A library that is missing was reported when it was looked for.
  if (!library || isDynamic(name)) return [];
  if (!name) return [problemIn(from, path, 'name what to run, with template, templateRef or inline')];
  const callee = calleeOf(site, from, libraries)?.template;
  if (!callee) {
    const names = library.spec.templates.map((each) => each.name ?? '');
    return [problemIn(from, path, `"${library.name}" has no template "${name}".${didYouMean(name, names)}`)];
  }
  const locations = ['s3', 'git', 'http', 'artifactory', 'hdfs', 'raw', 'oss', 'gcs', 'azure', 'plugin'];
  const needed = {
    parameters: callee.inputs?.parameters?.filter((each) => !hasValue(each)),
    artifacts: callee.inputs?.artifacts?.filter((each) => !each.optional && !locations.some((key) => key in each)),
  };
  return (['parameters', 'artifacts'] as const).flatMap((kind) =>
    (needed[kind] ?? [])
      .filter((input) => !site.arguments?.[kind]?.some((argument) => argument.name === input.name))
      .map((input) => problemIn(from, path, `template "${name}" needs the ${kind.slice(0, -1)} "${input.name}"`)),
  );
}

function recursionProblems(places: Place[], libraries: Library[]): Problem[] {
  const problems: Problem[] = [];
  const settled = new Set<Template>();

  function visit(place: Place, trail: Place[]): void {
    if (settled.has(place.template)) return;
    for (const { site, path, conditional } of callsOf(place.template, place.path)) {
      const next = conditional ? undefined : calleeOf(site, place.library, libraries);
      if (!next) continue;
      const start = trail.findIndex(({ template }) => template === next.template);
      if (start < 0) visit(next, [...trail, next]);
      else problems.push(problemIn(place.library, path, describeCycle([...trail.slice(start), next])));
    }
    settled.add(place.template);
  }

  for (const place of places) visit(place, [place]);
  return problems;
}

function describeCycle(cycle: Place[]): string {
  const crosses = new Set(cycle.map(({ library }) => library)).size > 1;
  const names = cycle.map(({ library, template }) => (crosses ? `${library.name}/${template.name}` : template.name));
  return `this recursion never ends: ${names.join(' -> ')}. Give one of these calls a "when".`;
}
