import { realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { localDefaults } from '../../api/config/config.ts';
import { printWritten, writeNewFiles } from '../../client/new-files.ts';
import { statOf } from '../../manifests/files.ts';
import { commonFolder } from '../../manifests/local/folder-files.ts';
import { convertOlderLayout } from '../../manifests/older-layout/convert.ts';
import type { Migration } from '../../manifests/older-layout/migration.ts';
import { checkPaths } from '../../manifests/project.ts';
import { nothingOnHub } from '../../manifests/resolve.ts';
import { diagnosticOf, formatDiagnostic, hasErrors, inOrder } from '../../system/diagnostics.ts';
import { InputError } from '../../system/errors.ts';
import { type Context, exitCodes, printJson } from '../context.ts';
import { printable } from '../output/terminal.ts';
import { problemJson } from './validate.ts';

export type MigrateOptions = { out: string; json?: boolean };

export async function migrate(context: Context, path: string, { out, json }: MigrateOptions): Promise<number> {
  const root = realPath(resolve(path));
  if (commonFolder(root, [realPath(resolve(out))]) === root)
    throw new InputError(`--out must be outside ${path}, which is left as it is.`);
  const { files, notes } = convert(resolve(path));
  const written = await writeNewFiles(out, files);
  const hub = { lookup: nothingOnHub, config: localDefaults() };
  const { diagnostics } = await checkPaths([out], { hubFor: () => Promise.resolve(hub) });

  const problems = [...inOrder(notes), ...diagnostics];
  for (const each of problems) context.stderr.write(`${printable(formatDiagnostic(each))}\n`);
  const isValid = !hasErrors(problems);
  if (json) printJson(context, { valid: isValid, files: written, problems: problems.map(problemJson) });
  else if (isValid) printWritten(context, written, out);
  else
    context.stderr.write(
      printable(`Wrote ${written.length} files to ${out}. They need the changes above before they can run.\n`),
    );
  return isValid ? 0 : exitCodes.badInput;
}

function convert(root: string): Migration {
  try {
    return convertOlderLayout(root);
  } catch (error) {
    throw new InputError(formatDiagnostic(diagnosticOf(error)));
  }
}

/** Of a path whose end may not exist yet. */
function realPath(path: string): string {
  return statOf(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}
