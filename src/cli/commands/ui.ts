import { once } from 'node:events';
import type { HubOptions } from '../../client/session.ts';
import { serveUi } from '../../ui/server.ts';
import type { Context } from '../context.ts';
import { withSession } from '../session.ts';

export type UiFlags = HubOptions & { port?: number };

export function ui(context: Context, dir: string | undefined, options: UiFlags): Promise<number> {
  return withSession(context, options, async (session) => {
    const stopping = context.interruption();
    const server = await serveUi(session, { dir, port: options.port });
    context.stdout.write(`${server.url}\n`);
    context.stderr.write(
      'Open that address. It is the key to the page, so keep it to yourself. Ctrl-C stops the page.\n',
    );
    if (!stopping.aborted) await once(stopping, 'abort');
    await server.close();
    // A request may still be waiting for a hub.
    setTimeout(() => process.exit(), 1000).unref();
    return 0;
  });
}
