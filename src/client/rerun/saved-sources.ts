// Reads the copies of snapshots in a result folder, and makes snapshots of them again.
import { lstat, mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative, sep } from 'node:path';
import type { Source } from '../../api/component.ts';
import { experimentSpecOf, type RunManifest } from '../../api/run-manifest.ts';
import type { Snapshot } from '../../manifests/local/local-component.ts';
import { writeFiles } from '../../manifests/local/snapshot-files.ts';
import { sourcesFolder } from '../../results/folder-files.ts';
import { InputError } from '../../system/errors.ts';
import {
  digestOf,
  type Mask,
  maskList,
  maskListFile,
  type SourceFiles,
  unmaskSources,
} from '../results/masked-sources.ts';
import { commitPattern } from '../results/save-sources.ts';

export type SavedCopy = { folder: string; revision: string; component: string; files: SourceFiles; masks: Mask[] };

function changed(folder: string): InputError {
  return new InputError(
    `${folder} has changed since the run, so this would not repeat it. To try a change, run the manifest.`,
  );
}

async function readCopy(folder: string): Promise<Pick<SavedCopy, 'files' | 'masks'>> {
  const files: SourceFiles = new Map();
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    if (entry.isDirectory()) continue;
    if (!entry.isFile()) throw changed(folder);
    const path = join(entry.parentPath, entry.name);
    const executable = Boolean((await lstat(path)).mode & 0o100);
    files.set(relative(folder, path).replaceAll(sep, '/'), { content: await readFile(path), executable });
  }
  const listed = files.get(maskListFile);
  if (!listed) return { files, masks: [] };
  files.delete(maskListFile);
  const list = await Promise.resolve(String(listed.content))
    .then((json) => maskList.parse(JSON.parse(json)))
    .catch(() => undefined);
  if (list?.digest !== digestOf(files)) throw changed(folder);
  return { files, masks: list.masks };
}

/** The copy of each snapshot that the manifest names. Throws an InputError where a local folder's copy is missing. */
export async function savedCopies(dir: string, manifest: RunManifest): Promise<SavedCopy[]> {
  const copies = new Map<string, SavedCopy>();
  for (const { name: component, spec } of experimentSpecOf(manifest).bundle?.components ?? []) {
    for (const { repoURL, targetRevision: revision = '' } of spec.sources) {
      if (copies.has(revision)) continue;
      const folder = join(dir, sourcesFolder, revision);
      const stat = commitPattern.test(revision) ? await lstat(folder).catch(() => undefined) : undefined;
      if (stat?.isDirectory()) copies.set(revision, { folder, revision, component, ...(await readCopy(folder)) });
      else if (repoURL?.startsWith('file://'))
        throw new InputError(
          `${dir} cannot be run again: it used a local folder, and has no ${sourcesFolder}/${revision}.`,
        );
    }
  }
  return [...copies.values()];
}

/** A copy of the manifest whose local sources point to new snapshots, in which no mask is left. */
export async function withSavedSources<M extends RunManifest>(
  manifest: M,
  copies: SavedCopy[],
  snapshot: Snapshot,
  valueOf: (copy: SavedCopy, name: string) => string,
): Promise<M> {
  const result = structuredClone(manifest);
  const sources = (experimentSpecOf(result).bundle?.components ?? []).flatMap(({ spec }): Source[] => spec.sources);
  for (const copy of copies) {
    const scratch = await mkdtemp(join(tmpdir(), 'petri-snapshot-'));
    try {
      await writeFiles(
        scratch,
        unmaskSources(copy.files, copy.masks, (name) => valueOf(copy, name)),
      );
      const { repoURL, revision } = await snapshot(scratch);
      // The same files always give the same commit. A masked copy has been checked against its digest.
      if (copy.masks.length === 0 && revision !== copy.revision) throw changed(copy.folder);
      for (const source of sources.filter(({ targetRevision }) => targetRevision === copy.revision))
        Object.assign(source, { repoURL, targetRevision: revision });
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }
  return result;
}
