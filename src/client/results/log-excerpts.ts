import { open, realpath, stat } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { type Excerpt, type Excerpts, logsByUrgency } from '../../report/html/run-page.ts';
import type { Log } from '../../results/format.ts';

const bytesPerLog = 64 * 1024;
const bytesPerPage = 2 * 1024 * 1024;

async function readEnd(root: string, path: string): Promise<Excerpt> {
  // A folder may come from anyone, and a link in it must not put the reader's own files on a page that gets shared.
  const file = await realpath(join(root, path));
  const info = await stat(file);
  if (!file.startsWith(root + sep) || !info.isFile()) return { absent: 'It is not a file within the result folder.' };
  const handle = await open(file);
  try {
    const length = Math.min(info.size, bytesPerLog);
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(length), 0, length, info.size - length);
    const text = buffer.toString('utf8', 0, bytesRead);
    const whole = length === info.size;
    return { text: whole ? text : text.replace(/^.*\n(?=.)/, ''), whole };
  } finally {
    await handle.close();
  }
}

/** The end of each log, those that explain a failure first, until the page is full. */
export async function readExcerpts(dir: string, logs: Log[]): Promise<Excerpts> {
  const root = await realpath(dir);
  const excerpts = new Map<string, Excerpt>();
  let room = bytesPerPage;
  for (const { path } of logsByUrgency(logs)) {
    const excerpt =
      room > 0
        ? await readEnd(root, path).catch(() => ({ absent: 'Its file could not be read.' }))
        : { absent: 'Left off this page, for size.' };
    if ('text' in excerpt) room -= excerpt.text.length;
    excerpts.set(path, excerpt);
  }
  return excerpts;
}
