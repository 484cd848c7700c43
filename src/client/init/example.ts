import { basename, join } from 'node:path';
import { didYouMean } from '../../api/problems.ts';
import { listFolder, maxSourceFileBytes, readBytes, statOf } from '../../manifests/files.ts';
import { filesBelow, pathWithin } from '../../manifests/local/folder-files.ts';
import type { SnapshotFile } from '../../manifests/local/snapshot-files.ts';
import { filesUsedBy } from '../../manifests/project.ts';
import { InputError } from '../../system/errors.ts';
import { packagePath } from '../../system/package.ts';
import { writeNewFiles } from '../new-files.ts';

/** Copies an example, with the Components that it uses, into `folder`. Resolves with the paths that it wrote. */
export async function copyExample(from: string, folder: string): Promise<string[]> {
  const examples = packagePath('examples');
  const names = listFolder(examples)
    .folders.map((each) => basename(each))
    .filter((name) => name !== 'components');
  if (!names.includes(from))
    throw new InputError(
      `There is no example "${from}".${didYouMean(from, names)} The examples are ${names.join(', ')}.`,
    );

  const example = join(examples, from);
  const files = new Map<string, SnapshotFile>();
  for (const file of [...(await filesUsedBy(example)), ...filesBelow(example, { hidden: false })]) {
    // The shared `components` folder lies beside the example, and goes inside the copy.
    const path = pathWithin(example, file).replace(/^\.\.\//, '');
    files.set(path, {
      content: readBytes(file, maxSourceFileBytes),
      executable: Boolean((statOf(file)?.mode ?? 0) & 0o100),
    });
  }
  return writeNewFiles(folder, files);
}
