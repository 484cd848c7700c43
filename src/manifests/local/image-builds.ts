// A Component's `images`, as what has to be built.
import { realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import type { ComponentImage } from '../../api/component.ts';
import { placeholdersIn } from '../../delivery/placeholders.ts';
import { type Place, ManifestError } from '../../system/diagnostics.ts';
import { isFolder, statOf } from '../files.ts';
import type { Entry } from '../objects.ts';
import type { Commit } from './git.ts';

export type ImageBuild = {
  image: ComponentImage;
  /** What `context` and `archive` are relative to. With `commit`, it is a path within that commit. */
  folder: string;
  commit?: Commit;
  place: Place;
};

/** `commit` is set where the Component's sources are a revision of its repository. Its images are then that revision's. */
export function imageBuildsOf(entry: Entry, images: ComponentImage[], commit?: Commit): ImageBuild[] {
  return images.map((image, index) => {
    const at = (...field: string[]): Place => entry.document.locate(['spec', 'images', index, ...field]);
    const { context, archive, dockerfile, target, args } = image;
    if ((context === undefined) === (archive === undefined))
      throw new ManifestError(at(), 'set context (a folder to build) or archive (a saved image), and not both');
    if (archive !== undefined && (dockerfile ?? target ?? args))
      throw new ManifestError(at('archive'), 'an archive is built already, so it takes no dockerfile, target or args');
    if (placeholdersIn(image).length > 0)
      throw new ManifestError(at(), 'an image is built once for all uses of its Component, so it takes no parameters');
    const build = { image, folder: entry.folder, place: at() };
    if (commit && context !== undefined)
      return { ...build, commit, folder: relative(commit.root, realpathSync(entry.folder)) };
    const missing = missingFileOf(image, entry.folder);
    if (missing) throw new ManifestError(at(missing.field), missing.message);
    return build;
  });
}

/** The Dockerfile of an image that has a context. */
export function dockerfileOf({ context = '.', dockerfile }: ComponentImage, folder: string): string {
  const candidates = (dockerfile ? [dockerfile] : ['Dockerfile', 'Containerfile']).map((name) =>
    resolve(folder, context, name),
  );
  return candidates.find(statOf) ?? candidates[0] ?? '';
}

export function missingFileOf(image: ComponentImage, folder: string): { field: string; message: string } | undefined {
  const { context = '.', archive, dockerfile } = image;
  if (archive !== undefined)
    return statOf(resolve(folder, archive))?.isFile()
      ? undefined
      : { field: 'archive', message: `there is no file "${archive}"` };
  if (!isFolder(resolve(folder, context))) return { field: 'context', message: `there is no folder "${context}"` };
  if (statOf(dockerfileOf(image, folder))?.isFile()) return undefined;
  return {
    field: dockerfile ? 'dockerfile' : 'context',
    message: `there is no file "${join(context, dockerfile ?? 'Dockerfile')}"${dockerfile ? '. The path starts at context' : ''}`,
  };
}

/** The name of each built image, by digest. */
export type BuiltImages = ReadonlyMap<ImageBuild, string>;
