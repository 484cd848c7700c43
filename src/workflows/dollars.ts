// Kubernetes reads `$$` as one dollar, and `$(NAME)` as a variable, in a container's command, arguments and
// environment. Argo hands a pod its whole template in an environment variable, so a script's source, a raw artifact and
// a resource's manifest are read that way too. Doubling the dollars in those places makes the text arrive as written.
import { dollarsIn, jsonBytes, ParameterFlow } from './parameter-flow.ts';
import { piecesOf, tagsIn, textsIn } from './tags.ts';
import {
  type Container,
  containersOf,
  nestedTemplates,
  type Parameter,
  stepsOf,
  type Template,
  type TemplateSpec,
  type Values,
} from './template.ts';

/** Past this size Argo puts a template, or a container's arguments, in a ConfigMap, where no dollar is read. */
const maxVariableBytes = 128 * 1024;
/** For what Argo adds to a template, such as the artifact repository. */
const marginBytes = 4 * 1024;

export type WorkflowContext = {
  flow: ParameterFlow;
  /** The workflow's parameters that have a value, by name. */
  values: Map<string, string>;
  defaults?: Template;
};

/** `parameters` are the workflow's, with their final values. */
export function contextOf(spec: TemplateSpec, templates: Template[], parameters: Parameter[]): WorkflowContext {
  const values = parameters.flatMap(({ name, value }) => (typeof value === 'string' ? [[name, value] as const] : []));
  return {
    flow: new ParameterFlow(spec, templates, parameters),
    values: new Map(values),
    defaults: spec.templateDefaults,
  };
}

type Rewrite = (text: string) => string;

/** Changes the spec in place. */
export function escapeDollars(spec: TemplateSpec): void {
  const context = contextOf(spec, spec.templates, spec.arguments?.parameters ?? []);
  const escapeArguments = (sites: { arguments?: Values }[], inputs: Parameter[] = []): void => {
    for (const site of sites) rewriteRaw(site.arguments, (text) => escaped(text, context.flow, inputs));
  };
  escapeArguments([spec, ...Object.values(spec.hooks ?? {})]);
  const templates = [...spec.templates, ...(spec.templateDefaults ? [spec.templateDefaults] : [])];
  for (const { template } of templates.flatMap((each) => nestedTemplates(each))) {
    const inputs = template.inputs?.parameters ?? [];
    if (leastBytes(carried(template), context) <= maxVariableBytes)
      rewriteCarried(template, (text) => escaped(text, context.flow, inputs));
    for (const { container } of containersOf(template)) escapeContainer(container, inputs, context);
    for (const { step } of stepsOf(template)) escapeArguments([step, ...Object.values(step.hooks ?? {})], inputs);
  }
}

/** Why the template's dollars cannot be kept: its size leaves open which way Argo will hand it to the pod. */
export function sizeMistake(template: Template, context: WorkflowContext): string | undefined {
  const { flow } = context;
  if (template.steps || template.dag) return undefined;
  const passed = (template.inputs?.artifacts ?? []).map(({ name }) => `inputs.artifacts.${name}`);
  const most = [...textsIn(carried(template))]
    .flatMap(([text]) => [dollarsIn(text), ...tagsIn(text).map((tag) => flow.longest(tag))])
    .concat(passed.map((tag) => flow.longest(tag)))
    .reduce((sum, bytes) => sum + bytes, jsonBytes(carried(template)) + marginBytes);
  if (most <= maxVariableBytes) return undefined;
  let hasDollars = passed.some((tag) => flow.mayHoldDollar(tag));
  if (leastBytes(carried(template), context) <= maxVariableBytes)
    rewriteCarried(structuredClone(template), (text) => {
      hasDollars ||= escaped(text, flow, []) !== text;
      return text;
    });
  return hasDollars
    ? `with its parameters this template may come to ${Math.ceil(most / 1024)} KiB. Near 128 KiB Argo changes how it hands a pod its text, so a "$" in it could be altered. Mount the long text from a ConfigMap.`
    : undefined;
}

/** The template as Argo puts it in the pod's environment. */
function carried(template: Template): object {
  return { ...template, inputs: template.inputs?.artifacts, steps: undefined, dag: undefined };
}

function leastBytes(value: unknown, { values }: WorkflowContext): number {
  const growth = [...textsIn(value)].flatMap(([text]) =>
    tagsIn(text).map((tag) => {
      const [, name = ''] = /^workflow\.parameters\.(.*)$/.exec(tag.trim()) ?? [];
      return Buffer.byteLength(values.get(name) ?? '') - tag.length - 4;
    }),
  );
  return growth.reduce((sum, bytes) => sum + bytes, jsonBytes(value));
}

