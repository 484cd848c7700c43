// Every object of a cluster, as metadata alone, so that no Secret's data is read.
import type { Kube } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { type ObjectMeta, pathOf, type Resource } from '../kube/objects.ts';

export type Item = {
  resource: Resource;
  metadata: ObjectMeta & { uid: string; managedFields?: { manager?: string; subresource?: string }[] };
};

type Discovery = {
  items?: {
    metadata?: { name?: string };
    /** The preferred version comes first. */
    versions: {
      version: string;
      resources?: { resource: string; responseKind?: { kind: string }; verbs: string[] }[];
    }[];
  }[];
};

type Page = { items: Pick<Item, 'metadata'>[] | null; metadata: { continue?: string } };

const asDiscovery = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';
const asMetadata = 'application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadataList,application/json';

/** Kubernetes' own bookkeeping, which follows from other objects and steers no workload. */
const derived = new Set([
  'events',
  'events.events.k8s.io',
  'ipaddresses.networking.k8s.io',
  'csinodes.storage.k8s.io',
  'volumeattachments.storage.k8s.io',
  'certificatesigningrequests.certificates.k8s.io',
  // Cilium makes one for each set of pod labels, and collects them by itself.
  'ciliumidentities.cilium.io',
]);

export async function inventoryOf(cluster: Kube): Promise<Item[]> {
  const resources = await deletableResources(cluster);
  return (await Promise.all(resources.map((resource) => itemsOf(cluster, resource)))).flat();
}

async function deletableResources({ transport }: Kube): Promise<Resource[]> {
  const answers = await Promise.all(
    ['/api', '/apis'].map((path) => transport.json<Discovery>({ path, accept: asDiscovery })),
  );
  const found = new Map<string, Resource>();
  for (const { metadata, versions } of answers.flatMap(({ items = [] }) => items)) {
    const group = metadata?.name;
    for (const { version, resources = [] } of versions.toReversed()) {
      for (const { resource: plural, responseKind, verbs } of resources) {
        const key = group ? `${plural}.${group}` : plural;
        if (derived.has(key) || !verbs.includes('list') || !verbs.includes('delete')) continue;
        found.set(key, {
          apiVersion: group ? `${group}/${version}` : version,
          kind: responseKind?.kind ?? plural,
          plural,
        });
      }
    }
  }
  return [...found.values()];
}

async function itemsOf({ transport }: Kube, resource: Resource): Promise<Item[]> {
  const items: Item[] = [];
  let next: string | undefined;
  try {
    do {
      const query = { limit: 500, continue: next };
      const page = await transport.json<Page>({ path: pathOf(resource), query, accept: asMetadata });
      items.push(...(page.items ?? []).map(({ metadata }) => ({ resource, metadata })));
      next = page.metadata.continue || undefined;
    } while (next);
  } catch (error) {
    // The kind's CRD has gone since discovery.
    if (!hasStatus(error, 404)) throw error;
  }
  return items;
}
