import type { Kube } from '../../../src/kube/client.ts';
import { resource } from '../../../src/kube/objects.ts';

/** Nodes with no kubelet, kept Ready until the function returned is called. Their addresses lead nowhere. */
export async function pretendNodes(kube: Kube, names: string[]): Promise<() => void> {
  const report = async (name: string, index: number) => {
    const conditions = [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date().toISOString() }];
    const status = { conditions, addresses: [{ type: 'InternalIP', address: `192.0.2.${10 + index}` }] };
    await kube.patch(resource('v1', 'Node'), { name }, { status }, 'status');
  };
  for (const name of names) {
    const labels = name.startsWith('control') ? { 'node-role.kubernetes.io/control-plane': '' } : undefined;
    await kube.apply({ apiVersion: 'v1', kind: 'Node', metadata: { name, labels }, spec: { unschedulable: true } });
  }
  await Promise.all(names.map(report));
  const heartbeat = setInterval(() => void Promise.allSettled(names.map(report)), 10_000);
  return () => clearInterval(heartbeat);
}

/** Gives an API server on loopback an address of its own to advertise, which nothing ever dials. */
export async function advertise(kube: Kube): Promise<string> {
  await kube.apply({
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { name: 'kubernetes', namespace: 'default' },
    addressType: 'IPv4',
    endpoints: [{ addresses: ['192.0.2.1'] }],
    ports: [{ port: 6443 }],
  });
  return 'https://192.0.2.1:6443';
}
