// The files behind a path with a placeholder in it, such as `overlays/$(params.size)` or `values-$(params.env).yaml`.
// One snapshot serves every use, so it has all that a value could choose. What Git ignores is there only if a value does.
import { resolve } from 'node:path';
import { piecesOf, placeholderStart } from '../../delivery/placeholders.ts';
import { isFolder, isManifestName } from '../files.ts';
import { walk, type Walked } from './folder-walk.ts';
import { gitIgnoreFor } from './git-ignore.ts';

/** `dependsOnValues` is true if another value could choose more. */
export type Chosen = { paths: string[]; dependsOnValues: boolean };

/** Argo CD's own wildcards and variables in a values file's name, which may stand for any text. */
const wildcards = /(\*+\/?|\$\{?ARGOCD_\w+\}?)/;

export function isPattern(path: string): boolean {
  return path.includes(placeholderStart) || wildcards.test(path);
}

/** The folder above the first part of `path` that is not fixed, with its slash. */
export function fixedPart(path: string): string {
  const starts = [path.indexOf(placeholderStart), path.search(wildcards)].filter((index) => index >= 0);
  return starts.length ? path.slice(0, path.lastIndexOf('/', Math.min(...starts)) + 1) : path;
}

/** `values` are all those that the Component's parameters have in this run. */
export function chosenBy(folder: string, path: string, kind: 'file' | 'folder', values: string[]): Chosen {
  const root = resolve(folder, fixedPart(path));
  const chosen: Chosen = { paths: [], dependsOnValues: false };
  if (!isFolder(root)) return chosen;
  const rest = path.slice(fixedPart(path).length).replace(/\/+$/, '');
  const [possible, actual] = [patternOf(rest, '.*'), patternOf(rest, `(${values.map(escaped).join('|')})`)];
  const isIgnored = gitIgnoreFor(root);
  const isWanted = ({ name, kind: own }: Walked): boolean =>
    own === kind && possible.test(name) && (kind === 'folder' || isManifestName(name) || actual.test(name));
  walk(root, {
    skip(entry) {
      const leadsToValue = entry.kind === 'folder' && values.some((value) => value.split('/').includes(entry.name));
      if (entry.kind !== 'folder' && !isWanted(entry)) return true;
      if (!actual.test(entry.name) && !leadsToValue && isIgnored(entry.path)) return (chosen.dependsOnValues = true);
      if (isWanted(entry)) chosen.paths.push(entry.path);
      return false;
    },
  });
  return chosen;
}

function escaped(text: string): string {
  return text.replace(/[^\w/]/g, '\\$&');
}

function patternOf(path: string, placeholder: string): RegExp {
  const literal = (text: string): string =>
    text
      .split(wildcards)
      .map((part, index) => (index % 2 ? '.*' : escaped(part)))
      .join('');
  const parts = piecesOf(path).map((piece) => ('name' in piece ? placeholder : literal(piece.literal)));
  return new RegExp(`^${parts.join('')}$`, 's');
}
