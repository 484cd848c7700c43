import type { Kube } from '../../../kube/client.ts';
import { type KubeObject, type Resource, resource } from '../../../kube/objects.ts';

type Exposed = KubeObject & { spec?: { type?: string }; status?: { loadBalancer?: { ingress?: { ip?: string }[] } } };

export const services = resource<Exposed>('v1', 'Service');
export const ingresses = resource<Exposed>('networking.k8s.io/v1', 'Ingress');

/** An address of its own, so that two Services can share a port. kube-proxy does the balancing. */
export async function exposeService(kube: Kube, pool: readonly string[], service: Exposed): Promise<void> {
  if (service.spec?.type !== 'LoadBalancer' || !needsAddress(service)) return;
  const taken = new Set((await kube.list(services)).flatMap((other) => addressesOf(other).map(({ ip }) => ip)));
  const free = pool.find((address) => !taken.has(address));
  if (!free) throw new Error(`all ${pool.length} load balancer addresses of this cluster are in use`);
  await publish(kube, services, service, free);
}

/** Only fills a gap: an ingress controller that publishes its own address has the last word. */
export async function exposeIngress(kube: Kube, nodeAddress: string, ingress: Exposed): Promise<void> {
  if (needsAddress(ingress)) await publish(kube, ingresses, ingress, nodeAddress);
}

function addressesOf({ status }: Exposed): { ip?: string }[] {
  return status?.loadBalancer?.ingress ?? [];
}

function needsAddress(object: Exposed): boolean {
  return addressesOf(object).length === 0 && !object.metadata.deletionTimestamp;
}

async function publish(kube: Kube, kind: Resource<Exposed>, { metadata }: Exposed, ip: string): Promise<void> {
  const patch = {
    metadata: { resourceVersion: metadata.resourceVersion },
    status: { loadBalancer: { ingress: [{ ip }] } },
  };
  await kube.patch(kind, metadata, patch, 'status');
}
