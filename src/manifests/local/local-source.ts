// One source that is a folder on this machine: what its snapshot holds, and how Argo CD is to render that.
import { basename, posix, resolve } from 'node:path';
import type { Parameter, Source } from '../../api/component.ts';
import { group } from '../../api/names.ts';
import { didYouMean, type Path } from '../../api/problems.ts';
import { placeholdersIn, placeholderStart, type Values } from '../../delivery/placeholders.ts';
import { refOf } from '../../delivery/sources.ts';
import { chartFiles } from '../charts/chart-files.ts';
import { type Chosen, chosenBy, fixedPart, isPattern } from './chosen-files.ts';
import { type Diagnostic, type Place, ManifestError } from '../../system/diagnostics.ts';
import {
  isDataFile,
  isFolder,
  isManifestName,
  listFolder,
  maxSourceFileBytes,
  readBytes,
  readText,
  refuseBrokenLinks,
  statOf,
} from '../files.ts';
import { commonFolder, hasChart, hasKustomization, pathWithin, plainFiles } from './folder-files.ts';
import { isInGitFolder } from './folder-walk.ts';
import { kustomizationFiles, kustomizationNames } from './kustomization-files.ts';
import { buildOverlay, changedByChart, type Kustomize } from './kustomize-build.ts';
import { objectsIn } from '../objects.ts';
import type { SnapshotFile } from './snapshot-files.ts';
import { chartFile, type Template, templateOf } from './substitution-chart.ts';
import { hasPlaceholder, refuseMalformedPlaceholders, refusePlaceholders } from './unfilled.ts';
import { valueAt } from '../yaml/yaml.ts';

/** As many as a source's `substitutes` may have. */
const maxPlaceholderNames = 200;

const inChart =
  'in a chart. A parameter arrives in .Values under its own name, or where helm.values has its placeholder.';

export type LocalSource = {
  /** By their paths in the snapshot. */
  files: Map<string, SnapshotFile>;
  /** The user's files that they came from. */
  origins: string[];
  /** Its `path` is within `files`. It has none if it only lends values. */
  source: Source;
  /** Where the folder itself is within `files`. */
  home: string;
  /** The lines that name a `petri.local` image. */
  imageLines: string;
  warnings: Diagnostic[];
  /** Whether a parameter's value could call for a file that Git ignores, and that is left out so far. */
  dependsOnValues?: boolean;
  /** What is wrong with one use's values, where only a build with them can tell. */
  check?: (values: Values) => Promise<Diagnostic[]>;
};

export type SourceContext = {
  /** Of the Component's file. */
  folder: string;
  parameters: Parameter[];
  /** The values that the run gives the parameters, and their defaults. */
  values: string[];
  /** The values files that other sources take from this one. */
  lent: string[];
  locate: (path: Path) => Place;
  kustomize?: Kustomize;
};

/** `extra` are the values files that lie on this machine. */
type Job = SourceContext & { source: Source; root: string; extra: string[] };

export async function readLocalSource(source: Source, context: SourceContext): Promise<LocalSource> {
  const path = (source.path ?? '').replace(/\\/g, '/');
  const fixed = path.includes(placeholderStart) ? fixedPart(path) : path;
  const start = { ...context, source, root: resolve(context.folder, fixed), extra: [] };
  requireFolder(start);
  const chosen = fixed === path ? undefined : chosenBy(context.folder, path, 'folder', context.values);
  const valuesFiles = (chosen?.paths ?? [start.root]).flatMap((root) => valuesFilesOf({ ...start, root }));
  const job = { ...start, extra: valuesFiles.flatMap(({ paths }) => paths) };
  refusePlaceholders(job.extra, 'in a values file. Move that value to helm.values.');

  const local = chosen ? anyOf(job, chosen.paths, path.slice(fixed.length)) : await oneFolder(job);
  return { ...local, dependsOnValues: [local, chosen, ...valuesFiles].some((each) => each?.dependsOnValues) };
}

function oneFolder(job: Job): LocalSource | Promise<LocalSource> {
  const { source, root } = job;
  if (source.helm || (hasChart(root) && !source.directory && !source.kustomize)) return chart(job);
  return hasKustomization(root) && !source.directory ? overlay(job) : plain(job);
}

