// Gives a load generator and the pods that it loads separate cores. It sets each process's affinity, since an ordinary
// user is not given the cpuset controller. A process that starts later inherits its parent's.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { LocalPods, RunningPod } from '../../../kube/pods.ts';
import type { Environment } from '../../../system/environment.ts';
import { unlessAbsent } from '../../../system/files.ts';
import { executeBriefly } from '../../../system/process.ts';
import { podCgroup } from './cgroups.ts';

/** From a list such as `0-3,8`. Undefined where there is only one core. */
export function halvesOf(list: string): [generator: number[], loaded: number[]] | undefined {
  const cores = list.split(',').flatMap((range) => {
    const [first = 0, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
  const half = Math.floor(cores.length / 2);
  return half > 0 ? [cores.slice(0, half), cores.slice(half)] : undefined;
}

function processesIn(cgroup: string): string[] {
  const own = unlessAbsent(() => readFileSync(join(cgroup, 'cgroup.procs'), 'utf8').match(/[1-9]\d*/g)) ?? [];
  const below = unlessAbsent(() => readdirSync(cgroup, { withFileTypes: true })) ?? [];
  return [
    ...own,
    ...below.filter((entry) => entry.isDirectory()).flatMap(({ name }) => processesIn(join(cgroup, name))),
  ];
}

/** `parents` gives the cgroup of each of the lab's clusters. Pods on other machines leave the generator as it is. */
export function coreSeparator(parents: () => string[], env: Environment): LocalPods['separateCores'] {
  const processesOf = (pods: RunningPod[]): string[] => {
    const root = existsSync('/sys/fs/cgroup/cgroup.controllers') ? '/sys/fs/cgroup' : '/sys/fs/cgroup/cpuacct';
    return pods.flatMap(({ metadata: { uid = '' }, status }) =>
      parents().flatMap((parent) => processesIn(join(root, podCgroup(parent, uid, status?.qosClass ?? '')))),
    );
  };
  // A process may end before its turn.
  const script = 'cores=$1; shift; for pid; do taskset -a -c -p "$cores" "$pid" || [ ! -d "/proc/$pid" ] || exit; done';
  const confine = (cores: number[], pids: string[]): Promise<string> =>
    executeBriefly(['/bin/sh', '-c', script, 'sh', cores.join(), ...pids], { env, label: 'taskset' });

  return async (generators, loaded) => {
    const halves = halvesOf(/^Cpus_allowed_list:\s*(\S+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] ?? '0');
    const underLoad = processesOf(loaded);
    if (halves && underLoad.length > 0)
      await Promise.all([confine(halves[0], processesOf(generators)), confine(halves[1], underLoad)]);
  };
}
