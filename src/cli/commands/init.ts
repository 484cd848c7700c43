import { join } from 'node:path';
import { defaultManifest } from '../../api/names.ts';
import { initialise } from '../../client/init/init.ts';
import { quoteIfNeeded } from '../../system/shell.ts';
import { printable } from '../../system/text.ts';
import { type Context, printJson } from '../context.ts';
import { printWritten } from '../output/written.ts';
import { withSession } from '../session.ts';

export type InitOptions = { from?: string; json?: boolean };

export async function init(context: Context, folder: string, { from, json }: InitOptions): Promise<number> {
  const { files, notes } = await withSession(context, {}, (session) => initialise(session, folder, from));
  const path = folder === '.' ? '' : ` ${quoteIfNeeded(join(folder, defaultManifest))}`;
  if (json) printJson(context, { files, notes });
  else if (!notes) printWritten(context, files, folder);
  else {
    const lines = [`Wrote ${files.join(', ')}`, ...notes.map((note) => `  ${note}`), '', `Run it:  petri run${path}`];
    context.stdout.write(`${printable(lines.join('\n'))}\n`);
  }
  return 0;
}
