// Puts Toxiproxy between a Service and its pods, and takes it out again. The Service selects the proxy's pod, and the
// proxy calls a copy of the Service as it was. The Service owns both, so neither can outlive it.
import { faultProxyLabel, shortHash } from '../api/names.ts';
import type { Kube } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { type KubeObject, type ObjectMeta, pathOf, resource } from '../kube/objects.ts';
import { unprivileged } from '../kube/pods.ts';
import { readText } from '../kube/transport.ts';
import { FaultRefused, isReady, type LiveSubject, type Pod, pods, troubleOf } from './subjects.ts';

type Port = { name?: string; port: number; targetPort?: number | string; protocol?: string };
export type Service = KubeObject & { spec: { clusterIP?: string; ports?: Port[]; selector?: Record<string, string> } };

/** `program` is Toxiproxy's server, where that is not the image's entrypoint. */
export type ProxyImage = { image: string; program?: string };

const services = resource<Service>('v1', 'Service');
const apiPort = 18_474;
const configAnnotation = `${faultProxyLabel}-config`;

function proxyRef({ name, namespace }: LiveSubject): { name: string; namespace: string } {
  return { name: `petri-proxy-${name.slice(0, 40)}-${shortHash(name).slice(0, 6)}`, namespace };
}

/** Gives the copy, which selects the Service's own pods. Throws until the proxy is ready, and is safe to repeat. */
export async function insertProxy(subject: LiveSubject, image: ProxyImage): Promise<{ direct: Service; proxy: Pod }> {
  const { cluster, name } = subject;
  const ref = proxyRef(subject);
  const service = await cluster.get(services, subject);
  if (!service) throw new FaultRefused(`the Service "${name}" has been deleted`);
  const refusal = whyNotProxied(service);
  if (refusal) throw new FaultRefused(`the Service "${name}" ${refusal}`);
  const labels = { [faultProxyLabel]: ref.name };
  const owner = { apiVersion: 'v1', kind: 'Service', name, uid: service.metadata.uid ?? '' };
  const metadata = { ...ref, labels, ownerReferences: [owner] };
  const ports = service.spec.ports?.map(({ name: portName, port, targetPort }) => ({
    name: portName,
    port,
    targetPort,
  }));
  const copy = { apiVersion: 'v1', kind: 'Service', metadata, spec: { selector: service.spec.selector, ports } };
  const direct = (await cluster.get(services, ref)) ?? (await cluster.create<Service>(copy));
  const proxy = (await cluster.get(pods, ref)) ?? (await cluster.create<Pod>(proxyPod(metadata, direct, image)));
  if (!isReady(proxy)) throw new Error(`the proxy for Service "${name}" is starting${troubleOf(proxy)}`);
  if (!service.spec.selector?.[faultProxyLabel]) await select(cluster, service, labels);
  return { direct, proxy };
}

function whyNotProxied({ spec: { clusterIP, selector, ports = [] } }: Service): string | undefined {
  if (clusterIP === 'None') return 'is headless, so its clients call its pods directly. Name one with a cluster IP';
  if (!selector) return 'selects no pods';
  return ports.some(({ protocol = 'TCP' }) => protocol !== 'TCP') ? 'has a port that is not TCP' : undefined;
}

