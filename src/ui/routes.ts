// Each address of the page, and its view.
import { readFile } from 'node:fs/promises';
import { type Context, Hono } from 'hono';
import { extendTtl } from '../client/extend.ts';
import { NotFoundError } from '../client/hub.ts';
import { beginTeardown } from '../client/live.ts';
import { type Content, html } from '../report/markup.ts';
import { InputError, messageOf } from '../system/errors.ts';
import { packagePath } from '../system/package.ts';
import { framed, notice, type Site, titled, type View } from './frame.ts';
import { compareView, historyView, seriesListView } from './history-views.ts';
import { liveAddress, liveList, liveRecord } from './live-views.ts';
import { fileResponse, folderView, runView } from './run-views.ts';
import { runAddress, runsView } from './runs-view.ts';
import { icon, pageStyles } from './styles.ts';

function failure({ base }: Site, error: unknown): { status: 400 | 404 | 500; content: Content } {
  const next = html`${messageOf(error)} <a href="${base}/">Show all runs</a>`;
  if (error instanceof NotFoundError) return { status: 404, content: notice('unsure', 'Not found', next) };
  if (error instanceof InputError) return { status: 400, content: notice('unsure', 'That cannot be done', next) };
  return {
    status: 500,
    content: notice(
      'bad',
      'Something failed',
      html`${messageOf(error)}. Reload to try again. <code>petri doctor</code> checks this machine or the hub.`,
    ),
  };
}

function serveAssets(app: Hono): void {
  app.get('/page.css', (context) => context.body(pageStyles, 200, { 'content-type': 'text/css; charset=utf-8' }));
  app.get('/icon.svg', (context) => context.body(icon, 200, { 'content-type': 'image/svg+xml' }));
  app.get('/page.js', async (context) =>
    context.body(await readFile(packagePath('dist/page.js'), 'utf8'), 200, {
      'content-type': 'text/javascript; charset=utf-8',
    }),
  );
}

export function routes(site: Site): Hono {
  const app = new Hono({ strict: false });
  const show = (context: Context, view: View, status: 200 | 400 | 404 | 500 = 200): Response =>
    context.html(framed(site, view, new URL(context.req.url).pathname), status);
  const fail = (context: Context, error: unknown): Response => {
    const { status, content } = failure(site, error);
    return show(context, { title: 'Error', content: html`<main>${content}</main>` }, status);
  };

  /** The frame comes at once, since a hub that is starting takes a while to answer. */
  async function live(context: Context, title: string, content: () => Promise<Content>): Promise<Response> {
    if (context.req.header('hx-request'))
      return context.html(
        html`${await content().catch((error: unknown) => titled(title, undefined, failure(site, error).content))}`
          .source,
      );
    const waiting = titled(
      title,
      undefined,
      notice('same', 'Asking the hub…', 'A hub that is starting answers once it is up.'),
    );
    return show(context, { title, tab: 'Live', isLive: true, content: waiting });
  }

  serveAssets(app);
  app.get('/', async (context) => show(context, await runsView(site, context.req.query())));
  app.get('/history', async (context) => show(context, await seriesListView(site)));
  app.get('/history/:name', async (context) => show(context, await historyView(site, context.req.param('name'))));
  app.get('/compare', async (context) =>
    show(context, await compareView(site, context.req.queries('a') ?? [], context.req.queries('b') ?? [])),
  );
  app.get('/runs/:id', async (context) => {
    const { id } = context.req.param();
    // A report's links are relative to its folder.
    if (!new URL(context.req.url).pathname.endsWith('/'))
      return context.redirect(runAddress(site, { id: encodeURIComponent(id) }));
    return show(context, await runView(site, id));
  });
  app.get('/runs/:id/:path{.+}', async (context) => {
    const { id, path } = context.req.param();
    const [, trial] = /^(trials\/[^/]+)\/report\.html$/.exec(path) ?? [];
    if (trial) return show(context, await runView(site, id, trial));
    const found = await site.saved.resolve(id, path);
    return found.isFolder
      ? show(context, await folderView(site, id, path, found.path))
      : fileResponse(context, found.path);
  });

  const record = '/live/:namespace/:kind/:name';
  app.get('/live', (context) => live(context, 'Live', () => liveList(site)));
  app.get(record, (context) => live(context, context.req.param('name'), () => liveRecord(site, context.req.param())));
  app.post(`${record}/:action{(?:extend|teardown)}`, async (context) => {
    const { action, ...ref } = context.req.param();
    const form = new URLSearchParams(await context.req.text());
    const [session, name] = [{ ...site.session, namespace: ref.namespace }, `${ref.kind}/${ref.name}`];
    await (action === 'extend'
      ? extendTtl(session, name, form.get('by') ?? '')
      : beginTeardown(session, name, form.get('uid') ?? ''));
    return context.redirect(liveAddress(site, ref), 303);
  });

  app.all('*', (context) => fail(context, new NotFoundError('The page has no such address.')));
  app.onError((error, context) => fail(context, error));
  return app;
}
