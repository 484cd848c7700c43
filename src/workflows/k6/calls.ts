// The values that a workflow gives to its k6 steps, as far as they are known before the run.
import type { ExperimentSpec } from '../../api/experiment/experiment.ts';
import type { Path, Problem } from '../../api/problems.ts';
import { isK6 } from './inputs.ts';
import type { K6TemplateName } from './parameters.ts';
import {
  type Call,
  calleeOf,
  callsOf,
  hookCalls,
  type Library,
  reachedFrom,
  type Template,
  type Values,
} from '../template.ts';

/** A parameter's value, and where that value is written. It still has the tags that only Argo can fill in. */
export type Argument = { name: string; value: string; place: Omit<Problem, 'message'> };

/** A call, the template that makes it and the template that it starts. */
type Edge = Call & { library: Library; caller?: Template; callee?: Template };

/** One step can run for several values of a parameter, in a loop or because its template has several callers. */
const maxValues = 200;
const maxDepth = 8;

/** A step that runs k6. `given` has every value that each of its parameters can have. */
export type K6Call = { template: K6TemplateName; place: Argument['place']; given: Argument[] };

export function k6Calls({ workflow }: ExperimentSpec, root: Library, libraries: Library[]): K6Call[] {
  const globals = new Map(argumentsIn(root.spec.arguments, root, ['spec', 'arguments']).map((a) => [a.name, a]));
  for (const [name, value] of Object.entries(workflow?.params ?? {}))
    globals.set(name, { name, value, place: { path: ['spec', 'workflow', 'params', name] } });
  const places = reachedFrom(root, libraries);
  const entry = { site: { template: root.spec.entrypoint }, path: [], conditional: false };
  const edges: Edge[] = [
    ...[entry, ...hookCalls(root.spec, ['spec'])].map((call) => ({ ...call, library: root })),
    ...places.flatMap(({ library, template: caller, path }) =>
      callsOf(caller, path).map((call) => ({ ...call, library, caller })),
    ),
  ].map((edge) => ({ ...edge, callee: calleeOf(edge.site, edge.library, libraries)?.template }));

  // Argo hands the entrypoint and the exit handler those of the workflow's arguments that they take.
  const givenBy = ({ site, library, path, caller, callee }: Edge): Argument[] =>
    caller || site.arguments
      ? argumentsIn(site.arguments, library, [...path, 'arguments'])
      : (callee?.inputs?.parameters ?? []).flatMap(({ name }) => globals.get(name) ?? []);

  function inputValues(name: string, template: Template | undefined, depth: number): Argument[] {
    const holder = places.find((each) => each.template === template);
    const defaults = holder ? argumentsIn(template?.inputs, holder.library, [...holder.path, 'inputs']) : [];
    return edges
      .filter(({ callee }) => template && callee === template)
      .flatMap((edge) => {
        const given = [...givenBy(edge), ...defaults].find((each) => each.name === name);
        return given ? expand(given, edge, depth) : [];
      });
  }

  function tagValues(tag: string, from: Argument, edge: Edge, depth: number): Argument[] {
    const [, scope, name = ''] = /^(workflow|inputs)\.parameters\.(.+)$/.exec(tag) ?? [];
    if (scope === 'inputs') return inputValues(name, edge.caller, depth);
    const global = scope && globals.get(name);
    if (global) return expand(global, edge, depth);
    return /^item(\.|$)/.test(tag) ? itemValues(tag, edge).map((value) => ({ ...from, value })) : [];
  }

  let budget = 50 * maxValues;
  function expand(argument: Argument, edge: Edge, depth: number): Argument[] {
    const { name, value } = argument;
    if (depth > maxDepth || budget-- < 0) return [argument];
    if (name === 'script' || name === 'body') return [argument];
    let all = [argument];
    for (const [text, tag = ''] of new Map([...value.matchAll(/\{\{\s*([-\w.]+)\s*\}\}/g)].map(([a, b]) => [a, b]))) {
      const values = tagValues(tag, argument, edge, depth + 1);
      if (text === value && values.length) return values.map((each) => ({ ...each, name }));
      if (values.length && all.length * values.length <= maxValues && (all[0]?.value.length ?? 0) < 65_536)
        all = all.flatMap((a) => values.map((b) => ({ ...a, value: a.value.split(text).join(b.value) })));
    }
    return all;
  }

  return edges
    .filter(({ callee }) => isK6(callee))
    .map((edge) => ({
      template: edge.callee?.inputs?.parameters?.some(({ name }) => name === 'holds') ? 'k6-capacity' : 'k6-http',
      place: edge.caller ? { within: holderOf(edge.library), path: edge.path } : { path: ['spec', 'workflow'] },
      given: givenBy(edge).flatMap((each) => expand(each, edge, 0)),
    }));
}

function holderOf({ name, clusterScope }: Library): Problem['within'] {
  return { kind: clusterScope ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate', name };
}

function argumentsIn(values: Values | undefined, library: Library, base: Path): Argument[] {
  const within = holderOf(library);
  return (values?.parameters ?? []).flatMap((parameter, index) => {
    const field = parameter.value === undefined ? 'default' : 'value';
    const value = textOf(parameter[field]) ?? (parameter.valueFrom ? '{{valueFrom}}' : undefined);
    const place = { within, path: [...base, 'parameters', index, field] };
    return value === undefined ? [] : { name: parameter.name, value, place };
  });
}

function itemValues(tag: string, { site }: Edge): string[] {
  const items: unknown[] = Array.isArray(site.withItems) ? site.withItems : [];
  const field = tag.slice('item.'.length);
  return items.flatMap((item) => textOf(field ? new Map(Object.entries(item ?? {})).get(field) : item) ?? []);
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
}
