import { copyExample } from '../../client/init.ts';
import { type Context, printJson } from '../context.ts';
import { printWritten } from '../output/written.ts';

export type InitOptions = { from: string; json?: boolean };

export async function init(context: Context, folder: string, { from, json }: InitOptions): Promise<number> {
  const written = await copyExample(from, folder);
  if (json) printJson(context, { files: written });
  else printWritten(context, written, folder);
  return 0;
}
