// A lab takes one /16, and every address in it: the bridge, pods and Services. One route then keeps them all at home.
import { BlockList } from 'node:net';

export type Addresses = {
  range: string;
  /** The prefix length of the bridge's subnet, which holds the gateway, the host and the nodes. */
  bridgeBits: number;
  gateway: string;
  host: string;
  /** The same in every cluster: neither is routed between clusters. */
  podRange: string;
  serviceRange: string;
  serviceAddress: string;
  /** Each cluster has a /24 of the bridge to itself, and its node is the first address there. */
  node(slot: number): string;
  /** The rest of that /24, for LoadBalancer Services. */
  loadBalancers(slot: number): string[];
};

export const hubSlot = 1;
export const lastSlot = 126;

export function addressesOf(range: string): Addresses {
  const prefix = range.split('.', 2).join('.');
  return {
    range,
    bridgeBits: 17,
    gateway: `${prefix}.0.1`,
    host: `${prefix}.0.2`,
    podRange: `${prefix}.128.0/22`,
    serviceRange: `${prefix}.192.0/18`,
    serviceAddress: `${prefix}.192.1`,
    node: (slot) => `${prefix}.${slot}.1`,
    loadBalancers: (slot) => Array.from({ length: 253 }, (_, index) => `${prefix}.${slot}.${index + 2}`),
  };
}

/** In the order to try them. Labs with different seeds start at different ones, so that they seldom compete. */
export function candidateRanges(seed: number): string[] {
  const rotated = (first: number, count: number): number[] =>
    Array.from({ length: count }, (_, index) => first + ((seed + index) % count));
  return [
    ...rotated(201, 40).map((octet) => `10.${octet}.0.0/16`),
    // For a host that routes all of 10/8 to a VPN.
    ...rotated(20, 12).map((octet) => `172.${octet}.0.0/16`),
    '198.18.0.0/16',
    '198.19.0.0/16',
  ];
}

/** Whether a route's destination, as `ip route` prints it, claims any of the range. */
export function overlaps(range: string, destination: string): boolean {
  if (destination === 'default') return false;
  const [address = '', bits = '32'] = destination.split('/');
  // VPNs replace the default route with halves or quarters of it, which claim nothing in particular.
  if (Number(bits) < 8) return false;
  const wider = new BlockList();
  wider.addSubnet(address, Math.min(Number(bits), 16));
  return wider.check(range.split('/')[0] ?? '');
}

/** Follows from the address, so that no neighbour's cache is stale when a new node takes an old one's place. */
export function macOf(address: string): string {
  return ['02', '70', ...address.split('.').map((octet) => Number(octet).toString(16).padStart(2, '0'))].join(':');
}
