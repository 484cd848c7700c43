// One source that is a folder on this machine: what its snapshot holds, and how Argo CD is to render that.
import { basename, posix, resolve } from 'node:path';
import type { Parameter, Source } from '../api/component.ts';
import { apiVersion, group } from '../api/names.ts';
import { didYouMean, type Path } from '../api/problems.ts';
import { placeholdersIn, placeholderStart } from '../delivery/placeholders.ts';
import { refOf } from '../delivery/sources.ts';
import { type Diagnostic, type Place, Refusal } from './diagnostics.ts';
import { isFolder, isManifestName, listFolder, mebibyte, readBytes, readText, statOf } from './files.ts';
import { commonFolder, filesReachedFrom, hasChart, hasKustomization, pathWithin, plainFiles } from './folder-files.ts';
import { objectsIn } from './objects.ts';
import { chartFile, type Template, templateOf } from './substitution-chart.ts';
import { valueAt } from './yaml.ts';

export const maxSourceFileBytes = 10 * mebibyte;

export type SnapshotFile = { content: Buffer | string; executable?: boolean };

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
};

/** Runs `kustomize build`. Resolves with nothing where the program is absent and not `needed` enough to install it. */
export type Kustomize = (folder: string, needed: boolean) => Promise<string | undefined>;

export type SourceContext = {
  /** Of the Component's file. */
  folder: string;
  parameters: Parameter[];
  /** The values files that other sources take from this one. */
  lent: string[];
  locate: (path: Path) => Place;
  kustomize?: Kustomize;
};

type Job = SourceContext & { source: Source; root: string };

export async function readLocalSource(source: Source, context: SourceContext): Promise<LocalSource> {
  const path = (source.path ?? '').replace(/\\/g, '/');
  // In `overlays/$(params.size)` any overlay may be wanted, so all that lies below `overlays` is taken.
  const cut = path.includes(placeholderStart) ? path.lastIndexOf('/', path.indexOf(placeholderStart)) + 1 : path.length;
  const job = { ...context, source, root: resolve(context.folder, path.slice(0, cut)) };
  requireFolder(job);
  if (cut < path.length) {
    const whole = verbatim(job, filesReachedFrom(job.root));
    return { ...whole, source: { ...source, path: posix.join(whole.home, path.slice(cut)) } };
  }
  if (source.helm || (hasChart(job.root) && !source.directory && !source.kustomize)) return chart(job);
  return hasKustomization(job.root) && !source.directory ? overlay(job) : plain(job);
}

function requireFolder({ source, root, lent, locate }: Job): void {
  if (!isFolder(root)) {
    const parent = resolve(root, '..');
    const siblings = isFolder(parent) ? listFolder(parent).folders.map((folder) => basename(folder)) : [];
    const message = statOf(root)
      ? `"${source.path}" is a file. Name its folder, and choose the file with directory.include.`
      : `there is no folder "${source.path}" beside this file.${didYouMean(basename(root), siblings)}`;
    throw new Refusal(locate(['path']), message);
  }
  const missing = lent.find((file) => !file.includes(placeholderStart) && !statOf(resolve(root, file)));
  if (missing) throw new Refusal(locate(['path']), `"${source.path}" has no values file "${missing}"`);
}