/** A source's own values files, and those that it lends. */
function valuesFilesOf({ source, root, lent, values, locate }: Job): Chosen[] {
  const isFixed = !source.path?.includes(placeholderStart);
  const own = (source.helm?.valuesFiles ?? []).map((file, index) => ({
    file,
    at: ['helm', 'valuesFiles', index],
    message: `the chart "${source.path}" has no file "${file}"`,
  }));
  return [
    ...own.filter(({ file }) => refOf(file) === undefined && !file.includes('://')),
    ...lent.map((file) => ({ file, at: ['path'], message: `"${source.path}" has no values file "${file}"` })),
  ].map(({ file, at, message }) => {
    if (isPattern(file)) return chosenBy(root, file, 'file', values);
    const paths = [resolve(root, file)];
    refuseBrokenLinks(paths);
    if (isFixed && !paths.some(statOf)) throw new ManifestError(locate(at), message);
    return { paths: paths.filter(statOf), dependsOnValues: false };
  });
}

/** A source whose folder a parameter chooses, as in `overlays/$(params.size)`. Argo CD gets each as it is. */
function anyOf(job: Job, folders: string[], choice: string): LocalSource {
  const { source, values, extra } = job;
  const charts = folders.filter(hasChart);
  const others = folders.filter((folder) => !charts.some((each) => `${folder}/`.startsWith(`${each}/`)));
  const ofCharts = charts.map((folder) => chartFiles(folder, { values: [source.helm, values] }));
  const ofOthers = (source.helm ? [] : others).flatMap((folder) =>
    hasKustomization(folder) && !source.directory
      ? kustomizationFiles(folder, componentsOf(source, folder)).files
      : plainFiles(folder, { recurse: source.directory?.recurse }),
  );
  refusePlaceholders(
    ofCharts.flatMap(({ rendered }) => rendered),
    inChart,
  );
  refusePlaceholders(ofOthers, 'in a folder that a parameter chooses. Give each folder a Component of its own.');
  const origins = new Set([...ofCharts.flatMap(({ files }) => files), ...ofOthers, ...extra]);
  if (!origins.size)
    throw new ManifestError(job.locate(['path']), `no folder that "${source.path}" could name has manifests`);
  const whole = verbatim(job, [...origins]);
  const dependsOnValues = ofCharts.some((each) => each.dependsOnValues);
  return { ...whole, dependsOnValues, source: { ...source, path: posix.join(whole.home, choice) } };
}

function componentsOf({ kustomize }: Source, folder: string, values: string[] = []): string[] {
  return (kustomize?.components ?? []).flatMap((path) =>
    isPattern(path) ? chosenBy(folder, path, 'folder', values).paths : resolve(folder, path),
  );
}

function requireFolder({ source, root, locate }: Job): void {
  refuseBrokenLinks([root, ...['Chart.yaml', ...kustomizationNames].map((name) => resolve(root, name))]);
  if (!isFolder(root)) {
    const parent = resolve(root, '..');
    const siblings = isFolder(parent) ? listFolder(parent).folders.map((folder) => basename(folder)) : [];
    const message = statOf(root)
      ? `"${source.path}" is a file. Name its folder, and choose the file with directory.include.`
      : `there is no folder "${source.path}" beside this file.${didYouMean(basename(root), siblings)}`;
    throw new ManifestError(locate(['path']), message);
  }
}

