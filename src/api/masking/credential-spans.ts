// Finds credentials within a text, by their shape or by the name that they are assigned to.
import { isCredential, isCredentialName, isCredentialParameter, mayBeCredential } from './credential-names.ts';

/** A credential at `text.slice(start, end)`. */
export type Span = { start: number; end: number; name: string };

/** The credential is the last group of each pattern, which ends the match. */
const shapes: [name: string, RegExp][] = [
  [
    'private-key',
    /(-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s+/=]|\\n){20,20000}(?:-----END [A-Z ]*PRIVATE KEY-----)?|-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s+/=]|\\n){0,20}-----END [A-Z ]*PRIVATE KEY-----)/g,
  ],
  ['client-key-data', /client-key-data"?:\s*"?([A-Za-z0-9+/=]{16,})/g],
  // A JSON Web Token, which is what a ServiceAccount's token is.
  ['token', /(?<![-\w])(eyJ[-\w]{8,}\.[-\w]{8,}\.[-\w]{8,})/g],
  ['token', /(?<![-\w])(gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[-\w]{20,}|xox[abps]-[-\w]{20,}|sk_live_\w{16,})/g],
  ['authorization', /authorization["']?:\s*["'[]?(?:bearer|basic) ([-\w.~+/=]{8,})/gi],
  ['token', /\bBearer ((?=[-\w.~+/]{0,200}\d)[-\w.~+/=]{8,})/g],
  // A password that is a variable is no credential, and neither is the user of `ssh://git@`.
  ['url-credentials', /:\/\/([^\s/:@"'<>]{0,256}:(?![${]|\[redacted\])[^\s/@"'<>]{1,1024})(?=@)/g],
  ['url-credentials', /https?:\/\/([-\w.~%]{1,1024})(?=@)/g],
  ['webhook', /hooks\.slack\.com\/services\/([\w/]{20,200})/g],
];

/** The end of a name that may be a credential's, and the `=` or `:` after the name. */
const assignment =
  /(?:pass(?:word|wd|phrase)?|pwd|token|secret|key|key_base|auth(?:orization)?|cookie|credentials?|sig|signature|session(?:[-_]?id)?|jwt)(\\?["']|)([ \t]{0,20}[:=][ \t]{0,20})(\\?["']|`|)/gi;

const headerName = /^(x-.+|(proxy-)?authorization|(set-)?cookie|api-?key|private-token|ocp-apim-.+)$/i;
const scheme = /^(bearer|basic|token|apikey|api-key|digest|bot) +/i;
const longestValue = 8192;

type Assignment = Span & { place: 'query' | 'header' | 'other' };

export function shapeSpans(text: string): Span[] {
  return shapes.flatMap(([name, shape]) =>
    [...text.matchAll(shape)].map(({ 0: whole, 1: value = '', index }) => {
      const end = index + whole.length;
      return { start: end - value.length, end, name };
    }),
  );
}

/** Each `name=value` and `name: value` whose name is a credential's and whose value is literal text, not code. */
export function assignmentSpans(text: string): Assignment[] {
  const found: Assignment[] = [];
  for (const { 0: whole, 1: nameQuote = '', 2: operator = '', 3: quote = '', index } of text.matchAll(assignment)) {
    const valueStart = index + whole.length;
    if (valueStart < (found.at(-1)?.end ?? 0)) continue;
    const nameEnd = valueStart - quote.length - operator.length - nameQuote.length;
    const before = text.slice(Math.max(0, nameEnd - 120), nameEnd);
    const nameStart = before.split('').findLastIndex((character) => !/[\w.-]/.test(character)) + 1;
    const [lead, name] = [before.slice(0, nameStart), before.slice(nameStart).replace(/^-+/, '')];
    const inQuery = operator === '=' && /[?&]$/.test(lead);
    if (!inQuery && !isCredentialName(name)) continue;
    const rest = text.slice(valueStart, valueStart + longestValue).split(/[\r\n]/, 1)[0] ?? '';
    const place = inQuery ? 'query' : operator.includes(':') && headerName.test(name) ? 'header' : 'other';
    const written = quote
      ? quotedValue(rest, quote)
      : nameQuote
        ? ''
        : operator.includes(':')
          ? lineValue(rest, lead, place === 'header')
          : wordValue(rest, operator, inQuery);
    const value = written.replace(scheme, '');
    // A query's `key` is a credential only where it is too long to be the key of a record.
    const signs = inQuery && /(^|-)(sig|signature|session|key)$/i.test(name) && value.length >= 16;
    if (value === name || !(isCredential(name, value) || (signs && mayBeCredential(value)))) continue;
    const end = valueStart + written.length;
    found.push({ start: end - value.length, end, name, place });
  }
  return found;
}

function quotedValue(rest: string, quote: string): string {
  const end = quote.length > 1 ? rest.indexOf(quote) : rest.replace(/\\./g, '__').indexOf(quote);
  // In `'token=' + token + '&'` the quote ends a string, and what follows is code.
  return end < 0 || /^\s*[+,)]|^\$[({]/.test(rest) ? '' : rest.slice(0, end);
}

/** The value of a header or a YAML field: the rest of the line, or of the quotes around `"Name: value"`. */
function lineValue(rest: string, lead: string, isHeader: boolean): string {
  const outer = /["']$/.exec(lead)?.[0];
  if (!outer && !isHeader && !/(^|\n)[ \t-]*$/.test(lead)) return '';
  const value = ((outer ? rest.split(outer, 1)[0] : rest.split(/ #|\\[rn]|"/, 1)[0]) ?? '').trimEnd();
  const isCode =
    !outer && /^[A-Za-z_$][\w$]*([.([]|\s*[,;})+])|^[[{|>&*!]/.test(value) && !/^[-\w.]*\d[-\w.]*$/.test(value);
  const isProse = /\s/.test(value.replace(scheme, '')) && !(isHeader && value.includes('='));
  return isCode || isProse ? '' : value;
}

function wordValue(rest: string, operator: string, inQuery: boolean): string {
  if (inQuery) return /^(?!\$[({]|\{)[^\s&#"'`<>\\]*/.exec(rest)?.[0].replace(/[,;:)]+$/, '') ?? '';
  const value = /^[^\s&;,"'`<>\\]*/.exec(rest)?.[0] ?? '';
  const isCode = operator !== '=' || /^[=$]|[()[\]{}]|^[A-Za-z_]+(\.[A-Za-z_]+)+$/.test(value);
  return isCode || value.length < 4 ? '' : value;
}

/** `--password VALUE`, and curl's `-u user:password`. */
export function flagSpans(text: string): Span[] {
  const flags = /(?<![\w-])(--[\w-]{2,60}|-u) {1,5}["']?([^\s"'`$<>|&;\\-][^\s"'`<>|&;\\]{2,1024})/g;
  return [...text.matchAll(flags)].flatMap(({ 0: whole, 1: flag = '', 2: written = '', index }) => {
    const isLogin = flag === '-u' || flag === '--user';
    const [name, value] = isLogin
      ? ['password', /^[\w.@-]+:(?!\d+$|\/\/)(.+)/.exec(written)?.[1] ?? '']
      : [flag.slice(2), written];
    const end = index + whole.length;
    return isCredential(name, value) ? [{ start: end - value.length, end, name }] : [];
  });
}

/** Every credential that a manifest, a script or a configuration file spells out. */
export function credentialSpans(text: string): Span[] {
  return [...assignmentSpans(text), ...flagSpans(text), ...shapeSpans(text)];
}

/** Whether a parameter's value is a credential, or has one within it. */
export function holdsCredential(name: string, value: string): boolean {
  return isCredentialParameter(name, value) || credentialSpans(value).length > 0;
}

/** In order, with spans that overlap made into one. */
export function mergeSpans<S extends Span>(spans: S[]): S[] {
  const merged: S[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    const last = merged.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else merged.push({ ...span });
  }
  return merged;
}

export function replaceSpans<S extends Span>(text: string, spans: S[], replacement: (span: S) => string): string {
  let [result, position] = ['', 0];
  for (const span of mergeSpans(spans)) {
    result += text.slice(position, span.start) + replacement(span);
    position = span.end;
  }
  return result + text.slice(position);
}
