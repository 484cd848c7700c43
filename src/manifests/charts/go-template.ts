// The structure of a Helm template: enough to follow values through it, and not enough to render it.

export type Operand =
  | { kind: 'literal'; text: string }
  | { kind: 'function'; name: string }
  /** `of` is ".", a variable, or a pipeline in parentheses. */
  | { kind: 'fields'; of: string | Pipeline; fields: string[] };

/** Each command's result is the last argument of the next. `assigns` is true for `$x = ...`, and false for `$x := ...`. */
export type Pipeline = { variables: string[]; assigns: boolean; commands: Operand[][] };

export type Action =
  | { kind: 'print'; pipeline: Pipeline }
  | { kind: 'if' | 'with' | 'range'; pipeline: Pipeline; body: Action[]; otherwise: Action[] };

export type ParsedTemplate = { body: Action[]; defines: [name: string, body: Action[]][]; literals: string[] };

class Malformed extends Error {}

const maxNesting = 200;

const token =
  /\s*(?:(-?\}\})|(\/\*.*?\*\/)|("(?:\\.|[^"\\])*"|`[^`]*`|'(?:\\.|[^'\\])+'|(?:\$[\p{L}\d_]*|\))(?:\.[\p{L}\d_]+)*|[-+]?\.?\d[\w.+-]*|(?:\.[\p{L}\d_]+)+|[\p{L}_][\p{L}\d_]*(?:\.[\p{L}\d_]+)*|:=|[.(|,=]))/suy;

/** The words of each `{{ ... }}`, last word first, so that `pop` takes the next. */
function* actionsIn(text: string): Generator<string[], undefined> {
  for (let position = text.indexOf('{{'); position >= 0; position = text.indexOf('{{', position)) {
    position += /^-\s/.test(text.slice(position + 2, position + 4)) ? 3 : 2;
    const words: string[] = [];
    for (;;) {
      token.lastIndex = position;
      const [, end, , word] = token.exec(text) ?? fail();
      position = token.lastIndex;
      if (end) break;
      if (word) words.push(word);
    }
    if (words.length) yield words.reverse();
  }
}

function fail(): never {
  throw new Malformed();
}

/** Undefined if the text is not a template that Go would take. */
export function parseTemplate(text: string): ParsedTemplate | undefined {
  const parsed: ParsedTemplate = { body: [], defines: [], literals: [] };
  const actions = actionsIn(text);
  const pipeline = (words: string[]): Pipeline => pipelineOf(words, 0, parsed.literals);

  /** Up to the next `end` or `else`, whose words are returned too. */
  function list(depth: number): [Action[], string[]?] {
    if (depth > maxNesting) fail();
    const body: Action[] = [];
    for (let words = actions.next().value; words; words = actions.next().value) {
      const keyword = words.at(-1);
      if (keyword === 'end' || keyword === 'else') return [body, words];
      if (keyword === 'if' || keyword === 'with' || keyword === 'range') body.push(control(words, depth));
      else if (keyword === 'define' || keyword === 'block') {
        const [inner, closing] = list(depth + 1);
        if (closing?.at(-1) !== 'end') fail();
        parsed.defines.push([unquoted(words.at(-2) ?? fail()), inner]);
        if (keyword === 'block') body.push(include(words));
      } else body.push(keyword === 'template' ? include(words) : { kind: 'print', pipeline: pipeline(words) });
    }
    return [body];
  }

  function control(words: string[], depth: number): Action {
    const kind = words.pop();
    if (kind !== 'if' && kind !== 'with' && kind !== 'range') fail();
    const head: Action = { kind, pipeline: pipeline(words), body: [], otherwise: [] };
    const [body, closing = fail()] = list(depth + 1);
    if (closing.pop() === 'end') return { ...head, body };
    if (closing.length) return { ...head, body, otherwise: [control(closing, depth + 1)] };
    const [otherwise, end] = list(depth + 1);
    return end?.at(-1) === 'end' ? { ...head, body, otherwise } : fail();
  }

  /** `template "name" PIPELINE` is `include "name" (PIPELINE)`. */
  function include(words: string[]): Action {
    const argument = words.slice(0, -2);
    return { kind: 'print', pipeline: pipeline([')', ...argument, '(', words.at(-2) ?? fail(), 'include']) };
  }

  try {
    const [body, stray] = list(0);
    return stray ? undefined : { ...parsed, body };
  } catch (error) {
    if (error instanceof Malformed) return undefined;
    throw error;
  }
}

/** Takes a pipeline off `words`, and adds each of its literals to `literals`. */
function pipelineOf(words: string[], depth: number, literals: string[]): Pipeline {
  if (depth > maxNesting) fail();
  const count = [1, 3].find((at) => words.at(-1)?.startsWith('$') && /^:?=$/.test(words.at(-at - 1) ?? '')) ?? 0;
  const declared =
    count === 3 && words.at(-2) !== ',' ? [] : words.splice(words.length - (count && count + 1)).reverse();
  const commands: Operand[][] = [[]];
  while (words.length && !words.at(-1)?.startsWith(')')) {
    const word = words.pop() ?? '';
    if (word === '|') commands.push([]);
    else commands.at(-1)?.push(operandOf(word, words, depth, literals));
  }
  if (!depth && words.length) fail();
  return { variables: declared.filter((word) => word.startsWith('$')), assigns: declared.at(-1) === '=', commands };
}

function operandOf(word: string, words: string[], depth: number, literals: string[]): Operand {
  const [head = '', ...fields] = word.split('.');
  if (word === '(') {
    const of = pipelineOf(words, depth + 1, literals);
    return { kind: 'fields', of, fields: (words.pop() ?? fail()).split('.').slice(1) };
  }
  if (/^([-+]?\.?\d|["'`])/.test(word)) {
    literals.push(unquoted(word));
    return { kind: 'literal', text: unquoted(word) };
  }
  if (/^[$.]/.test(word)) return { kind: 'fields', of: head || '.', fields: fields.filter(Boolean) };
  return /^[:,=]/.test(word) ? fail() : { kind: 'function', name: word };
}

function unquoted(word: string): string {
  if (word.startsWith('`')) return word.slice(1, -1);
  const escapes: Record<string, string> = { n: '\n', t: '\t' };
  return /^["']/.test(word)
    ? word.slice(1, -1).replace(/\\(.)/gs, (_, letter: string) => escapes[letter] ?? letter)
    : word;
}
