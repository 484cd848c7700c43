// The Components and templates that lie near a manifest. A file is parsed only once a name that it contains is
// wanted, so a large folder costs little, and a mistake in a file that is not used stops nothing.
import { basename, dirname, join, relative, sep } from 'node:path';
import { apiVersion, group } from '../api/names.ts';
import { type Diagnostic, diagnosticOf } from '../system/diagnostics.ts';
import { brokenLinkIn, isFolder, isManifestName, listFolder, readText, refuseBrokenLinks } from './files.ts';
import { type Contents, type Entry, type Kind, readContents } from './objects.ts';

/** `components/apps/web/component.yaml` is as deep as a Component lies. */
const componentsDepth = 2;

export type ManifestIndex = {
  /** `diagnostics` are those of the files that hold the entries, or that might have held one. */
  find(kinds: Kind[], name: string): { entries: Entry[]; diagnostics: Diagnostic[] };
  /** Reads everything, so it is only for suggestions. */
  names(kinds: Kind[]): string[];
};

/** Everything in a text that could be an object's name. */
export function wordsIn(text: string): Set<string> {
  return new Set(text.match(/[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?/g));
}

function append<T>(index: Map<string, T[]>, key: string, item: T): void {
  const items = index.get(key);
  if (items) items.push(item);
  else index.set(key, [item]);
}

export function indexOf(entries: Entry[]): ManifestIndex {
  const byName = new Map<string, Entry[]>();
  for (const entry of entries) append(byName, entry.name, entry);
  return {
    find: (kinds, name) => ({
      entries: (byName.get(name) ?? []).filter(({ kind }) => kinds.includes(kind)),
      diagnostics: [],
    }),
    names: (kinds) => entries.filter(({ kind }) => kinds.includes(kind)).map(({ name }) => name),
  };
}

function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}

/** What cannot be read is passed over: the folder may have nothing to do with Petri. */
function orElse<T>(action: () => T, fallback: T): T {
  try {
    return action();
  } catch (error) {
    diagnosticOf(error);
    return fallback;
  }
}

type Indexed = Contents & { index: ManifestIndex };

type Found = { files: string[]; brokenLinks: string[] };

function manifestFiles(folder: string, depth: number): Found {
  const { files, folders, brokenLinks } = orElse(() => listFolder(folder), { files: [], folders: [], brokenLinks: [] });
  if (files.includes(join(folder, 'Chart.yaml'))) depth = 0;
  const below = depth ? folders.map((each) => manifestFiles(each, depth - 1)) : [];
  return {
    files: [...files.filter(isManifestName), ...below.flatMap((each) => each.files)],
    brokenLinks: [...brokenLinks, ...below.flatMap((each) => each.brokenLinks)],
  };
}

/** A ConfigMap counts only beside the manifest or in a template's own file: any other is a Component's to deploy. */
function folderIndex(folder: string, depth: number): ManifestIndex {
  const wanted = depth ? [group, 'WorkflowTemplate'] : [group, 'WorkflowTemplate', 'ConfigMap'];
  const listing = once(() => manifestFiles(folder, depth));
  // Without this, a link to a file that has moved would silently give way to another definition, such as the hub's.
  const linksTo = (name: string): Diagnostic[] =>
    listing()
      .brokenLinks.filter((link) =>
        depth
          ? relative(folder, link)
              .split(sep)
              .some((part) => part.replace(/\.(ya?ml|json)$/, '') === name)
          : isManifestName(link),
      )
      .flatMap((link) => brokenLinkIn(link)?.diagnostic ?? []);
  const index = once(() => {
    const byWord = new Map<string, (() => Indexed)[]>();
    for (const file of listing().files) {
      const text = orElse(() => readText(file), '');
      if (!wanted.some((word) => text.includes(word))) continue;
      const contents = once(() => {
        const read = readContents(file, dirname(file), () => text);
        return { ...read, index: indexOf(read.entries) };
      });
      for (const word of ['', ...wordsIn(text)]) append(byWord, word, contents);
    }
    return byWord;
  });
  const filesWith = (word: string): Indexed[] => (index().get(word) ?? []).map((contents) => contents());
  const found = new Map<string, ReturnType<ManifestIndex['find']>>();
  return {
    find(kinds, name) {
      const key = `${kinds.join()} ${name}`;
      const matches = ({ index }: Indexed): Entry[] => index.find(kinds, name).entries;
      const search = (): ReturnType<ManifestIndex['find']> => {
        const holders = filesWith(name).filter((file) => matches(file).length);
        const suspects = holders.length ? holders : filesWith(name).filter(({ entries }) => !entries.length);
        return {
          entries: holders.flatMap(matches),
          diagnostics: [
            ...suspects.flatMap(({ diagnostics }) => diagnostics),
            ...(holders.length ? [] : linksTo(name)),
          ],
        };
      };
      const result = found.get(key) ?? search();
      found.set(key, result);
      return result;
    },
    names: (kinds) => indexOf(filesWith('').flatMap(({ entries }) => entries)).names(kinds),
  };
}

/** A folder of manifests under `components` is a Component even without a file that says so. */
function conventionIndex(root: string): ManifestIndex {
  const parents = ['apps', 'workflows', 'configs', '.'].map((name) => join(root, name));
  const folders = once(() =>
    parents
      .flatMap((parent) => orElse(() => listFolder(parent).folders, []))
      .filter((folder) => !parents.includes(folder) && manifestFiles(folder, 0).files.length),
  );
  const entries = once(() =>
    folders().map((folder): Entry => {
      const name = basename(folder);
      const spec = { type: 'app' as const, sources: [{ path: '.' }] };
      const manifest = { apiVersion, kind: 'Component', metadata: { name }, spec } as const;
      const document = { value: manifest, locate: () => ({ file: folder }), textAt: () => undefined, rename() {} };
      return { kind: 'Component', name, manifest, document, folder, diagnostics: [], mended: [] };
    }),
  );
  const index = once(() => indexOf(entries()));
  const nothing = indexOf([]);
  const pick = (kinds: Kind[]): ManifestIndex => (kinds.includes('Component') ? index() : nothing);
  return { find: (kinds, name) => pick(kinds).find(kinds, name), names: (kinds) => pick(kinds).names(kinds) };
}

function componentsFolderAbove(folder: string): string | undefined {
  const candidate = join(folder, 'components');
  refuseBrokenLinks([candidate]);
  if (isFolder(candidate)) return candidate;
  return dirname(folder) === folder ? undefined : componentsFolderAbove(dirname(folder));
}

/** Keeps what it has read, for a command that checks many manifests. */
export class ManifestCache {
  readonly #beside = new Map<string, ManifestIndex>();
  readonly #components = new Map<string, ManifestIndex[]>();

  beside(folder: string): ManifestIndex {
    const index = this.#beside.get(folder) ?? folderIndex(folder, 0);
    this.#beside.set(folder, index);
    return index;
  }

  above(folder: string): ManifestIndex[] {
    const root = componentsFolderAbove(folder);
    if (!root) return [];
    const indexes = this.#components.get(root) ?? [folderIndex(root, componentsDepth), conventionIndex(root)];
    this.#components.set(root, indexes);
    return indexes;
  }
}
