// The copy of a snapshot that a result folder holds: secret values are masked, and a list says how to put them back.
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import * as z from 'zod';
import { replaceSpans } from '../../api/masking/credential-spans.ts';
import { redacted } from '../../api/masking/redact.ts';
import { secretsInFiles } from '../../api/masking/secret-files.ts';

export type SourceFile = { content: Buffer; executable: boolean };
export type SourceFiles = Map<string, SourceFile>;

/** At the top of a copy in which something is masked. */
export const maskListFile = 'masked.json';

const mask = z.object({
  file: z.string(),
  /** Masks with one name had one value. */
  name: z.string(),
  /** Where the mask starts in the masked text. */
  start: z.int().min(0),
  /** How the value is written: as it is, as a YAML scalar of that style, or as the whole file. */
  as: z.enum(['text', 'plain', 'quoted', 'base64', 'file', 'binary-file']),
});

export const maskList = z.object({
  /** Of the masked files, which no longer give the snapshot's commit. */
  digest: z.string(),
  masks: z.array(mask),
});

export type Mask = z.infer<typeof mask>;

const maskText = ({ as }: Pick<Mask, 'as'>): string =>
  /^(plain|quoted|base64)$/.test(as) ? `"${redacted}"` : redacted;

export function digestOf(files: SourceFiles): string {
  const hash = createHash('sha256');
  for (const [path, { content }] of [...files].sort(([a], [b]) => (a < b ? -1 : 1)))
    hash.update(`${path}\0${content.length}\0`).update(content);
  return hash.digest('hex');
}

/** `secretParameters` are the Component's, and `known` are the values of the manifest's credentials. */
export function maskSources(files: SourceFiles, secretParameters: string[] = [], known: string[] = []): SourceFiles {
  const { spans, whole } = secretsInFiles(files, secretParameters, known);
  const names = new Map<string, string>();
  function nameFor(wanted: string, value: string): string {
    // Passwords that are equal by chance, such as `admin`, keep names of their own.
    const key = value.length < 8 && wanted !== 'secret' ? `${wanted}\0${value}` : value;
    const taken = new Set(names.values());
    let name = names.get(key) ?? wanted;
    for (let count = 2; !names.has(key) && taken.has(name); count++) name = `${wanted}-${count}`;
    names.set(key, name);
    return name;
  }
  // A value that is only repeated somewhere takes its name from the place that defines the value.
  for (const { name, value } of [...spans.values()].flat()) if (name !== 'secret') nameFor(name, value);

  const masks: Mask[] = [];
  const masked: SourceFiles = new Map();
  for (const [file, { content, executable }] of files) {
    const own = spans.get(file);
    let text: string | undefined;
    if (whole.has(file) && content.length > 0) {
      const as = Buffer.from(String(content)).equals(content) ? 'file' : 'binary-file';
      masks.push({ file, name: nameFor(posix.basename(file), content.toString('latin1')), start: 0, as });
      text = redacted;
    } else if (own) {
      let shift = 0;
      text = replaceSpans(String(content), own, ({ start, end, name, value, scalar }) => {
        const as = scalar ?? 'text';
        masks.push({ file, name: nameFor(name, value), start: start + shift, as });
        shift += maskText({ as }).length - (end - start);
        return maskText({ as });
      });
    }
    masked.set(file, { content: text === undefined ? content : Buffer.from(text), executable });
  }
  if (masks.length === 0) return files;
  const list = `${JSON.stringify({ digest: digestOf(masked), masks }, null, 2)}\n`;
  return masked.set(maskListFile, { content: Buffer.from(list), executable: false });
}

function written({ as, file }: Mask, value: string): string {
  if (as === 'text' || as === 'file') return value;
  if (as === 'base64') return JSON.stringify(Buffer.from(value).toString('base64'));
  // A number stays a number where the scalar had no quotes.
  if (as === 'plain' && /^(0|[1-9]\d{0,14}|true|false)$/.test(value)) return value;
  const quoted = JSON.stringify(value);
  // Helm would read two opening braces in a template as the start of an action.
  return file.includes('templates/') ? quoted.replaceAll('{', '\\u007b') : quoted;
}

/** The files as they were, given a value for each mask's name. A binary value is given in base64. */
export function unmaskSources(files: SourceFiles, masks: Mask[], valueOf: (name: string) => string): SourceFiles {
  return new Map(
    [...files].map(([file, source]) => {
      const own = masks.filter((each) => each.file === file);
      const [first] = own;
      if (!first) return [file, source];
      if (first.as === 'binary-file') return [file, { ...source, content: Buffer.from(valueOf(first.name), 'base64') }];
      const spans = own.map((each) => ({ ...each, end: each.start + maskText(each).length }));
      const text = replaceSpans(String(source.content), spans, (each) => written(each, valueOf(each.name)));
      return [file, { ...source, content: Buffer.from(text) }];
    }),
  );
}
