// The state folder, which has at most one local hub and one supervisor.
import { mkdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Credentials, parseKubeconfig } from '../kube/kubeconfig.ts';
import type { Environment } from '../system/environment.ts';
import { RecordFile, unlessAbsent } from '../system/files.ts';
import { tryLock } from '../system/lock.ts';
import type { ProcessIdentity } from '../system/process-identity.ts';

export const socketName = 'supervisor.sock';

export class StateFolder {
  readonly root: string;
  /** Whoever has this lock owns the hub: a supervisor, or a command that is removing a dead supervisor's hub. */
  readonly lockFile: string;
  /** The logs stay until the next hub starts. */
  readonly supervisorLog: string;
  readonly operatorLog: string;
  readonly supervisor: RecordFile<ProcessIdentity>;

  constructor(stateDir: string) {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    this.root = realpathSync(stateDir);
    this.lockFile = join(this.root, 'supervisor.lock');
    this.supervisorLog = join(this.root, 'supervisor.log');
    this.operatorLog = join(this.root, 'operator.log');
    this.supervisor = new RecordFile(join(this.root, 'supervisor.json'));
  }
}

/** Runs `remove` with the lock held. Undefined while another process owns the state folder. */
export async function removeIfUnowned<T>(
  state: StateFolder,
  env: Environment,
  remove: () => Promise<T>,
): Promise<T | undefined> {
  const lock = tryLock(state.lockFile, env);
  if (!lock) return undefined;
  try {
    for (const file of [state.supervisor.path, join(state.root, socketName)]) rmSync(file, { force: true });
    return await remove();
  } finally {
    lock.release();
  }
}

/** Undefined where the kubeconfig does not exist. */
export function credentialsIn(kubeconfig: string): Credentials | undefined {
  return unlessAbsent(() => parseKubeconfig(readFileSync(kubeconfig, 'utf8')));
}
