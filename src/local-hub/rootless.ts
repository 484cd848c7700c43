// What an ordinary user needs for a lab: a user namespace with subordinate ids, and a cgroup that systemd delegates.
import { existsSync, readFileSync } from 'node:fs';
import type { Environment } from '../system/environment.ts';
import { packagePath } from '../system/package.ts';
import { execute } from '../system/process.ts';

/** Also true within the user namespace of a lab without root. */
export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

export function isInUserNamespace(): boolean {
  return !readFileSync('/proc/self/uid_map', 'utf8').includes('4294967295');
}

function inUserNamespace(): string[] {
  return ['/bin/sh', packagePath('assets/user-namespace.sh')];
}

/** The command that a lab's supervisor starts under. It stays in the machine's network, which it cannot change. */
export function rootlessLauncher(): string[] {
  // A shell from `su` or cron lacks this variable, even where the user's systemd runs.
  const runtime = `XDG_RUNTIME_DIR=/run/user/${process.getuid?.()}`;
  return [
    ['env', runtime, 'PETRI_ROOTLESS=1'],
    ['systemd-run', '--user', '--scope', '--quiet', '--collect', '--description=Petri lab', '--property=Delegate=yes'],
    inUserNamespace(),
    ['unshare', '--mount', '--cgroup', '--propagation=slave', '/bin/sh', packagePath('assets/own-cgroups.sh')],
  ].flat();
}

/**
 * Removes a folder that may hold files of a container's users. `rm` is several times faster than Node's own on an image's
 * worth of files, and never follows a mount.
 */
export async function removeAsOwner(folder: string, env: Environment): Promise<void> {
  if (existsSync(folder))
    await execute([...(isRoot() ? [] : inUserNamespace()), 'rm', '-rf', '--one-file-system', folder], {
      env,
      label: 'rm',
    });
}
