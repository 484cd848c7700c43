// The one door to Observable Plot. It and its DOM take a quarter of a second to load, so only a page with such a
// chart pays for them.
import type * as Plot from '@observablehq/plot';
import { type Content, html, Markup } from '../markup.ts';
import { aside } from './page.ts';
import { seriesColours } from './styles.ts';

export type Plotter = { Plot: typeof Plot; draw: (label: string, options: Plot.PlotOptions) => Markup };

export async function loadPlotter(): Promise<Plotter> {
  const [library, { parseHTML }] = await Promise.all([import('@observablehq/plot'), import('linkedom')]);
  const { document } = parseHTML('<!doctype html><html></html>');
  return {
    Plot: library,
    draw(label, options) {
      const frame = { width: 480, height: 190, marginTop: 12, marginRight: 16, marginBottom: 28, marginLeft: 52 };
      const svg = library.plot({ document, className: 'plot', ...frame, ...options });
      // The page's policy allows only its own style sheet.
      for (const style of svg.querySelectorAll('style')) style.remove();
      // A chart's links are for the pointer. Its table has them for the keyboard.
      for (const link of svg.querySelectorAll('a')) link.setAttribute('tabindex', '-1');
      return html`<div role="img" aria-label="${label}">${serialised(svg)}</div>`;
    },
  };
}

/** With the page's own escaping, so that names in a chart are as safe as anywhere else. */
function serialised(node: Node): Content {
  if (node.nodeType !== node.ELEMENT_NODE) return node.textContent ?? '';
  const { localName, attributes, childNodes } = node as Element;
  const tag = new Markup(localName);
  const pairs = [...attributes].map(({ name, value }) => [` ${name}=`, new Markup('"'), value, new Markup('"')]);
  return [new Markup('<'), tag, pairs, new Markup('>'), [...childNodes].map(serialised), new Markup(`</${localName}>`)];
}

export function seriesClass(index: number): string {
  return `s${index % seriesColours}`;
}

const dashes = ['none', '6 3', '1.5 3', '9 3 2 3', '3 3', '12 4'];

export const mostLines = dashes.length;

export function lineLook(index: number): Plot.LineOptions {
  return { className: seriesClass(index + 1), strokeWidth: 1.8, strokeDasharray: dashes[index] };
}

export function lineKey(label: string, index: number): LegendEntry {
  const key = html`<path d="M0 6h24" stroke="currentColor" stroke-width="2" stroke-dasharray="${dashes[index]}" />`;
  return { look: seriesClass(index + 1), key, label };
}

export function figure(title: string, note: Content, body: Content): Markup {
  return html`<figure>
    <figcaption>${title} ${aside(note)}</figcaption>
    ${body}
  </figure>`;
}

/** `key` is drawn in a box of 24 by 12. */
type LegendEntry = { look: string; key: Markup; label: string };

export function legend(entries: LegendEntry[]): Markup {
  const entry = ({ look, key, label }: LegendEntry): Markup =>
    html`<li><svg class="${look}" viewBox="0 0 24 12" aria-hidden="true">${key}</svg>${label}</li>`;
  return html`<ul class="legend">
    ${entries.map(entry)}
  </ul>`;
}
