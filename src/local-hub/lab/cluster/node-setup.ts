// What a node's first process does to its namespaces, so that nothing the node runs can change the host.
import { quote } from '../../../system/shell.ts';
import { createCgroupScript } from './cgroups.ts';

export type NodeSetup = {
  name: string;
  address: string;
  cgroup: string;
  /** Host folders, by where the node must see them. */
  folders: Record<string, string>;
};

// The kubelet rewrites these machine-wide settings unless it reads the values that it wants.
const kernelSettings = {
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'kernel/keys/root_maxkeys': 1_000_000,
  'kernel/keys/root_maxbytes': 25_000_000,
};

const covered = /^\/(run|var\/lib|var\/log)\//;

export function nodeSetupScript({ name, address, cgroup, folders }: NodeSetup): string {
  // A folder under one of the node's own mounts is opened before they cover it, and put back afterwards.
  const kept = Object.entries(folders)
    .filter(([path]) => covered.test(path))
    .map(([path, source], index) => ({ path: quote(path), source: quote(source), descriptor: index + 3 }));
  return [
    `busybox hostname ${name}`,
    createCgroupScript(cgroup),
    'mkdir -p log lib shown',
    ...Object.entries(kernelSettings).map(([setting, value]) => show(`/proc/sys/${setting}`, String(value))),
    ...kept.map(({ source, descriptor }) => `exec ${descriptor}<${source}`),
    'mount -n -t tmpfs -o mode=755 tmpfs /run; mount -n --bind log /var/log; mount -n --bind lib /var/lib',
    ...kept.map(({ path, descriptor }) => `mkdir -p ${path}; mount -n -c --bind /proc/self/fd/${descriptor} ${path}`),
    // Git looks up the node's own name, and stalls for 20 s where only the host's resolver could answer.
    show('/etc/hosts', `127.0.0.1 localhost\n${address} ${name}`),
    // With systemd-resolved this file is a link into /run, which is empty now.
    'real=$(readlink -m /etc/resolv.conf); case $real in /run/*) mkdir -p "${real%/*}"; : >"$real" ;; esac',
    show('/etc/resolv.conf', `nameserver ${address}`),
    'mount -n --make-rshared /',
    // These belong to the node's own network namespace.
    'echo 1 >/proc/sys/net/ipv4/ip_forward',
    'for links in all default; do echo 0 >/proc/sys/net/ipv4/conf/$links/arp_ignore; done',
  ].join('\n');
}

/** Shows the node other content in one of the host's files. */
function show(path: string, content: string): string {
  const file = `shown/${path.slice(1).replaceAll('/', '-')}`;
  return `echo ${quote(content)} >${file}; [ ! -e ${path} ] || mount -n --bind ${file} ${path}`;
}
