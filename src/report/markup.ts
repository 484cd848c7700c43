// Escaping for HTML and XML. Whatever is put into a template is text, unless it came from another template.

const esc = '\u001b';

/** Node's own pattern is greedier, and can take the text after a colour with it. */
const terminalCodes = new RegExp(`${esc}\\[[0-?]*[ -/]*[@-~]`, 'g');

export class Markup {
  readonly source: string;

  /** Only for source that Petri, or a serialiser, wrote. */
  constructor(source: string) {
    this.source = source;
  }
}

/** `false` and `undefined` give nothing, so that a part can be left out with `&&`. */
export type Content = Markup | string | number | false | undefined | readonly Content[];

/** Without terminal colours, characters that XML forbids, or the overrides that make text read backwards. */
export function plainText(text: string): string {
  return text
    .replace(terminalCodes, '')
    .replace(/\r\n?/g, '\n')
    .replace(/[^\P{Cc}\n\t]|[\p{Cs}\ufffe\uffff\u202a-\u202e\u2066-\u2069]/gu, '');
}

function render(content: Content): string {
  if (content === false || content === undefined) return '';
  if (content instanceof Markup) return content.source;
  if (typeof content === 'object') return content.map(render).join('');
  return plainText(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function html(strings: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(strings.map((literal, index) => literal + render(values[index])).join(''));
}

/** The same, under a name whose templates the formatter does not rearrange. */
export const xml = html;
