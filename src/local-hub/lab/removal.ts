// The one way that a lab goes, whether its supervisor is ending it or died long ago: by the state folder's records.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { Environment } from '../../system/environment.ts';
import { messageOf } from '../../system/errors.ts';
import { unlessAbsent } from '../../system/files.ts';
import { bootId, kill, ownNetworkNamespace } from '../../system/process-identity.ts';
import { executeBriefly } from '../../system/process.ts';
import { systemFolders } from '../../system/programs.ts';
import { until } from '../../system/wait.ts';
import type { Removal } from '../backend.ts';
import { isRoot, removeAsOwner } from '../rootless.ts';
import type { LabSettings } from '../settings.ts';
import { removeCgroupScript, restoreRootScript } from './cluster/cgroups.ts';
import type { LabFolder, NetworkRecord } from './folder.ts';

/** Removal installs nothing: it uses the programs that made the lab, or else the system's. */
function removalEnvironment({ hostEnv }: LabSettings, state: LabFolder): Environment {
  return state.environment.read() ?? { PATH: systemFolders(hostEnv).join(':') };
}

/** Never rejects: what stays is named, and keeps its record. */
export async function removeLab(settings: LabSettings, state: LabFolder): Promise<Removal> {
  const env = removalEnvironment(settings, state);
  const receipt: Removal = { removed: [], leftovers: [] };
  async function attempt(what: string, remove: () => Promise<unknown>): Promise<void> {
    try {
      await remove();
      receipt.removed.push(what);
    } catch (error) {
      receipt.leftovers.push(`${what}: ${messageOf(error)}`);
    }
  }

  if (!existsSync(state.lab)) return receipt;
  await Promise.all(
    state
      .slots()
      .map((slot) =>
        attempt(`cluster ${state.cluster(slot).read()?.name ?? slot}`, () => removeCluster(state, slot, env)),
      ),
  );
  const network = state.network.read();
  if (network)
    await attempt(`network ${network.range}`, () => removeNetwork(network, env).then(() => rm(state.network.path)));
  if (receipt.leftovers.length > 0) return receipt;
  await attempt(`folder ${state.lab}`, async () => {
    const idle = state.idleControllers.read();
    if (idle && isRoot()) await executeBriefly(['/bin/sh', '-c', restoreRootScript(idle)], { env });
    await rm(state.lab, { recursive: true, force: true, maxRetries: 3 });
  });
  return receipt;
}

export async function removeCluster(state: LabFolder, slot: number, env: Environment): Promise<void> {
  const file = state.cluster(slot);
  const record = file.read();
  // The kernel lets a namespace's first process end only after every other one has. Their mounts go with them.
  if (record?.init) await kill(record.init);
  await Promise.all([
    // systemd has removed the scope of a supervisor without root that has died, and the cgroups in it.
    record && isRoot() && removeCgroups(record.cgroup, env),
    removeAsOwner(state.clusterFolder(slot), env),
  ]);
  await rm(file.path, { force: true });
}

function removeCgroups(name: string, env: Environment): Promise<void> {
  const argv = ['unshare', '--mount', '/bin/sh', '-ec', removeCgroupScript(name)];
  // A cgroup stays busy for a moment after its last process.
  return until(`cgroup ${name} to empty`, () => executeBriefly(argv, { env, label: 'rmdir' }).then(() => true), {
    timeoutMs: 60_000,
  });
}

async function removeNetwork(record: NetworkRecord, env: Environment): Promise<void> {
  const { link, range, metric, init } = record;
  const enter = link === undefined ? undefined : hostNamespaceOf(record);
  const ip = (...args: string[]): Promise<string> =>
    executeBriefly([...(enter ?? []), 'ip', ...args], { env, label: 'ip' });
  // The kernel may be removing the link too, so what counts is whether it is there afterwards.
  const linkGone = async (): Promise<boolean> => {
    await ip('link', 'delete', String(link)).catch(() => undefined);
    return !(await ip('-oneline', 'link', 'show')).includes(`: ${link}@`);
  };
  await Promise.all([init && kill(init), enter && until(`link ${link} to go`, linkGone, { timeoutMs: 10_000 })]);
  if (!enter) return;
  const routes = await ip('-4', 'route', 'show', 'table', 'all', 'type', 'unreachable');
  if (routes.includes(`${range} metric ${metric}`))
    await ip('route', 'delete', 'unreachable', range, 'metric', String(metric));
}

/** The command that enters the namespace in which the lab was started, or undefined if that has gone, with all in it. */
function hostNamespaceOf({ hostNamespace, boot }: NetworkRecord): string[] | undefined {
  if (boot !== bootId()) return undefined;
  if (hostNamespace === ownNetworkNamespace()) return [];
  const named = (unlessAbsent(() => readdirSync('/run/netns')) ?? []).map((name) => `/run/netns/${name}`);
  const held = readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? [`/proc/${name}/ns/net`] : []));
  const found = [...named, ...held].find(
    (path) => existsSync(path) && unlessAbsent(() => statSync(path).ino) === hostNamespace,
  );
  return found ? ['nsenter', `--net=${found}`] : undefined;
}
