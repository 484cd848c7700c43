// The frame and the small parts that both kinds of page are built from.
import { createHash } from 'node:crypto';
import { type Content, html, Markup } from '../markup.ts';
import type { Judgement, Tone } from '../run-facts.ts';
import { styles } from './styles.ts';

export type Section = { title: string; note?: Content; body: Content };

export type Page = {
  kind: string;
  title: string;
  description?: string;
  /** Short facts under the title. */
  facts: (string | false | undefined)[];
  verdict: Judgement & { cause: Content; more?: Content };
  sections: (Section | undefined)[];
  petriVersion?: string;
};

const signs: Record<Tone, string> = {
  good: 'M4.6 8.3 7 10.7 11.4 5.6',
  bad: 'M5.4 5.4l5.2 5.2m0-5.2-5.2 5.2',
  unsure: 'M6 6.2a2 2 0 1 1 3 1.7c-.7.4-1 .7-1 1.3M8 11.7v.1',
  same: 'M5 6.4h6M5 9.6h6',
};

export function sign(tone: Tone): Markup {
  return html`<svg class="sign ${tone}" viewBox="0 0 16 16" aria-hidden="true">
    <circle cx="8" cy="8" r="8" />
    <path d="${signs[tone]}" />
  </svg>`;
}

export function badge({ tone, word }: Judgement): Markup {
  return html`<span class="badge ${tone}">${sign(tone)}${word}</span>`;
}

/** A heading that starts with `>` marks a column of figures, aligned right. */
export function table(headings: string[], rows: Content[][], name = ''): Content {
  const classes = headings.map((heading) => (heading.startsWith('>') ? 'figure' : ''));
  const labels = headings.map((heading) => heading.replace(/^>/, ''));
  const cell = (content: Content, at: number): Markup =>
    html`<td class="${classes[at]}" data-label="${labels[at]}">${content}</td>`;
  const row = (cells: Content[]): Markup =>
    html`<tr>
      ${cells.map(cell)}
    </tr>`;
  return (
    rows.length > 0 &&
    html`<div class="scroll">
      <table class="${name}">
        <thead>
          <tr>
            ${labels.map((label, at) => html`<th scope="col" class="${classes[at]}">${label}</th>`)}
          </tr>
        </thead>
        <tbody>
          ${rows.map(row)}
        </tbody>
      </table>
    </div>`
  );
}

/** Pairs whose value is missing are left out. */
export function definitions(pairs: [term: Content, value: Content][]): Markup {
  const known = pairs.filter(([, value]) => (Array.isArray(value) ? value.length : value));
  if (known.length === 0) return html``;
  return html`<dl>
    ${known.map(
      ([term, value]) =>
        html`<dt>${term}</dt>
          <dd>${value}</dd>`,
    )}
  </dl>`;
}

export function aside(text: Content): Content {
  return text ? html`<span class="aside">${text}</span>` : undefined;
}

export function folded(summary: Content, body: Content, open = false): Markup {
  return open
    ? html`<details open>
        <summary>${summary}</summary>
        ${body}
      </details>`
    : html`<details>
        <summary>${summary}</summary>
        ${body}
      </details>`;
}

/** To a file in the result folder. Encoding keeps a name from being read as a scheme, a query or a host. */
export function fileLink(path: string, label: Content = path): Markup {
  const parts = path.split('/').map((part) => encodeURIComponent(part.replace(/\p{Cs}/gu, '')));
  return html`<a href="./${parts.join('/')}">${label}</a>`;
}

function anchor(title: string): string {
  return title.toLowerCase().replace(/\W+/g, '-');
}

export function section({ title, note, body }: Section): Markup {
  return html`<section id="${anchor(title)}">
    <h2>${title}</h2>
    ${note && html`<p class="note">${note}</p>`} ${body}
  </section>`;
}

function head(title: string): Markup {
  // Nothing may load or run, and the one style sheet is allowed by its hash: even markup that escaped would be inert.
  const hash = createHash('sha256').update(styles).digest('base64');
  const policy = `default-src 'none'; style-src 'sha256-${hash}'; base-uri 'none'; form-action 'none'`;
  return html`<meta charset="utf-8" />
    <meta http-equiv="Content-Security-Policy" content="${policy}" />
    <meta name="viewport" content="width=device-width, initial-scale=1" />
    <meta name="color-scheme" content="light dark" />
    <title>${title}</title>
    ${new Markup(`<style>${styles}</style>`)}`;
}

/** The heading and the main part, without the frame of a file or of `petri ui`. */
export function pageContent(
  { kind, title, description, facts, verdict, ...page }: Page,
  brand: Content = html`<b>Petri</b> ${kind}`,
): Markup {
  const sections = page.sections.filter((each) => each !== undefined);
  return html`<header>
      <div class="top">
        <p class="brand">${brand}</p>
        <nav aria-label="Sections">
          ${sections.map((each) => html`<a href="#${anchor(each.title)}">${each.title}</a>`)}
        </nav>
      </div>
      <h1>${title}</h1>
      ${description && html`<p class="description">${description}</p>`}
      <ul class="facts">
        ${facts.map((fact) => fact && html`<li>${fact}</li>`)}
      </ul>
    </header>
    <main>
      <div class="verdict ${verdict.tone}">
        ${sign(verdict.tone)}
        <div>
          <h2>${verdict.word}</h2>
          <p class="cause">${verdict.cause}</p>
          ${verdict.more}
        </div>
      </div>
      ${sections.map(section)}
    </main>`;
}

export function renderPage(page: Page): string {
  return html`<!doctype html>
    <html lang="en">
      <head>
        ${head(`${page.verdict.word}: ${page.title}`)}
      </head>
      <body>
        ${pageContent(page)}
        <footer>
          Recorded by Petri${page.petriVersion && ` ${page.petriVersion}`}. This page runs no script and loads nothing.
        </footer>
      </body>
    </html>`.source;
}
