// The files that Kustomize reads to build a folder. No other file goes into its snapshot.
import { dirname, join, resolve } from 'node:path';
import { mapStrings } from '../../delivery/placeholders.ts';
import { chartFiles } from '../charts/chart-files.ts';
import { ManifestError } from '../../system/diagnostics.ts';
import {
  isFolder,
  isManifestName,
  listFolder,
  maxSourceFileBytes,
  readText,
  refuseBrokenLinks,
  statOf,
} from '../files.ts';
import { isInGitFolder, walk } from './folder-walk.ts';
import { gitIgnoreFor } from './git-ignore.ts';
import { readYaml, valueAt } from '../yaml/yaml.ts';

export type KustomizationFiles = {
  files: string[];
  kustomizations: string[];
  /** Whether a kustomization has `helmCharts`. */
  usesHelm: boolean;
  /** Of those charts: the templates and other files that they render. */
  chartFiles: Set<string>;
  /** The values files that those charts are given. */
  valuesFiles: Set<string>;
};

export const kustomizationNames = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** The fields that name a file or a folder, with `*` for the items of a list. Kustomize ignores the case of a field. */
const pathFields = new RegExp(
  `^(${[
    '(resources|bases|components|crds|configurations|patches|patchesStrategicMerge)/\\*',
    '(patches|patchesJson6902|replacements)/\\*/path',
    'openapi/path',
    '(configMap|secret)Generator/\\*/(env|(envs|files)/\\*)',
  ].join('|')})$`,
  'i',
);
const pluginFields = /^(generators|transformers|validators)\/\*$/i;
const valuesFields =
  /^(helmCharts\/\*\/(valuesFile|additionalValuesFiles\/\*)|helmChartInflationGenerator\/\*\/values)$/i;

export function kustomizationIn(folder: string): string | undefined {
  return kustomizationNames.map((name) => join(folder, name)).find(statOf);
}

/** `extraPaths` are whole paths of more components or files. What does not exist is left for Kustomize to report. */
export function kustomizationFiles(root: string, extraPaths: string[] = []): KustomizationFiles {
  const files = new Set<string>();
  const found = {
    kustomizations: [] as string[],
    usesHelm: false,
    chartFiles: new Set<string>(),
    valuesFiles: new Set<string>(),
  };
  const visited = new Set<string>();

  function visit(path: string): void {
    if (visited.has(path)) return;
    visited.add(path);
    refuseBrokenLinks([path]);
    if (!statOf(path)) return;
    if (isInGitFolder(path)) throw new ManifestError({ file: path }, "Git's own files are never sent to a hub");
    if (!isFolder(path)) return void files.add(path);
    refuseBrokenLinks(listFolder(path).brokenLinks.filter(isManifestName));
    const file = kustomizationIn(path);
    if (file) visitKustomization(file);
  }

  function visitKustomization(file: string): void {
    const folder = dirname(file);
    const value = readYaml(file, readText(file, maxSourceFileBytes)).documents[0]?.value;
    files.add(file);
    found.kustomizations.push(file);
    const valuesFiles: string[] = [];
    mapStrings(value, (text, path) => {
      const field = path.map((step) => (typeof step === 'number' ? '*' : step)).join('/');
      if (pathFields.test(field)) visit(resolve(folder, field.endsWith('files/*') ? withoutKey(text) : text));
      else if (pluginFields.test(field)) pluginPaths(folder, text).forEach(visit);
      else if (valuesFields.test(field)) valuesFiles.push(resolve(folder, text));
    });
    valuesFiles.forEach(visit);
    for (const each of valuesFiles.filter(statOf)) found.valuesFiles.add(each);
    for (const chart of chartFolders(folder, value)) {
      found.usesHelm = true;
      refuseBrokenLinks([join(chart, 'Chart.yaml')]);
      if (!statOf(join(chart, 'Chart.yaml'))) continue;
      const own = chartFiles(chart, { values: value, valuesFiles: valuesFiles.filter(statOf) });
      // Kustomize opens the chart's values.yaml itself, whatever `.helmignore` says.
      for (const each of [...own.files, join(chart, 'values.yaml')].filter(statOf)) files.add(each);
      for (const each of own.rendered) if (!found.valuesFiles.has(each)) found.chartFiles.add(each);
    }
  }

  [root, ...extraPaths].forEach(visit);
  return { ...found, files: [...files] };
}

/** A generator's file may be written as `KEY=PATH`. */
function withoutKey(text: string): string {
  return text.slice(text.indexOf('=') + 1);
}

/** Where Kustomize looks for each chart before it downloads the chart. */
function chartFolders(folder: string, kustomization: unknown): string[] {
  const entries = ['helmCharts', 'helmChartInflationGenerator'].flatMap(
    (field) => valueAt(kustomization, [field]) ?? [],
  );
  return entries.map((entry: unknown) => {
    const text = (value: unknown, ...path: string[]): string => {
      const field = valueAt(value, path);
      return typeof field === 'string' || typeof field === 'number' ? String(field) : '';
    };
    const home = text(entry, 'chartHome') || text(kustomization, 'helmGlobals', 'chartHome') || 'charts';
    const name = text(entry, 'name') || text(entry, 'chartName');
    const version = text(entry, 'version') || text(entry, 'chartVersion');
    const isDownloaded = version && (text(entry, 'repo') || text(entry, 'chartRepoUrl'));
    return resolve(folder, home, isDownloaded ? `${name}-${version}` : '', name);
  });
}

/**
 * A plugin's configuration is a file, a folder or inline text, and has fields of its own. So the plugin gets the files
 * that its configuration names anywhere, and those in the folder that Git does not ignore.
 */
function pluginPaths(folder: string, entry: string): string[] {
  const path = resolve(folder, entry);
  const isIgnored = gitIgnoreFor(folder);
  const paths = walk(folder, { skip: (each) => isIgnored(each.path) }).map((each) => each.path);
  const configurations = isFolder(path) ? listFolder(path).files.filter(isManifestName) : [path].filter(statOf);
  for (const text of [entry, ...configurations.map((file) => readText(file, maxSourceFileBytes))])
    for (const word of text.replace(/(^|\s)#.*/g, '').match(/[^\s"',=[\]{}]+/g) ?? []) {
      const named = resolve(folder, word);
      if (!word.startsWith('/') && statOf(named)?.isFile()) paths.push(named);
    }
  return [path, ...paths];
}
