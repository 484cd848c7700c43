import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { findProgram, InstallError, systemFolders } from '../../system/programs.ts';
import type { LabSettings } from '../settings.ts';

export type Progress = (text: string) => void;

/** What every install needs. */
export type Installer = { settings: LabSettings; progress: Progress; signal?: AbortSignal };

/** Names a cache folder after its inputs, so that a changed pin is a new folder. */
export function fingerprint(...inputs: unknown[]): string {
  return createHash('sha256')
    .update(JSON.stringify([process.platform, process.arch, inputs]))
    .digest('hex')
    .slice(0, 12);
}

/**
 * Makes `folder` unless it exists. `fill` writes to `staged`, which does not exist yet and is then renamed, so
 * the folder is either whole or absent. `scratch` is for everything else, and is removed afterwards.
 */
export async function installOnce(
  installer: Installer,
  folder: string,
  fill: (staged: string, scratch: string) => Promise<void>,
): Promise<string> {
  if (existsSync(folder)) return folder;
  await withLock(installer, folder, async (exclusive) => {
    if (exclusive) await removeAbandoned(folder);
    if (existsSync(folder)) return;
    // A name of its own, because a killed install's compiler may still be writing to the last one.
    const scratch = await mkdtemp(`${folder}.partial-`);
    try {
      const staged = join(scratch, 'staged');
      await fill(staged, scratch);
      await rename(staged, folder).catch((error: unknown) => {
        if (!existsSync(folder)) throw error;
      });
    } finally {
      await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
    }
  });
  return folder;
}

async function removeAbandoned(folder: string): Promise<void> {
  const prefix = `${basename(folder)}.partial-`;
  for (const entry of await readdir(dirname(folder))) {
    if (!entry.startsWith(prefix)) continue;
    // Only disk space is at stake, so a folder that is still being written waits for the next time.
    await rm(join(dirname(folder), entry), { recursive: true, force: true }).catch(() => undefined);
  }
}

/**
 * Runs `work` under a kernel file lock, which a child holds until its input closes: a killed process leaves no stale
 * lock. Without `flock` (macOS) the work runs unlocked, and is told so.
 */
export async function withLock<T>(
  { settings, progress, signal }: Installer,
  path: string,
  work: (exclusive: boolean) => Promise<T>,
): Promise<T> {
  await mkdir(dirname(path), { recursive: true });
  const flock = findProgram('flock', systemFolders(settings.hostEnv));
  if (!flock) return work(false);
  const holder = spawn(flock, [`${path}.lock`, '/bin/sh', '-c', 'echo; read -r line'], { signal });
  const notice = setTimeout(() => progress(`Waiting for another install of ${basename(path)}`), 2000);
  try {
    await new Promise((resolve, reject) => {
      holder.stdout.once('data', resolve);
      holder.on('error', reject);
      holder.once('exit', () => reject(new InstallError(`Could not lock ${path}.lock. Is its folder writable?`)));
    });
    clearTimeout(notice);
    return await work(true);
  } finally {
    clearTimeout(notice);
    holder.stdin.destroy();
  }
}
