import { spawnSync } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import type { Environment } from './environment.ts';
import { systemFolders } from './programs.ts';

export type Lock = { release(): void };

/** macOS has no `flock` program, and takes the same lock through this flag of `open`. */
const exclusiveLock = 0x20;

/** Undefined where another process has the lock. The kernel drops the lock when this process dies. */
export function tryLock(file: string, env: Environment): Lock | undefined {
  const descriptor = process.platform === 'darwin' ? openLocked(file) : openAndLock(file, env);
  return descriptor === undefined ? undefined : { release: () => closeSync(descriptor) };
}

function openLocked(file: string): number | undefined {
  try {
    return openSync(file, constants.O_CREAT | constants.O_WRONLY | constants.O_NONBLOCK | exclusiveLock, 0o600);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return undefined;
    throw error;
  }
}

/** `flock` locks the file as this process opened it, so the lock outlasts `flock` itself. */
function openAndLock(file: string, env: Environment): number | undefined {
  const descriptor = openSync(file, 'a', 0o600);
  const { status, error } = spawnSync('flock', ['--nonblock', '3'], {
    env: { PATH: systemFolders(env).join(':') },
    stdio: ['ignore', 'ignore', 'ignore', descriptor],
  });
  if (status === 0) return descriptor;
  closeSync(descriptor);
  if (status === 1) return undefined;
  throw new Error(`Could not lock ${file}: ${error?.message ?? `flock exited with code ${status}`}`);
}
