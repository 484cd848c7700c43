import type { Kube } from '../kube/client.ts';
import { type KubeObject, resource } from '../kube/objects.ts';
import type { Connection } from '../kube/transport.ts';
import type { ClusterAccess, Provider } from './provider.ts';

type Node = KubeObject & { status?: { addresses?: { type: string; address: string }[] } };

/** For a provider that makes nothing: the run's namespaces on the hub are the operator's own work. */
export const makesNothing = {
  ownsCluster: false,
  leaksResources: () => false,
  preview: async () => [],
  create: async () => undefined,
  delete: async () => undefined,
  list: async () => [],
  watch: () => undefined,
} satisfies Partial<Provider>;

export function hubProvider(hub: Kube, connection: Connection, configuredAddress: string | undefined): Provider {
  async function nodeAddress(): Promise<string> {
    for await (const { items } of hub.pages(resource<Node>('v1', 'Node'))) {
      const found = items.flatMap(({ status }) => status?.addresses ?? []).find(({ type }) => type === 'InternalIP');
      if (found) return found.address;
    }
    throw new Error("no node of the hub has an internal address; set hub.address in the operator's configuration");
  }

  let known = { address: configuredAddress, until: configuredAddress ? Infinity : 0 };
  return {
    ...makesNothing,
    clusterName: () => 'hub',
    check: async () => [],
    async observe() {
      // Nodes come and go, so one's address is trusted for a minute.
      if (Date.now() > known.until) known = { address: await nodeAddress(), until: Date.now() + 60_000 };
      // Pods sign in with their own account, so these credentials are empty.
      const access: ClusterAccess = {
        connection,
        credentials: { server: 'https://kubernetes.default.svc' },
        address: known.address ?? '',
      };
      return { kind: 'ready', access };
    },
  };
}
