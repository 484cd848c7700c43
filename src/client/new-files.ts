import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { type SnapshotFile, writeFiles } from '../manifests/local/snapshot-files.ts';
import { InputError } from '../system/errors.ts';

/** Writes nothing if any of the files is there already. */
export async function writeNewFiles(folder: string, files: Map<string, SnapshotFile>): Promise<string[]> {
  const paths = [...files.keys()].sort().map((path) => join(folder, path));
  try {
    const taken = paths.filter((path) => lstatSync(path, { throwIfNoEntry: false }));
    if (taken.length) throw new InputError(`${taken.join(', ')} would be overwritten. Name another folder.`);
    await writeFiles(folder, files);
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`Cannot write to ${folder}: ${(error as Error).message}`);
  }
  return paths;
}
