// A port on loopback that leads to a Service of a run's target, through the target's API server.
import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { Kube } from '../kube/client.ts';
import { libraryConfig } from '../kube/connect.ts';
import { formatKubeconfig } from '../kube/kubeconfig.ts';
import { keyOf, type KubeObject, type Ref, resource } from '../kube/objects.ts';
import { chosenKubeconfig } from '../kube/user-kubeconfig.ts';
import { chooseService, type ServicePort, services } from '../providers/services.ts';
import { InputError } from '../system/errors.ts';
import { noHub, openHub } from './hub.ts';
import type { ServiceOptions } from './library/types.ts';
import { findExperiment } from './records.ts';
import type { Session } from './session.ts';
import { targetAccess } from './target-access.ts';

type EndpointSlice = KubeObject & {
  ports?: ServicePort[];
  endpoints?: { conditions?: { ready?: boolean }; targetRef?: { name: string } }[];
};

export type Forward = { url: string; close(): Promise<void> };

export async function forwardService(
  session: Session,
  run: string,
  name: string,
  options: ServiceOptions,
): Promise<Forward> {
  const { PortForward } = await import('@kubernetes/client-node');
  const hub = await openHub(session);
  if (!hub) throw await noHub(session);
  const server = createServer({ pauseOnConnect: true });
  const sockets = new Set<Socket>();
  let cluster = hub.kube;
  async function close(): Promise<void> {
    server.close();
    for (const socket of sockets) socket.destroy();
    cluster.close();
    await hub?.close();
  }

  try {
    const access = await targetAccess(hub, await findExperiment(hub, run, session), options.target);
    const { namespace = access.namespace } = options;
    const credentials = access.credentials && hub.routed(access.credentials);
    const config = await libraryConfig(
      credentials ? formatKubeconfig('target', credentials) : chosenKubeconfig(session),
    );
    if (credentials) cluster = new Kube(credentials);
    const port = await portOf(cluster, { namespace, name }, options.port);
    const forwarder = new PortForward(config);

    async function relay(socket: Socket): Promise<void> {
      // Looked up for each connection, since pods come and go.
      const backend = await readyBackend(cluster, { namespace, name }, port);
      const opened = await forwarder.portForward(namespace, backend.pod, [backend.port], socket, null, socket);
      const tunnel = typeof opened === 'function' ? opened() : opened;
      tunnel?.addEventListener('close', () => socket.end());
      if (socket.destroyed) tunnel?.close();
      socket.once('close', () => tunnel?.close()).resume();
    }

    server.on('connection', (socket) => {
      sockets.add(socket.on('error', () => undefined).once('close', () => sockets.delete(socket)));
      relay(socket).catch(() => socket.resetAndDestroy());
    });
    hub.lost.addEventListener('abort', () => void close());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function portOf(cluster: Kube, { namespace, name }: Ref, port: ServiceOptions['port']): Promise<ServicePort> {
  const chosen = chooseService(await cluster.list(services, { namespace }), { service: name, port: port?.toString() });
  if ('problem' in chosen) throw new InputError(`In the namespace ${namespace}, ${chosen.problem}`);
  return chosen.port;
}

async function readyBackend(cluster: Kube, ref: Ref, wanted: ServicePort): Promise<{ pod: string; port: number }> {
  const selection = { namespace: ref.namespace, labelSelector: `kubernetes.io/service-name=${ref.name}` };
  for (const slice of await cluster.list(resource<EndpointSlice>('discovery.k8s.io/v1', 'EndpointSlice'), selection)) {
    const port = slice.ports?.find(({ name = '' }) => name === (wanted.name ?? ''))?.port;
    const pod = slice.endpoints?.find(({ conditions }) => conditions?.ready)?.targetRef?.name;
    if (port && pod) return { pod, port };
  }
  throw new Error(`the Service ${keyOf(ref)} has no ready pod`);
}
