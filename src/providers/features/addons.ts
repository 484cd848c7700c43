// How a lab cluster reports the add-ons that it starts on demand: in annotations of its one Node.
import * as z from 'zod';
import type { Kube } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { resource } from '../../kube/objects.ts';

export const addonNames = ['metrics-server', 'kube-network-policies'] as const;
export type AddonName = (typeof addonNames)[number];

const addonStatus = z.object({
  state: z.enum(['building', 'starting', 'running', 'failed']),
  message: z.string().optional(),
  /** In milliseconds since 1970. Absent where the program was in the cache. */
  build: z.object({ startedAt: z.number(), endedAt: z.number().optional() }).optional(),
});

export type AddonStatus = z.output<typeof addonStatus>;

export const nodes = resource('v1', 'Node');

/** The label of a lab's Node. */
export const labNodeLabel = 'petri.local/lab=true';

export function addonAnnotation(name: AddonName): string {
  return `petri.local/${name}`;
}

/** Undefined unless the cluster is a lab's. An add-on with no annotation counts as starting, since the caller needs it. */
export async function labAddon(cluster: Kube, name: AddonName): Promise<AddonStatus | undefined> {
  const [node] = await cluster.list(nodes, { labelSelector: labNodeLabel }).catch((error: unknown) => {
    if (hasStatus(error, 403)) return [];
    throw error;
  });
  const text = node?.metadata.annotations?.[addonAnnotation(name)];
  return node && (text ? addonStatus.parse(JSON.parse(text)) : { state: 'starting' });
}
