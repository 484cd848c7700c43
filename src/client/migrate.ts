import { realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { localDefaults } from '../api/config/config.ts';
import { statOf } from '../manifests/files.ts';
import { commonFolder } from '../manifests/local/folder-files.ts';
import { convertOlderLayout } from '../manifests/older-layout/convert.ts';
import type { Migration } from '../manifests/older-layout/migration.ts';
import { checkPaths } from '../manifests/project.ts';
import { nothingOnHub } from '../manifests/resolve.ts';
import { type Diagnostic, diagnosticOf, inOrder, inputErrorOf } from '../system/diagnostics.ts';
import { InputError } from '../system/errors.ts';
import { writeNewFiles } from './new-files.ts';

/** Converts a folder in the older layout, and checks what it wrote. */
export async function migrateFolder(path: string, out: string): Promise<{ written: string[]; problems: Diagnostic[] }> {
  const root = realPath(resolve(path));
  if (commonFolder(root, [realPath(resolve(out))]) === root)
    throw new InputError(`--out must be outside ${path}, which is left as it is.`);
  const { files, notes } = convert(resolve(path));
  const written = await writeNewFiles(out, files);
  const hub = { lookup: nothingOnHub, config: localDefaults() };
  const { diagnostics } = await checkPaths([out], { hubFor: () => Promise.resolve(hub) });
  return { written, problems: [...inOrder(notes), ...diagnostics] };
}

function convert(root: string): Migration {
  try {
    return convertOlderLayout(root);
  } catch (error) {
    throw inputErrorOf([diagnosticOf(error)]);
  }
}

/** Of a path whose end may not exist yet. */
function realPath(path: string): string {
  return statOf(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}
