// `petri ui`: the page's HTTP server, and who may use it.
import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { type Context, Hono, type Next } from 'hono';
import type { Session } from '../client/session.ts';
import { InputError } from '../system/errors.ts';
import { routes } from './routes.ts';
import { SavedRuns } from './saved-runs.ts';

const usualPort = 7384;

const headers = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'cross-origin-opener-policy': 'same-origin',
  'cache-control': 'no-store',
};

export type Ui = { url: string; close(): Promise<void> };

/**
 * Every address starts with a random key, since all users of a machine can reach its loopback. A cookie would not do:
 * a browser sends it to every port, another user's too.
 */
export async function serveUi(session: Session, { dir, port }: { dir?: string; port?: number }): Promise<Ui> {
  if (dir !== undefined && !statSync(dir, { throwIfNoEntry: false })?.isDirectory())
    throw new InputError(`${dir} is not a folder. Name the one that petri run saved to, such as results.`);
  const base = `/${randomBytes(18).toString('hex')}`;
  const server = createServer();
  await listen(server, port);
  const { port: bound } = server.address() as AddressInfo;
  const app = new Hono({ strict: false }).use((context, next) => guard(context, next, base, bound));
  app.route(base, routes({ session, base, saved: new SavedRuns(session, dir) }));
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  server.on('request', (request, response) => void listener(request, response));
  return {
    url: `http://127.0.0.1:${bound}${base}/`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

async function listen(server: Server, wanted: number | undefined): Promise<void> {
  try {
    await once(server.listen(wanted ?? usualPort, '127.0.0.1'), 'listening');
  } catch (error) {
    if (wanted === undefined) return listen(server, 0);
    throw new InputError(
      `The port ${wanted} cannot be used (${(error as NodeJS.ErrnoException).code}). --port 0 picks a free one.`,
    );
  }
}

/** Another `Host` is a site that has pointed its own name at loopback, and another `Origin` a site that sends the request. */
async function guard(context: Context, next: Next, base: string, port: number): Promise<Response | undefined> {
  for (const [name, value] of Object.entries(headers)) context.header(name, value);
  const { host = '', origin, 'sec-fetch-site': site } = context.req.header();
  const isOwnHost = [`127.0.0.1:${port}`, `localhost:${port}`].includes(host);
  const isOwnOrigin = (origin ?? `http://${host}`) === `http://${host}`;
  const acts = context.req.method !== 'GET' && context.req.method !== 'HEAD';
  if (!isOwnHost || !isOwnOrigin || (acts && site !== undefined && site !== 'same-origin'))
    return context.text('This page answers only requests from itself, at the address that petri ui printed.\n', 403);
  const [given, key] = [Buffer.from(`${context.req.path}/`.slice(0, base.length + 1)), Buffer.from(`${base}/`)];
  if (given.length !== key.length || !timingSafeEqual(given, key))
    return context.text('Open the whole address that petri ui printed. It is new at each start.\n', 403);
  await next();
  return undefined;
}
