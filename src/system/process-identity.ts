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

/** The fields of /proc/PID/stat from the state on. The command's name comes before, and may hold spaces and brackets. */
function statOf(pid: number): string[] | undefined {
  const stat = unlessAbsent(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  return stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
}

/** Undefined once the process has ended, even if its parent has yet to notice. */
export function identify(pid: number): ProcessIdentity | undefined {
  const fields = statOf(pid);
  return fields && fields[0] !== 'Z' ? { pid, started: `${bootId()}/${fields[19]}` } : undefined;
}

/** The CPU time that the process has used so far. */
export function cpuTicksOf(identity: ProcessIdentity | undefined): number | undefined {
  const fields = identity && statOf(identity.pid);
  return fields && Number(fields[11]) + Number(fields[12]);
}

export function isAlive({ pid, started }: ProcessIdentity): boolean {
  return identify(pid)?.started === started;
}

export function ended(identity: ProcessIdentity, timeoutMs: number): Promise<void> {
  return until(`process ${identity.pid} to end`, () => !isAlive(identity), { timeoutMs, everyMs: 10 });
}

export async function kill(identity: ProcessIdentity): Promise<void> {
  if (isAlive(identity)) unlessAbsent(() => process.kill(identity.pid, 'SIGKILL'));
  await ended(identity, 120_000);
}
