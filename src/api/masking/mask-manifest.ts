// Masks the credentials in an Experiment, a Comparison or the objects made from one, and leaves a valid manifest.
import { isUtf8 } from 'node:buffer';
import { gunzipSync, gzipSync } from 'node:zlib';
import { isCredential, isCredentialName, isCredentialParameter, isReference } from './credential-names.ts';
import { credentialSpans, replaceSpans, type Span } from './credential-spans.ts';
import { rarityOf, type Redact, redacted, redactor, valueFinder } from './redact.ts';
import { yamlSecrets } from './secret-spans.ts';

/** A string or a number in a manifest. `holders[i]` is the object or list that has `path[i]`. */
export type Field = { text: string; path: string[]; holders: Record<string, unknown>[] };

/** Changes the text of a file in a ConfigMap's `binaryData`, which may be gzipped. Any other file stays as it is. */
function changeEncoded(encoded: string, change: (text: string) => string | undefined): string | undefined {
  const bytes = Buffer.from(encoded, 'base64');
  const isZipped = bytes[0] === 0x1f && bytes[1] === 0x8b;
  let plain = bytes;
  try {
    if (isZipped) plain = gunzipSync(bytes, { maxOutputLength: 64 * 2 ** 20 });
  } catch {
    return undefined;
  }
  const changed = isUtf8(plain) ? change(String(plain)) : undefined;
  return changed === undefined ? undefined : (isZipped ? gzipSync(changed) : Buffer.from(changed)).toString('base64');
}

/** A copy of a JSON value, in which `change` has replaced the strings and numbers for which it returns a text. */
export function mapFields<T>(data: T, change: (field: Field) => string | undefined): T {
  function walk(value: unknown, path: string[], holders: Field['holders']): unknown {
    if (typeof value === 'string' && path.at(-2) === 'binaryData')
      return changeEncoded(value, (text) => change({ text, path, holders })) ?? value;
    if (typeof value === 'string' || typeof value === 'number')
      return change({ text: String(value), path, holders }) ?? value;
    if (typeof value !== 'object' || value === null) return value;
    const within = [...holders, value as Record<string, unknown>];
    const entries = Object.entries(value).map(([key, item]) => [key, walk(item, [...path, key], within)] as const);
    return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  }
  return walk(data, [], []) as T;
}

const textOf = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

/** The name that a user knows the field by: a parameter's, a variable's or a flag's, or else the field's own key. */
export function nameOf({ path, holders }: Field): string {
  const [key = '', parentKey = ''] = path.toReversed();
  const [holder, outer] = holders.toReversed();
  if (Array.isArray(holder)) {
    const flag = /^--([\w-]+)$/.exec(textOf(holder[Number(key) - 1]) ?? '')?.[1];
    const owner = parentKey === 'values' ? (outer?.param ?? outer?.workflowParam) : parentKey === 'enum' && outer?.name;
    return flag ?? textOf(owner) ?? '';
  }
  if (key !== 'value' && key !== 'default') return key;
  return textOf(holder?.name) ?? textOf(holder?.path)?.split('/').at(-1) ?? parentKey;
}

/** `data` or `stringData`, where the field is a value of a Secret or of a Kustomize patch for a Secret. */
export function secretSectionOf({ path, holders }: Field): string | undefined {
  const patchesSecret = holders.some(({ target }) => (target as { kind?: unknown } | undefined)?.kind === 'Secret');
  const patched = path.at(-1) === 'value' ? textOf(holders.at(-1)?.path)?.split('/')[1] : undefined;
  const section = patched ?? (path.at(-2) === 'value' ? textOf(holders.at(-2)?.path)?.slice(1) : path.at(-2));
  const isSecret = patchesSecret || holders.at(-2)?.kind === 'Secret';
  return isSecret && (section === 'data' || section === 'stringData') ? section : undefined;
}

function isParameter({ path }: Field): boolean {
  return path.slice(-3, -1).some((key) => /^(params|workflowParams|parameters)$/.test(key)) || path.at(-4) === 'matrix';
}

/** Whether the field is a value that an Experiment or a variant gives to a Component or a workflow. */
function isGivenValue({ path }: Field): boolean {
  return /^(params|workflowParams)$/.test(path.at(-2) ?? '') || path.at(-4) === 'matrix';
}

/** These fields name things. A Secret that repeats a name must not break the manifest or the record of what ran. */
function isIdentifier(field: Field): boolean {
  const key = field.path.findLast((step) => !/^\d+$/.test(step)) ?? '';
  return (
    !/^(params|workflowParams)$/.test(field.path.at(-2) ?? '') &&
    /^(apiVersion|kind|name|generateName|namespace|app|workflow|config|apps|component|target|template|entrypoint|onExit|depends|dependencies|type|image|images|path|mountPath|chart|ref|releaseName|targetRevision|substitutes|secretParameters|secretName|key|fromEnv|service|metric|baseline|param|workflowParam|globalName|borrowFrom|tags)$/.test(
      key,
    )
  );
}

/** The parameters whose whole value a text takes, alone, after `Bearer`, or as the password of a URL. */
export function parametersFilling(text: string): string[] {
  const placeholder = String.raw`(?:\$\(params\.([^\s()]+)\)|\{\{\s*(?:workflow|inputs)\.parameters\.([-\w]+)\s*\}\})`;
  const match = new RegExp(`^["']?(?:\\w+ )?${placeholder}["']?$|://[^\\s/:@]*:${placeholder}@`).exec(text);
  return match?.slice(1).filter(Boolean) ?? [];
}

