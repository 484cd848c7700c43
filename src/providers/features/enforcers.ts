// Kubernetes has no API that says whether NetworkPolicy is enforced, so Petri looks for the programs known to do it.
import type { Kube } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { keyOf, type KubeObject, resource } from '../../kube/objects.ts';
import { nodes } from './addons.ts';

type Container = { name: string; image?: string; args?: string[] };
type DaemonSet = KubeObject & {
  spec: { template: { spec: { containers: Container[] } } };
  status?: { desiredNumberScheduled?: number; numberReady?: number };
};

export type Enforcer = { state: 'running' } | { state: 'starting'; name: string } | { state: 'absent'; cause: string };

const daemonSets = resource<DaemonSet>('apps/v1', 'DaemonSet');

/** By container name, which survives a mirror's renaming of images. GKE's Dataplane V2 runs `cilium-agent`. */
const alwaysEnforcing = new Set([
  'antrea-agent',
  'azure-npm',
  'calico-node',
  'cilium-agent',
  'kube-network-policies',
  'ovn-controller',
  'ovnkube-controller',
  'ovnkube-node',
  'weave-npc',
]);

/** The image of kindnet in Kind 0.24, the first release that enforces policies. */
const firstEnforcingKindnet = 20240813;

function enforces({ name, image = '', args = [] }: Container): boolean {
  if (name === 'aws-eks-nodeagent') return args.includes('--enable-network-policy=true');
  if (name === 'kube-router') return !args.includes('--run-firewall=false');
  if (name === 'kindnet-cni') return Number(/:v(\d{8})-/.exec(image)?.[1] ?? Infinity) >= firstEnforcingKindnet;
  return alwaysEnforcing.has(name) || image.includes('/kube-network-policies:');
}

export async function findEnforcer(cluster: Kube): Promise<Enforcer> {
  try {
    const found = (await cluster.list(daemonSets)).filter(
      // GKE keeps a DaemonSet for Calico that selects no node unless Calico is turned on.
      ({ spec, status }) => status?.desiredNumberScheduled && spec.template.spec.containers.some(enforces),
    );
    // A large shared cluster nearly always has a node that is joining or leaving, and such a node runs no new pod.
    if (found.some(({ status }) => status?.numberReady)) return { state: 'running' };
    if (found[0]) return { state: 'starting', name: keyOf(found[0].metadata) };
    if (await isEnforcingK3s(cluster)) return { state: 'running' };
    return { state: 'absent', cause: 'the cluster runs no network plugin that is known to enforce policies' };
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return {
      state: 'absent',
      cause: 'Petri may not list DaemonSets and Nodes, so cannot tell whether the cluster enforces policies',
    };
  }
}

/** K3s enforces policies in its own process, and records its arguments on each Node. */
async function isEnforcingK3s(cluster: Kube): Promise<boolean> {
  const args = (await cluster.list(nodes)).flatMap(({ metadata }) => metadata.annotations?.['k3s.io/node-args'] ?? []);
  return args.length > 0 && !args.some((each) => each.includes('--disable-network-policy'));
}
