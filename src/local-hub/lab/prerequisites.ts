import { existsSync, readFileSync } from 'node:fs';
import { unlessAbsent } from '../../system/files.ts';
import { findProgram, systemFolders } from '../../system/programs.ts';
import type { LabSettings } from '../settings.ts';

export type Machine = {
  platform: string;
  uid: number | undefined;
  user: string;
  /** The text of a file. Undefined where there is none. */
  read(path: string): string | undefined;
  exists(path: string): boolean;
  has(program: string): boolean;
};

const packages = {
  'util-linux': ['unshare', 'nsenter', 'flock', 'mount', 'taskset'],
  findutils: ['find'],
  git: ['git'],
};

// By their numbers in linux/capability.h.
const capabilities = { CAP_NET_ADMIN: 12n, CAP_SYS_ADMIN: 21n };

/** Each with the value that forbids an ordinary user's namespaces, and one that allows them. */
const namespaceSettings = [
  ['user.max_user_namespaces', '0', '15000'],
  ['kernel.unprivileged_userns_clone', '0', '1'],
  ['kernel.apparmor_restrict_unprivileged_userns', '1', '0'],
] as const;

/** What keeps this machine from running a lab, each with what to do about it. Petri installs everything else. */
export function prerequisites(settings: LabSettings, machine: Machine = thisMachine(settings)): string[] {
  const elsewhere = 'install Docker or Podman for a Kind hub, or use a hub elsewhere with --context.';
  if (machine.platform !== 'linux') {
    return [
      `The local lab needs Linux, and this is ${machine.platform}. Run Petri in a Linux virtual machine, ${elsewhere}`,
    ];
  }
  const lacking = machine.uid === 0 ? undefined : missingForUser(machine);
  if (lacking)
    return [`Without root, the local lab needs ${lacking}. Or run this with sudo -E env "PATH=$PATH", ${elsewhere}`];
  const problems = machine.uid === 0 ? missingForRoot(machine) : [];
  for (const [name, programs] of Object.entries(packages)) {
    const missing = programs.filter((program) => !machine.has(program));
    if (missing.length > 0)
      problems.push(`The local lab needs ${missing.join(', ')}. Install this system's ${name} package.`);
  }
  return problems;
}

function missingForRoot(machine: Machine): string[] {
  const effective = BigInt(`0x${/^CapEff:\s*(\w+)/m.exec(machine.read('/proc/self/status') ?? '')?.[1] ?? '0'}`);
  const lacking = Object.entries(capabilities).flatMap(([name, bit]) => ((effective >> bit) & 1n ? [] : [name]));
  if (lacking.length === 0) return [];
  return [
    `The local lab needs ${lacking.join(' and ')}, which root lacks here. If this is a container, start it with --privileged.`,
  ];
}

/** The first setting that an ordinary user lacks, and how to make it. */
function missingForUser(machine: Machine): string | undefined {
  const { uid, user } = machine;
  if (!machine.exists('/sys/fs/cgroup/cgroup.controllers'))
    return 'cgroup v2: boot with systemd.unified_cgroup_hierarchy=1';
  const [major = 0, minor = 0] = (machine.read('/proc/sys/kernel/osrelease') ?? '').split('.').map(Number);
  if (major * 100 + minor < 511) return 'Linux 5.11 or later, for overlay mounts in a user namespace';
  for (const [setting, forbidding, allowing] of namespaceSettings)
    if (machine.read(`/proc/sys/${setting.replace('.', '/')}`)?.trim() === forbidding)
      return `user namespaces: sudo sysctl ${setting}=${allowing}`;
  if (!machine.has('newuidmap')) return "newuidmap: install this system's uidmap or shadow-utils package";
  const hasRange = (file: string): boolean =>
    (machine.read(file) ?? '').split('\n').some((line) => {
      const [owner, , count] = line.split(':');
      return (owner === user || owner === String(uid)) && Number(count) >= 65_535;
    });
  if (!['/etc/subuid', '/etc/subgid'].every(hasRange))
    return `65,536 subordinate ids: sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 ${user}`;
  if (!machine.has('systemd-run') || !machine.exists(`/run/user/${uid}/systemd/private`))
    return `the user's own systemd, for a cgroup: sudo loginctl enable-linger ${user}`;
  const delegated = machine.read(`/sys/fs/cgroup/user.slice/user-${uid}.slice/user@${uid}.service/cgroup.controllers`);
  const withheld = ['cpu', 'memory', 'pids'].filter((name) => !delegated?.split(/\s/).includes(name));
  if (withheld.length === 0) return undefined;
  return `the cgroup controller ${withheld.join(' and ')}: set Delegate=cpu memory pids with sudo systemctl edit user@.service, and log in again`;
}

function thisMachine({ hostEnv }: LabSettings): Machine {
  return {
    platform: process.platform,
    uid: process.getuid?.(),
    user: hostEnv.USER ?? String(process.getuid?.()),
    read: (path) => unlessAbsent(() => readFileSync(path, 'utf8')),
    exists: existsSync,
    has: (program) => findProgram(program, systemFolders(hostEnv)) !== undefined,
  };
}
