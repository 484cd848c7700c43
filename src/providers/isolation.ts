// What keeps one run's pods on the hub's nodes from reaching or starving another's.
import { isIP } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import type { OperatorConfig } from '../api/config/config.ts';
import { group, labels, type Owner, shortHash } from '../api/names.ts';
import type { Kube } from '../kube/client.ts';
import { type KubeObject, resource } from '../kube/objects.ts';
import { apiServerEndpoints } from './inside.ts';
import type { Place } from './secrets-grant.ts';

type Requirement = { key: string; operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist'; values?: string[] };
type Selector = { matchLabels?: Record<string, string>; matchExpressions?: Requirement[] };
type Policy = KubeObject & { spec: { podSelector: Selector; policyTypes?: string[]; ingress?: object[] } };
type Node = KubeObject & {
  spec?: { podCIDRs?: string[] };
  status?: { addresses?: { type: string; address: string }[] };
};

export const networkPolicies = resource<Policy>('networking.k8s.io/v1', 'NetworkPolicy');

/** The name of each of a namespace's three objects. */
const name = 'petri-isolation';

/** On Petri's own NetworkPolicies. */
export const isolationLabel = `${group}/isolation`;

/** On the namespaces of a run that borrows a cluster from the Experiment of this name. */
export function borrowerLabel(lender: string): Record<string, string> {
  return { [`${group}/borrows-${shortHash(lender)}`]: 'true' };
}

/** `ranges` may reach the pods too. Namespaces that belong to no run, such as the hub's monitoring, always may. */
export function isolationObjects(config: OperatorConfig, owner: Owner, place: Place, ranges: string[]): KubeObject[] {
  const { networkPolicy, allowFrom, quota, defaultRequests } = config.policy.isolation;
  const metadata = { ...place, name, labels: { ...place.labels, [isolationLabel]: 'true' } };
  const namespaceSelectors: Selector[] = [
    { matchLabels: { [labels.uid]: owner.uid } },
    { matchLabels: { [labels.namespace]: owner.namespace, ...borrowerLabel(owner.name) } },
    { matchExpressions: [{ key: labels.uid, operator: 'DoesNotExist' }] },
  ];
  const from = [
    ...namespaceSelectors.map((namespaceSelector) => ({ namespaceSelector })),
    ...[...allowFrom, ...ranges].map((cidr) => ({ ipBlock: { cidr } })),
  ];
  const policy = { podSelector: {}, policyTypes: ['Ingress'], ingress: [{ from }] };
  // No default limit, which would throttle what is being measured.
  const limits = [{ type: 'Container', defaultRequest: defaultRequests }];
  return [
    networkPolicy && { apiVersion: networkPolicies.apiVersion, kind: networkPolicies.kind, metadata, spec: policy },
    Object.keys(defaultRequests).length > 0 && { apiVersion: 'v1', kind: 'LimitRange', metadata, spec: { limits } },
    Object.keys(quota).length > 0 && { apiVersion: 'v1', kind: 'ResourceQuota', metadata, spec: { hard: quota } },
  ].filter((each) => each !== false);
}

/** A large hub's list of nodes is megabytes, and a new node takes longer than this to run a pod. */
const rangesFreshMs = 2000;
const knownRanges = new WeakMap<Kube, { ranges: string[]; until: number }>();

/**
 * Where traffic seems to come from once it has passed a node port or the API server's proxy: a node, the first two
 * addresses of its pod range, which its tunnel and bridge have, or the API server.
 */
export async function nodeRanges(hub: Kube, { policy }: OperatorConfig): Promise<string[]> {
  if (!policy.isolation.networkPolicy) return [];
  const known = knownRanges.get(hub);
  if (known && Date.now() < known.until) return known.ranges;
  const ranges = await readNodeRanges(hub);
  knownRanges.set(hub, { ranges, until: Date.now() + rangesFreshMs });
  return ranges;
}

async function readNodeRanges(hub: Kube): Promise<string[]> {
  const [nodes, servers] = await Promise.all([hub.list(resource<Node>('v1', 'Node')), apiServerEndpoints(hub)]);
  const internal = nodes.flatMap(({ status }) => status?.addresses ?? []).filter(({ type }) => type === 'InternalIP');
  const podRanges = nodes.flatMap(({ spec }) => spec?.podCIDRs ?? []).map((range) => range.replace(/\/.*/, ''));
  const rangeOf = (address: string, spareBits: number): string =>
    `${address}/${(isIP(address) === 6 ? 128 : 32) - spareBits}`;
  const hosts = [...internal, ...servers].map(({ address }) => rangeOf(address, 0));
  return [...new Set([...hosts, ...podRanges.map((first) => rangeOf(first, 1))])];
}

/**
 * NetworkPolicies add up, so Petri's would let in what a run's own are there to keep out. This replaces it by policies
 * that select only the pods which none of the run's own does.
 */
export async function yieldToOwnPolicies(hub: Kube, wide: KubeObject): Promise<void> {
  const all = await hub.list(networkPolicies, { namespace: wide.metadata.namespace });
  const petris = all.filter(({ metadata }) => metadata.labels?.[isolationLabel]);
  const own = all.filter((each) => !petris.includes(each) && each.spec.policyTypes?.includes('Ingress'));
  const selectors = outside(own.map(({ spec }) => spec.podSelector));
  const nameFor = (selector: Selector): string =>
    own.length > 0 ? `${name}-${shortHash(JSON.stringify(selector))}` : name;
  for (const podSelector of selectors.filter(
    (each) => !petris.some(({ metadata }) => metadata.name === nameFor(each)),
  )) {
    const spec = { ...(wide as Policy).spec, podSelector };
    await hub.create({ ...wide, metadata: { ...wide.metadata, name: nameFor(podSelector) }, spec });
  }
  for (const { metadata } of petris)
    if (!selectors.map(nameFor).includes(metadata.name)) await hub.remove(networkPolicies, metadata);
}

const opposites = { In: 'NotIn', NotIn: 'In', Exists: 'DoesNotExist', DoesNotExist: 'Exists' } as const;
const mostSelectors = 256;

/** Selectors that together match exactly the pods which none of `selectors` matches. */
export function outside(selectors: Selector[]): Selector[] {
  let terms: Requirement[][] = [[]];
  for (const { matchLabels = {}, matchExpressions = [] } of selectors) {
    const equalities = Object.entries(matchLabels).map(([key, value]): Requirement => ({
      key,
      operator: 'In',
      values: [value],
    }));
    const failures = [...equalities, ...matchExpressions].map((each) => ({
      ...each,
      operator: opposites[each.operator],
    }));
    const excludes = (term: Requirement[]): boolean =>
      term.some((each) => failures.some((other) => isDeepStrictEqual(each, other)));
    terms = terms.flatMap((term) => (excludes(term) ? [term] : failures.map((failure) => [...term, failure])));
    if (terms.length > mostSelectors)
      throw new Error("the run's NetworkPolicies select pods in too many ways to be kept apart from the hub's own");
  }
  const distinct = new Map(terms.map((term) => [JSON.stringify(term), term]));
  return [...distinct.values()].map((term) => (term.length > 0 ? { matchExpressions: term } : {}));
}
