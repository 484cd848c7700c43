// The lab's route to registries and chart repositories. pasta turns its packets into ordinary sockets of the host,
// so the host forwards nothing and needs no firewall rule.
import { once, setMaxListeners } from 'node:events';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { launch, type Running } from '../../../system/daemon.ts';
import { messageOf } from '../../../system/errors.ts';
import { freePort } from '../../../system/ports.ts';
import { executeBriefly } from '../../../system/process.ts';
import { until } from '../../../system/wait.ts';
import { readLabConfig } from '../../lab-config.ts';
import type { LabSettings } from '../../settings.ts';
import type { Toolbox } from '../../tools/toolbox.ts';
import { trustedCas } from '../../trust.ts';
import { shareProxy } from './egress-proxy.ts';
import { passOn } from './host-access.ts';
import type { Network } from './network.ts';

export type EgressOptions = {
  settings: LabSettings;
  toolbox: Toolbox;
  network: Network;
  /** Its folder also gets the CA bundle, so the nodes must be able to see it. */
  logFile: string;
  log?: (text: string) => void;
};

export type Egress = {
  /** `address:port` of the host's resolver, for a cluster's CoreDNS to forward to over TCP. */
  nameserver: string;
  /** The host's proxy and CAs, for containerd and Argo CD's repo server. */
  env: Record<string, string>;
  close(): Promise<void>;
};

const tapDevice = 'out0';

/** Undefined where the lab stays closed: offline, or on a host that has no route out itself. */
export async function startEgress(options: EgressOptions): Promise<Egress | undefined> {
  const { settings, toolbox, network, logFile, log = (): void => undefined } = options;
  if (settings.offline) return undefined;
  const { caFiles } = await readLabConfig(settings);
  const routes = await executeBriefly([toolbox.path('ip'), '-4', '-json', 'route', 'show', 'default'], {
    env: toolbox.env,
  });
  const outside = (JSON.parse(routes || '[]') as { dev?: string }[])[0]?.dev;
  if (!outside) {
    log('This machine has no IPv4 default route, so the lab has no egress.');
    return undefined;
  }

  const folder = dirname(logFile);
  const caFile = join(folder, 'host-cas.pem');
  await mkdir(folder, { recursive: true });
  await writeFile(caFile, trustedCas(settings.hostEnv, caFiles));
  const programs = new Programs(options, log);
  const proxy = await shareProxy(settings.hostEnv, network, network.addresses);
  const close = async (): Promise<void> => {
    proxy.close();
    await programs.stop();
  };
  try {
    const [nameserver] = await Promise.all([
      startResolver(programs, network, folder),
      startNat(programs, options, outside),
    ]);
    return { nameserver, env: { ...proxy.env, SSL_CERT_FILE: caFile, GIT_SSL_CAINFO: caFile }, close };
  } catch (error) {
    await close();
    // Local folders, petri.local images and the image cache need no egress, so most runs can go on.
    log(`The lab has no egress, so Argo CD and pods cannot reach other machines: ${messageOf(error)}`);
    return undefined;
  }
}

/** Programs on the host that the kernel kills with this process, however that ends. */
class Programs {
  readonly #options: EgressOptions;
  readonly #log: (text: string) => void;
  readonly #running: Running[] = [];
  readonly #stopping = new AbortController();

  constructor(options: EgressOptions, log: (text: string) => void) {
    this.#options = options;
    this.#log = log;
    setMaxListeners(0, this.signal);
  }

  /** Fires when the programs are stopped. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  async start(label: string, args: string[], isReady: () => Promise<boolean>, input = '/dev/null'): Promise<void> {
    const { toolbox, logFile } = this.#options;
    const { signal } = this.#stopping;
    signal.throwIfAborted();
    const tied = [toolbox.path('setpriv'), '--pdeathsig', 'KILL'];
    const argv = [...tied, '/bin/sh', '-c', 'exec "$@" <"$0"', input, toolbox.path(label), ...args];
    const running = launch({ label, argv, env: toolbox.env, logFile });
    this.#running.push(running);
    const ready = until(`${label} to start`, isReady, { signal, timeoutMs: 300_000 });
    const failure = await Promise.race([ready, running.ended]);
    if (failure) throw new Error(failure);
    void running.ended.then((how) => signal.aborted || this.#log(`The lab's egress is broken: ${how}`));
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    for (const { child } of this.#running) child.kill('SIGKILL');
    await Promise.all(this.#running.map(({ ended }) => ended));
  }
}

async function startNat(programs: Programs, { toolbox, network }: EgressOptions, outside: string): Promise<void> {
  const [netns, labCidr] = [`/proc/${network.gateway.init.pid}/ns/net`, network.addresses.range];
  const inside = (program: string, args: string[], input?: string): Promise<string> =>
    executeBriefly([toolbox.path('nsenter'), `--net=${netns}`, toolbox.path(program), ...args], {
      env: toolbox.env,
      input,
    });
  const subnet = `${labCidr.split('.', 2).join('.')}.190`;
  // Answers are addressed to the one address that pasta knows, hence the masquerade.
  const rules = [
    '*nat',
    `-A POSTROUTING -o ${tapDevice} -j MASQUERADE`,
    'COMMIT',
    '*filter',
    `-A FORWARD -o ${tapDevice} -d ${labCidr} -j REJECT`,
    // A cloud machine's credentials are served there, and are no business of an experiment's.
    `-A FORWARD -o ${tapDevice} -d 169.254.0.0/16 -j REJECT`,
    'COMMIT',
  ];
  await inside('iptables-restore', ['--noflush'], `${rules.join('\n')}\n`);
  const args = [
    ['--foreground', '--quiet', '--stderr', '--runas', '0'],
    // pasta gives up the right to look into /proc/PID before it opens the namespace, so it gets that as its input.
    ['--netns', '/proc/self/fd/0', '--netns-only', '--no-netns-quit'],
    ['--ipv4-only', '--interface', outside, '--ns-ifname', tapDevice, '--config-net', '--no-dhcp', '--mtu', '1500'],
    ['--address', `${subnet}.2`, '--netmask', '30', '--gateway', `${subnet}.1`],
    // By default pasta joins the two sides' ports, and shows the host's loopback at the gateway's address.
    ['--tcp-ports', 'none', '--udp-ports', 'none', '--tcp-ns', 'none', '--udp-ns', 'none', '--no-map-gw'],
  ].flat();
  const isRouted = async (): Promise<boolean> => (await inside('ip', ['route', 'show', 'default'])).includes(tapDevice);
  await programs.start('pasta', args, isRouted, netns);
}

/** Asks as the host would, which also works where its resolver is on loopback or a name is only in its hosts file. */
async function startResolver(programs: Programs, network: Network, folder: string): Promise<string> {
  const host = '127.0.0.1';
  const port = await freePort(host);
  // The resolver's own default, where its file names no server.
  const configured = /^nameserver\s/m.test(await readFile('/etc/resolv.conf', 'utf8').catch(() => ''));
  const plugins = [
    `bind ${host}`,
    'hosts {\nfallthrough\n}',
    `forward . ${configured ? '/etc/resolv.conf' : '127.0.0.1'}`,
  ];
  const corefile = join(folder, 'egress.Corefile');
  await writeFile(corefile, `.:${port} {\n${plugins.join('\n')}\n}\n`);
  await programs.start('coredns', ['-quiet', '-conf', corefile], async () => {
    const socket = connect(port, host);
    await once(socket, 'connect').finally(() => socket.destroy());
    return true;
  });
  return network.listen(passOn(createServer(), { host, port }, programs.signal));
}
