import { migrateFolder } from '../../client/migrate.ts';
import { formatDiagnostic, hasErrors, problemOf } from '../../system/diagnostics.ts';
import { printable } from '../../system/text.ts';
import { type Context, exitCodes, printJson } from '../context.ts';
import { printWritten } from '../output/written.ts';

export type MigrateOptions = { out: string; json?: boolean };

export async function migrate(context: Context, path: string, { out, json }: MigrateOptions): Promise<number> {
  const { written, problems } = await migrateFolder(path, out);
  for (const each of problems) context.stderr.write(`${printable(formatDiagnostic(each))}\n`);
  const isValid = !hasErrors(problems);
  if (json) printJson(context, { valid: isValid, files: written, problems: problems.map(problemOf) });
  else if (isValid) printWritten(context, written, out);
  else
    context.stderr.write(
      printable(`Wrote ${written.length} files to ${out}. They need the changes above before they can run.\n`),
    );
  return isValid ? 0 : exitCodes.badInput;
}
