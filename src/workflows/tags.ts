// Argo's `{{tags}}`, found as Argo finds them: from `{{` to the first `}}` after it.
import type { Path } from '../api/problems.ts';

/** `tag` is all that stands between the braces. */
export type Piece = { literal: string } | { tag: string };

export function piecesOf(text: string): Piece[] {
  const pieces: Piece[] = [];
  let end = 0;
  for (let open = text.indexOf('{{'); open >= 0; open = text.indexOf('{{', end)) {
    const close = text.indexOf('}}', open + 2);
    if (close < 0) break;
    if (open > end) pieces.push({ literal: text.slice(end, open) });
    pieces.push({ tag: text.slice(open + 2, close) });
    end = close + 2;
  }
  if (end < text.length) pieces.push({ literal: text.slice(end) });
  return pieces;
}

/** Of a tag with another inside it, as in `{{workflow.parameters.{{item}}}}`, only the inner one is known. */
export function tagsIn(text: string): string[] {
  return piecesOf(text).flatMap((piece) => ('tag' in piece ? (piece.tag.split('{{').at(-1) ?? '') : []));
}

const componentPlaceholder = /\$(\$?)\(params\.([^\s()$]{1,253})\)/g;

/** The name in each `$(params.NAME)`. That is how a Component takes a parameter, and nothing fills it in a workflow. */
export function componentPlaceholdersIn(text: string): string[] {
  return [...text.matchAll(componentPlaceholder)].flatMap(([, escape, name = '']) => (escape ? [] : name));
}

/** As in a Component, `$$(params.NAME)` stands for the text `$(params.NAME)`. */
export function withPlaceholdersUnescaped<T>(value: T): T {
  const unescape = (found: string, escape: string): string => found.slice(escape.length);
  return JSON.parse(JSON.stringify(value), (_, each: unknown) =>
    typeof each === 'string' ? each.replace(componentPlaceholder, unescape) : each,
  ) as T;
}

/** Every string in a value, with its path. */
export function* textsIn(value: unknown, path: Path = []): Generator<[string, Path]> {
  if (typeof value === 'string') yield [value, path];
  else if (Array.isArray(value)) for (const [index, item] of value.entries()) yield* textsIn(item, [...path, index]);
  else if (value && typeof value === 'object')
    for (const [key, item] of Object.entries(value)) yield* textsIn(item, [...path, key]);
}
