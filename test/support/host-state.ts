// Everything on the host that a lab could change, for comparing before and after.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureTools } from '../../src/local-hub/tools/toolbox.ts';
import { executeBriefly } from '../../src/system/process.ts';

export type HostState = Record<
  'processes' | 'mounts' | 'links' | 'addresses' | 'routes' | 'namespaces' | 'firewall' | 'cgroups' | 'sysctls',
  string[]
>;

// Counters and random numbers, which change by themselves; and switches that act when read or written.
const unsteady =
  /^(fs\/(dentry-state|file-nr|inode-nr|inode-state|aio-nr|quota|binfmt_misc)|kernel\/(random|ns_last_pid|pty\/nr|perf_event_max_sample_rate|tainted|hung_task_detect_count)|net\/netfilter\/nf_conntrack_count|vm\/stat_refresh)/;

/** With `stateDir`, also finds that lab's programs on the host itself: they all work in that folder. */
export async function hostState(stateDir?: string): Promise<HostState> {
  const tools = await ensureTools(labSettings(process.env), () => undefined);
  const lines = async (program: string, ...args: string[]) =>
    (await executeBriefly([tools.path(program), ...args], { env: tools.env })).split('\n').filter(Boolean);
  const untimed = (line: string) => line.replace(/(expires|valid_lft|preferred_lft) \d+sec/g, '$1');
  const all = processes();
  const own = readlinkSync('/proc/self/ns/net');
  const rules = [...(await lines('iptables-save')), ...(await lines('ip6tables-save'))];
  return {
    processes: all
      .filter(({ network, cwd }) => network !== own || (stateDir !== undefined && cwd.startsWith(stateDir)))
      .map(({ pid, name }) => `${pid} ${name}`),
    mounts: read('/proc/self/mounts').split('\n'),
    links: await lines('ip', '-oneline', 'link', 'show'),
    addresses: (await lines('ip', '-oneline', 'address', 'show')).map(untimed),
    routes: [...(await lines('ip', 'route', 'show', 'table', 'all')), ...(await lines('ip', 'rule'))].map(untimed),
    namespaces: [...new Set(all.map(({ network }) => network)), ...(await lines('ip', 'netns', 'list'))],
    firewall: rules.filter((line) => !line.startsWith('#')).map((line) => line.replace(/ \[\d+:\d+\]$/, '')),
    cgroups: cgroups('/sys/fs/cgroup'),
    sysctls: sysctls(''),
  };
}

/** Empty where nothing differs; otherwise a line for each thing that came or went. */
export function hostChanges(before: HostState, after: HostState): string[] {
  return (Object.keys(before) as (keyof HostState)[]).flatMap((kind) => {
    const [was, is] = [new Set(before[kind]), new Set(after[kind])];
    return [
      ...after[kind].filter((line) => !was.has(line)).map((line) => `${kind}: + ${line}`),
      ...before[kind].filter((line) => !is.has(line)).map((line) => `${kind}: - ${line}`),
    ];
  });
}

function processes() {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const [network, cwd] = [readlinkSync(`/proc/${pid}/ns/net`), readlinkSync(`/proc/${pid}/cwd`)];
        return [{ pid, network, cwd, name: read(`/proc/${pid}/comm`) }];
      } catch {
        return [];
      }
    });
}

/** Each hierarchy's top level. Deeper down, the machine's own services come and go, so only Kubernetes' names count. */
function cgroups(folder: string, depth = 0): string[] {
  const isHierarchy = entries(folder).some(({ name }) => name === 'cgroup.procs');
  const below = entries(folder)
    .filter((entry) => entry.isDirectory())
    .flatMap(({ name }) => cgroups(join(folder, name), isHierarchy ? depth + 1 : 0));
  const handedDown = depth === 0 ? read(join(folder, 'cgroup.subtree_control')) : '';
  return depth <= 1 || /petri|kubepods|k8s\.io/.test(folder) ? [`${folder} ${handedDown}`.trim(), ...below] : below;
}

function sysctls(path: string): string[] {
  return entries(join('/proc/sys', path)).flatMap((entry) => {
    const name = join(path, entry.name);
    if (unsteady.test(name)) return [];
    return entry.isDirectory() ? sysctls(name) : [`${name} = ${read(join('/proc/sys', name))}`];
  });
}

function entries(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

function read(file: string): string {
  try {
    return readFileSync(file, 'utf8').trim();
  } catch {
    return '';
  }
}
