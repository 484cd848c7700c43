// Takes secret values out of a workflow's artifacts on their way into the result folder.
import { isUtf8 } from 'node:buffer';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { createGunzip, gunzip, gzip } from 'node:zlib';
import { Header, Parser, Pax, type ReadEntry } from 'tar';
import { formsOf, rarityOf, type Redact, redactor } from '../../api/masking/redact.ts';

/** An artifact up to this size, unpacked, is rewritten in memory. A larger one is only searched. */
export const maxRewrittenBytes = 32 * 2 ** 20;

const block = 512;

export class ArtifactMasker {
  readonly #redact: Redact;
  /** What is looked for in binary and in large files, where a short word would match by chance. */
  readonly #needles: Buffer[];

  constructor(values: string[]) {
    this.#redact = redactor(values);
    const distinctive = new Set(
      values.map((value) => value.trim()).filter((value) => rarityOf(value) === 'distinctive'),
    );
    this.#needles = [...distinctive].flatMap(formsOf).map((form) => Buffer.from(form));
  }

  /** The same Buffer where there is nothing to mask, and undefined where the content unpacks to too much. */
  async mask(bytes: Buffer, depth = 0): Promise<Buffer | undefined> {
    if (depth < 4 && bytes[0] === 0x1f && bytes[1] === 0x8b) {
      const plain = await promisify(gunzip)(bytes, { maxOutputLength: maxRewrittenBytes }).catch(
        (error: NodeJS.ErrnoException) => (error.code === 'ERR_BUFFER_TOO_LARGE' ? undefined : bytes),
      );
      const masked = plain && (await this.mask(plain, depth + 1));
      return masked && (masked === plain ? bytes : promisify(gzip)(masked));
    }
    if (depth < 4 && bytes.toString('latin1', 257, 262) === 'ustar') return this.#maskTar(bytes, depth);
    if (bytes.includes(0)) return this.#maskBinary(bytes);
    const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
    const text = bytes.toString(encoding);
    const masked = this.#redact(text);
    return masked === text ? bytes : Buffer.from(masked, encoding);
  }

  /** Reads the stream to its end, or to the first secret value. */
  async occursIn(source: Readable, gzipped: boolean): Promise<boolean> {
    const overlap = Math.max(0, ...this.#needles.map(({ length }) => length));
    let found = false;
    const search = async (chunks: AsyncIterable<Buffer>): Promise<void> => {
      let tail = Buffer.alloc(0);
      for await (const chunk of chunks) {
        const window = Buffer.concat([tail, chunk]);
        if ((found = this.#needles.some((needle) => window.includes(needle)))) return;
        tail = window.subarray(Math.max(0, window.length - overlap));
      }
    };
    const done = gzipped ? pipeline(source, createGunzip({ chunkSize: 2 ** 20 }), search) : pipeline(source, search);
    await done.catch((error: NodeJS.ErrnoException) => {
      if (!found && !error.code?.startsWith('Z_')) throw error;
    });
    return found;
  }

  /** Overwritten in place, so that the file's offsets stay true. */
  #maskBinary(bytes: Buffer): Buffer {
    const present = this.#needles.filter((needle) => bytes.includes(needle));
    if (present.length === 0) return bytes;
    const copy = Buffer.from(bytes);
    for (const needle of present)
      for (let at = bytes.indexOf(needle); at >= 0; at = bytes.indexOf(needle, at + needle.length))
        copy.fill('*', at, at + needle.length);
    return copy;
  }

  async #maskTar(tar: Buffer, depth: number): Promise<Buffer> {
    const entries: { entry: ReadEntry; chunks: Buffer[] }[] = [];
    const onReadEntry = (entry: ReadEntry): void => {
      const chunks: Buffer[] = [];
      entries.push({ entry, chunks });
      entry.on('data', (chunk) => chunks.push(chunk));
    };
    new Parser({ onReadEntry }).end(tar);
    const parts: Buffer[] = [];
    let changed = false;
    for (const { entry, chunks } of entries) {
      const original = Buffer.concat(chunks);
      const content = (await this.mask(original, depth + 1)) ?? original;
      changed ||= content !== original;
      const { path, linkpath, type, mode, mtime } = entry;
      const header = Buffer.alloc(block);
      const needsPax = new Header({ path, linkpath, type, mode, mtime, size: content.length }).encode(header);
      if (needsPax) parts.push(new Pax({ path, linkpath }).encode());
      parts.push(header, content, Buffer.alloc((block - (content.length % block)) % block));
    }
    return changed ? Buffer.concat([...parts, Buffer.alloc(2 * block)]) : tar;
  }
}
