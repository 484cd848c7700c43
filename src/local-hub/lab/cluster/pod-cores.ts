// Gives a load generator and the pods that it loads separate cores. It sets each process's affinity, since an ordinary
// user is not given the cpuset controller. A process that starts later inherits its parent's.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { LocalPods, RunningPod } from '../../../kube/pods.ts';
import type { Environment } from '../../../system/environment.ts';
import { unlessAbsent } from '../../../system/files.ts';
import { executeBriefly } from '../../../system/process.ts';
import { podCgroup } from './cgroups.ts';

const root = '/sys/fs/cgroup';
const isVersion2 = (): boolean => existsSync(`${root}/cgroup.controllers`);
const weightUnderLoad = 30;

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

/** The clusters' own programs lie outside their cgroups, and wake up at any moment. They get what a load leaves idle. */
function setWeight(parents: string[], factor: number): void {
  for (const parent of parents) {
    const [file, usual] = isVersion2() ? [`${parent}/cpu.weight`, 100] : [`cpu/${parent}/cpu.shares`, 1024];
    try {
      writeFileSync(join(root, file), String(usual * factor));
    } catch {
      // The cluster is being made or removed, and so has no load.
    }
  }
}

/** `parents` gives the cgroup of each of the lab's clusters. Pods on other machines leave the generator as it is. */
export function coreSeparator(parents: () => string[], env: Environment): LocalPods['separateCores'] {
  const processesOf = (pods: RunningPod[]): string[] => {
    return pods.flatMap(({ metadata: { uid = '' }, status }) =>
      parents().flatMap((parent) =>
        processesIn(join(root, isVersion2() ? '' : 'cpu', podCgroup(parent, uid, status?.qosClass ?? ''))),
      ),
    );
  };
  // A process may end before its turn.
  const script = 'cores=$1; shift; for pid; do taskset -a -c -p "$cores" "$pid" || [ ! -d "/proc/$pid" ] || exit; done';
  const confine = (cores: number[], pids: string[]): Promise<string> =>
    executeBriefly(['/bin/sh', '-c', script, 'sh', cores.join(), ...pids], { env, label: 'taskset' });

  let loads = 0;

  return async (generators, loaded, signal) => {
    const halves = halvesOf(/^Cpus_allowed_list:\s*(\S+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] ?? '0');
    const underLoad = processesOf(loaded);
    if (!halves || underLoad.length === 0) return;
    await Promise.all([confine(halves[0], processesOf(generators)), confine(halves[1], underLoad)]);
    if (signal.aborted) return;
    setWeight(parents(), weightUnderLoad);
    loads++;
    signal.addEventListener('abort', () => --loads === 0 && setWeight(parents(), 1));
  };
}
