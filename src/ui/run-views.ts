// One saved run: its report, and the files in its folder.
import { createReadStream } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, extname } from 'node:path';
import { Readable } from 'node:stream';
import type { Context } from 'hono';
import { openSaved } from '../client/results/saved-result.ts';
import { viewOf } from '../client/results/write-report.ts';
import { table } from '../report/html/page.ts';
import { type Content, html } from '../report/markup.ts';
import { notice, reportView, type Site, titled, type View } from './frame.ts';
import { historyAddress } from './history-views.ts';
import { runAddress } from './runs-view.ts';

/** No browser runs a script from these. All else is sent as text, an HTML or SVG file too. */
const imageTypes: Record<string, string> = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.gif': 'image/gif',
};

const mostFiles = 1000;

/** `trial` is the folder of one of a comparison's trials. */
export async function runView(site: Site, id: string, trial?: string): Promise<View> {
  const dir = trial ? (await site.saved.resolve(id, trial)).path : await site.saved.folderOf(id);
  const page = await viewOf(await openSaved(dir));
  if (trial) return reportView(page, 'Runs', html`<a href="${runAddress(site, { id })}">Its comparison</a>`);
  const series = (await site.saved.overview()).series.find(({ runs }) => runs.some((run) => run.id === id));
  const at = series?.runs.findLastIndex((run) => run.id === id) ?? 0;
  const neighbour = (step: number, text: string): Content => {
    const run = series?.runs[at + step];
    return run && html`<a href="${runAddress(site, run)}">${text}</a>`;
  };
  const history = series && html`<a href="${historyAddress(site, series.name)}">History of ${series.name}</a>`;
  return reportView(page, 'Runs', [history, neighbour(-1, 'Earlier run'), neighbour(1, 'Later run')]);
}

export async function folderView(site: Site, id: string, path: string, folder: string): Promise<View> {
  const entries = (await readdir(folder, { withFileTypes: true })).sort((a, b) => a.name.localeCompare(b.name));
  const rows = entries.slice(0, mostFiles).map((entry): Content[] => {
    const address = runAddress(site, { id }) + [...path.split('/'), entry.name].map(encodeURIComponent).join('/');
    return [
      html`<a href="${address}">${entry.name}${entry.isDirectory() && '/'}</a>`,
      entry.isFile() && html`<a href="${address}" download>Download</a>`,
    ];
  });
  const note = html`<a href="${runAddress(site, { id })}">The run's report</a
    >${entries.length > mostFiles && `. These are the first ${mostFiles} of ${entries.length}.`}`;
  const body =
    table(['File', ''], rows) ||
    notice('same', 'This folder is empty', 'The step that made this artifact put no file in it.');
  return { title: path, tab: 'Runs', content: titled(path, note, body) };
}

/** The sandbox gives the file an origin of its own, so that it could not act as the page even if a browser ran it. */
export function fileResponse(context: Context, file: string): Response {
  const isPacked = /\.(t?gz|zip|tar|bin|pprof|pdf)$/i.test(file);
  context.header('content-security-policy', "sandbox; default-src 'none'");
  context.header('content-type', imageTypes[extname(file).toLowerCase()] ?? 'text/plain; charset=utf-8');
  context.header(
    'content-disposition',
    `${isPacked ? 'attachment' : 'inline'}; filename="${basename(file).replace(/[^-\w.]/g, '_')}"`,
  );
  return context.body(Readable.toWeb(createReadStream(file)) as ReadableStream);
}
