// An Application named even its own folder by a repository's URL. Such a source becomes a local one, with a copy of its files.
import { basename, join, posix, resolve } from 'node:path';
import type { Source } from '../../api/component.ts';
import { placeholderStart } from '../../delivery/placeholders.ts';
import { refOf } from '../../delivery/sources.ts';
import { isFolder, maxSourceFileBytes, readBytes, readText, statOf } from '../files.ts';
import {
  commonFolder,
  filesReachedFrom,
  hasChart,
  hasKustomization,
  pathWithin,
  plainFiles,
} from '../local/folder-files.ts';
import { yamlOf } from '../yaml/write.ts';
import { type Document, valueAt } from '../yaml/yaml.ts';
import type { Application } from './application.ts';
import { fault, kindOf, type Migration, note, readDocuments } from './migration.ts';

/** Where a path of a source's repository lies on this machine, if it does. */
export type LocalPath = (
  source: { repoURL?: string; targetRevision?: string | number | boolean },
  path: string,
) => string | undefined;

export type Conversion = {
  migration: Migration;
  /** The Component's folder in the output. */
  home: string;
  localPath: LocalPath;
  /** The namespace to take out of copied manifests: on the hub, a run has a namespace of its own. */
  unwanted?: string;
  /** Gains the folders that are deployed, or deliberately not, through a source, and the files that were copied. */
  covered: Set<string>;
  /** The files directly in a target's folder or its `argocd`, whose Applications and settings are converted. */
  converted: Set<string>;
};

export const hubKinds = ['Application', 'ApplicationSet', 'AppProject'];

export function isClusterFile(file: string): boolean {
  return /^cluster\.ya?ml$/.test(basename(file));
}

/** The older layout had no placeholders, so what looks like one is escaped. */
export function withoutPlaceholders(text: string): string {
  return text.split(placeholderStart).join(`$${placeholderStart}`);
}

/** The source itself if it is remote, else none, one or two local ones. */
export function localised(app: Application, source: Source, index: number, conversion: Conversion): Source[] {
  const { migration, home, localPath, covered } = conversion;
  const { repoURL: _, targetRevision: __, ref, path, ...settings } = source;
  const folder = path && !source.chart ? localPath(source, path) : undefined;
  const lent = app.sources
    .flatMap((each) => each.source.helm?.valueFiles ?? [])
    .filter((file) => ref && refOf(file) === ref)
    .map((file) => file.slice(file.indexOf('/') + 1));
  const lentFiles = lent.flatMap((file) => localPath(source, file) ?? []);
  if ((path && !(folder && isFolder(folder))) || lentFiles.length < lent.length || !(folder || lent.length))
    return [source];

  note(
    migration,
    app.document,
    app.sources[index]?.at ?? [],
    `took ${path ?? lent.join(', ')} from this machine instead of ${source.repoURL ?? 'a repository'}`,
  );
  for (const [position, file] of lentFiles.entries()) {
    migration.files.set(posix.join(home, `values-${index + 1}`, posix.join('/', lent[position] ?? '')), {
      content: readText(file),
    });
    covered.add(file);
  }
  const lender = lent.length ? [{ path: `./values-${index + 1}`, ref }] : [];
  if (!folder) return lender;
  const into = app.sources.length > 1 ? `source-${index + 1}` : 'source';
  covered.add(folder);
  if (source.helm || (!source.directory && (hasChart(folder) || hasKustomization(folder)))) {
    const { components = [], patches = [] } = source.kustomize ?? {};
    const files = filesReachedFrom(folder, [
      ...(source.helm?.valuesFiles?.filter((file) => refOf(file) === undefined) ?? []),
      ...[components, [patches].flat().map((patch) => valueAt(patch, ['path']))]
        .flat()
        .filter((each) => typeof each === 'string'),
    ]);
    const top = commonFolder(folder, files);
    for (const file of files) {
      migration.files.set(posix.join(home, into, pathWithin(top, file)), {
        content: readBytes(file, maxSourceFileBytes),
      });
      covered.add(file);
    }
    const helm = hasChart(folder) ? { helm: { releaseName: app.metadata.name, ...source.helm } } : {};
    return [...lender, { path: `./${posix.join(into, pathWithin(top, folder))}`, ...settings, ...helm }];
  }
  const copied = copyManifests(plainFiles(folder, source.directory), folder, into, conversion);
  const directory = source.directory?.recurse ? { recurse: true } : undefined;
  return [...lender, ...(copied ? [{ path: `./${into}`, ...settings, directory }] : [])];
}

