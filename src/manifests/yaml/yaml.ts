// YAML and JSON as kubectl reads them, within limits, and remembering where each value was written.
// The library parses. Values are built here, because its own checks for duplicate keys and aliases take quadratic time.
import { Composer, CST, isAlias, isMap, isScalar, type ParsedNode, Parser, type Scalar, type YAMLMap } from 'yaml';
import type { Path } from '../../api/problems.ts';
import { type Diagnostic, type Place, ManifestError } from '../../system/diagnostics.ts';
import { mebibyte, placesIn } from '../files.ts';
import { plainKey, plainValue } from './scalars.ts';
import { badIndent, syntaxError } from './syntax-messages.ts';
import { lexemesOf } from './yaml-lexer.ts';

export const limits = {
  depth: 100,
  entries: 10_000,
  aliases: 10_000,
  aliasedValues: 100_000,
  aliasedBytes: 4 * mebibyte,
} as const;

const maxDuplicates = 200;

/** Offsets of one entry of a map or list, and a scalar's text as it was typed. */
type Spot = { key: number; value: number; text?: string; isNull?: boolean };

export type Document = {
  /** Plain data that shares nothing, even where the file has aliases. */
  value: unknown;
  /** Where a whole document starts in its file's text. */
  start?: number;
  /** Of the value at `path`, or of as much of the path as exists. */
  locate(path: Path, part?: 'key' | 'value'): Place;
  textAt(path: Path): string | undefined;
  /** Whether the file has an unquoted `null` or `~` there, even if the value has since been read as text. */
  hasNullAt?(path: Path): boolean;
  /** Moves a map's entry together with its place. */
  rename(path: Path, key: string): void;
};

export type ScalarVisitor = (scalar: Scalar.Parsed, path: Path, isKey: boolean) => void;

type Reading = {
  text: string;
  placeOf: (offset: number) => Place;
  spots: WeakMap<object, Map<string | number, Spot>>;
  duplicates: Diagnostic[];
  anchors: Map<string, ParsedNode>;
  targets: Map<ParsedNode, ParsedNode>;
  /** The outermost alias that is being expanded. */
  alias?: ParsedNode;
  aliased: { values: number; bytes: number };
  visit?: ScalarVisitor;
};

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (value, step) =>
      typeof value === 'object' && value && Object.hasOwn(value, step) ? Reflect.get(value, step) : undefined,
    root,
  );
}

/** Empty documents are left out. Throws a ManifestError at the first syntax error, since the rest mostly follow from it. */
export function readYaml(
  file: string,
  text: string,
  visit?: ScalarVisitor,
): { documents: Document[]; duplicates: Diagnostic[] } {
  const placeOf = placesIn(file, text);
  const shared = { text, placeOf, spots: new WeakMap(), duplicates: [], aliased: { values: 0, bytes: 0 }, visit };
  const composer = composerFor(text, placeOf);
  const documents: Document[] = [];
  for (const { contents, errors } of composer.compose(tokensOf(text, placeOf))) {
    if (errors[0]) throw syntaxError(errors[0], text, placeOf);
    const reading: Reading = { ...shared, anchors: new Map(), targets: new Map() };
    const value = build(contents, [], reading);
    if (value !== null) documents.push(documentOf(value, contents?.range[0] ?? 0, reading));
  }
  const [stray] = composer.streamInfo().errors;
  if (stray) throw syntaxError(stray, text, placeOf);
  return { documents, duplicates: shared.duplicates };
}

/** What YAML 1.2 forbids and kubectl takes: `"text"# comment`, and `\'` within double quotes. */
const tolerated = /^Comments must be separated|^Invalid escape sequence \\'/;

/** Stops at the first error. The library would go on and build an Error with its stack for each, and for each warning. */
function composerFor(text: string, placeOf: Reading['placeOf']): Composer {
  const composer = new Composer({ schema: 'failsafe', uniqueKeys: false, resolveKnownTags: false, logLevel: 'silent' });
  let first: ManifestError | undefined;
  function onError(at: number | number[] | { offset: number }, _code: string, message: string, warning = false): void {
    if (warning || tolerated.test(message)) return;
    const offset = typeof at === 'number' ? at : Array.isArray(at) ? (at[0] ?? 0) : at.offset;
    // The library catches what is thrown within a collection, and reports it again.
    throw (first ??= syntaxError({ message, pos: [offset, offset] }, text, placeOf));
  }
  return Object.assign(composer, { onError });
}

