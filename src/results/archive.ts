// Argo's archives come from a workflow's own pods, so nothing in one is trusted.
import { createWriteStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { Parser, type ReadEntry } from 'tar';

/** What may still be written. It is shared by the archives of one result, and goes down as they are unpacked. */
export type Room = { bytes: number; entries: number };

const fileTypes = ['File', 'OldFile', 'ContiguousFile'];

/**
 * Unpacks a gzipped tar stream into `dir`, and resolves with the entries that it left out. Only files and folders
 * are made, never a link, so no later entry can be led outside.
 */
export async function unpack(source: Readable, dir: string, room: Room): Promise<string[]> {
  const skipped: string[] = [];
  const failed = new AbortController();
  const { signal } = failed;
  let writing = Promise.resolve();

  async function write(entry: ReadEntry): Promise<void> {
    if (--room.entries < 0) throw new Error('it holds too many files');
    const parts = entry.path.split('/').filter((part) => part !== '.' && part !== '');
    const inside = !entry.path.startsWith('/') && parts.every((part) => part !== '..' && !part.includes('\\'));
    const path = join(dir, ...parts);
    if (inside && fileTypes.includes(entry.type)) {
      if ((room.bytes -= entry.size) < 0) throw new Error('it is too large');
      await mkdir(dirname(path), { recursive: true });
      const mode = (entry.mode ?? 0) & 0o100 ? 0o755 : 0o644;
      return pipeline(entry, createWriteStream(path, { mode }), { signal });
    }
    if (inside && entry.type === 'Directory') await mkdir(path, { recursive: true });
    else skipped.push(entry.path);
    entry.resume();
  }

  const parser = new Parser({
    strict: true,
    onReadEntry: (entry) => {
      writing = writing
        .then(() => (signal.aborted ? undefined : write(entry)))
        .catch((error: unknown) => failed.abort(error));
    },
  });
  parser.on('error', (error: unknown) => failed.abort(error));
  const sink = new Writable({
    write: (chunk: Buffer, _, done) => {
      if (parser.write(chunk)) done();
      else parser.once('drain', () => done());
    },
    final: (done) => void parser.once('end', () => done()).end(),
  });
  await mkdir(dir, { recursive: true });
  await pipeline(source, createGunzip({ chunkSize: 65_536 }), sink, { signal }).catch((error: unknown) =>
    failed.abort(error),
  );
  await writing;
  signal.throwIfAborted();
  return skipped;
}

/** The content of a tar archive that holds one file. */
export function onlyFileIn(tar: Buffer): Buffer | undefined {
  const files: Buffer[][] = [];
  const onReadEntry = (entry: ReadEntry): void => {
    const chunks: Buffer[] = [];
    if (fileTypes.includes(entry.type)) files.push(chunks);
    entry.on('data', (chunk) => chunks.push(chunk));
  };
  new Parser({ onReadEntry }).end(tar);
  return files.length === 1 ? Buffer.concat(files[0] ?? []) : undefined;
}
