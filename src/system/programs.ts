// Finds programs on this machine.
import { delimiter } from 'node:path';
import which from 'which';
import type { Environment } from './environment.ts';

/** Something that the machine lacks, or an install that failed. The message says what to do. */
export class InstallError extends Error {
  override name = 'InstallError';
}

/** `path` has a slash in it. */
export function isProgram(path: string): boolean {
  return which.sync(path, { nothrow: true }) !== null;
}

export function pathFolders(env: Environment): string[] {
  return (env.PATH ?? '').split(delimiter).filter(Boolean);
}

/** The user's PATH, plus the system folders that `sudo` and cron tend to drop from it. */
export function systemFolders(env: Environment): string[] {
  const folders = [...pathFolders(env), '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin'];
  return [...new Set(folders.filter((folder) => folder.startsWith('/')))];
}

export function findProgram(name: string, folders: readonly string[]): string | undefined {
  // To `which`, an empty search path means the working folder.
  return folders.length > 0
    ? (which.sync(name, { path: folders.join(delimiter), nothrow: true }) ?? undefined)
    : undefined;
}
