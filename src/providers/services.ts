// Finding a Service of a target by its name, and giving pods on the hub a way to it.
import { shortHash } from '../api/names.ts';
import { didYouMean } from '../api/problems.ts';
import type { Kube } from '../kube/client.ts';
import { type KubeObject, resource } from '../kube/objects.ts';

export type ServicePort = {
  name?: string;
  port: number;
  targetPort?: number | string;
  protocol?: string;
  nodePort?: number;
};
export type Service = KubeObject & { spec: { ports?: ServicePort[]; selector?: Record<string, string> } };

export const services = resource<Service>('v1', 'Service');

/** `service` is `NAME` or `NAMESPACE/NAME`, and may end in `:PORT`. A port is a number or a name. */
type Wanted = { service: string; port?: string };

type Found = { service: Service; port: ServicePort };

/** The Service and its port, or why `wanted` names no single one of `candidates`. */
export function chooseService(candidates: Service[], wanted: Wanted): Found | { problem: string } {
  const [path = '', portName = wanted.port] = wanted.service.split(':');
  const [name = '', namespace] = path.split('/').reverse();
  const named = candidates.filter(({ metadata }) => metadata.name === name);
  const [service, namesake] = named.filter(({ metadata }) => (namespace ?? metadata.namespace) === metadata.namespace);
  if (!service) {
    const names = candidates.map(({ metadata }) => metadata.name).filter((each) => !/^(petri-|kubernetes$)/.test(each));
    const hint = didYouMean(name, names) || (names.length > 0 ? ` There are: ${names.join(', ')}.` : '');
    return { problem: `there is no Service "${path}".${hint}` };
  }
  if (namesake) {
    const paths = named.map(({ metadata }) => `${metadata.namespace}/${name}`);
    return { problem: `several namespaces have a Service "${name}". Name one: ${paths.join(' or ')}.` };
  }
  const ports = (service.spec.ports ?? []).filter(({ protocol = 'TCP' }) => protocol === 'TCP');
  const [port, other] = ports.filter((each) => !portName || [String(each.port), each.name].includes(portName));
  if (port && !other) return { service, port };
  const choices = ports.map((each) => `${name}:${each.port}`).join(' or ') || 'it has no TCP port';
  return {
    problem: `the Service "${name}" has ${port ? 'several ports' : `no port ${portName}`}. Name one: ${choices}.`,
  };
}

/**
 * The `host:port` at which pods on the hub reach a Service. Without `node`, the Service is on the hub itself. With it,
 * a second Service for the same pods gets a node port, so that the deployed one stays as its manifests have it.
 */
export async function exposeService(
  cluster: Kube,
  { namespaces, shared }: { namespaces: string[]; shared: boolean },
  wanted: Wanted,
  node: string | undefined,
): Promise<{ address: string } | { problem: string }> {
  // On a cluster of the run's own, manifests may name any namespace.
  const lists = (shared ? namespaces : [undefined]).map((namespace) => cluster.list(services, { namespace }));
  const candidates = (await Promise.all(lists)).flat().filter(({ metadata }) => metadata.namespace !== 'kube-system');
  const chosen = chooseService(candidates, wanted);
  if ('problem' in chosen) return chosen;
  const { name, namespace, uid = '' } = chosen.service.metadata;
  const { selector } = chosen.service.spec;
  const { port, targetPort } = chosen.port;
  if (!node) return { address: `${name}.${namespace}.svc:${port}` };
  if (!selector) return { problem: `the Service "${name}" selects no pods, so it cannot be reached from the hub.` };

  const exposed = await cluster.apply<Service>({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: {
      name: `petri-${name.slice(0, 40)}-${shortHash(`${name}:${port}`)}`,
      namespace,
      ownerReferences: [{ apiVersion: 'v1', kind: 'Service', name, uid }],
    },
    spec: { type: 'NodePort', selector, ports: [{ port, targetPort }] } as Service['spec'],
  });
  return { address: `${node.includes(':') ? `[${node}]` : node}:${exposed.spec.ports?.[0]?.nodePort}` };
}
