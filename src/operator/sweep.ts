// Finds what carries our labels but belongs to no live Experiment, and removes it in teardown's order.
import { minute } from '../api/duration.ts';
import { labels, type Owner, ownerOf } from '../api/names.ts';
import { experiments } from '../api/resources.ts';
import { terminatePatch } from '../delivery/application.ts';
import type { Kube } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { keyOf, resourceOf, secrets } from '../kube/objects.ts';
import type { Role } from '../lifecycle/experiment/observed.ts';
import type { Provider } from '../providers/provider.ts';
import { messageOf } from '../system/errors.ts';
import { within } from '../system/wait.ts';
import { childResources, digest, idOf } from './experiment/children.ts';
import type { Providers } from './experiment/clusters.ts';

export type Orphan = {
  owner: Owner;
  role: Role | 'cluster';
  kind: string;
  name: string;
  namespace?: string;
  deletingSince?: number;
  remove(): Promise<unknown>;
};

/** `errors` names the places that could not be searched, so that an empty list is not taken for a clean hub. */
export type Survey = { orphans: Orphan[]; errors: string[] };

const applicationGrace = 5 * minute;

export async function findOrphans(
  hub: Pick<Kube, 'get' | 'list' | 'patch' | 'remove'>,
  providers: Providers,
  argocdNamespace: string,
): Promise<Survey> {
  const errors: string[] = [];
  const search = (place: string, work: Promise<Orphan[]>): Promise<Orphan[]> =>
    within(minute, 'it', work).catch((error: unknown) => {
      if (!hasStatus(error, 404)) errors.push(`${place}: ${messageOf(error)}`);
      return [];
    });
  const found = await Promise.all([
    // Any other Secret of a run goes with the run's namespace.
    ...childResources.map((resource) =>
      search(resource.plural, labelled(hub, resource, resource === secrets ? argocdNamespace : undefined)),
    ),
    ...Object.entries(providers).map(([type, provider]) => search(`${type} clusters`, clustersOf(provider))),
  ]);

  // Owners are read after their children, and live: a child is only ever made after its Experiment was stored.
  const candidates = found.flat();
  const abandoned = new Set<string>();
  for (const [key, owner] of new Map(candidates.map((each) => [ownerKey(each), each.owner]))) {
    try {
      const experiment = await hub.get(experiments, owner);
      if (experiment?.metadata.uid !== owner.uid || experiment.status?.timeline?.cleanedUp) abandoned.add(key);
    } catch (error) {
      errors.push(`Experiment ${keyOf(owner)}: ${messageOf(error)}`);
    }
  }
  return { orphans: candidates.filter((each) => abandoned.has(ownerKey(each))), errors };
}

/** More than the UID, so that one object with a live run's UID and a wrong name condemns only itself. */
function ownerKey({ owner }: Orphan): string {
  return `${owner.uid} ${keyOf(owner)}`;
}

/** Takes each abandoned run one step further. Call it again, on a fresh survey, until nothing is found. */
export async function removeOrphans(orphans: Orphan[], now: number): Promise<string[]> {
  function mayGo({ owner, role }: Orphan): boolean {
    const applications = orphans.filter((other) => other.owner.uid === owner.uid && other.role === 'application');
    if (role === 'application' || applications.length === 0) return true;
    return (
      role !== 'project' && applications.every(({ deletingSince = now }) => now - deletingSince > applicationGrace)
    );
  }
  const due = orphans.filter((orphan) => orphan.deletingSince === undefined && mayGo(orphan));
  const errors = await Promise.all(
    due.map((orphan) =>
      within(minute, 'it', orphan.remove()).then(
        () => [],
        (error: unknown) => [`${orphan.kind} ${orphan.name}: ${messageOf(error)}`],
      ),
    ),
  );
  return errors.flat();
}

async function labelled(
  hub: Pick<Kube, 'list' | 'patch' | 'remove'>,
  resource: (typeof childResources)[number],
  namespace: string | undefined,
): Promise<Orphan[]> {
  return (await hub.list(resource, { namespace, labelSelector: labels.role })).flatMap((object) => {
    const { metadata } = object;
    const [owner, id] = [ownerOf(metadata), idOf(object)];
    const deletingSince = metadata.deletionTimestamp ? Date.parse(metadata.deletionTimestamp) : undefined;
    const remove = async (): Promise<void> => {
      const lingering = await hub.remove(resourceOf(object), metadata, { uid: metadata.uid });
      if (lingering && digest(lingering).application?.sync.running)
        await hub.patch(resource, metadata, { ...terminatePatch, metadata: { uid: metadata.uid } });
    };
    return owner && id ? [{ owner, ...id, deletingSince, remove }] : [];
  });
}

async function clustersOf(provider: Provider): Promise<Orphan[]> {
  return (await provider.list()).map((id) => ({
    owner: id.owner,
    role: 'cluster',
    kind: provider.ownsCluster ? 'Cluster' : 'Namespaces',
    name: provider.clusterName(id),
    remove: () => provider.delete(id),
  }));
}
