import { extendTtl } from '../../client/extend.ts';
import type { HubOptions } from '../../client/session.ts';
import { type Context, printJson } from '../context.ts';
import { withSession } from '../session.ts';

export async function extend(
  context: Context,
  name: string,
  by: string,
  options: HubOptions & { json?: boolean },
): Promise<number> {
  const { ttl, expiresAt } = await withSession(context, options, (session) => extendTtl(session, name, by));
  if (options.json) printJson(context, { name, ttl, expiresAt });
  else context.stdout.write(`${name} now expires at ${expiresAt}.\n`);
  return 0;
}