function rewriteAt(holder: unknown, field: string, rewrite: Rewrite): void {
  if (typeof holder !== 'object' || holder === null) return;
  const value: unknown = Reflect.get(holder, field);
  const changed = (each: unknown): unknown => (typeof each === 'string' ? rewrite(each) : each);
  if (value !== undefined) Reflect.set(holder, field, Array.isArray(value) ? value.map(changed) : changed(value));
}

function rewriteRaw(values: Values | undefined, rewrite: Rewrite): void {
  for (const { raw } of values?.artifacts ?? []) rewriteAt(raw, 'data', rewrite);
}

/** The texts that the pod takes from the template in its environment. */
function rewriteCarried(template: Template, rewrite: Rewrite): void {
  rewriteAt(template.script, 'source', rewrite);
  for (const field of ['manifest', 'flags']) rewriteAt(template.resource, field, rewrite);
  rewriteRaw(template.inputs, rewrite);
  if (!template.container && !template.script && !template.containerSet && !template.resource) return;
  for (const parameter of template.outputs?.parameters ?? []) {
    rewriteAt(parameter, 'value', rewrite);
    rewriteAt(parameter.valueFrom, 'default', rewrite);
  }
}

/** `$(NAME)` stays Kubernetes' reference to a variable, and `$$(NAME)` its escape where the container has `NAME`. */
function escapeContainer(container: Container, inputs: Parameter[], context: WorkflowContext): void {
  const sources = [container, context.defaults?.container, context.defaults?.script];
  const names = new Set(sources.flatMap((each) => each?.env ?? []).map(({ name }) => name));
  const mayHave = (name: string): boolean => names.has(name) || sources.some((each) => each?.envFrom);
  const literal: Rewrite = (text) =>
    text.replace(/\$(\$?)\(([A-Za-z_][-\w.]*)\)|\$(?=[$(]|$)/g, (found, escape?: string, name?: string) => {
      if (name === undefined) return '$$';
      return escape && !mayHave(name) ? `$$${found}` : found;
    });
  const rewrite: Rewrite = (text) => escaped(text, context.flow, inputs, literal);
  rewriteAt(container, 'command', rewrite);
  if (leastBytes(container.args, context) <= maxVariableBytes) rewriteAt(container, 'args', rewrite);
  for (const variable of container.env ?? []) rewriteAt(variable, 'value', rewrite);
}

/** A dollar at the end is doubled too, since the value of a tag may follow it. */
function doubled(text: string): string {
  return text.replace(/\$(?=[$(]|$)/g, '$$$$');
}

/** A tag's value is known only to Argo, so a tag that may hold a dollar becomes an expression that doubles it. */
function escaped(text: string, flow: ParameterFlow, inputs: Parameter[], literal: Rewrite = doubled): string {
  const pieces = piecesOf(text).map((piece) => {
    if ('literal' in piece) return literal(piece.literal);
    const { tag } = piece;
    if (tag.includes('{{') || !flow.mayHoldDollar(tag)) return `{{${literal(tag)}}}`;
    if (tag.startsWith('=')) {
      const value = `(${tag.slice(1).trim()})`;
      return `{{= type(${value}) == 'string' ? ${doubling(`string(${value})`)} : ${value} }}`;
    }
    const name = tag.trim();
    if (name === 'inputs.parameters') return inputsAsJson(inputs);
    if (name === 'workflow.parameters') return `{{= ${doubling('workflow.parameters.json')} }}`;
    if (name === 'item') return `{{= ${doubling("type(item) == 'string' ? item : toJson(item)")} }}`;
    return /^[-\w.]+$/.test(name) ? `{{= ${doubling(asExpression(name))} }}` : `{{${tag}}}`;
  });
  return pieces.join('');
}

function doubling(expression: string): string {
  return `replace(${expression}, '$', '$$')`;
}

/** Step and parameter names may have hyphens, so they go in brackets. Argo looks for `['step'].outputs.result`. */
function asExpression(variable: string): string {
  const [root = '', ...parts] = variable.split('.');
  const isField = (part: string): boolean => /^(outputs|parameters|result|json|failures|message)$/.test(part);
  return root + parts.map((part) => (isField(part) ? `.${part}` : `['${part}']`)).join('');
}

/** In an expression `inputs.parameters` is a map, so the list that the tag stands for is written out. */
function inputsAsJson(inputs: Parameter[]): string {
  const entries = inputs.map(({ name }) => {
    const value = doubling(`toJSON(inputs.parameters['${name}'] + '')`);
    return `{"name":${JSON.stringify(name)},"value":{{= ${value} }} }`;
  });
  return `[${entries.join(',')}]`;
}
