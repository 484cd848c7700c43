// Whether Argo will fill in a `{{tag}}`. Argo leaves a tag that it does not know in the text, where a step would run
// with it. A tag that resembles none of Argo's, such as kubectl's `{{.status}}`, is some other program's, and stays.
import { didYouMean, type Path } from '../api/problems.ts';
import { componentPlaceholdersIn, tagsIn, textsIn } from './tags.ts';
import type { Step, Template, Values } from './template.ts';

export type Mistake = { path: Path; message: string };

/** What every template of one workflow can see. */
export type Globals = {
  parameters: Set<string>;
  /** The `globalName` of each output. Undefined where a name is made at run time. */
  outputs: Set<string> | undefined;
  /** Which templates have a `retryStrategy`. */
  retried: 'all' | 'some' | 'none';
  hasPriority: boolean;
};

export type Scope = {
  template: Template;
  /** The template's own steps or tasks. */
  steps: Map<string, Step>;
  hasEnded(name: string): boolean;
  calleeOf(step: Step): Template | undefined;
  /** The step whose fields are being read. */
  step?: Step;
  /** For an inline template, the scope of the step that holds it. */
  outer?: Scope;
};

const roots = ['workflow', 'inputs', 'outputs', 'steps', 'tasks', 'item', 'pod', 'lastRetry'];
const workflowFields = 'name namespace mainEntrypoint serviceAccountName uid status failures duration'.split(' ');
const stepFields = 'id ip status exitCode startedAt finishedAt hostNodeName outputs.result outputs.parameters'.split(
  ' ',
);
const lastRetryFields = ['exitCode', 'status', 'duration', 'message'];

/** With no `scope` the text is outside any template, and only the tags that are the same everywhere are checked. */
export function* tagMistakes(value: unknown, base: Path, globals: Globals, scope?: Scope): Generator<Mistake> {
  for (const [text, path] of textsIn(value, base)) {
    for (const name of componentPlaceholdersIn(text))
      yield {
        path,
        message: `$(params.${name}) is filled only in a Component. In a workflow write {{workflow.parameters.${name}}}, or $$(params.${name}) for that very text.`,
      };
    const tags = new Set(tagsIn(text));
    // Argo's metrics have variables of their own.
    const seen = path[base.length] === 'metrics' ? undefined : scope;
    for (const tag of tags) {
      const cause = tag.startsWith('=') ? expressionCause(tag, globals, seen) : tagCause(tag, tags, globals, seen);
      if (cause) yield { path, message: `{{${tag.trim()}}}: ${cause}` };
    }
  }
}

