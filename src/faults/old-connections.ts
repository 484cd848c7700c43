// A connection that was opened before the proxy was put in bypasses it. Nothing unprivileged can close such a
// connection, so the pods that hold one are replaced, as a rollout would replace them.
import type { Kube } from '../kube/client.ts';
import { type KubeObject, pathOf, resource } from '../kube/objects.ts';
import { unprivileged, workloadOf } from '../kube/pods.ts';
import type { Service } from './proxy.ts';
import { FaultRefused, isRunning, type LiveSubject, type Pod, pods, troubleOf } from './subjects.ts';

type Replicated = KubeObject & {
  spec?: { replicas?: number };
  status?: { readyReplicas?: number; desiredNumberScheduled?: number; numberReady?: number };
};

const replicatedKinds = ['Deployment', 'StatefulSet', 'DaemonSet'];

/** The pause lets every node route new connections to the proxy. */
const listPeers = `sleep 1; netstat -tn | awk -v ports=" $0 " '$6 == "ESTABLISHED" {
  sub(/.*:/, "", $4); sub(/:[0-9]+$/, "", $5); sub(/^::ffff:/, "", $5); if (index(ports, " " $4 " ")) print $5
}' | sort -u >/dev/termination-log`;

type Request = {
  /** The copy of the Service, which selects the Service's own pods. */
  direct: Service;
  proxy: Pod;
  busybox: string;
  /** What the run deployed on this cluster. No other pod is replaced. */
  deployed: LiveSubject[];
};

/** Throws until it has nothing more to wait for, and is safe to repeat. */
export async function replaceOldClients(cluster: Kube, { direct, proxy, busybox, deployed }: Request): Promise<void> {
  const { namespace } = direct.metadata;
  const labelSelector = Object.entries(direct.spec.selector ?? {})
    .map((pair) => pair.join('='))
    .join(',');
  const servers = (await cluster.list(pods, { namespace, labelSelector })).filter(isRunning);
  const container = { name: `petri-peers-${proxy.metadata.uid?.slice(0, 8)}`, image: busybox };
  const looks = await Promise.all(servers.map((pod) => peersOf(cluster, pod, direct, container)));
  const pending = servers.find((_, index) => !looks[index]);
  if (pending) throw new Error(`listing the connections of Pod ${pending.metadata.name}${troubleOf(pending)}`);

  const workloads = deployed.filter(({ kind }) => replicatedKinds.includes(kind));
  const namespaces = [...new Set(workloads.map((each) => each.namespace))];
  const own = (await Promise.all(namespaces.map((each) => cluster.list(pods, { namespace: each }))))
    .flat()
    .filter((pod) => workloads.some((each) => isSame(each, workloadOf(pod))));
  const clients = own.filter(
    ({ metadata, status }) =>
      !servers.some((server) => server.metadata.uid === metadata.uid) &&
      looks.some(
        (look) =>
          look &&
          Date.parse(metadata.creationTimestamp ?? '') <= look.at &&
          status?.podIPs?.some(({ ip }) => look.peers.includes(ip)),
      ),
  );
  await Promise.all(clients.map(({ metadata }) => cluster.remove(pods, metadata, { uid: metadata.uid }, 1)));
  const waitedFor = clients.map(workloadOf)[0] ?? (await firstUnready(cluster, workloads));
  if (waitedFor) throw new Error(`waiting for ${waitedFor.kind} ${waitedFor.name} to connect through the proxy`);
}

function isSame(a: LiveSubject, b: { kind: string; name: string; namespace?: string }): boolean {
  return a.kind === b.kind && a.name === b.name && a.namespace === b.namespace;
}

/** The addresses that are connected to a pod's ports of the Service, as an ephemeral container finds them. */
async function peersOf(
  cluster: Kube,
  pod: Pod,
  direct: Service,
  container: { name: string; image: string },
): Promise<{ peers: string[]; at: number } | undefined> {
  const ended = pod.status?.ephemeralContainerStatuses?.find(({ name }) => name === container.name)?.state?.terminated;
  if (ended?.exitCode) throw new FaultRefused(`the connections of Pod ${pod.metadata.name} could not be listed`);
  if (ended) return { peers: (ended.message ?? '').split('\n'), at: Date.parse(ended.startedAt ?? '') };
  if (pod.spec?.ephemeralContainers?.some(({ name }) => name === container.name)) return undefined;
  const declared = pod.spec?.containers?.flatMap(({ ports = [] }) => ports) ?? [];
  const ports = direct.spec.ports?.map(
    ({ port, targetPort = port }) => declared.find(({ name }) => name === targetPort)?.containerPort ?? targetPort,
  );
  const command = ['sh', '-c', listPeers, ports?.join(' ')];
  await cluster.transport.json({
    method: 'PATCH',
    path: `${pathOf(pods, pod.metadata)}/ephemeralcontainers`,
    contentType: 'application/strategic-merge-patch+json',
    body: {
      spec: {
        ephemeralContainers: [
          { ...container, command, imagePullPolicy: 'IfNotPresent', securityContext: unprivileged },
        ],
      },
    },
  });
  return undefined;
}

async function firstUnready(cluster: Kube, workloads: LiveSubject[]): Promise<LiveSubject | undefined> {
  const listed = await Promise.all(
    workloads.map(({ kind, name, namespace }) =>
      cluster.list(resource<Replicated>('apps/v1', kind), { namespace, fieldSelector: `metadata.name=${name}` }),
    ),
  );
  return workloads.find((_, index) =>
    listed[index]?.some(
      ({ spec, status = {} }) =>
        (status.readyReplicas ?? status.numberReady ?? 0) < (spec?.replicas ?? status.desiredNumberScheduled ?? 0),
    ),
  );
}
