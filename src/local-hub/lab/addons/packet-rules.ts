// The iptables rules that hand a node's new connections to kube-network-policies. The program's own rules need the
// `queue` statement of nftables, which some kernels lack.
import { isIPv4 } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Kube } from '../../../kube/client.ts';
import { keyOf, type KubeObject, type Resource, resource } from '../../../kube/objects.ts';
import { watch } from '../../../kube/watch.ts';
import { networkPolicies } from '../../../providers/isolation.ts';
import { messageOf } from '../../../system/errors.ts';
import type { AddonContext } from './context.ts';

export type Pod = KubeObject & { spec?: { hostNetwork?: boolean }; status?: { podIP?: string; phase?: string } };
export type Policy = KubeObject & { spec?: { policyTypes?: string[] } };

export const queueNumber = 100;

const newPodsChain = 'PETRI-NEW-PODS';
const newConnections = 'FORWARD -m conntrack ! --ctstate ESTABLISHED,RELATED';

// FORWARD comes after a Service's address has become a pod's, and leaves out the node's own traffic: probes, DNS and the
// API server. A packet that is accepted in the mangle table still meets kube-proxy's rules in the filter table.
const forwardRules = [
  `${newConnections} -j ${newPodsChain}`,
  `${newConnections} -j NFQUEUE --queue-num ${queueNumber}`,
];

function mangle(...lines: string[]): string {
  return ['*mangle', ...lines, 'COMMIT', ''].join('\n');
}

/** Input for `iptables-restore --noflush`, which empties only a chain that the input declares. */
export const queueRules = mangle(`:${newPodsChain} - [0:0]`, ...forwardRules.map((rule) => `-A ${rule}`));
export const withoutQueueRules = mangle(...forwardRules.map((rule) => `-D ${rule}`));

/**
 * A container starts about a second before its pod's address is in the API, and the enforcer would take the pod for an
 * outsider that no egress policy binds. While a pod without an address may have such a policy, these rules drop new
 * connections from unknown pod addresses. TCP tries again a second later.
 */
export function newPodRules(podRange: string, pods: Pod[], policies: Policy[]): string {
  const limited = new Set(
    policies.filter(({ spec }) => spec?.policyTypes?.includes('Egress')).map(({ metadata }) => metadata.namespace),
  );
  const live = pods.filter(
    ({ spec, status }) => !spec?.hostNetwork && status?.phase !== 'Succeeded' && status?.phase !== 'Failed',
  );
  const declaration = `:${newPodsChain} - [0:0]`;
  if (!live.some(({ metadata, status }) => !status?.podIP && limited.has(metadata.namespace)))
    return mangle(declaration);
  const known = live.map(({ status }) => status?.podIP ?? '').filter((address) => isIPv4(address));
  return mangle(
    declaration,
    ...known.sort().map((address) => `-A ${newPodsChain} -s ${address} -j RETURN`),
    `-A ${newPodsChain} -s ${podRange} -j DROP`,
  );
}

/** Keeps `newPodRules` current until the cluster ends. Resolves once the rules have first been written. */
export function followNewPods(
  { node, signal, log }: AddonContext,
  restore: (rules: string) => Promise<unknown>,
): Promise<void> {
  return new Promise((resolve, reject) => {
    let pods: Pod[] | undefined;
    let policies: Policy[] | undefined;
    let written = '';
    let turn = Promise.resolve();

    async function write(): Promise<void> {
      if (!pods || !policies || signal.aborted) return;
      const rules = newPodRules(node.facts.addresses.podRange, pods, policies);
      if (rules !== written) await restore(rules);
      written = rules;
      resolve();
    }

    function update(): void {
      turn = turn.then(write).catch((error: unknown) => {
        if (signal.aborted) return;
        log(`could not update the rules for new pods on ${node.facts.name}: ${messageOf(error)}`);
        sleep(1000, undefined, { signal }).then(update, () => undefined);
      });
    }

    void Promise.all([
      watchAll(node.kube, resource<Pod>('v1', 'Pod'), signal, (all) => ((pods = all), update())),
      watchAll<Policy>(node.kube, networkPolicies as Resource<Policy>, signal, (all) => ((policies = all), update())),
    ]).then(() => reject(signal.reason));
  });
}

/** Gives `changed` every object of the kind, after each list and each change. */
function watchAll<T extends KubeObject>(
  kube: Kube,
  kind: Resource<T>,
  signal: AbortSignal,
  changed: (objects: T[]) => void,
): Promise<void> {
  const objects = new Map<string, T>();
  let listing = true;
  return watch(kube, kind, { signal }, (event) => {
    if (event.type === 'listing') objects.clear();
    if (event.type === 'listing' || event.type === 'synced') listing = event.type === 'listing';
    if (event.type === 'changed') objects.set(keyOf(event.object.metadata), event.object);
    if (event.type === 'deleted') objects.delete(keyOf(event.object.metadata));
    if (!listing) changed([...objects.values()]);
  });
}
