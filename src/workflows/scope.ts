// Whether each `{{tag}}` in a template names something that the template can see.
import { didYouMean, type Path } from '../api/problems.ts';
import { ancestorsOf, dependenciesOf, type Step, stepsOf, type Template } from './template.ts';

export type Mistake = { path: Path; message: string };

export type Surroundings = {
  /** The workflow's parameters. */
  parameters: string[];
  calleeOf(step: Step): Template | undefined;
};

type Scope = Surroundings & { template: Template; inputs: Template[]; visible: Step[] };

/** Every string in a value, with its path. */
export function* textsIn(value: unknown, path: Path = []): Generator<[string, Path]> {
  if (typeof value === 'string') yield [value, path];
  else if (Array.isArray(value)) for (const [index, item] of value.entries()) yield* textsIn(item, [...path, index]);
  else if (value && typeof value === 'object')
    for (const [key, item] of Object.entries(value)) yield* textsIn(item, [...path, key]);
}

/** An inline template also sees what the step that holds it sees. */
export function scopeMistakes(template: Template, base: Path, around: Surroundings, outer?: Scope): Mistake[] {
  const all = stepsOf(template);
  const tasks = template.dag?.tasks ?? [];
  const scopeOf = (visible: Step[]): Scope => ({
    ...around,
    template,
    inputs: [template, ...(outer?.inputs ?? [])],
    visible: [...visible, ...(outer?.visible ?? [])],
  });
  const rest = { ...template, steps: undefined, dag: undefined };
  const mistakes = tagMistakes(rest, base, scopeOf(all.map(({ step }) => step)));
  for (const [index, { step, path: inner, group }] of all.entries()) {
    const path = [...base, ...inner];
    const earlier = all.filter((other) => other.group < group).map((other) => other.step);
    const before = template.dag ? [...ancestorsOf(step, tasks)] : earlier;
    const { inline, hooks, ...own } = step;
    mistakes.push(...tagMistakes(own, path, scopeOf(before)));
    mistakes.push(...tagMistakes({ hooks }, path, scopeOf([step, ...before])));
    if (inline) mistakes.push(...scopeMistakes(inline, [...path, 'inline'], around, scopeOf(before)));
    if (all.findIndex((other) => other.step.name === step.name) < index)
      mistakes.push({ path: [...path, 'name'], message: `"${step.name}" is used twice` });
    if (template.dag) mistakes.push(...dependencyMistakes(step, tasks).map((message) => ({ path, message })));
  }
  return mistakes;
}

function dependencyMistakes(task: Step, tasks: Step[]): string[] {
  if (ancestorsOf(task, tasks).has(task)) return [`task "${task.name}" depends on itself, directly or through others`];
  const names = tasks.map(({ name }) => name);
  return dependenciesOf(task)
    .filter((name) => !names.includes(name))
    .map(
      (name) => `task "${task.name}" depends on "${name}", which is not a task of this DAG.${didYouMean(name, names)}`,
    );
}

function tagMistakes(value: unknown, base: Path, scope: Scope): Mistake[] {
  return [...textsIn(value, base)].flatMap(([text, path]) =>
    // Expressions, `{{= ...}}`, can guard against what is absent, so they are left to Argo.
    [...text.matchAll(/\{\{\s*([-\w.]+)\s*\}\}/g)].flatMap(([, tag = '']) => {
      const cause = causeOf(tag.split('.'), scope);
      return cause ? [{ path, message: `{{${tag}}}: ${cause}` }] : [];
    }),
  );
}

function causeOf([root, second = '', ...rest]: string[], scope: Scope): string | undefined {
  const [third] = rest;
  if (!third) return undefined;
  if (root === 'workflow' && second === 'parameters' && third !== 'json' && !scope.parameters.includes(third))
    return `the workflow has no parameter "${third}".${didYouMean(third, scope.parameters) || ' Set it in spec.workflow.params.'}`;
  if (root === 'inputs' && (second === 'parameters' || second === 'artifacts')) {
    const names = scope.inputs.flatMap(({ inputs }) => inputs?.[second] ?? []).map(({ name }) => name);
    if (!names.includes(third)) return `this template's inputs.${second} has no "${third}".${didYouMean(third, names)}`;
  }
  return root === 'steps' || root === 'tasks' ? stepCause(root, second, rest, scope) : undefined;
}

function stepCause(root: 'steps' | 'tasks', name: string, field: string[], scope: Scope): string | undefined {
  const step = scope.visible.find((each) => each.name === name);
  const noun = root.slice(0, -1);
  const own = stepsOf(scope.template).map((each) => each.step.name);
  if (own.includes(name) && (root === 'tasks') !== Boolean(scope.template.dag))
    return `write {{${root === 'tasks' ? 'steps' : 'tasks'}.${name}...}} in this kind of template`;
  if (!step && own.includes(name))
    return root === 'tasks' ? `this task does not depend on "${name}"` : `step "${name}" has not ended by then`;
  if (!step)
    return `this template has no ${noun} "${name}".${didYouMean(name, own) || ` A template sees only its own ${root}: pass the value as an input, or export it with globalName.`}`;
  const [outputs, kind, output] = field;
  const callee = step.inline ?? scope.calleeOf(step);
  if (!callee || !output || outputs !== 'outputs' || (kind !== 'parameters' && kind !== 'artifacts')) return undefined;
  const names = (callee.outputs?.[kind] ?? []).map((each) => each.name);
  return names.includes(output)
    ? undefined
    : `${noun} "${name}" has no output "${output}".${didYouMean(output, names)}`;
}