function tagCause(tag: string, neighbours: Set<string>, globals: Globals, scope?: Scope): string | undefined {
  if (/^\{(workflow|inputs|steps|tasks)\.[-\w.]+$/.test(tag))
    return 'Argo reads three opening braces as a tag that starts with a brace. Put a space after the first.';
  if (/^[-\w]+$/.test(tag)) return scope && wordCause(tag, neighbours, globals, scope);
  const name = tag.trim();
  return /^[A-Za-z][-\w]*\.[-\w./]*$/.test(name) ? variableCause(name.split('.'), globals, scope) : undefined;
}

/** Only for a word with no spaces around it, since `{{ item }}` is how Jinja and Mustache are written. */
function wordCause(word: string, neighbours: Set<string>, globals: Globals, scope: Scope): string | undefined {
  if (word === 'item') return itemCause(undefined, scope);
  if (word === 'retries') return retryCause(globals, scope);
  const isInput = chainOf(scope).some(({ template }) => namesOf(template.inputs, 'parameters').has(word));
  const meant = isInput ? `inputs.parameters.${word}` : globals.parameters.has(word) && `workflow.parameters.${word}`;
  // `sed s/{{size}}/{{inputs.parameters.size}}/` fills in a placeholder of its own.
  return meant && !neighbours.has(meant) ? `Argo has no such variable. Did you mean {{${meant}}}?` : undefined;
}

function variableCause([root = '', ...field]: string[], globals: Globals, scope?: Scope): string | undefined {
  if (root === 'workflow') return workflowCause(field, globals);
  // An argument may be on its way to k6-http, which fills this tag in itself.
  if (root === 'secrets' && scope && !scope.step)
    return `only k6-http fills in this tag. A container has the secret in its environment: write $${field.join('.')}.`;
  if (!roots.includes(root)) return misspeltCause(root, field);
  if (!scope) return undefined;
  if (root === 'steps' || root === 'tasks') return stepCause(root, field, scope);
  if (root === 'inputs' || root === 'outputs') return ownValueCause(root, field, scope);
  if (root === 'item') return itemCause(field.join('.'), scope);
  if (root === 'pod') return unknownField(field, ['name']);
  return unknownField(field, lastRetryFields) ?? retryCause(globals, scope);
}

function unknownField(field: string[], known: string[]): string | undefined {
  const name = field.join('.');
  return known.includes(name) ? undefined : `Argo has no such variable.${didYouMean(name, known)}`;
}

function misspeltCause(root: string, field: string[]): string | undefined {
  if (/^param(eter)?s?$/i.test(root))
    return `Argo has no such variable. Did you mean {{workflow.parameters.${field.join('.')}}}?`;
  const hint = didYouMean(root, ['workflow', 'inputs', 'outputs', 'steps', 'tasks']);
  const isArgos = field.slice(0, -1).some((part) => /^(param(eter)?s?|artifacts|outputs)$/.test(part));
  return isArgos || hint.includes('"workflow"') ? `Argo has no variable that starts with "${root}".${hint}` : undefined;
}

function workflowCause(field: string[], globals: Globals): string | undefined {
  const [first, ...rest] = field;
  const name = rest.join('.');
  if (first === 'creationTimestamp' || (first === 'priority' && globals.hasPriority)) return undefined;
  if (first === 'parameters')
    return ['', 'json'].includes(name) || globals.parameters.has(name)
      ? undefined
      : `the workflow has no parameter "${name}".${didYouMean(name, globals.parameters) || ' Set it in spec.workflow.params.'}`;
  if (first === 'labels' || first === 'annotations')
    return /^$|^json$|^(experiments\.illm|workflows\.argoproj)\.io\//.test(name)
      ? undefined
      : `the Workflow has only the ${first} that Petri and Argo give it. Use a parameter.`;
  if (first === 'outputs' && /^(parameters|artifacts)\../.test(name)) {
    const output = rest.slice(1).join('.');
    return !globals.outputs || globals.outputs.has(output)
      ? undefined
      : `no output has the globalName "${output}".${didYouMean(output, globals.outputs)}`;
  }
  if (first === 'scheduledTime') return 'only a CronWorkflow has this variable. Use {{workflow.creationTimestamp}}.';
  return unknownField(field, workflowFields)?.concat(didYouMean(first ?? '', ['parameters', 'outputs']));
}

function chainOf(scope: Scope): Scope[] {
  return scope.outer ? [scope, ...chainOf(scope.outer)] : [scope];
}

const noNames = new Set<string>();
const namesByList = new WeakMap<object, Set<string>>();

/** Remembered, because each of a thousand tags may ask about the same thousand parameters. */
function namesOf(values: Values | undefined, kind: 'parameters' | 'artifacts'): Set<string> {
  const list = values?.[kind];
  if (!list) return noNames;
  const names = namesByList.get(list) ?? new Set(list.map(({ name }) => name));
  namesByList.set(list, names);
  return names;
}

function ownValueCause(root: 'inputs' | 'outputs', [kind, name, ...rest]: string[], scope: Scope): string | undefined {
  if (kind !== 'parameters' && kind !== 'artifacts') return unknownField([kind ?? ''], ['parameters', 'artifacts']);
  if (name === undefined) return root === 'inputs' && kind === 'parameters' ? undefined : 'Argo has no such variable.';
  const declared = chainOf(scope).map(({ template }) => namesOf(template[root], kind));
  if (!declared.some((names) => names.has(name)))
    return `this template's ${root}.${kind} has no "${name}".${didYouMean(
      name,
      declared.flatMap((names) => [...names]),
    )}`;
  if (root === 'outputs')
    return rest.join('.') === 'path' ? undefined : 'a template knows only the .path of its output.';
  return unknownField(rest, kind === 'artifacts' ? ['', 'path'] : ['']);
}

function itemCause(key: string | undefined, scope: Scope): string | undefined {
  const loop = chainOf(scope).find(({ step }) => step?.withItems ?? step?.withParam ?? step?.withSequence)?.step;
  if (!loop) return 'only a step with withItems, withParam or withSequence has an item. Pass it on as a parameter.';
  if (key === undefined || !Array.isArray(loop.withItems) || loop.withItems.length === 0) return undefined;
  const hasKey = loop.withItems.some((item: unknown) => Object.hasOwn(Object(item) as object, key));
  return hasKey ? undefined : `no item of withItems has the field "${key}"`;
}

function retryCause({ retried }: Globals, scope: Scope): string | undefined {
  // A step may hand the tag, unfilled, to a template that is retried.
  const isFilled =
    retried === 'all' ||
    (retried === 'some' && (scope.step || chainOf(scope).some(({ template }) => template.retryStrategy)));
  return isFilled ? undefined : 'only a template with a retryStrategy has this variable';
}

function stepCause(root: 'steps' | 'tasks', [name = '', ...field]: string[], scope: Scope): string | undefined {
  if (field.length === 0) return unknownField([name], ['name']);
  const noun = root.slice(0, -1);
  const holder = chainOf(scope).find(({ steps }) => steps.has(name));
  const step = holder?.steps.get(name);
  if (!holder || !step)
    return `this template has no ${noun} "${name}".${didYouMean(name, scope.steps.keys()) || ` A template sees only its own ${root}: pass the value as an input, or export it with globalName.`}`;
  if ((root === 'tasks') !== Boolean(holder.template.dag))
    return `write {{${root === 'tasks' ? 'steps' : 'tasks'}.${name}...}} in this kind of template`;
  if (!holder.hasEnded(name))
    return root === 'tasks' ? `this task does not depend on "${name}"` : `step "${name}" has not ended by then`;
  const [outputs, kind, ...rest] = field;
  const output = rest.join('.');
  if (outputs !== 'outputs' || !output || (kind !== 'parameters' && kind !== 'artifacts'))
    return unknownField(field, stepFields);
  const callee = step.inline ?? holder.calleeOf(step);
  const names = namesOf(callee?.outputs, kind);
  return !callee || names.has(output)
    ? undefined
    : `${noun} "${name}" has no output "${output}".${didYouMean(output, names)}`;
}

const guard = /\?|\b(in|nil|let)\b|\bsprig\.(default|coalesce|empty|ternary)\b/;
const parameterReference = /(?<![\w.#$'"])(\w+)\.parameters(?:\.(\w+)|\[['"]([-\w]+)['"]\])/g;

/** An expression can guard against what is absent. One that does not is held to the parameters that it names. */
function expressionCause(expression: string, globals: Globals, scope?: Scope): string | undefined {
  if (guard.test(expression)) return undefined;
  for (const [, root = '', dotted, quoted] of expression.matchAll(parameterReference)) {
    const cause = root !== 'outputs' && variableCause([root, 'parameters', dotted ?? quoted ?? ''], globals, scope);
    if (cause) return cause;
  }
  return undefined;
}
