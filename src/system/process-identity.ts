import { readFileSync, statSync } from 'node:fs';
import { unlessAbsent } from './files.ts';
import { until } from './wait.ts';

/** A pid alone may be someone else's by the time it is read back. */
export type ProcessIdentity = { pid: number; started: string };

export function bootId(): string {
  return readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
}

/** Zero on a system that has no network namespaces. */
export function ownNetworkNamespace(): number {
  return unlessAbsent(() => statSync('/proc/self/ns/net').ino) ?? 0;
}

/** Undefined once the process has ended, even if its parent has yet to notice. */
export function identify(pid: number): ProcessIdentity | undefined {
  const stat = unlessAbsent(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  // The command's name comes before these fields, and may hold spaces and brackets.
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields && fields[0] !== 'Z' ? { pid, started: `${bootId()}/${fields[19]}` } : undefined;
}

export function isAlive({ pid, started }: ProcessIdentity): boolean {
  return identify(pid)?.started === started;
}

export function ended(identity: ProcessIdentity, timeoutMs: number): Promise<void> {
  return until(`process ${identity.pid} to end`, () => !isAlive(identity), { timeoutMs, everyMs: 10 });
}

export async function kill(identity: ProcessIdentity): Promise<void> {
  if (isAlive(identity)) unlessAbsent(() => process.kill(identity.pid, 'SIGKILL'));
  await ended(identity, 30_000);
}