function* tokensOf(text: string, placeOf: Reading['placeOf']): Generator<CST.Token> {
  const parser = new Parser();
  let [aliases, previous, isText] = [0, '', false];
  for (const lexeme of lexemesOf(text)) {
    for (const token of parser.next(lexeme)) {
      // Each costs an Error with its stack, and a file of rubbish has one per character.
      if (token.type === 'error') throw syntaxError({ ...token, pos: [token.offset, token.offset] }, text, placeOf);
      yield token;
    }
    if (lexeme.startsWith('*') && !isText && ++aliases > limits.aliases)
      throw new ManifestError(
        placeOf(parser.offset - lexeme.length),
        `a file may have at most ${limits.aliases} aliases`,
      );
    if (lexeme === ',' && previous === ',' && !isText)
      throw new ManifestError(
        placeOf(parser.offset - 1),
        'this is not valid YAML: there is no value between these commas',
      );
    isText = lexeme === CST.SCALAR;
    if (lexeme.trim()) previous = lexeme;
    // kubectl takes JSON objects one after another, as `jq` prints them, with nothing in between.
    const endsDocument = lexeme === '}' && parser.stack.length === 2 && parser.stack[1]?.type === 'flow-collection';
    if (endsDocument && startsObject(text, parser.offset)) yield* nextDocument(parser);
    const open = parser.stack.findLast((token) => 'items' in token);
    if (open && 'items' in open && open.items.length > limits.entries + 1)
      throw new ManifestError(placeOf(open.offset), `a list or map may have at most ${limits.entries} entries`);
    if (parser.stack.length > limits.depth + 2) throw tooDeep(placeOf(parser.offset));
  }
  yield* parser.end();
}

