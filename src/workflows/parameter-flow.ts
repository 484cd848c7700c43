// What is known, before a run, of the text that a tag will stand for. Inputs are told apart by name alone, whatever
// template declares them, so the answers err towards "may hold a dollar" and "may be long".
import { piecesOf, tagsIn } from './tags.ts';
import { nestedTemplates, type Parameter, stepsOf, type Template, type TemplateSpec, type Values } from './template.ts';

/** Text that only the run will show: outputs, messages, and the results of expressions. */
const runTimeText = /^=|^(steps|tasks|workflow)\.(.*\.)?outputs\.|^workflow\.failures$|^lastRetry\.message$/s;

/** Argo nests templates no deeper than this. */
const maxDepth = 100;

export class ParameterFlow {
  /** By variable, every text that is assigned to it. */
  readonly #sources = new Map<string, string[]>();
  readonly #withDollars = new Set<string>();
  readonly #longest = new Map<string, number>();

  /** `parameters` are the workflow's, with their final values. */
  constructor(spec: Pick<TemplateSpec, 'arguments' | 'hooks'>, templates: Template[], parameters: Parameter[]) {
    this.#assign('workflow', { parameters });
    this.#assign('inputs', { ...spec.arguments, parameters });
    for (const hook of Object.values(spec.hooks ?? {})) this.#assign('inputs', hook.arguments);
    for (const { template } of templates.flatMap((each) => nestedTemplates(each))) {
      this.#assign('inputs', { parameters: template.inputs?.parameters });
      for (const { step } of stepsOf(template)) {
        for (const site of [step, ...Object.values(step.hooks ?? {})]) this.#assign('inputs', site.arguments);
        if (step.withParam) this.#withDollars.add('item');
        for (const item of [step.withItems ?? [], step.withSequence ?? []].flat())
          this.#add('item', JSON.stringify(item));
      }
    }
    this.#spreadDollars();
  }

  mayHoldDollar(tag: string): boolean {
    return runTimeText.test(tag.trim()) || this.#withDollars.has(variableOf(tag));
  }

  /** In bytes of JSON. Text that only the run will show counts as nothing. */
  longest(tag: string, depth = 0): number {
    const variable = variableOf(tag);
    const known = this.#longest.get(variable);
    if (known !== undefined || depth > maxDepth) return known ?? 0;
    // A variable may be assigned to itself, as where a template passes its input on.
    this.#longest.set(variable, 0);
    const lengths = (this.#sources.get(variable) ?? []).map((text) =>
      tagsIn(text).reduce((sum, inner) => sum + this.longest(inner, depth + 1), jsonBytes(text) + dollarsIn(text)),
    );
    const isList = /^\w+\.parameters$/.test(variable);
    const length = lengths.reduce((result, each) => (isList ? result + each : Math.max(result, each)), 0);
    this.#longest.set(variable, length);
    return length;
  }

  #add(variable: string, text: string): void {
    if (!this.#sources.get(variable)?.push(text)) this.#sources.set(variable, [text]);
  }

  #assign(root: 'workflow' | 'inputs', values: Values | undefined): void {
    for (const { name, value, default: fallback, valueFrom } of values?.parameters ?? []) {
      const variable = `${root}.parameters.${name}`;
      if (!this.#sources.has(variable)) this.#add(`${root}.parameters`, `{{${variable}}}`);
      if (valueFrom) this.#withDollars.add(variable);
      for (const text of [value ?? '', fallback ?? ''])
        this.#add(variable, typeof text === 'string' ? text : JSON.stringify(text));
    }
    for (const { name, raw, from } of values?.artifacts ?? [])
      this.#add(`inputs.artifacts.${name}`, raw?.data ?? (String(from).includes('inputs.') ? String(from) : ''));
  }

  #spreadDollars(): void {
    const readers = new Map<string, string[]>();
    for (const [variable, texts] of this.#sources)
      for (const piece of texts.flatMap(piecesOf)) {
        const text = 'tag' in piece ? piece.tag : piece.literal;
        if (text.includes('$') || ('tag' in piece && (runTimeText.test(text.trim()) || text.includes('{{'))))
          this.#withDollars.add(variable);
        else if ('tag' in piece && !readers.get(variableOf(text))?.push(variable))
          readers.set(variableOf(text), [variable]);
      }
    for (const variable of this.#withDollars)
      for (const reader of readers.get(variable) ?? []) this.#withDollars.add(reader);
  }
}

function variableOf(tag: string): string {
  return tag.trim().replace(/^(item)\..*|^(workflow\.parameters)\.json$/s, '$1$2');
}

/** As Go writes JSON, with six bytes for each of `<`, `>` and `&`. */
export function jsonBytes(value: unknown): number {
  const json = JSON.stringify(value) ?? '';
  return Buffer.byteLength(json) + 5 * (json.match(/[<>&]/g)?.length ?? 0);
}

export function dollarsIn(text: string): number {
  return text.match(/\$/g)?.length ?? 0;
}
