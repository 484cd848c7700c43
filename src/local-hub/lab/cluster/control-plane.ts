// etcd, the API server and the controller manager. Each runs in the cluster's folder, so paths here are relative.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Kube } from '../../../kube/client.ts';
import { type Credentials, formatKubeconfig } from '../../../kube/kubeconfig.ts';
import { readText } from '../../../kube/transport.ts';
import type { ProgramSpec } from '../../../system/daemon.ts';
import { until } from '../../../system/wait.ts';
import { type Authority, type Certificate, createAuthority, createSigningKey, type Identity } from './certificates.ts';

export type ControlPlane = {
  folder: string;
  address: string;
  port: number;
  serviceRange: string;
  /** The first address of `serviceRange`, which the `kubernetes` Service gets. */
  serviceAddress: string;
};

export type Keys = {
  authority: Authority;
  admin: Credentials;
  /** Gives a program its own certificate, in `<name>.kubeconfig`. */
  enrol(name: string, identity: Identity, namespace?: string): Promise<Credentials>;
};

export const kubeletClient = 'kube-apiserver-kubelet-client';

// etcd has no port at all, so not even a pod on the node's network reaches it. It wants `host:port` as the file name.
const etcdSocket = 'unix://etcd.sock:0';
const frontProxy = 'front-proxy-client';

/** How a server recognises the requests that the API server's aggregation layer passes on. */
export const frontProxyFlags = {
  'requestheader-client-ca-file': 'pki/front-proxy-ca.crt',
  'requestheader-allowed-names': frontProxy,
  'requestheader-username-headers': 'X-Remote-User',
  'requestheader-group-headers': 'X-Remote-Group',
  'requestheader-extra-headers-prefix': 'X-Remote-Extra-',
};

export async function writeKeys({ folder, address, port, serviceAddress }: ControlPlane): Promise<Keys> {
  await mkdir(join(folder, 'pki'), { recursive: true, mode: 0o700 });
  const [authority, proxyAuthority] = await Promise.all([createAuthority('petri'), createAuthority('front-proxy')]);
  const service = [
    'kubernetes',
    'kubernetes.default',
    'kubernetes.default.svc',
    'kubernetes.default.svc.cluster.local',
  ];
  const signing = createSigningKey();

  async function enrol(name: string, identity: Identity, namespace?: string): Promise<Credentials> {
    const credentials = {
      server: `https://${address}:${port}`,
      ca: authority.cert,
      ...(await authority.client(identity)),
    };
    await writePrivate(folder, `${name}.kubeconfig`, formatKubeconfig(name, credentials, namespace));
    return credentials;
  }

  const [admin] = await Promise.all([
    enrol('admin', { user: 'petri-admin', group: 'system:masters' }),
    // It holds the keys that sign every token and certificate, so a narrower role would only slow its start.
    enrol('controller-manager', { user: 'system:kube-controller-manager', group: 'system:masters' }),
    writePair(folder, 'ca', authority),
    writePair(folder, 'apiserver', authority.server('kube-apiserver', [address, serviceAddress, ...service])),
    writePair(folder, 'kubelet-client', authority.client({ user: kubeletClient })),
    writePair(folder, frontProxy, proxyAuthority.client({ user: frontProxy })),
    writePrivate(folder, 'pki/front-proxy-ca.crt', proxyAuthority.cert),
    writePrivate(folder, 'pki/tokens.key', signing.privateKey),
    writePrivate(folder, 'pki/tokens.pub', signing.publicKey),
  ]);
  return { authority, admin, enrol };
}

export async function writePair(folder: string, name: string, pair: Certificate | Promise<Certificate>): Promise<void> {
  const { cert, key } = await pair;
  await Promise.all([writePrivate(folder, `pki/${name}.crt`, cert), writePrivate(folder, `pki/${name}.key`, key)]);
}

export function writePrivate(folder: string, name: string, text: string): Promise<void> {
  return writeFile(join(folder, name), text, { mode: 0o600 });
}

