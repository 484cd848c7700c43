// Users' files, as bytes and as text. Reading is synchronous: the files are small, and nothing else is waiting.
import { readdirSync, readFileSync, readlinkSync, type Stats, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { ManifestError } from '../system/diagnostics.ts';

export const mebibyte = 1024 * 1024;

/** etcd takes no object much larger than this. */
const maxManifestBytes = mebibyte;
const maxDataBytes = 256 * mebibyte;

export const maxSourceFileBytes = 10 * mebibyte;

const causes: Record<string, string> = {
  ENOENT: 'there is no such file or folder',
  ENOTDIR: 'there is no such file or folder',
  EACCES: 'permission to read it is denied',
};

function attempt<T>(file: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw brokenLinkIn(file) ?? new ManifestError({ file }, causes[code] ?? message);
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

/** Where the path, or a folder on the way to it, is a symbolic link that leads nowhere. */
export function brokenLinkIn(path: string): ManifestError | undefined {
  if (statOf(path) || dirname(path) === path) return undefined;
  try {
    return new ManifestError({ file: path }, `this is a symbolic link to "${readlinkSync(path)}", which leads nowhere`);
  } catch {
    return brokenLinkIn(dirname(path));
  }
}

export function refuseBrokenLinks(paths: string[]): void {
  for (const path of paths) {
    const refusal = brokenLinkIn(path);
    if (refusal) throw refusal;
  }
}

export function isFolder(path: string): boolean {
  return statOf(path)?.isDirectory() ?? false;
}

export function isManifestName(name: string): boolean {
  return /\.(ya?ml|json)$/i.test(name);
}

/** JSON that names no API, such as a load test's data or `package.json`. The limits of a manifest do not apply to it. */
export function isDataFile(file: string, manifestMark = /apiVersion|illm\.io\/|argoproj\.io\//i): boolean {
  const isReadable = /\.json$/i.test(file) && (statOf(file)?.size ?? Infinity) <= maxDataBytes;
  return isReadable && !manifestMark.test(legacyHookDecode(readBytes(file, maxDataBytes)).replaceAll('\0', ''));
}

export type Listing = { files: string[]; folders: string[]; brokenLinks: string[] };

/** Whole paths, sorted. Hidden entries, which editors and archivers leave about, come only when asked for. */
export function listFolder(folder: string, { hidden = false } = {}): Listing {
  const listing: Listing = { files: [], folders: [], brokenLinks: [] };
  for (const entry of attempt(folder, () => readdirSync(folder, { withFileTypes: true }))) {
    if (entry.name.startsWith('.') && !hidden) continue;
    if (['.git', '.DS_Store', 'node_modules'].includes(entry.name)) continue;
    const path = join(folder, entry.name);
    const kind = entry.isSymbolicLink() ? statOf(path) : entry;
    if (kind?.isFile()) listing.files.push(path);
    if (kind?.isDirectory()) listing.folders.push(path);
    if (!kind) listing.brokenLinks.push(path);
  }
  return { files: listing.files.sort(), folders: listing.folders.sort(), brokenLinks: listing.brokenLinks.sort() };
}

function tooLarge(file: string, limit: number): ManifestError {
  return new ManifestError({ file }, `it is larger than the limit of ${limit / mebibyte} MiB`);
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

/** UTF-8, or UTF-16 with a byte order mark. Every kind of line ending becomes `\n`. */
export function decode(file: string, bytes: Buffer): string {
  const text = legacyHookDecode(bytes).replace(/\r+\n?/g, (ends) =>
    ends.endsWith('\n') ? '\n' : ends.replace(/\r/g, '\n'),
  );
  const faults = [
    ['\0', 'there is a zero byte here'],
    ['\ufffd', 'this character is not valid UTF-8 or UTF-16'],
  ] as const;
  for (const [character, cause] of faults)
    if (text.includes(character))
      throw new ManifestError(placesIn(file, text)(text.indexOf(character)), `${cause}. Save the file as UTF-8.`);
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
