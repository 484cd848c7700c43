import { spawnSync } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import type { Environment } from './environment.ts';
import { systemFolders } from './programs.ts';

export type Lock = { release(): void };

/**
 * Whoever holds this owns the lab: a supervisor, or a command that is removing a dead one's. `flock` locks the file
 * as this process opened it, so the lock outlasts `flock` itself, and the kernel drops it when this process dies.
 */
export function tryLock(file: string, hostEnv: Environment): Lock | undefined {
  const descriptor = openSync(file, 'a', 0o600);
  const { status, error } = spawnSync('flock', ['--nonblock', '3'], {
    env: { PATH: systemFolders(hostEnv).join(':') },
    stdio: ['ignore', 'ignore', 'ignore', descriptor],
  });
  if (status === 0) return { release: () => closeSync(descriptor) };
  closeSync(descriptor);
  if (status === 1) return undefined;
  throw new Error(`Could not lock ${file}: ${error?.message ?? `flock exited with code ${status}`}`);
}