function isApplication(document: Document): boolean {
  return (
    kindOf(document).startsWith('Application') &&
    String(valueAt(document.value, ['apiVersion'])).startsWith('argoproj.io/')
  );
}

/** Without the Applications and `cluster.yaml` that lie among them. False if that leaves nothing. */
export function copyManifests(
  files: string[],
  from: string,
  into: string,
  { migration, home, unwanted, covered, converted }: Conversion,
): boolean {
  const copied = files.filter((file) => {
    covered.add(file);
    const write = (name: string, text: string): void =>
      void migration.files.set(posix.join(home, into, name), { content: withoutPlaceholders(text) });
    if (/\.(jsonnet|libsonnet)$/.test(file)) {
      write(pathWithin(from, file), readText(file, maxSourceFileBytes));
      return true;
    }
    const documents = converted.has(file) && isClusterFile(file) ? [] : readDocuments(file);
    for (const each of converted.has(file) ? [] : documents.filter(isApplication))
      fault(
        migration,
        each,
        ['kind'],
        `another Application deploys this ${kindOf(each)}. Move it into argocd/, as an Application.`,
      );
    const isUnwanted = (each: Document, field: string): boolean =>
      Boolean(unwanted) && valueAt(each.value, ['metadata', field]) === unwanted;
    const kept = documents.filter(
      (each) =>
        kindOf(each) && !hubKinds.includes(kindOf(each)) && !(kindOf(each) === 'Namespace' && isUnwanted(each, 'name')),
    );
    if (!kept.length) return false;
    const moved = kept.filter((each) => isUnwanted(each, 'namespace'));
    for (const { value } of moved) Reflect.deleteProperty(Object(valueAt(value, ['metadata'])), 'namespace');
    const isIntact = kept.length === documents.length && !moved.length;
    const content = isIntact ? readText(file, maxSourceFileBytes) : yamlOf(kept.map(({ value }) => value));
    const name = pathWithin(from, file).replace(/\.json$/, isIntact ? '$&' : '$&.yaml');
    write(name, content);
    return true;
  });
  return copied.length > 0;
}

/**
 * A path is the folder's own if its end exists there and starts at a target's folder or after the folder's name.
 * That also shows where the repository is checked out, and so where its other unpinned paths are.
 */
export function localPaths(root: string, names: { own: string[]; targets: string[] }, apps: Application[]): LocalPath {
  const within = (path: string): { found: string; prefix: string[] } | undefined => {
    const segments = posix.join('/', path).split('/').filter(Boolean);
    const start = segments.findIndex(
      (segment, index) =>
        (names.targets.includes(segment) || names.own.includes(segments[index - 1] ?? '')) &&
        statOf(join(root, ...segments.slice(index))),
    );
    return start < 0 ? undefined : { found: join(root, ...segments.slice(start)), prefix: segments.slice(0, start) };
  };
  const isUnpinned = ({ targetRevision = 'HEAD' }: Parameters<LocalPath>[0]): boolean =>
    /^(HEAD|main|master|)$/.test(String(targetRevision));
  const checkouts = new Map<string | undefined, string>();
  for (const { source } of apps.flatMap(({ sources }) => sources)) {
    const { prefix } = within(source.path ?? '') ?? {};
    const top = prefix && resolve(root, ...prefix.map(() => '..'));
    if (top && join(top, ...prefix) === root) checkouts.set(source.repoURL, top);
  }
  return (source, path) => {
    if (!isUnpinned(source)) return undefined;
    const top = checkouts.get(source.repoURL);
    const inCheckout = top && resolve(top, `.${posix.join('/', path)}`);
    return inCheckout && statOf(inCheckout) ? inCheckout : within(path)?.found;
  };
}