function verbatim({ source, root }: Job, origins: string[]): LocalSource {
  const top = commonFolder(root, origins);
  const files = new Map<string, SnapshotFile>();
  for (const file of origins) {
    if (isInGitFolder(file)) throw new ManifestError({ file }, "Git's own files are never sent to a hub");
    const executable = Boolean((statOf(file)?.mode ?? 0) & 0o100);
    files.set(pathWithin(top, file), { content: readBytes(file, maxSourceFileBytes), executable });
  }
  const home = pathWithin(top, root) || '.';
  const imageLines = [...files]
    .filter(([name, { content }]) => content.includes('petri.local/') && !name.endsWith('.md'))
    .flatMap(([, { content }]) => String(content).match(/^(?!\s*#).*petri\.local\/.*/gm) ?? [])
    .join('\n');
  return { files, origins, home, imageLines, source: { ...source, path: home }, warnings: [] };
}

function chart(job: Job): LocalSource {
  const { source, root, locate } = job;
  if (!hasChart(root))
    throw new ManifestError(locate(['helm']), `"${source.path}" has no Chart.yaml, so it is not a chart`);
  const { files, rendered, dependsOnValues } = chartFiles(root, {
    valuesFiles: job.extra,
    values: [source.helm, job.values],
  });
  refusePlaceholders(rendered, inChart);
  const local = verbatim(job, files);
  return { ...local, dependsOnValues, source: { ...local.source, helm: source.helm ?? {} } };
}

/** With placeholders it is built here, since only Kustomize knows where an overlay's changes leave them. */
async function overlay(job: Job): Promise<LocalSource> {
  const { root, source, kustomize } = job;
  const used = kustomizationFiles(root, [...componentsOf(source, root, job.values), ...job.extra]);
  refusePlaceholders(used.chartFiles, 'in a chart. Put the placeholder in valuesInline.');
  const dependsOnValues = source.kustomize?.components?.some(isPattern);
  const local = { ...verbatim(job, used.files), dependsOnValues };
  const own = used.files.filter((file) => !used.chartFiles.has(file) && !file.endsWith('.md') && !isPetrisOwn(file));
  const holders = own.filter(hasPlaceholder);
  const names = placeholdersIn(holders.map((file) => String(readBytes(file, maxSourceFileBytes)))).map(
    ({ name }) => name,
  );
  refuseMalformedPlaceholders(own, knownNames(job, names));

  const valuesFiles = [...used.valuesFiles].map((file) => posix.join(local.home, pathWithin(root, file)));
  const build = { root, home: local.home, files: local.files, usesHelm: used.usesHelm, valuesFiles, kustomize };
  if (!holders.length) {
    if (isSelfContained(used.kustomizations)) await buildOverlay(build, false);
    return local;
  }
  const built = await buildOverlay(build, true);
  if (built === undefined) return asChart(job, local, [], names);
  const template = templateOf(`${root} (as built by Kustomize)`, built, job.parameters);
  requireNoEncodedPlaceholder(job, template);
  async function check(values: Values): Promise<Diagnostic[]> {
    const field = await changedByChart(build, built ?? '', values);
    const message = `a chart in helmCharts computes ${field} from a placeholder, before that is filled. Make the chart a source of its own, or put the placeholder in a patch.`;
    return field === undefined ? [] : [{ ...job.locate(['path']), message }];
  }
  const result = template.substitutes ? asChart(job, local, [['kustomized.yaml', template]], template.names) : local;
  return used.usesHelm ? { ...result, check } : result;
}

/** An Experiment or a Component, which lies in the folder of a source with `path: .`. */
function isPetrisOwn(file: string): boolean {
  return isManifestName(file) && readBytes(file, maxSourceFileBytes).includes(`${group}/v`);
}

function knownNames({ parameters, source }: Job, used: string[]): Set<string> {
  return new Set([...used, ...[...parameters, ...placeholdersIn(source)].map(({ name }) => name)]);
}

/** Then a build here, as a check, needs no network and none of the options that a hub's Argo CD may have. */
function isSelfContained(kustomizations: string[]): boolean {
  const outside = /:\/\/|github\.com|git@|generators|transformers|validators|\.\.\/[^\s.]*\.\w/;
  return !kustomizations.some((file) => outside.test(readText(file, maxSourceFileBytes)));
}

function requireNoEncodedPlaceholder({ locate }: Job, { documents }: Template): void {
  for (const { value } of documents) {
    const encoded = Object.values(
      valueAt(value, [valueAt(value, ['kind']) === 'Secret' ? 'data' : 'binaryData']) ?? {},
    );
    if (encoded.some((text) => Buffer.from(String(text), 'base64').includes(placeholderStart)))
      throw new ManifestError(
        locate(['path']),
        'secretGenerator encodes placeholders, as configMapGenerator does in a file that is not UTF-8. Write a Secret with stringData.',
      );
  }
}

function plain(job: Job): LocalSource {
  const { source, root, parameters, extra: lent } = job;
  const isFixed = !placeholdersIn(source.directory).length;
  const candidates = plainFiles(root, isFixed ? source.directory : { recurse: source.directory?.recurse });
  const jsonnet = candidates.filter((file) => !isManifestName(file));
  refusePlaceholders(jsonnet, 'in Jsonnet');
  const yaml = candidates.filter((file) => isManifestName(file) && !isDataFile(file, /apiVersion|"metadata"/i));
  const manifests = yaml.flatMap((file) => {
    const text = readText(file, maxSourceFileBytes);
    const template = templateOf(file, text, parameters);
    return isDeployable(file, template) ? [{ file, text, template }] : [];
  });
  const names = manifests.flatMap(({ template }) => template.names);
  refuseMalformedPlaceholders(
    manifests.map(({ file }) => file),
    knownNames(job, names),
  );
  const local = verbatim(job, [...new Set([...manifests.map(({ file }) => file), ...jsonnet, ...lent])]);
  const inSnapshot = (file: string): string => posix.join(local.home, pathWithin(root, file));
  for (const { file, text } of manifests) local.files.set(inSnapshot(file), { content: text });
  local.warnings = manifests.flatMap(({ template }) => template.duplicates.map((each) => ({ ...each, warning: true })));

  if (!manifests.length && !jsonnet.length) {
    if (lent.length) return { ...local, source: { ref: source.ref } };
    const advice =
      listFolder(root).folders.length && !source.directory?.recurse
        ? ' For its subfolders, set directory.recurse.'
        : '';
    throw new ManifestError(job.locate(['path']), `"${source.path}" has no manifests to deploy.${advice}`);
  }
  if (manifests.some(({ template }) => template.substitutes)) {
    if (jsonnet.length || !isFixed)
      throw new ManifestError(
        job.locate(['path']),
        'files with placeholders cannot be mixed with Jsonnet, or chosen by a parameter',
      );
    const templates = manifests.map(({ file, template }): [string, Template] => [pathWithin(root, file), template]);
    return asChart(job, local, templates, names);
  }
  if (!source.kustomize) return local;
  const resources = manifests.map(({ file }) => pathWithin(root, file));
  local.files.set(posix.join(local.home, 'kustomization.yaml'), { content: JSON.stringify({ resources }) });
  return { ...local, source: { ...local.source, directory: undefined } };
}

/** Not values files, and not Petri's own manifests, which lie in the folder of a source with `path: .`. */
function isDeployable(file: string, { documents }: Template): boolean {
  const objects = documents.flatMap(objectsIn);
  const field = (name: string): unknown[] => objects.map(({ value }) => valueAt(value, [name]));
  const isOwn = field('apiVersion').map((version) => typeof version === 'string' && version.startsWith(group));
  if (isOwn.includes(true) || field('kind').includes('Kustomization')) return false;
  const [versions, kinds] = [field('apiVersion'), field('kind')];
  const half = objects.find((_, index) => !versions[index] !== !kinds[index]);
  if (half && valueAt(half.value, ['metadata']))
    throw new ManifestError({ ...half.locate([]), file }, 'a manifest needs both apiVersion and kind');
  return objects.some((_, index) => versions[index] && kinds[index]);
}

function asChart(job: Job, local: LocalSource, templates: [string, Template][], names: string[]): LocalSource {
  if (job.source.kustomize)
    throw new ManifestError(
      job.locate(['kustomize']),
      'the files of this folder have placeholders, so it cannot have kustomize settings too. Move those into a kustomization.yaml, where placeholders also work.',
    );
  if (new Set(names).size > maxPlaceholderNames)
    throw new ManifestError(
      job.locate(['path']),
      `the files of a folder may use at most ${maxPlaceholderNames} parameters`,
    );
  const files = new Map(job.lent.length ? local.files : []);
  files.set('substituted/Chart.yaml', { content: chartFile });
  // The number keeps Helm from taking a name such as `_x.yaml` for a partial.
  for (const [index, [name, { text }]] of templates.entries())
    files.set(`substituted/templates/${index}-${posix.basename(name)}`, { content: text });
  const { ref } = job.source;
  return { ...local, files, source: { path: 'substituted', ref, substitutes: [...new Set(names)].sort() } };
}