function verbatim({ source, root }: Job, origins: string[]): LocalSource {
  const top = commonFolder(root, origins);
  const files = new Map<string, SnapshotFile>();
  for (const file of origins) {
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
  if (!hasChart(root)) throw new Refusal(locate(['helm']), `"${source.path}" has no Chart.yaml, so it is not a chart`);
  const valuesFiles = (source.helm?.valuesFiles ?? []).filter((file, index) => {
    if (refOf(file) !== undefined || /\$|:\/\/|\*/.test(file)) return false;
    if (statOf(resolve(root, file))) return true;
    throw new Refusal(locate(['helm', 'valuesFiles', index]), `the chart "${source.path}" has no file "${file}"`);
  });
  const local = verbatim(job, filesReachedFrom(root, [...valuesFiles, ...job.lent]));
  const message = 'placeholders are not filled in a chart. Use .Values, which is where parameters arrive.';
  const warnings = [...local.files.values()].flatMap(({ content }, index) => {
    const file = local.origins[index] ?? root;
    return content.includes(placeholderStart) && !content.includes(apiVersion)
      ? [{ file, message, warning: true }]
      : [];
  });
  return { ...local, source: { ...local.source, helm: source.helm ?? {} }, warnings };
}

/** With placeholders it is built here, since only Kustomize knows where an overlay's changes leave them. */
async function overlay(job: Job): Promise<LocalSource> {
  const local = verbatim(job, filesReachedFrom(job.root, [...(job.source.kustomize?.components ?? []), ...job.lent]));
  const texts = [...local.files]
    .filter(
      ([name, { content }]) =>
        content.includes(placeholderStart) && !content.includes(apiVersion) && !name.endsWith('.md'),
    )
    .map(([name, { content }]) => (isManifestName(name) ? String(content).replace(/(^|\s)#.*/g, '') : String(content)));
  const names = placeholdersIn(texts).map(({ name }) => name);
  if (!names.length) {
    if (isSelfContained(local)) await job.kustomize?.(job.root, false);
    return local;
  }
  const built = await job.kustomize?.(job.root, true);
  if (built === undefined) return asChart(job, local, [], names);
  const template = templateOf(`${job.root} (as built by Kustomize)`, built, job.parameters);
  requireNoEncodedPlaceholder(job, template);
  return template.substitutes ? asChart(job, local, [['kustomized.yaml', template]], template.names) : local;
}

/** Then a build here, as a check, needs no network and none of the options that a hub's Argo CD may have. */
function isSelfContained({ files }: LocalSource): boolean {
  const outside = /:\/\/|github\.com|git@|helmCharts|generators|transformers|\.\.\/\S*\.\w+/;
  return ![...files].some(([name, { content }]) => /kustomization/i.test(name) && outside.test(String(content)));
}

function requireNoEncodedPlaceholder({ locate }: Job, { documents }: Template): void {
  for (const { value } of documents) {
    const encoded = valueAt(value, ['kind']) === 'Secret' ? Object.values(valueAt(value, ['data']) ?? {}) : [];
    if (encoded.some((text) => Buffer.from(String(text), 'base64').includes(placeholderStart)))
      throw new Refusal(locate(['path']), 'secretGenerator encodes placeholders. Write that Secret with stringData.');
  }
}

function plain(job: Job): LocalSource {
  const { source, root, parameters } = job;
  const lent = job.lent.some((file) => file.includes(placeholderStart))
    ? filesReachedFrom(root)
    : job.lent.map((file) => resolve(root, file));
  const isFixed = !placeholdersIn(source.directory).length;
  const candidates = plainFiles(root, isFixed ? source.directory : { recurse: source.directory?.recurse });
  const jsonnet = candidates.filter((file) => !isManifestName(file));
  const manifests = candidates.filter(isManifestName).flatMap((file) => {
    const text = readText(file, maxSourceFileBytes);
    const template = templateOf(file, text, parameters);
    return isDeployable(file, template) ? [{ file, text, template }] : [];
  });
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
    throw new Refusal(job.locate(['path']), `"${source.path}" has no manifests to deploy.${advice}`);
  }
  if (manifests.some(({ template }) => template.substitutes)) {
    if (jsonnet.length || !isFixed)
      throw new Refusal(
        job.locate(['path']),
        'files with placeholders cannot be mixed with Jsonnet, or chosen by a parameter',
      );
    const templates = manifests.map(({ file, template }): [string, Template] => [pathWithin(root, file), template]);
    return asChart(
      job,
      local,
      templates,
      manifests.flatMap(({ template }) => template.names),
    );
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
    throw new Refusal({ ...half.locate([]), file }, 'a manifest needs both apiVersion and kind');
  return objects.some((_, index) => versions[index] && kinds[index]);
}

function asChart(job: Job, local: LocalSource, templates: [string, Template][], names: string[]): LocalSource {
  if (job.source.kustomize)
    throw new Refusal(
      job.locate(['kustomize']),
      'the files of this folder have placeholders, so it cannot have kustomize settings too. Move those into a kustomization.yaml, where placeholders also work.',
    );
  const files = new Map(job.lent.length ? local.files : []);
  files.set('substituted/Chart.yaml', { content: chartFile });
  // The number keeps Helm from taking a name such as `_x.yaml` for a partial.
  for (const [index, [name, { text }]] of templates.entries())
    files.set(`substituted/templates/${index}-${posix.basename(name)}`, { content: text });
  const { ref } = job.source;
  return { ...local, files, source: { path: 'substituted', ref, substitutes: [...new Set(names)].sort() } };
}
