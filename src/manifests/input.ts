// What a PATH on the command line holds.
import { dirname, resolve } from 'node:path';
import { Refusal } from './diagnostics.ts';
import { isFolder, isManifestName, listFolder, readStream, readText } from './files.ts';
import { type Contents, mergeContents, readContents } from './objects.ts';

export type Input = Contents & {
  /** As it is shown in messages. */
  path: string;
  /** Where the search for Components starts. */
  folder: string;
  /** False for a file or standard input, whose neighbours are read only if they are needed. */
  isFolder: boolean;
};

export type Stdin = () => AsyncIterable<Buffer | string>;

/** Throws a Refusal where PATH itself cannot be read. */
export async function readInput(path: string, stdin?: Stdin): Promise<Input> {
  if (path === '-') {
    const [name, folder] = ['<stdin>', resolve('.')];
    if (!stdin) throw new Refusal({ file: name }, 'there is no standard input to read');
    const text = await readStream(name, stdin());
    return { ...readContents(name, folder, () => text), path: name, folder, isFolder: false };
  }
  const whole = resolve(path);
  if (!isFolder(whole)) {
    const [folder, text] = [dirname(whole), readText(whole)];
    return { ...readContents(whole, folder, () => text), path: whole, folder, isFolder: false };
  }
  const files = listFolder(whole).files.filter(isManifestName);
  const contents = mergeContents(files.map((file) => readContents(file, whole, () => readText(file))));
  return { ...contents, path: whole, folder: whole, isFolder: true };
}
