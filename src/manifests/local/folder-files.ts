// Which files a local source needs.
import { dirname, join, relative, resolve, sep } from 'node:path';
import type { Source } from '../../api/component.ts';
import { chartFiles } from '../charts/chart-files.ts';
import { isFolder, listFolder, refuseBrokenLinks, statOf } from '../files.ts';
import { walk, type Walked } from './folder-walk.ts';
import { gitIgnoreFor } from './git-ignore.ts';
import { kustomizationFiles, kustomizationIn } from './kustomization-files.ts';

export function hasKustomization(folder: string): boolean {
  return kustomizationIn(folder) !== undefined;
}

export function hasChart(folder: string): boolean {
  return statOf(join(folder, 'Chart.yaml')) !== undefined;
}

/** With forward slashes, as Git and Argo CD have them. */
export function pathWithin(root: string, path: string): string {
  return relative(root, path).split(sep).join('/');
}

export function commonFolder(first: string, paths: string[]): string {
  const isOutside = (root: string, path: string): boolean => /^\.\.(\/|$)/.test(pathWithin(root, path));
  let root = first;
  for (const path of paths) while (isOutside(root, path)) root = dirname(root);
  return root;
}

export function filesBelow(root: string, { hidden = true } = {}): string[] {
  return walk(root, { hidden }).map(({ path }) => path);
}

/**
 * The files that a chart or a kustomization uses, wherever they lie, and `extraPaths`. Of any other folder, the files
 * that Git does not ignore.
 */
export function filesReachedFrom(folder: string, extraPaths: string[] = []): string[] {
  const extra = extraPaths.map((path) => resolve(folder, path));
  if (hasChart(folder)) return chartFiles(folder, { valuesFiles: extra.filter(statOf) }).files;
  if (hasKustomization(folder)) return kustomizationFiles(folder, extra).files;
  const isIgnored = gitIgnoreFor(folder);
  const own = walk(folder, { skip: ({ path }) => isIgnored(path) }).map(({ path }) => path);
  return [...new Set([...own, ...extra.filter((path) => statOf(path) && !isFolder(path))])];
}

/** As Argo CD reads `include` and `exclude`: `*` crosses folders, and `{a,b}` is either. */
export function globPattern(glob: string): RegExp | undefined {
  let depth = 0;
  const source = glob.replace(/\\.|\[!?[^\]]+\]|\*+|[^\w/-]/gs, (token) => {
    if (token.startsWith('*')) return '.*';
    if (token.length > 1) return token.replace(/^\[!/, '[^');
    depth += Number(token === '{') - Number(token === '}');
    return { '?': '.', '{': '(?:', '}': ')', ',': depth ? '|' : ',' }[token] ?? `\\${token}`;
  });
  try {
    return new RegExp(`^${source}$`, 's');
  } catch {
    return undefined;
  }
}

/** The files of a plain folder that Argo CD would read. A pattern that is not valid matches nothing, as it does there. */
export function plainFiles(folder: string, { recurse, include, exclude }: Source['directory'] = {}): string[] {
  const [included, excluded] = [include, exclude].map((glob) => (glob ? globPattern(glob) : undefined));
  const isChosen = (name: string): boolean =>
    /\.(ya?ml|json|jsonnet|libsonnet)$/.test(name) && (!include || !!included?.test(name)) && !excluded?.test(name);
  if (!recurse) {
    const { files, brokenLinks } = listFolder(folder);
    refuseBrokenLinks(brokenLinks.filter((link) => isChosen(pathWithin(folder, link))));
    return files.filter((file) => isChosen(pathWithin(folder, file)));
  }
  // A link that leads nowhere may have led to a folder, unless it is named like a file.
  const skip = ({ name, kind }: Walked): boolean =>
    (kind === 'file' || (kind === 'broken link' && /\.[a-z]{2,}$/i.test(name))) && !isChosen(name);
  return walk(folder, { hidden: false, skip }).map(({ path }) => path);
}
