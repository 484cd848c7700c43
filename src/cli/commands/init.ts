import { basename, join } from 'node:path';
import { didYouMean } from '../../api/problems.ts';
import { printWritten, writeNewFiles } from '../../client/new-files.ts';
import { listFolder, readBytes, statOf } from '../../manifests/files.ts';
import { filesBelow, pathWithin } from '../../manifests/local/folder-files.ts';
import { maxSourceFileBytes, type SnapshotFile } from '../../manifests/local/local-source.ts';
import { filesUsedBy } from '../../manifests/project.ts';
import { InputError } from '../../system/errors.ts';
import { packagePath } from '../../system/package.ts';
import { type Context, printJson } from '../context.ts';

export type InitOptions = { from: string; json?: boolean };

export async function init(context: Context, folder: string, { from, json }: InitOptions): Promise<number> {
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
  const written = await writeNewFiles(folder, files);
  if (json) printJson(context, { files: written });
  else printWritten(context, written, folder);
  return 0;
}
