import { join } from 'node:path';
import type { Kube } from '../../../kube/client.ts';
import { type KubeObject, resource } from '../../../kube/objects.ts';
import { waitFor } from '../../../kube/watch.ts';
import type { NodeFacts } from './node-programs.ts';
import { logTail } from '../../../system/daemon.ts';

type NodeObject = KubeObject & { status?: { conditions?: { type: string; status: string }[] } };

const limitSeconds = 300;

/** Resolves once a pod made in `default` would start: the node is Ready, and the namespace has its account and CA. */
export async function runsPods(kube: Kube, { name, folder }: NodeFacts, ending: AbortSignal): Promise<void> {
  const limit = AbortSignal.timeout(limitSeconds * 1000);
  const signal = AbortSignal.any([ending, limit]);
  const blame = (program: string) => (error: unknown) => {
    if (!limit.aborted) throw error;
    throw new Error(
      `${program} was not ready in ${limitSeconds} s. Its log ends:\n${logTail(join(folder, `${program}.log`))}`,
    );
  };
  const exists = (kind: string, name: string): Promise<KubeObject> =>
    waitFor(kube, resource('v1', kind), { namespace: 'default', name, signal }, (object) => object);
  await Promise.all([
    waitFor(kube, resource<NodeObject>('v1', 'Node'), { name, signal }, (node) =>
      node?.status?.conditions?.find(({ type, status }) => type === 'Ready' && status === 'True'),
    ).catch(blame('kubelet')),
    exists('ServiceAccount', 'default').catch(blame('kube-controller-manager')),
    exists('ConfigMap', 'kube-root-ca.crt').catch(blame('kube-controller-manager')),
  ]);
}
