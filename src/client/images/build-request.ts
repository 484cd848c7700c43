// What a builder is given for one image: a copy of the Dockerfile, and beside it the list of what to leave out.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, relative, resolve } from 'node:path';
import type { ComponentImage } from '../../api/component.ts';
import type { BuildRequest } from '../../local-hub/images/built/builder.ts';
import { listFolder, readText, statOf } from '../../manifests/files.ts';
import { isSavedResult } from '../../manifests/local/folder-walk.ts';
import { dockerfileOf } from '../../manifests/local/image-builds.ts';
import { localImagesIn } from '../../manifests/local/local-images.ts';

/** The last part of an image's name, as a registry takes it. */
export function shortName(image: string): string {
  const words = image
    .replace(/.*\//, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['image'];
  return words.join('-');
}

export async function withBuildRequest<T>(
  image: ComponentImage,
  folder: string,
  use: (request: BuildRequest) => Promise<T>,
): Promise<T> {
  const { name, target, args = {} } = image;
  const [context, original] = [resolve(folder, image.context ?? '.'), dockerfileOf(image, folder)];
  const text = readText(original);
  const ignoreFile = [
    `${original}.dockerignore`,
    join(context, '.containerignore'),
    join(context, '.dockerignore'),
  ].find(statOf);
  // Each run's results would change the context, and so rebuild every step after a `COPY . .`.
  const results = resultsBelow(context, 3).map((path) => relative(context, path).replace(/[\\*?[]/g, '\\$&'));
  const scratch = await mkdtemp(join(tmpdir(), 'petri-build-'));
  try {
    const dockerfile = join(scratch, basename(original));
    await writeFile(dockerfile, text);
    await writeFile(`${dockerfile}.dockerignore`, [ignoreFile ? readText(ignoreFile) : '', ...results].join('\n'));
    return await use({ name: shortName(name), context, dockerfile, target, args, bases: basesIn(text, args) });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** The result folders, or the folders that hold nothing else. */
function resultsBelow(folder: string, depth: number): string[] {
  return listFolder(folder).folders.flatMap((each) => {
    if (isSavedResult(each)) return [each];
    if (depth === 1 || basename(each) === 'node_modules') return [];
    const below = resultsBelow(each, depth - 1);
    const { files, folders } = below.length > 0 ? listFolder(each) : { files: [], folders: [] };
    return below.length > 0 && files.length === 0 && folders.every((inner) => below.includes(inner)) ? [each] : below;
  });
}

/** The `petri.local` images that a Dockerfile starts from or copies from, with its arguments filled in. */
export function basesIn(dockerfile: string, args: Record<string, string>): string[] {
  const defaults = [...dockerfile.matchAll(/^\s*ARG\s+(\w+)=["']?([^\s"']*)/gim)].map(([, name = '', value]) => [
    name,
    value,
  ]);
  const values: Record<string, string | undefined> = { ...Object.fromEntries(defaults.toReversed()), ...args };
  const mentions = dockerfile.match(/^\s*FROM\s.*|^[^#\n]*\bfrom=\S+/gim) ?? [];
  return localImagesIn(
    mentions.map((line) =>
      line.replace(
        /\$\{(\w+)(?::-([^}]*))?\}|\$(\w+)/g,
        (_, braced, fallback, bare) => values[braced ?? bare] || fallback || '',
      ),
    ),
  );
}
