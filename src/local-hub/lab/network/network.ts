// The bridge lives in a sandbox of its own. As root, the host gets one link and one route, and forwards nothing.
// Without root the host's network is not touched, and a relay carries what passes between the two.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bootId, ownNetworkNamespace } from '../../../system/process-identity.ts';
import { executeBriefly } from '../../../system/process.ts';
import type { Toolbox } from '../../tools/toolbox.ts';
import type { LabFolder } from '../folder.ts';
import { createSandbox, type Sandbox } from '../sandbox.ts';
import { type Addresses, addressesOf, candidateRanges, macOf, overlaps } from './addresses.ts';
import { directAccess, type HostAccess, relayedAccess } from './host-access.ts';

export type Network = HostAccess & {
  addresses: Addresses;
  /** Holds the bridge, and is every node's default gateway. */
  gateway: Sandbox;
  connect(node: Sandbox, slot: number): Promise<void>;
};

type Route = { dst: string; metric?: number };

const batch = ['-batch', '-'];

export async function createNetwork(
  state: LabFolder,
  tools: Toolbox,
  died: (message: string) => void,
  rootless = false,
): Promise<Network> {
  const ip = (args: string[], input?: string): Promise<string> =>
    executeBriefly([tools.path('ip'), ...args], { env: tools.env, input });
  const link = `petri${state.id}`;
  const addresses = addressesOf(await claimRange(state, rootless ? undefined : link, ip));
  const { range, bridgeBits, host } = addresses;

  const folder = join(state.lab, 'gateway');
  mkdirSync(folder, { recursive: true });
  // With forwarding on and no limit on ICMP, a packet that has nowhere to go is refused at once, and nothing hangs.
  const setup = 'echo 1 >/proc/sys/net/ipv4/ip_forward; echo 0 >/proc/sys/net/ipv4/icmp_ratemask';
  const gateway = await createSandbox({ tools, folder, setup, died });
  state.network.amend({ init: gateway.init });

  const bridge = [
    'link set lo up',
    `link add lab0 address ${macOf(addresses.gateway)} type bridge`,
    `address add ${addresses.gateway}/${bridgeBits} dev lab0`,
    'link set lab0 up',
    `route add unreachable ${range}`,
  ];
  if (rootless) {
    await gateway.run('ip', batch, lines(...bridge, `address add ${host}/${bridgeBits} dev lab0`));
  } else {
    await ip(['link', 'add', link, 'type', 'veth', 'peer', 'name', 'host0', 'netns', String(gateway.init.pid)]);
    // A new link inherits forwarding from a host that has it on, as Docker's do. The setting goes with the link.
    const forwarding = `/proc/sys/net/ipv4/conf/${link}/forwarding`;
    if (readFileSync(forwarding, 'utf8').trim() !== '0') writeFileSync(forwarding, '0');
    await Promise.all([
      ip(batch, lines(`address add ${host}/${bridgeBits} dev ${link}`, `link set ${link} up`)),
      gateway.run('ip', batch, lines(...bridge, 'link set host0 master lab0 up')),
    ]);
  }
  const enter = [tools.path('nsenter'), `--target=${gateway.init.pid}`, '--net'];
  const access = rootless ? relayedAccess(enter, host, died) : directAccess(host);

  async function connect(node: Sandbox, slot: number): Promise<void> {
    const address = addresses.node(slot);
    // Named by pid: the kernel may still be removing the link of the slot's last node.
    const port = `node${node.init.pid}`;
    const peer = `peer name eth0 address ${macOf(address)} netns ${node.init.pid}`;
    // Only the network namespace is entered, so that the node's pid means what it does on the host.
    await executeBriefly([...enter, tools.path('ip'), ...batch], {
      env: tools.env,
      label: 'ip',
      input: lines(`link add ${port} type veth ${peer}`, `link set ${port} master lab0 up`),
    });
    const inside = [`address add ${address}/${bridgeBits} dev eth0`, 'link set lo up', 'link set eth0 up'];
    // The local route makes the node answer ARP for its load balancers' addresses.
    const routes = [
      `route add local ${address.replace(/\d+$/, '0')}/24 dev lo`,
      `route add default via ${addresses.gateway}`,
    ];
    await node.run('ip', batch, lines(...inside, ...routes));
  }

  return { ...access, addresses, gateway, connect };
}

/** Adds the route first and looks second, so that of two labs that want one range, at least one sees the other. */
async function claimRange(
  state: LabFolder,
  link: string | undefined,
  ip: (args: string[]) => Promise<string>,
): Promise<string> {
  const seed = Number.parseInt(state.id.slice(0, 7), 16);
  const metric = 10_000 + seed;
  const othersRoutes = async (): Promise<Route[]> => {
    const routes = JSON.parse((await ip(['-4', '-json', 'route', 'show', 'table', 'all'])) || '[]') as Route[];
    return routes.filter((route) => route.metric !== metric);
  };
  let taken = await othersRoutes();
  const isFree = (range: string): boolean => !taken.some(({ dst }) => overlaps(range, dst));
  for (const range of candidateRanges(seed)) {
    if (!isFree(range)) continue;
    const route = ['unreachable', range, 'metric', String(metric)];
    state.network.write({ link, range, metric, hostNamespace: ownNetworkNamespace(), boot: bootId() });
    if (!link) return range;
    await ip(['route', 'replace', ...route]);
    taken = await othersRoutes();
    if (isFree(range)) return range;
    await ip(['route', 'delete', ...route]);
  }
  throw new Error('This machine has routes into every /16 that the lab could use. Disconnect its VPN, or use Kind.');
}

function lines(...commands: string[]): string {
  return `${commands.join('\n')}\n`;
}
