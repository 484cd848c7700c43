import type { Kube } from '../../../kube/client.ts';
import { type KubeObject, resource } from '../../../kube/objects.ts';
import { waitFor } from '../../../kube/watch.ts';
import type { NodeFacts } from './node-programs.ts';

type NodeObject = KubeObject & { status?: { conditions?: { type: string; status: string }[] } };

/** Resolves once a pod made in `default` would start: the node is Ready, and the namespace has its account and CA. */
export async function runsPods(kube: Kube, { name }: NodeFacts, signal: AbortSignal): Promise<void> {
  const exists = (kind: string, name: string): Promise<KubeObject> =>
    waitFor(kube, resource('v1', kind), { namespace: 'default', name, signal }, (object) => object);
  await Promise.all([
    waitFor(kube, resource<NodeObject>('v1', 'Node'), { name, signal }, (node) =>
      node?.status?.conditions?.find(({ type, status }) => type === 'Ready' && status === 'True'),
    ),
    exists('ServiceAccount', 'default'),
    exists('ConfigMap', 'kube-root-ca.crt'),
  ]);
}
