// Users' files, as bytes and as text. Reading is synchronous: the files are small, and nothing else is waiting.
import { readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import { encodingOf } from '../api/encoding.ts';
import { Refusal } from './diagnostics.ts';

export const mebibyte = 1024 * 1024;

/** etcd takes no object much larger than this. */
const maxManifestBytes = mebibyte;

const causes: Record<string, string> = {
  ENOENT: 'there is no such file or folder',
  ENOTDIR: 'there is no such file or folder',
  EACCES: 'permission to read it is denied',
  ELOOP: 'it is a symbolic link that leads to itself',
};

function attempt<T>(file: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new Refusal({ file }, causes[code] ?? message);
  }
}

/** Follows symbolic links. Undefined where the path leads nowhere. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function isFolder(path: string): boolean {
  return statOf(path)?.isDirectory() ?? false;
}

export function isManifestName(name: string): boolean {
  return /\.(ya?ml|json)$/i.test(name);
}

/** Whole paths, sorted. Hidden entries, which editors and archivers leave about, come only when asked for. */
export function listFolder(folder: string, { hidden = false } = {}): { files: string[]; folders: string[] } {
  const listing = { files: [] as string[], folders: [] as string[] };
  for (const entry of attempt(folder, () => readdirSync(folder, { withFileTypes: true }))) {
    if (entry.name.startsWith('.') && !hidden) continue;
    if (['.git', '.DS_Store', 'node_modules'].includes(entry.name)) continue;
    const path = join(folder, entry.name);
    const kind = entry.isSymbolicLink() ? statOf(path) : entry;
    if (kind?.isFile()) listing.files.push(path);
    if (kind?.isDirectory()) listing.folders.push(path);
  }
  return { files: listing.files.sort(), folders: listing.folders.sort() };
}

function tooLarge(file: string, limit: number): Refusal {
  return new Refusal({ file }, `it is larger than the limit of ${limit / mebibyte} MiB`);
}

export function readBytes(file: string, limit: number): Buffer {
  if (attempt(file, () => statSync(file)).size > limit) throw tooLarge(file, limit);
  return attempt(file, () => readFileSync(file));
}

export function readText(file: string, limit = maxManifestBytes): string {
  return decode(file, readBytes(file, limit));
}

export async function readStream(file: string, stream: AsyncIterable<Buffer | string>): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(Buffer.from(chunk));
    size += Buffer.byteLength(chunk);
    if (size > maxManifestBytes) throw tooLarge(file, maxManifestBytes);
  }
  return decode(file, Buffer.concat(chunks));
}

/** UTF-8 or UTF-16, with every kind of line ending as `\n`. Other bytes are refused, since a guess could change a value. */
export function decode(file: string, bytes: Buffer): string {
  const encoding = encodingOf(bytes);
  const lines = (text: string): string =>
    text.replace(/\r+\n?/g, (ends) => (ends.endsWith('\n') ? '\n' : ends.replace(/\r/g, '\n')));
  let text: string;
  try {
    text = lines(new TextDecoder(encoding, { fatal: true }).decode(bytes));
  } catch {
    const rough = lines(new TextDecoder(encoding).decode(bytes));
    const message = 'this character is not valid UTF-8 or UTF-16. Save the file as UTF-8.';
    throw new Refusal(placesIn(file, rough)(rough.indexOf('\ufffd')), message);
  }
  if (text.includes('\0'))
    throw new Refusal(placesIn(file, text)(text.indexOf('\0')), 'there is a zero byte here. Save the file as UTF-8.');
  // Joining files, as with `cat`, leaves their byte order marks at the starts of lines.
  return text.replace(/^\ufeff/gm, '');
}

/** From an offset in the text to its line and column. */
export function placesIn(
  file: string,
  text: string,
): (offset: number) => { file: string; line: number; column: number } {
  let starts: number[] | undefined;
  return (offset) => {
    starts ??= [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return { file, line: low + 1, column: Math.max(0, offset - (starts[low] ?? 0)) + 1 };
  };
}