export function flags(values: Record<string, string | number | boolean>): string[] {
  return Object.entries(values).map(([name, value]) => `--${name}=${value}`);
}

export function etcd(): ProgramSpec {
  const args = flags({
    'data-dir': 'etcd',
    'listen-client-urls': etcdSocket,
    'advertise-client-urls': etcdSocket,
    'listen-peer-urls': 'unix://etcd-peer.sock:0',
    'unsafe-no-fsync': true,
    // A lone member still waits out one election before it serves. Shorter ticks cost idle CPU.
    'heartbeat-interval': 50,
    'election-timeout': 250,
    'enable-grpc-gateway': false,
    logger: 'zap',
  });
  return { program: 'etcd', args, env: { ETCD_UNSUPPORTED_ARCH: process.arch === 'arm64' ? 'arm64' : undefined } };
}

export function apiServer(plane: ControlPlane, overrides: Record<string, string | boolean> = {}): ProgramSpec {
  const args = flags({
    'etcd-servers': etcdSocket,
    // etcd 3.4 cannot serve streaming lists, and clients that ask for one never fill their caches.
    'feature-gates': 'WatchList=false',
    'bind-address': plane.address,
    'advertise-address': plane.address,
    'secure-port': plane.port,
    'service-cluster-ip-range': plane.serviceRange,
    'tls-cert-file': 'pki/apiserver.crt',
    'tls-private-key-file': 'pki/apiserver.key',
    'client-ca-file': 'pki/ca.crt',
    'authorization-mode': 'Node,RBAC',
    'enable-admission-plugins': 'NodeRestriction',
    'allow-privileged': true,
    'service-account-issuer': 'https://kubernetes.default.svc',
    'service-account-key-file': 'pki/tokens.pub',
    'service-account-signing-key-file': 'pki/tokens.key',
    'kubelet-certificate-authority': 'pki/ca.crt',
    'kubelet-client-certificate': 'pki/kubelet-client.crt',
    'kubelet-client-key': 'pki/kubelet-client.key',
    'kubelet-preferred-address-types': 'InternalIP',
    ...frontProxyFlags,
    'proxy-client-cert-file': `pki/${frontProxy}.crt`,
    'proxy-client-key-file': `pki/${frontProxy}.key`,
    'enable-aggregator-routing': true,
    profiling: false,
    ...overrides,
  });
  return { program: 'kube-apiserver', args };
}

export function controllerManager(overrides: Record<string, string> = {}): ProgramSpec {
  const args = flags({
    kubeconfig: 'controller-manager.kubeconfig',
    'leader-elect': false,
    'secure-port': 0,
    'kube-api-qps': 500,
    'kube-api-burst': 1000,
    'root-ca-file': 'pki/ca.crt',
    'service-account-private-key-file': 'pki/tokens.key',
    'cluster-signing-cert-file': 'pki/ca.crt',
    'cluster-signing-key-file': 'pki/ca.key',
    // The default is a folder under /usr, which it would create.
    'flex-volume-plugin-dir': 'volume-plugins',
    ...overrides,
  });
  return { program: 'kube-controller-manager', args };
}

export function apiServerReady(kube: Kube, signal: AbortSignal): Promise<void> {
  return passes(kube, '/readyz', signal);
}

/** Over a second sooner than ready: only the built-in roles and priority classes are still to come. */
export function apiServerServing(kube: Kube, signal: AbortSignal): Promise<void> {
  const later = ['rbac/bootstrap-roles', 'scheduling/bootstrap-system-priority-classes'];
  return passes(kube, `/readyz?${later.map((hook) => `exclude=poststarthook/${hook}`).join('&')}`, signal);
}

function passes(kube: Kube, path: string, signal: AbortSignal): Promise<void> {
  return until(
    'the API server',
    async () => (await readText(await kube.transport.open({ path, once: true }))) === 'ok',
    {
      signal,
      timeoutMs: Infinity,
    },
  );
}
