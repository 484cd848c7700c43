// What every view of the page has around it, and the parts that several views share.
import type { Session } from '../client/session.ts';
import { type Page, pageContent, sign } from '../report/html/page.ts';
import { type Content, html, type Markup } from '../report/markup.ts';
import type { Tone } from '../report/run-facts.ts';
import type { SavedRuns } from './saved-runs.ts';

/** `base` is the path that every address starts with. */
export type Site = { session: Session; base: string; saved: SavedRuns };

export type Tab = 'Runs' | 'History' | 'Live';

/** With `isLive`, the browser asks for the view again every second, and changes only what differs. */
export type View = { title: string; tab?: Tab; content: Content; isLive?: boolean };

const tabs: [Tab, string][] = [
  ['Runs', '/'],
  ['History', '/history'],
  ['Live', '/live'],
];

const htmxConfig = JSON.stringify({
  allowEval: false,
  allowScriptTags: false,
  includeIndicatorStyles: false,
  historyCacheSize: 0,
  // The server answers a failure with a view that says what to do.
  responseHandling: [
    { code: '403', swap: false, error: true },
    { code: '...', swap: true },
  ],
});

export function framed({ base }: Site, { title, tab, content, isLive }: View, address: string): string {
  const link = ([name, path]: [Tab, string]): Markup =>
    html`<a href="${base}${path}" aria-current="${name === tab ? 'page' : 'false'}">${name}</a>`;
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta name="color-scheme" content="light dark" />
        <meta name="htmx-config" content="${htmxConfig}" />
        <title>${title} · Petri</title>
        <link rel="icon" href="${base}/icon.svg" />
        <link rel="stylesheet" href="${base}/page.css" />
        <script defer src="${base}/page.js"></script>
      </head>
      <body hx-ext="morph">
        <a class="skip" href="#view">Skip to the content</a>
        <nav class="site" aria-label="Petri"><b>Petri</b>${tabs.map(link)}<span id="busy" role="status"></span></nav>
        <div id="offline" hidden>
          ${notice('bad', 'Petri does not answer', 'This view is no longer updated. Start petri ui again, and open the address that it prints.')}
        </div>
        <div id="view" tabindex="-1">${isLive ? refreshed(address, content) : content}</div>
      </body>
    </html>`.source;
}

/** htmx puts each answer in place of this element's content. */
function refreshed(address: string, content: Content): Markup {
  return html`<div
    hx-get="${address}"
    hx-trigger="load, every 1s"
    hx-swap="morph:innerHTML"
    hx-sync="this:drop"
    hx-disinherit="*"
  >
    ${content}
  </div>`;
}

export function notice(tone: Tone, heading: Content, advice: Content): Markup {
  return html`<div class="verdict ${tone}">
    ${sign(tone)}
    <div>
      <h2>${heading}</h2>
      <p class="cause">${advice}</p>
    </div>
  </div>`;
}

export function titled(title: string, note: Content, body: Content): Markup {
  return html`<main>
    <h1>${title}</h1>
    ${note && html`<p class="description">${note}</p>`} ${body}
  </main>`;
}

/** A static report's content, as a view. */
export function reportView(page: Page, tab: Tab, links: Content = page.kind): View {
  return { title: page.title, tab, content: pageContent(page, links) };
}

export function withQuery(path: string, pairs: [string, string | number | undefined][]): string {
  const query = new URLSearchParams(pairs.flatMap(([name, value]) => (value ? [[name, String(value)]] : [])));
  return query.size > 0 ? `${path}?${query.toString()}` : path;
}
