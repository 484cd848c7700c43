// Which files a local source needs.
import { realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import type { Source } from '../api/component.ts';
import { mapStrings } from '../delivery/placeholders.ts';
import { Refusal } from './diagnostics.ts';
import { isFolder, listFolder, readText, statOf } from './files.ts';
import { readYaml } from './yaml.ts';

const maxSourceFiles = 5000;

const kustomizationNames = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export function hasKustomization(folder: string): boolean {
  return kustomizationNames.some((name) => statOf(join(folder, name)));
}

export function hasChart(folder: string): boolean {
  return statOf(join(folder, 'Chart.yaml')) !== undefined;
}

/** What `petri run .` leaves among the files that it ran. It must not change the next run's snapshot. */
export function isSavedResult(folder: string): boolean {
  const has = (name: string): boolean => statOf(join(folder, name)) !== undefined;
  return has('report.html') && (has('result.json') || has('comparison.json'));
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
  const found: string[] = [];
  function visit(folder: string, trail: string[]): void {
    const real = realpathSync(folder);
    if (trail.includes(real) || isSavedResult(folder)) return;
    const { files, folders } = listFolder(folder, { hidden });
    for (const file of files) found.push(file);
    if (found.length > maxSourceFiles)
      throw new Refusal({ file: root }, `a source folder may have at most ${maxSourceFiles} files`);
    for (const each of folders) visit(each, [...trail, real]);
  }
  visit(root, []);
  return found;
}

/** The files below `folder`, with the bases that its overlays name and the charts that its charts depend on. */
export function filesReachedFrom(folder: string, extraPaths: string[] = []): string[] {
  const files = new Set<string>();
  const visited = new Set<string>();
  function visit(path: string): void {
    if (visited.has(path) || !statOf(path)) return;
    visited.add(path);
    for (const file of isFolder(path) ? filesBelow(path) : [path]) {
      if (files.has(file)) continue;
      files.add(file);
      if (![...kustomizationNames, 'Chart.yaml'].includes(basename(file))) continue;
      for (const reference of outwardPaths(file)) visit(resolve(dirname(file), reference));
    }
  }
  for (const path of ['.', ...extraPaths]) visit(resolve(folder, path));
  return [...files];
}

function outwardPaths(file: string): string[] {
  const paths: string[] = [];
  for (const { value } of readYaml(file, readText(file)).documents)
    mapStrings(value, (text) => {
      const [, path] = /^(?:file:\/\/)?((?:\.\/)?\.\.(?:\/.*)?)$/.exec(text) ?? [];
      if (path) paths.push(path);
    });
  return paths;
}

/** As Argo CD reads `include` and `exclude`: `*` crosses folders, and `{a,b}` is either. */
function globPattern(glob: string): RegExp | undefined {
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
  const matches = (glob: string, file: string): boolean => globPattern(glob)?.test(pathWithin(folder, file)) ?? false;
  return (recurse ? filesBelow(folder, { hidden: false }) : listFolder(folder).files).filter(
    (file) =>
      /\.(ya?ml|json|jsonnet|libsonnet)$/.test(file) &&
      (!include || matches(include, file)) &&
      !(exclude && matches(exclude, file)),
  );
}