/** The proxy listens where the Service's pods do, so that only the Service's selector has to change. */
function proxyPod(metadata: ObjectMeta, direct: Service, { image, program }: ProxyImage): Pod {
  const { clusterIP = '', ports = [] } = direct.spec;
  const host = clusterIP.includes(':') ? `[${clusterIP}]` : clusterIP;
  const listeners = [...new Map(ports.map(({ port, targetPort = port }) => [targetPort, port]))].map(
    ([target, port], index) => ({
      port,
      name: typeof target === 'string' ? target : undefined,
      containerPort: typeof target === 'string' ? apiPort + 1 + index : target,
    }),
  );
  const config = listeners.map(({ port, containerPort }) => ({
    name: `port-${port}`,
    listen: `:${containerPort}`,
    upstream: `${host}:${port}`,
  }));
  const items = [{ path: 'proxies.json', fieldRef: { fieldPath: `metadata.annotations['${configAnnotation}']` } }];
  const container = {
    name: 'proxy',
    image,
    imagePullPolicy: 'IfNotPresent',
    command: program ? [program] : undefined,
    args: ['-host=0.0.0.0', `-port=${apiPort}`, '-config=/petri/proxies.json'],
    ports: listeners.map(({ name, containerPort }) => ({ name, containerPort })),
    readinessProbe: { tcpSocket: { port: apiPort }, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 30 },
    volumeMounts: [{ name: 'config', mountPath: '/petri' }],
    securityContext: unprivileged,
  };
  const spec = {
    containers: [container],
    volumes: [{ name: 'config', downwardAPI: { items } }],
    securityContext: { sysctls: [{ name: 'net.ipv4.ip_unprivileged_port_start', value: '0' }] },
    automountServiceAccountToken: false,
    terminationGracePeriodSeconds: 1,
  };
  const annotations = { [configAnnotation]: JSON.stringify(config) };
  return { apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, annotations }, spec };
}

async function select(cluster: Kube, { metadata, spec }: Service, selector: Record<string, string>): Promise<void> {
  const cleared = Object.fromEntries(Object.keys(spec.selector ?? {}).map((key) => [key, null]));
  await cluster.patch(services, metadata, {
    metadata: { resourceVersion: metadata.resourceVersion },
    spec: { selector: { ...cleared, ...selector } },
  });
}

/** Gives every Service of a namespace its own selector back. The copy goes last, as it is the record of that selector. */
export async function removeProxies(cluster: Kube, namespace: string): Promise<void> {
  for (const direct of await cluster.list(services, { namespace, labelSelector: faultProxyLabel })) {
    const service = await cluster.get(services, { namespace, name: direct.metadata.ownerReferences?.[0]?.name ?? '' });
    if (service?.spec.selector?.[faultProxyLabel]) await select(cluster, service, direct.spec.selector ?? {});
    await cluster.remove(pods, direct.metadata, undefined, 0);
    await cluster.remove(services, direct.metadata);
  }
}

/** Calls Toxiproxy's API for each of the Service's ports. */
async function onEachPort(
  subject: LiveSubject,
  request: { method: 'POST' | 'PATCH' | 'DELETE'; path: string; body?: object },
): Promise<void> {
  const { transport } = subject.cluster;
  const base = `${pathOf(pods, proxyRef(subject))}:${apiPort}/proxy/proxies`;
  for (const name of Object.keys(await transport.json<object>({ path: base }))) {
    await transport.open({ ...request, path: `${base}/${name}${request.path}` }).then(readText, (error: unknown) => {
      const wasDone = hasStatus(error, request.method === 'DELETE' ? 404 : 409);
      if (!wasDone) throw error;
    });
  }
}

export function addDelay(subject: LiveSubject, name: string, latency: number): Promise<void> {
  const body = { name, type: 'latency', stream: 'downstream', attributes: { latency } };
  return onEachPort(subject, { method: 'POST', path: '/toxics', body });
}

export function removeDelay(subject: LiveSubject, name: string): Promise<void> {
  return onEachPort(subject, { method: 'DELETE', path: `/toxics/${name}` });
}

export function setConnected(subject: LiveSubject, enabled: boolean): Promise<void> {
  return onEachPort(subject, { method: 'PATCH', path: '', body: { enabled } });
}

/** Why a fault in this proxy may have touched no traffic. */
export async function whyUnused(subject: LiveSubject): Promise<string | undefined> {
  const ref = proxyRef(subject);
  const proxy = await subject.cluster.get(pods, ref);
  if (!proxy || proxy.status?.containerStatuses?.some(({ restartCount }) => restartCount)) return 'its proxy was lost';
  const request = { path: `${pathOf(pods, ref)}/log`, query: { limitBytes: 65_536 } };
  const log = await readText(await subject.cluster.transport.open(request));
  return log.includes('Accepted client') ? undefined : `nothing called the Service "${subject.name}"`;
}
