// What providers do inside a target cluster, once its API server answers.
import { isIP } from 'node:net';
import { Kube } from '../kube/client.ts';
import type { Credentials } from '../kube/kubeconfig.ts';
import { type KubeObject, type ObjectMeta, resource, secrets, secretValue } from '../kube/objects.ts';
import type { Connection } from '../kube/transport.ts';
import { within } from '../system/wait.ts';
import { TerminalError } from './provider.ts';

type Node = KubeObject & {
  status?: { addresses?: { type: string; address: string }[]; conditions?: { type: string; status: string }[] };
};
type EndpointSlice = KubeObject & { endpoints?: { addresses: string[] }[]; ports?: { port: number }[] };

export type AddressType = 'InternalIP' | 'ExternalIP';

export const rbac = 'rbac.authorization.k8s.io';

/** A cluster that is still booting may drop packets, and must not hold up a reconcile for long. */
const timeoutMs = 10_000;

export async function inside<T>(connection: Connection, work: (kube: Kube) => Promise<T>): Promise<T> {
  const kube = new Kube(connection);
  return within(timeoutMs, connection.server, work(kube)).finally(() => kube.close());
}

/** The address of each Ready node, workers first. */
export async function nodeAddresses(kube: Kube, type: AddressType = 'InternalIP'): Promise<string[]> {
  const nodes = await kube.list(resource<Node>('v1', 'Node'));
  const controls = ({ metadata }: Node): number =>
    Number(metadata.labels?.['node-role.kubernetes.io/control-plane'] !== undefined);
  return nodes
    .filter(({ status }) => status?.conditions?.some((each) => each.type === 'Ready' && each.status === 'True'))
    .sort((a, b) => controls(a) - controls(b))
    .flatMap(({ status }) => status?.addresses?.find((each) => each.type === type)?.address ?? []);
}

export function isLoopback(server: string): boolean {
  return /^(localhost\.?|.*\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/.test(new URL(server).hostname);
}

export async function apiServerEndpoints(kube: Kube): Promise<{ address: string; port?: number }[]> {
  const slices = resource<EndpointSlice>('discovery.k8s.io/v1', 'EndpointSlice');
  const slice = await kube.get(slices, { namespace: 'default', name: 'kubernetes' });
  const addresses = slice?.endpoints?.flatMap((each) => each.addresses) ?? [];
  return addresses.map((address) => ({ address, port: slice?.ports?.[0]?.port }));
}

/** Loopback means something else in every pod, so it gives way to the address that the API server advertises. */
export async function reachableFromPods(kube: Kube, credentials: Credentials): Promise<Credentials> {
  if (!isLoopback(credentials.server)) return credentials;
  const [{ address, port } = {}] = await apiServerEndpoints(kube);
  const server = address && port && `https://${isIP(address) === 6 ? `[${address}]` : address}:${port}`;
  if (server && !isLoopback(server)) return { ...credentials, server };
  throw new TerminalError(
    `the kubeconfig's server is ${credentials.server}, which the hub's pods cannot reach, and the cluster advertises no other address`,
  );
}

/** A ServiceAccount, and the Secret that Kubernetes fills with its token. The token lasts as long as the account. */
export function accountObjects(metadata: ObjectMeta): KubeObject[] {
  const annotations = { ...metadata.annotations, 'kubernetes.io/service-account.name': metadata.name };
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata, automountServiceAccountToken: false },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { ...metadata, annotations },
      type: 'kubernetes.io/service-account-token',
    },
  ];
}

export async function accountToken(kube: Kube, account: ObjectMeta): Promise<string | undefined> {
  return secretValue(await kube.get(secrets, account), 'token');
}

/** Binds a Role within `metadata.namespace`, or a ClusterRole everywhere if there is none. */
export function binding(metadata: ObjectMeta, role: string, account: ObjectMeta): KubeObject {
  const kind = metadata.namespace ? 'Role' : 'ClusterRole';
  return {
    apiVersion: `${rbac}/v1`,
    kind: `${kind}Binding`,
    metadata,
    roleRef: { apiGroup: rbac, kind, name: role },
    subjects: [{ kind: 'ServiceAccount', name: account.name, namespace: account.namespace }],
  };
}
