// Which values a chart's templates can read, whatever the values are. It follows every branch. Where it cannot tell
// what a template does with a value, it counts all of that value as read, so a value that is not counted is never read.
import { type Action, type Operand, parseTemplate, type ParsedTemplate, type Pipeline } from './go-template.ts';

/** One thing that an expression may stand for. A `path` leads from the top chart's values. */
type Meaning =
  | { kind: 'value'; path: string[] }
  | { kind: 'dict'; entries: Map<string, Meanings> }
  | { kind: 'text'; text: string }
  | { kind: 'other' };

type Meanings = Meaning[];

/** The dot is kept as the variable ".". */
type Scope = { variables: Map<string, Meanings>; outer?: Scope };

export type Reads = {
  /** Values of which any part may show in the output. */
  whole: string[][];
  /** Values that are only tested for being set, as by `if`. */
  tested: string[][];
};

export type Templates = {
  /** Of the chart and its subcharts. `prefix` is where a chart's values lie within the top chart's. */
  files: { name: string; text: string; prefix: string[] }[];
  /** Every text that `tpl` could be given. Undefined if some are not known. */
  texts?: string[];
};

const other: Meanings = [{ kind: 'other' }];

/** Functions that return one of their arguments, and look only at whether each is empty. */
const choosing = new Set(['default', 'coalesce', 'or', 'and', 'ternary', 'required', 'deepCopy', 'mustDeepCopy']);
const testing = new Set(['not', 'empty', 'kindIs', 'kindOf', 'typeIs', 'typeOf', 'typeIsLike']);
/** What Helm offers on `.Values` and on the context, beside the values' own keys. */
const wholeFields = new Set(['AsMap', 'YAML', 'Table', 'PathValue', 'Encode', 'Subcharts']);

const maxMeanings = 64;
const maxDepth = 400;
const stepsPerCharacter = 20;

class TooComplex extends Error {}

/** Undefined if a template cannot be followed. Then any value may be read. */
export function readsOf({ files, texts }: Templates): Reads | undefined {
  const parsed = files.flatMap((file) => {
    const template = parseTemplate(file.text);
    return template ? { ...file, template } : [];
  });
  if (parsed.length < files.length) return undefined;
  const dynamic = [...(texts ?? []), ...parsed.flatMap(({ template }) => template.literals)];
  const size = [...files.map(({ text }) => text), ...dynamic].reduce((sum, { length }) => sum + length, 1000);
  const reader = new Reader(texts && dynamic, size * stepsPerCharacter);
  for (const { name, template } of parsed) reader.define([[name, template.body], ...template.defines]);
  try {
    for (const { name, template, prefix } of parsed)
      if (!/\/_[^/]*$/.test(name)) reader.call(template.body, contextOf(prefix));
    return reader.reads;
  } catch (error) {
    if (error instanceof TooComplex) return undefined;
    throw error;
  }
}

function dictOf(entries: [string, Meanings][]): Meanings {
  return [{ kind: 'dict', entries: new Map(entries) }];
}

function contextOf(path: string[]): Meanings {
  return dictOf([
    ['Values', [{ kind: 'value', path }]],
    ['Template', dictOf([['BasePath', [{ kind: 'text', text: 'templates' }]]])],
  ]);
}

/** The text, if the expression can stand for nothing else. */
function textOf([first, second]: Meanings = []): string | undefined {
  return first?.kind === 'text' && !second ? first.text : undefined;
}

class Reader {
  readonly reads: Reads = { whole: [], tested: [] };
  readonly #defined = new Map<string, Action[][]>();
  readonly #called = new Map<Action[], Set<string>>();
  readonly #texts?: string[];
  #dynamic?: (ParsedTemplate | undefined)[];
  #steps: number;
  #depth = 0;

  constructor(texts: string[] | undefined, steps: number) {
    this.#texts = texts;
    this.#steps = steps;
  }

  /** Charts share their named templates. All of one name are followed, whichever of them Helm would use. */
  define(templates: ParsedTemplate['defines']): void {
    for (const [name, body] of templates) this.#defined.set(name, [...(this.#defined.get(name) ?? []), body]);
  }

  call(body: Action[], dot: Meanings): void {
    const calls = this.#called.get(body) ?? new Set();
    const key = this.#keyOf(dot);
    if (calls.has(key)) return;
    this.#called.set(body, calls.add(key));
    this.#run(body, { variables: new Map(['.', '$'].map((name) => [name, dot])) });
  }

  #keyOf(meanings: Meanings): string {
    this.#spend(meanings.length);
    const keyOf = (each: Meaning): string =>
      each.kind === 'dict'
        ? `{${[...each.entries].map(([key, entry]) => `${key}:${this.#keyOf(entry)}`).join()}}`
        : JSON.stringify(each);
    return meanings.map(keyOf).join('|');
  }

  #spend(steps: number): void {
    if ((this.#steps -= steps) < 0 || this.#depth > maxDepth) throw new TooComplex();
  }

  #run(actions: Action[], scope: Scope): void {
    this.#depth++;
    for (const action of actions) {
      if (action.kind === 'print') {
        const result = this.#pipeline(action.pipeline, scope);
        if (!action.pipeline.variables.length) this.#use(result);
        continue;
      }
      const outer: Scope = { variables: new Map(), outer: scope };
      const result = this.#pipeline(action.pipeline, outer);
      if (action.kind === 'range') this.#use(result);
      else this.#test(result);
      const variables = new Map(action.kind === 'if' ? [] : [['.', action.kind === 'with' ? result : other]]);
      if (action.kind === 'range') for (const name of outer.variables.keys()) variables.set(name, other);
      this.#run(action.body, { variables, outer });
      this.#run(action.otherwise, { variables: new Map(), outer });
    }
    this.#depth--;
  }