function startsObject(text: string, offset: number): boolean {
  const opening = /\s*\{/y;
  opening.lastIndex = offset;
  return opening.test(text);
}

function* nextDocument(parser: Parser): Generator<CST.Token> {
  const { offset } = parser;
  for (const lexeme of ['\n', '...', '\n', CST.DOCUMENT]) yield* parser.next(lexeme);
  parser.offset = offset;
}

function tooDeep(place: Place): ManifestError {
  return new ManifestError(place, `values are nested more than ${limits.depth} deep`);
}

function build(node: ParsedNode | null, path: Path, reading: Reading, isKey = false): unknown {
  if (!node) return null;
  if (path.length > limits.depth) throw tooDeep(reading.placeOf((reading.alias ?? node).range[0]));
  if (reading.alias) charge(node, reading.alias, reading);
  if (isAlias(node)) {
    const target = reading.targets.get(node) ?? reading.anchors.get(node.source);
    const refusal = (message: string): ManifestError => new ManifestError(reading.placeOf(node.range[0]), message);
    if (!target)
      throw refusal(`no anchor &${node.source} comes before this alias. Quote a value that starts with "*".`);
    if (node.range[0] < target.range[1]) throw refusal(`the alias *${node.source} is inside its own anchor`);
    reading.targets.set(node, target);
    return build(target, path, { ...reading, alias: reading.alias ?? node }, isKey);
  }
  if (node.anchor && !reading.alias) reading.anchors.set(node.anchor, node);
  if (isScalar(node)) {
    if (node.type === 'QUOTE_DOUBLE' && !reading.alias) node.source = doubleQuoted(node, reading.text);
    if (!reading.alias) reading.visit?.(node, path, isKey);
    if (node.tag?.endsWith(':binary')) return Buffer.from(node.source, 'base64').toString();
    if (!isTyped(node)) return node.source;
    if (!isKey) return plainValue(node.source);
    // A parameter's name is the text that was typed, as its value is.
    return /^(params|workflowParams)$/.test(String(path.at(-1))) ? node.source : plainKey(node.source);
  }
  if (isMap(node)) return buildMap(node, path, reading);
  const list = node.items.map((item, index) => build(item, [...path, index], reading));
  reading.spots.set(list, new Map(node.items.map((item, index) => [index, spotOf(item, item, reading)])));
  return list;
}

function isTyped({ tag, type }: Scalar.Parsed): boolean {
  return tag ? /:(int|float|bool|null)$/.test(tag) : type === 'PLAIN';
}

/** The library keeps the backslash in `\'`, and drops the empty lines that follow an escaped line break. */
function doubleQuoted({ range: [start, end], source: value }: Scalar.Parsed, text: string): string {
  const written = text.slice(start, end);
  if (!/\\['\n]/.test(written)) return value;
  const source = written.replace(/\\\n[ \t\n]*|\\./g, (escape) =>
    escape[1] === '\n' ? `${'\\n'.repeat(escape.split('\n').length - 2)}\\\n` : escape.replace("\\'", "'"),
  );
  return CST.resolveAsScalar({ type: 'double-quoted-scalar', offset: start, indent: 0, source }).value;
}

function charge(node: ParsedNode, alias: ParsedNode, { aliased, placeOf }: Reading): void {
  aliased.values += 1;
  if (isScalar(node)) aliased.bytes += node.range[1] - node.range[0];
  if (aliased.values <= limits.aliasedValues && aliased.bytes <= limits.aliasedBytes) return;
  const limit = `${limits.aliasedValues} values or ${limits.aliasedBytes / mebibyte} MiB`;
  throw new ManifestError(placeOf(alias.range[0]), `aliases expand to more than the limit of ${limit}`);
}

function spotOf(key: ParsedNode, value: ParsedNode | null, { targets }: Reading): Spot {
  const target = value && (targets.get(value) ?? value);
  const text = !target ? '' : isScalar(target) ? target.source : undefined;
  const isNull = Boolean(text && isScalar(target) && isTyped(target) && plainValue(text) === null);
  // A map or list starts on a later line than its key, which says better what is meant.
  return { key: key.range[0], value: (text && value ? value : key).range[0], text, isNull };
}

function buildMap(node: YAMLMap.Parsed, path: Path, reading: Reading): Record<string, unknown> {
  const map: Record<string, unknown> = {};
  const spots = new Map<string | number, Spot>();
  const written = new Map<string, number>();
  reading.spots.set(map, spots);
  for (const { key: keyNode, value: valueNode } of node.items) {
    const here = (): Place => reading.placeOf(keyNode.range[0]);
    const key = build(keyNode, path, reading, true);
    if (typeof key !== 'string')
      throw new ManifestError(here(), 'a key must be text. Quote a value that starts with "{{".');
    // As pasted from a web page. To YAML it is a letter, so the key would silently land on the wrong level.
    if (key.startsWith('\u00a0') && isScalar(keyNode) && keyNode.type === 'PLAIN')
      throw new ManifestError(here(), badIndent('\u00a0'));
    if (key === '__proto__') throw new ManifestError(here(), '"__proto__" cannot be a key');

    if (key === '<<' && isScalar(keyNode) && keyNode.type === 'PLAIN') {
      // As in kubectl, a merge replaces the keys written before it, and the first map of a list wins.
      for (const merged of [build(valueNode, path, reading)].flat().reverse()) {
        if (!isRecord(merged)) throw new ManifestError(here(), '"<<" merges a map, or a list of maps');
        for (const [name, spot] of reading.spots.get(merged) ?? []) {
          map[name] = merged[name];
          spots.set(name, spot);
        }
      }
      continue;
    }
    const first = written.get(key);
    if (first === undefined) written.set(key, keyNode.range[0]);
    else if (!reading.alias && reading.duplicates.length < maxDuplicates)
      reading.duplicates.push({ ...here(), message: `"${key}" is already set on line ${reading.placeOf(first).line}` });
    map[key] = build(valueNode, [...path, key], reading);
    spots.set(key, spotOf(keyNode, valueNode, reading));
  }
  return map;
}

function documentOf(value: unknown, start: number, { spots, placeOf }: Reading): Document {
  const spotsAbove = (path: Path): Map<string | number, Spot> | undefined =>
    spots.get(Object(valueAt(value, path.slice(0, -1))));
  const spotAt = (path: Path): Spot | undefined => spotsAbove(path)?.get(path.at(-1) ?? '');
  return {
    value,
    start,
    locate(path, part = 'value') {
      for (let length = path.length; length > 0; length--) {
        const spot = spotAt(path.slice(0, length));
        if (spot) return placeOf(spot[part]);
      }
      return placeOf(start);
    },
    textAt: (path) => spotAt(path)?.text,
    hasNullAt: (path) => spotAt(path)?.isNull ?? false,
    rename(path, key) {
      const [map, spot] = [valueAt(value, path.slice(0, -1)), spotAt(path)];
      if (!isRecord(map)) return;
      map[key] = valueAt(value, path);
      Reflect.deleteProperty(map, path.at(-1) ?? '');
      if (spot) spotsAbove(path)?.set(key, spot);
    },
  };
}

/** The part of a document below `root`, such as an item of a List. */
export function partOf(document: Document, root: Path): Document {
  return {
    value: valueAt(document.value, root),
    locate: (path, part) => document.locate([...root, ...path], part),
    textAt: (path) => document.textAt([...root, ...path]),
    hasNullAt: (path) => document.hasNullAt?.([...root, ...path]) ?? false,
    rename: (path, key) => document.rename([...root, ...path], key),
  };
}
