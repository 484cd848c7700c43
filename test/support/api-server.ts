// A real etcd and kube-apiserver on loopback, with the lab's own flags. It needs no root.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Kube } from '../../src/kube/client.ts';
import type { Credentials } from '../../src/kube/kubeconfig.ts';
import { type KubeObject, namespaces, resource } from '../../src/kube/objects.ts';
import { install } from '../../src/local-hub/install.ts';
import type { Identity } from '../../src/local-hub/lab/cluster/certificates.ts';
import {
  apiServer,
  apiServerReady,
  controllerManager,
  etcd,
  writeKeys,
} from '../../src/local-hub/lab/cluster/control-plane.ts';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureServerTools } from '../../src/local-hub/tools/toolbox.ts';
import { launch, type ProgramSpec, type Running } from '../../src/system/daemon.ts';
import { freePort } from '../../src/system/ports.ts';
import { until } from '../../src/system/wait.ts';

export type ApiServer = {
  kube: Kube;
  credentials: Credentials;
  kubeconfigPath: string;
  /** Signs in as someone else, who has no rights until the test binds a role. */
  credentialsFor(identity: Identity): Promise<Credentials>;
  /** Kills the API server and starts it again, on the same port and data. */
  restart(): Promise<void>;
  stop(): Promise<void>;
};

export type ApiServerOptions = {
  crds?: object[];
  /** Adds kube-controller-manager, without which namespaces never go and nothing is garbage-collected. */
  controllers?: boolean;
};

export async function startApiServer({ crds = [], controllers = false }: ApiServerOptions = {}): Promise<ApiServer> {
  const tools = await ensureServerTools(labSettings(process.env), () => undefined);
  const folder = await mkdtemp(join(tmpdir(), 'petri-api-'));
  const port = await freePort();
  const plane = { folder, address: '127.0.0.1', port, serviceRange: '10.96.0.0/16', serviceAddress: '10.96.0.1' };
  const { admin, authority } = await writeKeys(plane);
  const kube = new Kube(admin);
  const died = new AbortController();
  const running = new Set<Running>();

  function start({ program, args, env }: ProgramSpec): Running {
    // A test worker that is killed takes its servers with it.
    const tied = process.platform === 'linux' ? ['setpriv', '--pdeathsig', 'KILL'] : [];
    const started = launch({
      label: program,
      argv: [...tied, tools.path(program), ...args],
      env: { PATH: process.env.PATH, ...env },
      cwd: folder,
      logFile: join(folder, `${program}.log`),
    });
    running.add(started);
    void started.ended.then((message) => running.has(started) && died.abort(new Error(message)));
    return started;
  }

  async function kill(program: Running): Promise<void> {
    running.delete(program);
    program.child.kill('SIGKILL');
    await program.ended;
  }

  async function stop(): Promise<void> {
    kube.close();
    await Promise.all([...running].map(kill));
    await rm(folder, { recursive: true, force: true });
  }

  const serverSpec = apiServer(plane, {
    // The `kubernetes` Service cannot point at loopback.
    'endpoint-reconciler-type': 'none',
    ...(!controllers && { 'disable-admission-plugins': 'ServiceAccount' }),
  });
  start(etcd());
  let server = start(serverSpec);
  try {
    const { signal } = died;
    await apiServerReady(kube, signal);
    await until('the default namespace', async () => !!(await kube.get(namespaces, { name: 'default' })), { signal });
    await install(kube, crds as KubeObject[], signal);
    if (controllers) {
      start(controllerManager());
      const account = () => kube.get(resource('v1', 'ServiceAccount'), { namespace: 'default', name: 'default' });
      await until('the controllers', async () => !!(await account()), { signal });
    }
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    kube,
    credentials: admin,
    kubeconfigPath: join(folder, 'admin.kubeconfig'),
    credentialsFor: async (identity) => ({ ...admin, ...(await authority.client(identity)) }),
    async restart() {
      await kill(server);
      server = start(serverSpec);
      await apiServerReady(kube, died.signal);
    },
    stop,
  };
}
