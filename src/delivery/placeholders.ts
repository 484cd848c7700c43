// `$(params.NAME)` needs no quotes anywhere in YAML, and no shell or Kubernetes variable looks like it.
import type { Parameter } from '../api/component.ts';
import type { Path } from '../api/problems.ts';

export type Value = { text: string; type?: Parameter['type'] };
export type Values = ReadonlyMap<string, Value>;

export type Piece = { literal: string } | { name: string };

export const placeholderStart = '$(params.';

const placeholder = /\$(\$)\(params\.|\$\(params\.([^\s()$]{1,253})\)/g;

/** The start of a placeholder with no proper end, or a placeholder in a spelling that is nearly right. */
const nearlyPlaceholder = /(?<!\$)\$\( {0,4}params? {0,4}\. {0,4}([^\s()$]{0,253}) {0,4}\)?/gi;

/** What each type accepts: only forms that print again as they were written. */
export const typePatterns = {
  int: /^(0|-?[1-9][0-9]{0,14})$/,
  number: /^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$/,
  bool: /^(true|false)$/,
} as const;

/** A doubled dollar, `$$(params.NAME)`, stands for the placeholder's own text. */
export function piecesOf(text: string): Piece[] {
  const pieces: Piece[] = [];
  let end = 0;
  for (const { 0: whole, 1: escaped, 2: name = '', index } of text.matchAll(placeholder)) {
    if (index > end) pieces.push({ literal: text.slice(end, index) });
    pieces.push(escaped ? { literal: whole.slice(1) } : { name });
    end = index + whole.length;
  }
  if (end < text.length) pieces.push({ literal: text.slice(end) });
  return pieces;
}

/** The first thing in a text that was meant as a placeholder and is none. `names` are the Component's parameters. */
export function malformedIn(text: string, names: ReadonlySet<string>): { index: number; message: string } | undefined {
  for (const { 0: whole, 1: name = '', index } of text.matchAll(nearlyPlaceholder)) {
    const startsRight = whole.startsWith(placeholderStart);
    if (soleName(whole) !== undefined || !(startsRight || names.has(name))) continue;
    const escape = startsRight ? `, or $${placeholderStart} for that text itself` : '';
    return { index, message: `"${whole.trim()}" is not a placeholder. Write ${placeholderStart}NAME)${escape}.` };
  }
  return undefined;
}

/** The parameter's name, where the text is one placeholder and nothing else. */
export function soleName(text: string): string | undefined {
  const [first, second] = piecesOf(text);
  return first && !second && 'name' in first ? first.name : undefined;
}

/** Every placeholder in the strings of a JSON value. */
export function placeholdersIn(data: unknown, path: Path = []): { name: string; path: Path }[] {
  if (typeof data === 'string')
    return data.includes(placeholderStart)
      ? piecesOf(data).flatMap((piece) => ('name' in piece ? [{ name: piece.name, path }] : []))
      : [];
  if (typeof data !== 'object' || data === null) return [];
  return Object.entries(data).flatMap(([key, item]) =>
    placeholdersIn(item, [...path, Array.isArray(data) ? Number(key) : key]),
  );
}

export function fillText(text: string, values: Values, escape = (value: string): string => value): string {
  return piecesOf(text)
    .map((piece) => ('name' in piece ? escape(values.get(piece.name)?.text ?? '') : piece.literal))
    .join('');
}

/** A copy of a JSON value with each string replaced. */
export function mapStrings(data: unknown, change: (text: string, path: Path) => unknown, path: Path = []): unknown {
  if (typeof data === 'string') return change(data, path);
  if (Array.isArray(data)) return data.map((item, index) => mapStrings(item, change, [...path, index]));
  if (typeof data !== 'object' || data === null) return data;
  return Object.fromEntries(Object.entries(data).map(([key, item]) => [key, mapStrings(item, change, [...path, key])]));
}

const textMaps = new Set(['data', 'stringData', 'labels', 'annotations', 'matchLabels', 'nodeSelector', 'selector']);
const textLists = new Set(['args', 'command', 'values']);
const textFields = new Set(['name', 'namespace', 'image', 'path', 'host']);

/**
 * What a field of a Kubernetes object does with its value. `text` takes only strings. `expanded` does too, and the
 * kubelet then replaces `$(NAME)` and `$$` in it.
 */
export function fieldKind(path: Path): 'expanded' | 'text' | 'any' {
  const [field = '', parent = '', grandparent = ''] = path.slice(-3).reverse().map(String);
  const isEnv = field === 'value' && grandparent === 'env';
  const isProbe = grandparent === 'exec' && String(path.at(-4)).endsWith('Probe');
  const owner = String(path.at(isEnv ? -5 : isProbe ? -6 : -4));
  if ((isEnv || parent === 'args' || parent === 'command') && /^(initC|c)ontainers$/.test(owner)) return 'expanded';
  const isText =
    textFields.has(field) ||
    textMaps.has(parent) ||
    (textLists.has(parent) && /^([0-9]+|-)$/.test(field)) ||
    (field === 'value' && ['env', 'httpHeaders', 'tolerations', 'sysctls'].includes(grandparent));
  return isText ? 'text' : 'any';
}

/** A string of a Kubernetes object, filled. A lone placeholder becomes a number or boolean where the field may be one. */
export function fillField(text: string, path: Path, values: Values): unknown {
  const kind = fieldKind(path);
  if (kind === 'expanded')
    return fillText(text, values, (value) => (/\$[$(]/.test(value) ? value.split('$').join('$$') : value));
  const value = values.get(soleName(text) ?? '');
  if (!value || kind === 'text' || value.type === 'string') return fillText(text, values);
  return value.type || looksTyped(value.text) ? JSON.parse(value.text) : value.text;
}

export function looksTyped(text: string): boolean {
  return typePatterns.int.test(text) || typePatterns.bool.test(text);
}

export function fitsType(text: string, type: Parameter['type']): boolean {
  return type === undefined || type === 'string' || typePatterns[type].test(text);
}