/** Parameters that are secret although not named so: those declared secret, and those that fill a credential. */
function secretParametersIn(data: unknown): Set<string> {
  const names = new Set<string>();
  mapFields(data, (field) => {
    if (field.path.at(-2) === 'secretParameters') names.add(field.text);
    const filling = isReference(field.text) ? parametersFilling(field.text) : [];
    if (filling.length > 0 && (secretSectionOf(field) ?? isCredentialName(nameOf(field))))
      for (const name of filling) names.add(name);
    return undefined;
  });
  return names;
}

const maxMasksInField = 8;

type Found = Span & { value: string };

function credentialsOfField(field: Field, secretNames: string[]): Found[] {
  const { text, path } = field;
  const name = nameOf(field);
  const whole = (value: string): Found[] => [{ start: 0, end: text.length, name, value }];
  const section = secretSectionOf(field);
  if (section && text && !isReference(text))
    return whole(section === 'data' ? Buffer.from(text, 'base64').toString() : text);
  const helmStart = path.findLastIndex((key, index) => /^values(Object)?$/.test(key) && path[index - 1] === 'helm');
  const fullName =
    helmStart >= 0
      ? path
          .slice(helmStart + 1)
          .join('.')
          .replace(/^params\./, '')
      : isParameter(field) && !isIdentifier(field)
        ? name
        : '';
  const isDeclared = secretNames.some((each) => fullName === each || fullName.startsWith(`${each}.`));
  const isGiven = isGivenValue(field);
  const isNamed =
    (isGiven ? isCredentialParameter : isCredential)(name, text) || (helmStart >= 0 && isCredential(fullName, text));
  const isValue = !/^(true|false|\[redacted\]|)$/.test(text) && (isGiven || !isReference(text));
  if (isNamed || (isDeclared && isValue)) return whole(text);
  // A variant's name such as `api-token=value-2` holds no value.
  if (path.at(-1) === 'baseline') return [];
  const inline = credentialSpans(text).map((span) => ({ ...span, value: text.slice(span.start, span.end) }));
  // A data file with a password on each line is one value to ask for when the result is run again.
  if (new Set(inline.map(({ value }) => value)).size > maxMasksInField) return whole(text);
  return /kind"?: *["']?Secret\b|\/stringData\//.test(text) ? [...inline, ...yamlSecrets(text).spans] : inline;
}

/** The values of the credentials in a manifest, with `Bearer x` also as `x`. */
export function credentialValues(data: unknown): string[] {
  const secretNames = [...secretParametersIn(data)];
  const values = new Set<string>();
  mapFields(data, (field) => {
    for (const { value } of credentialsOfField(field, secretNames)) for (const part of partsOf(value)) values.add(part);
    return undefined;
  });
  return [...values];
}

/** A secret value, and the parts that a program may print without the rest: a password within it, or a line of a key. */
export function partsOf(value: string): string[] {
  const inner = [
    value,
    ...credentialSpans(value)
      .slice(0, 100)
      .map(({ start, end }) => value.slice(start, end)),
  ];
  const passwords = inner.flatMap(
    (text) => /^(?:[\w.@-]*:(?!\/\/)|(?:bearer|basic|token) )(\S+)$/i.exec(text)?.[1] ?? [],
  );
  const lines = value.includes('\n') ? value.split('\n').map((line) => line.trim()) : [];
  return [...inner, ...passwords, ...lines.filter((line) => /^[\w+/=.-]{16,}$/.test(line)).slice(0, 100)];
}

/** `known` are further secret values, such as those of the Secrets in the run's clusters. */
export function maskManifest<T>(data: T, known: string[] = []): T {
  const secretNames = [...secretParametersIn(data)];
  const values = [...credentialValues(data), ...known];
  const isPlainWord = (value: string): boolean => rarityOf(value.trim()) === 'word' && /^[a-z]+$/.test(value.trim());
  const find = valueFinder(values.filter((value) => !isPlainWord(value)));
  // A plain word, such as a Secret's `database: orders`, is looked for only where a parameter can have put the word.
  const words = values.filter(isPlainWord);
  const findWords = valueFinder(words);
  return mapFields(data, (field) => {
    const { text, path, holders } = field;
    const isText = typeof holders.at(-1)?.[path.at(-1) ?? ''] === 'string';
    const isSearched = isText && !isIdentifier(field);
    const mayHoldWords =
      path.includes('helm') || path.includes('kustomize') || (isParameter(field) && words.includes(text));
    const spans = [
      ...credentialsOfField(field, secretNames),
      ...(isSearched ? find(text) : []),
      ...(isSearched && mayHoldWords ? findWords(text) : []),
    ];
    return spans.length > 0 ? replaceSpans(text, spans, () => redacted) : undefined;
  });
}

const escapedMask = '[redacted-verbatim]';

/** Before masking: `[redacted]` that the user wrote, as in a log filter, must not be taken for a mask later. */
export function escapeMasks<T>(data: T): T {
  return replaceInFields(data, redacted, escapedMask);
}

export function unescapeMasks<T>(data: T): T {
  return replaceInFields(data, escapedMask, redacted);
}

export function replaceInFields<T>(data: T, from: string, to: string): T {
  return mapFields(data, ({ text }) => (text.includes(from) ? text.replaceAll(from, to) : undefined));
}

/** Hides the credentials of an Experiment, a Comparison or a Schedule in messages about the run. */
export function manifestRedactor(
  { spec, status }: { spec: object; status?: { frozen?: object } },
  known: string[] = [],
): Redact {
  return redactor([...credentialValues([spec, status?.frozen]), ...known]);
}
