import { readFileSync } from 'node:fs';
import type { LabSettings } from '../settings.ts';
import { findProgram, systemFolders } from '../../system/programs.ts';

export type Machine = {
  platform: string;
  uid: number | undefined;
  /** The text of a file under /proc. */
  proc(name: string): string;
};

const packages = { 'util-linux': ['unshare', 'nsenter', 'flock', 'mount'], findutils: ['find'], git: ['git'] };

// By their numbers in linux/capability.h.
const capabilities = { CAP_NET_ADMIN: 12n, CAP_SYS_ADMIN: 21n };

/** What keeps this machine from running a lab, each with what to do about it. Petri installs everything else. */
export function prerequisites({ hostEnv }: LabSettings, machine: Machine = thisMachine()): string[] {
  const elsewhere = 'install Docker or Podman for a Kind hub, or use a hub elsewhere with --context.';
  if (machine.platform !== 'linux') {
    return [
      `The local lab needs Linux, and this is ${machine.platform}. Run Petri in a Linux virtual machine, ${elsewhere}`,
    ];
  }
  if (machine.uid !== 0) {
    return [
      `The local lab needs root, to make namespaces and cgroups. Run this again with sudo -E env "PATH=$PATH", ${elsewhere}`,
    ];
  }
  const problems: string[] = [];
  const effective = BigInt(`0x${/^CapEff:\s*(\w+)/m.exec(machine.proc('self/status'))?.[1] ?? '0'}`);
  const lacking = Object.entries(capabilities).flatMap(([name, bit]) => ((effective >> bit) & 1n ? [] : [name]));
  if (lacking.length > 0) {
    problems.push(
      `The local lab needs ${lacking.join(' and ')}, which root lacks here. If this is a container, start it with --privileged.`,
    );
  }
  const folders = systemFolders(hostEnv);
  for (const [name, programs] of Object.entries(packages)) {
    const missing = programs.filter((program) => !findProgram(program, folders));
    if (missing.length > 0)
      problems.push(`The local lab needs ${missing.join(', ')}. Install this system's ${name} package.`);
  }
  return problems;
}

function thisMachine(): Machine {
  return { platform: process.platform, uid: process.getuid?.(), proc: (name) => readFileSync(`/proc/${name}`, 'utf8') };
}