  #pipeline({ variables, assigns, commands }: Pipeline, scope: Scope): Meanings {
    let piped: Meanings[] = [];
    for (const [head, ...rest] of commands) {
      const args = [...rest.map((each) => this.#operand(each, scope)), ...piped];
      if (head?.kind === 'function') piped = [this.#apply(head.name, args)];
      else {
        const meanings = head ? this.#operand(head, scope) : other;
        piped = [args.length ? this.#use(meanings, ...args) : meanings];
      }
    }
    const [result = other] = piped;
    for (const name of variables) {
      if (!assigns) scope.variables.set(name, result);
      else this.#reassign(name, result, scope);
    }
    return result;
  }

  /** A loop could carry the new value back to lines that were already followed, so both values count as read. */
  #reassign(name: string, value: Meanings, scope: Scope | undefined): void {
    while (scope && !scope.variables.has(name)) scope = scope.outer;
    const old = scope?.variables.get(name) ?? [];
    this.#use(value, old);
    scope?.variables.set(name, other);
  }

  #operand(operand: Operand, scope: Scope): Meanings {
    this.#spend(1);
    // A name that is kept in a variable may change, so only a literal that is used in place is known text.
    if (operand.kind === 'literal') return [{ kind: 'text', text: operand.text }];
    if (operand.kind === 'function') return other;
    if (typeof operand.of !== 'string') return this.#fields(this.#pipeline(operand.of, scope), operand.fields);
    let holder: Scope | undefined = scope;
    while (holder && !holder.variables.has(operand.of)) holder = holder.outer;
    const meanings = holder?.variables.get(operand.of) ?? other;
    return this.#fields(meanings, operand.fields).flatMap((each) =>
      each.kind === 'text' && operand.fields.at(-1) !== 'BasePath' ? other : each,
    );
  }

  #fields(start: Meanings, fields: (string | undefined)[]): Meanings {
    return fields.reduce((meanings, field) => {
      this.#spend(meanings.length);
      if (field === undefined || wholeFields.has(field) || meanings.length > maxMeanings) return this.#use(meanings);
      return meanings.flatMap((each): Meanings => {
        if (each.kind === 'value') return [{ kind: 'value', path: [...each.path, field] }];
        return (each.kind === 'dict' && each.entries.get(field)) || other;
      });
    }, start);
  }

  #apply(name: string, args: Meanings[]): Meanings {
    const [first = other, second = other] = args;
    const texts = args.map(textOf);
    if (choosing.has(name) || testing.has(name)) {
      for (const each of args) this.#test(each);
      return choosing.has(name) ? [...new Set([...args.flat(), ...other])] : other;
    }
    switch (name) {
      case 'index':
      case 'get':
        this.#use(...args.slice(1));
        return this.#fields(first, texts.slice(1));
      case 'hasKey':
        this.#test(this.#fields(first, texts.slice(1)));
        return this.#use(second);
      case 'dig':
        this.#use(...args.slice(0, -1));
        return this.#fields(args.at(-1) ?? other, texts.slice(0, -2));
      case 'list':
      case 'tuple':
        return dictOf(args.map((each, index) => [String(index), each]));
      case 'dict':
        if (texts.some((text, index) => index % 2 === 0 && text === undefined)) return this.#use(...args);
        return dictOf(texts.flatMap((key = '', index) => (index % 2 ? [] : [[key, args[index + 1] ?? other]])));
      case 'print':
        return texts.includes(undefined) ? this.#use(...args) : [{ kind: 'text', text: texts.join('') }];
      case 'include':
        return this.#include(first, second);
      case 'tpl':
        return this.#tpl(first, second);
      default:
        return this.#use(...args);
    }
  }

  #include(name: Meanings, dot: Meanings): Meanings {
    const text = textOf(name);
    const bodies = text === undefined ? [...this.#defined.values()].flat() : this.#defined.get(text);
    this.#spend(bodies?.length ?? 0);
    // The template may be in a library chart that has yet to be downloaded.
    if (!bodies) this.#use(dot);
    for (const body of bodies ?? []) this.call(body, dot);
    return this.#use(name);
  }

  #tpl(text: Meanings, dot: Meanings): Meanings {
    if (!this.#dynamic) {
      const texts = this.#texts && [...new Set(this.#texts)].filter((each) => each.includes('{{'));
      this.#dynamic = texts?.map(parseTemplate) ?? [undefined];
      this.define(this.#dynamic.flatMap((template) => template?.defines ?? []));
    }
    this.#spend(this.#dynamic.length);
    for (const template of this.#dynamic) {
      if (template) this.call(template.body, dot);
      else this.#use(dot);
    }
    return this.#use(text);
  }

  #use(...args: Meanings[]): Meanings {
    for (const each of args.flat()) {
      this.#spend(1);
      if (each.kind === 'value') this.reads.whole.push(each.path);
      if (each.kind === 'dict') this.#use(...each.entries.values());
    }
    return other;
  }

  #test(meanings: Meanings): void {
    this.#spend(meanings.length);
    for (const each of meanings) if (each.kind === 'value') this.reads.tested.push(each.path);
  }
}
