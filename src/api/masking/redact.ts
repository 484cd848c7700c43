// Hides secret values in text. How widely a value is looked for depends on how likely it is to occur by chance.
import { assignmentSpans, replaceSpans, shapeSpans, type Span } from './credential-spans.ts';

export const redacted = '[redacted]';

export type Redact = (text: string) => string;

/** Default passwords and user names, which ordinary logs are full of. */
const commonWords =
  /^(true|false|null|none|test|testing|admin|root|user|guest|default|password|secret|token|example|localhost|postgres|postgresql|mysql|redis|mongo|mongodb|minio|rabbitmq|grafana|elastic|kafka|nginx|http|https|info|debug|warn|error|prod|production|staging|development|main|demo|local|enabled|disabled|require|disable|database|server|client|service|127\.0\.0\.1|0\.0\.0\.0)$/i;

/**
 * `common` values, such as `1` or `admin`, are hidden only beside a credential's name. A `word`, such as `hunter2`, is
 * hidden where it stands alone. A `distinctive` value is hidden wherever it occurs.
 */
export function rarityOf(value: string): 'common' | 'word' | 'distinctive' {
  if (value.length < 4 || /^[\d.]{1,5}[a-z]{0,2}$/i.test(value) || commonWords.test(value)) return 'common';
  if (/^[a-z]{4}$/i.test(value) || !/[\p{L}\d]/u.test(value)) return 'common';
  return value.length < 8 || /^([a-z]{1,11}|\d{1,11})$/.test(value) ? 'word' : 'distinctive';
}

/** The value as it reads in JSON, in a URL and in base64, alone or as a part of a longer text. */
export function formsOf(value: string): string[] {
  const bytes = Buffer.from(value);
  const json = JSON.stringify(value).slice(1, -1);
  const withinBase64 = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString('base64')
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
  const forms = [
    value,
    json,
    json.replace(/[&<>]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`),
    encodeURIComponent(bytes.toString()),
    new URLSearchParams({ v: value }).toString().slice(2),
    bytes.toString('base64'),
    Buffer.from(`${value}\n`).toString('base64'),
    ...withinBase64
      .filter(({ length }) => length >= 8)
      .flatMap((form) => [form, form.replaceAll('+', '-').replaceAll('/', '_')]),
  ];
  return [...new Set(forms)];
}

function standsAlone(text: string, start: number, end: number): boolean {
  // The `n` of an escaped line break and the digits of `%3D` are no part of a word.
  const before = text.slice(Math.max(0, start - 3), start).replace(/(\\[nrt]|%[0-9A-F]{2})$/, ' ');
  return !/[A-Za-z0-9]$|\d\.$/.test(before) && !/^[A-Za-z0-9]|^\.\d/.test(text.slice(end, end + 2));
}

/** Gives a function that finds where the values occur in a text, in any of their forms. */
export function valueFinder(values: Iterable<string>): (text: string) => Span[] {
  const forms = new Map<string, boolean>();
  for (const value of new Set([...values].map((each) => each.trim()))) {
    const rarity = rarityOf(value);
    if (rarity === 'common' || redacted.includes(value)) continue;
    for (const form of formsOf(value)) forms.set(form, rarity === 'word' && (form === value || form.length < 8));
  }
  return (text) => {
    const spans: Span[] = [];
    for (const [form, isWord] of forms) {
      for (let start = text.indexOf(form); start >= 0; start = text.indexOf(form, start + form.length)) {
        const end = start + form.length;
        if (!isWord || standsAlone(text, start, end)) spans.push({ start, end, name: 'secret' });
      }
    }
    return spans;
  };
}

/** For logs and messages. Hides the given values, credentials in headers and URLs, and whatever is shaped like a key. */
export function redactor(secrets: string[] = []): Redact {
  const find = valueFinder(secrets);
  const known = new Set(secrets.map((secret) => secret.trim()));
  return (text) => {
    const assigned = assignmentSpans(text).filter(
      ({ place, start, end }) => place !== 'other' || known.has(text.slice(start, end)),
    );
    return replaceSpans(text, [...find(text), ...assigned, ...shapeSpans(text)], () => redacted);
  };
}

/** A copy of a JSON value, with every string in it redacted. */
export function redactAll<T>(value: T, redact: Redact): T {
  return JSON.parse(JSON.stringify(value), (_, item: unknown) => (typeof item === 'string' ? redact(item) : item)) as T;
}

const proseFields = new Set([
  'message',
  'cause',
  'description',
  'title',
  'claim',
  'query',
  'breaches',
  'gaps',
  'missing',
]);

/** A copy of a status or a result, with its sentences redacted. Names, phases, times and paths stay as they are. */
export function redactMessages<T>(value: T, redact: Redact): T {
  return JSON.parse(JSON.stringify(value), (field, item: unknown) =>
    proseFields.has(field) ? redactAll(item, redact) : item,
  ) as T;
}
