// Every pod's cgroups lie under one parent per cluster, in each hierarchy, so removing the parents removes them all.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { unlessAbsent } from '../../../system/files.ts';
import { quote } from '../../../system/shell.ts';

const root = '/sys/fs/cgroup';

/** Shell commands for a private mount namespace. `ip netns exec` mounts a new /sys, which has no cgroups in it. */
function reveal(): string {
  if (readdirSync(root).length > 0) return '';
  const hierarchies = readFileSync('/proc/self/cgroup', 'utf8').trim().split('\n');
  const v1 = hierarchies.map((line) => line.split(':')[1] ?? '').filter(Boolean);
  if (v1.length === 0) return `mount -t cgroup2 cgroup2 ${root}`;
  const mounts = v1.map((controllers) => {
    const folder = quote(`${root}/${controllers.replace('name=', '')}`);
    const options = controllers.startsWith('name=') ? `none,${controllers}` : controllers;
    return `mkdir ${folder}; mount -t cgroup -o ${quote(options)} cgroup ${folder}`;
  });
  return [`mount -t tmpfs tmpfs ${root}`, ...mounts].join('\n');
}

const leaf = `${root}/petri-processes`;

/**
 * In a container, or in the scope of a lab without root, the top cgroup is not the machine's own. It can hand controllers
 * down only while it holds no process, so its processes move to a cgroup below it.
 */
export const vacateRootScript = `[ -e ${root}/cgroup.type ] || exit 0
for attempt in 1 2 3 4 5; do
  pids=$(cat ${root}/cgroup.procs)
  [ -n "$pids" ] || break
  mkdir -p ${leaf}
  for pid in $pids; do echo "$pid" >${leaf}/cgroup.procs; done 2>/dev/null
done
exit 0`;

/** Where the kubelet puts a pod, below its cluster's cgroup. */
export function podCgroup(parent: string, uid: string, qosClass: string): string {
  return `${parent}/kubepods/${qosClass === 'Guaranteed' ? '' : qosClass.toLowerCase()}/pod${uid}`;
}

export function createCgroupScript(name: string): string {
  return `${reveal()}
if [ -e ${root}/cgroup.controllers ]; then
  for controller in $(cat ${root}/cgroup.controllers); do echo "+$controller" >${root}/cgroup.subtree_control || true; done
  mkdir -p ${root}/${name}
else
  mkdir -p $(for hierarchy in ${root}/*/; do echo "$hierarchy"${name}; done)
fi`;
}

/** Fails while any of them remains. */
export function removeCgroupScript(name: string): string {
  return `${reveal()}
for parent in ${root}/${name} ${root}/*/${name}; do
  [ ! -d "$parent" ] || find "$parent" -depth -type d -exec rmdir {} +
done`;
}

/** The cgroup v2 controllers that the root does not hand down. The kubelet needs them all. */
export function idleControllers(): string[] {
  const read = (file: string): string[] =>
    unlessAbsent(() => readFileSync(`${root}/${file}`, 'utf8').match(/\w+/g)) ?? [];
  if (!existsSync(`${root}/cgroup.controllers`)) return [];
  const active = read('cgroup.subtree_control');
  return read('cgroup.controllers').filter((controller) => !active.includes(controller));
}

/**
 * Undoes `vacateRootScript`, and turns off the controllers that were idle. The kernel refuses where another cgroup has
 * come to use a controller, and then it should stay on.
 */
export function restoreRootScript(idle: string[]): string {
  return `idle=${quote(idle.join(' '))}
[ ! -d ${leaf} ] || idle=$(cat ${root}/cgroup.subtree_control)
for controller in $idle; do echo "-$controller" >${root}/cgroup.subtree_control; done
for attempt in 1 2 3 4 5; do
  [ -d ${leaf} ] || break
  for pid in $(cat ${leaf}/cgroup.procs); do echo "$pid" >${root}/cgroup.procs; done
  rmdir ${leaf}
done
exit 0`;
}
