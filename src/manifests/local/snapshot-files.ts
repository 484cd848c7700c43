import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

export type SnapshotFile = { content: Buffer | string; executable?: boolean };

export async function writeFiles(folder: string, files: Map<string, SnapshotFile>): Promise<void> {
  for (const [path, { content, executable }] of files) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), content, { mode: executable ? 0o755 : 0o644, flag: 'wx' });
  }
}

/** Gives `use` a temporary folder that holds the files. */
export async function withFiles<T>(files: Map<string, SnapshotFile>, use: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'petri-snapshot-'));
  try {
    await writeFiles(folder, files);
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
