import { once } from 'node:events';
import { type LogOptions, readLogs } from '../../client/logs.ts';
import type { HubOptions } from '../../client/session.ts';
import { printable } from '../../system/text.ts';
import type { Context } from '../context.ts';
import { painter } from '../output/terminal.ts';
import { withSession } from '../session.ts';

export async function logs(context: Context, name: string, options: HubOptions & LogOptions): Promise<number> {
  const { stdout, env } = context;
  const paint = painter(stdout, env);
  await withSession(context, options, (session) =>
    readLogs(session, name, options, async ({ step, line }) => {
      if (stdout.writable && !stdout.write(`${paint('dim', printable(step))}  ${printable(line)}\n`))
        await once(stdout, 'drain').catch(() => undefined);
      return stdout.writable;
    }),
  );
  return 0;
}
