// A file that is known by its SHA-256, fetched so that an interrupted download goes on where it stopped.
import { createWriteStream, statSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import pRetry from 'p-retry';
import { messageOf } from '../../system/errors.ts';
import { unlessAbsent } from '../../system/files.ts';
import { InstallError } from '../../system/programs.ts';
import { digestOfFile } from '../images/layer.ts';
import { PullRefused } from '../lab/registry/content.ts';
import { type Installer, withLock } from './install-once.ts';

export type Download = {
  /** What messages call it. */
  title: string;
  digest: string;
  /** Asks the server, with these extra headers. */
  request(headers: Record<string, string>): Promise<IncomingMessage>;
};

const reportMs = 2000;

export function downloadsFolder({ settings }: Pick<Installer, 'settings'>): string {
  return join(settings.cacheDir, 'downloads');
}

/** Gives the path of the file, which is there only once its digest has been checked. */
export function download(installer: Installer, wanted: Download): Promise<string> {
  const file = join(downloadsFolder(installer), wanted.digest.replace(':', '-'));
  const partial = `${file}.partial`;
  return withLock(installer, file, async () => {
    if (sizeOf(file) !== undefined) return file;
    await mkdir(dirname(file), { recursive: true });
    const shouldRetry = ({ error }: { error: Error }): boolean =>
      !(error instanceof PullRefused) || error.status === 429 || error.status >= 500;
    await pRetry(() => fetchRest(installer, wanted, partial), {
      retries: 4,
      minTimeout: 250,
      signal: installer.signal,
      shouldRetry,
    }).catch((error: unknown) => {
      installer.signal?.throwIfAborted();
      throw new InstallError(`Could not download ${wanted.title}: ${messageOf(error)}. Run this again to go on.`);
    });
    const found = await digestOfFile(partial);
    if (found === wanted.digest) return rename(partial, file).then(() => file);
    await rm(partial);
    throw new InstallError(
      `The download of ${wanted.title} is corrupt, and was discarded: its digest is ${found}, not ${wanted.digest}.`,
    );
  });
}

function sizeOf(file: string): number | undefined {
  return unlessAbsent(() => statSync(file).size);
}

async function fetchRest({ progress }: Installer, wanted: Download, partial: string): Promise<void> {
  // One byte is asked for again, since a server refuses a range that starts at the file's end.
  const offset = Math.max(0, (sizeOf(partial) ?? 0) - 1);
  const response = await wanted.request(offset > 0 ? { range: `bytes=${offset}-` } : {});
  const start = response.statusCode === 206 ? offset : 0;
  const total = start + Number(response.headers['content-length']);
  const output = createWriteStream(partial, { flags: start > 0 ? 'r+' : 'w', start, highWaterMark: 2 ** 23 });
  const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(1);
  const report = (): void =>
    progress(
      `Downloading ${wanted.title}: ${megabytes(start + output.bytesWritten)}${total ? ` of ${megabytes(total)}` : ''} MB`,
    );
  const timer = setInterval(report, reportMs);
  if (total > 1e6) report();
  await pipeline(response, output).finally(() => clearInterval(timer));
}
