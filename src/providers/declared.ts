import { childName, group, type Owner } from '../api/names.ts';
import type { Kube } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { type KubeObject, namespaces, resourceOf, secrets } from '../kube/objects.ts';
import { messageOf } from '../system/errors.ts';
import { Changes, type Watched } from './changes.ts';
import { type Blueprint, nameOf, type Part, type Site } from './driver.ts';
import { inside, nodeAddresses, reachableFromPods } from './inside.ts';
import * as marks from './metadata.ts';
import {
  type ClusterAccess,
  type ClusterId,
  type ClusterRequest,
  type ClusterState,
  type Provider,
  TerminalError,
} from './provider.ts';

/** On the namespace once the cluster has been handed over. From then on a lost node is the experiment's business. */
const addressNote = `${group}/address`;

/** On the namespace once its cluster is gone. Until then the chart's admission policy lets nobody delete it. */
const emptiedNote = `${group}/emptied`;

/** How long an address and credentials are trusted before the cluster is asked again. */
const freshMs = 60_000;

type Found = { site: Site; home?: KubeObject; parts: Part[] };

/**
 * Clusters that a controller on the hub makes from objects. Each has a namespace to itself, out of reach of the
 * experiment's author and workflow. That namespace is made first and deleted last.
 */
export class DeclaredProvider implements Provider {
  readonly ownsCluster = true;
  readonly leaksResources: boolean;
  readonly #blueprint: Blueprint;
  readonly #connected: Kube | undefined;
  readonly #changes = new Changes();
  readonly #known = new Map<string, { access: ClusterAccess; source: string; at: number }>();

  constructor(blueprint: Blueprint, hub: Kube | undefined) {
    this.leaksResources = blueprint.leaksResources;
    this.#blueprint = blueprint;
    this.#connected = hub;
  }

  get #hub(): Kube {
    if (!this.#connected) throw new TerminalError(`a ${this.#blueprint.type} cluster needs a hub`);
    return this.#connected;
  }

  clusterName({ owner, target }: ClusterId): string {
    return childName(owner, [target], this.#blueprint.nameLimit);
  }

  check(request: ClusterRequest): Promise<string[]> {
    return this.#blueprint.problems(request, this.#connected);
  }

  async preview(request: ClusterRequest): Promise<KubeObject[]> {
    const site = this.#site(request);
    return [this.#home(site), ...(await this.#blueprint.objects(request, site, this.#connected))];
  }

  async create(request: ClusterRequest): Promise<void> {
    const { site, home, parts } = await this.#find(request);
    if (home && (marks.isGoing(home) || home.metadata.annotations?.[addressNote])) return;
    if (!home) {
      const problems = await this.check(request);
      if (problems.length > 0) throw new TerminalError(problems.join('; '));
      await this.#blueprint.beforeCreating?.();
    }
    const objects = await this.#blueprint.objects(request, site, this.#hub, parts);
    for (const object of [this.#home(site), ...objects]) await marks.createOwn(this.#hub, object, request);
    this.#changes.report(request);
  }

  async observe(request: ClusterRequest): Promise<ClusterState> {
    const { site, home, parts } = await this.#find(request);
    const first = parts[0] ?? home;
    if (!first) return { kind: 'absent' };
    if (home && marks.isGoing(home)) return { kind: 'deleting', waitingFor: describeDeletion(first) };
    const handedOver = home?.metadata.annotations?.[addressNote] !== undefined;
    const whole = parts.length >= this.#blueprint.partCount;
    const going = parts.find(marks.isGoing);
    if (going && !home) return { kind: 'deleting', waitingFor: describeDeletion(going) };
    if (!home || going || (handedOver && !whole))
      return { kind: 'failed', message: `part of cluster ${site.name} was deleted by someone else` };
    if (!whole) return { kind: 'creating', waitingFor: `the objects of cluster ${site.name}`, incomplete: true };
    const setback = handedOver ? undefined : this.#blueprint.setback(parts);
    if (setback) return setback;
    try {
      const access = await this.#access(request, { site, home, parts });
      await marks.note(this.#hub, home, addressNote, access.address);
      return { kind: 'ready', access };
    } catch (error) {
      if (error instanceof TerminalError) return { kind: 'failed', message: error.message };
      this.#changes.reportSoon(request);
      return { kind: 'creating', waitingFor: `cluster ${site.name}: ${messageOf(error)}` };
    }
  }

  async delete(id: ClusterId): Promise<void> {
    const { home, parts } = await this.#find(id);
    if (home) await marks.note(this.#hub, home, marks.deletingNote, 'true');
    for (const part of parts) if (!(await marks.removeOwn(this.#hub, resourceOf(part), part))) return;
    if (!home) return;
    await marks.note(this.#hub, home, emptiedNote, 'true');
    await marks.removeOwn(this.#hub, namespaces, home);
  }

  async list(): Promise<ClusterId[]> {
    const { type, parts, configured } = this.#blueprint;
    // A part that is not namespaced may outlive its namespace.
    const kinds = [namespaces, ...parts.filter(({ clusterScoped }) => clusterScoped && configured)];
    const found = kinds.map((kind) =>
      this.#hub.list<KubeObject>(kind, { labelSelector: marks.selectorOf(type) }).catch((error: unknown) => {
        if (hasStatus(error, 404)) return [];
        throw error;
      }),
    );
    return marks.distinctIds((await Promise.all(found)).flat());
  }

  watch(changed: (owner: Owner) => void, signal: AbortSignal): void {
    this.#changes.listen(changed, signal);
  }

  #site(id: ClusterId): Site {
    const { type } = this.#blueprint;
    const name = this.clusterName(id);
    return { name, namespace: `petri-${type}-${name}`, ...marks.providerMarks(type, id) };
  }

  #home({ namespace, labels, annotations }: Site): KubeObject {
    const metadata = { name: namespace, labels: { ...this.#blueprint.namespaceLabels, ...labels }, annotations };
    return { apiVersion: 'v1', kind: 'Namespace', metadata };
  }

  /** Reads what exists of a cluster, live, and keeps watching exactly that. */
  async #find(id: ClusterId): Promise<Found> {
    const site = this.#site(id);
    const { name, namespace } = site;
    const space = await this.#hub.get(namespaces, { name: namespace });
    const home = marks.belongsTo(space, id) ? space : undefined;
    const possible = this.#blueprint.parts.filter((kind) => home ?? (kind.clusterScoped && this.#blueprint.configured));
    const read = possible.map((kind) => this.#hub.get(kind, kind.clusterScoped ? { name } : { name, namespace }));
    const parts = (await Promise.all(read)).filter((part): part is Part => marks.belongsTo(part, id));
    const present = home ? [home, ...parts] : parts;
    if (present.length === 0) {
      this.#changes.unfollow(id);
      this.#known.delete(marks.idKey(id));
      return { site, parts };
    }
    const secret = home && this.#blueprint.secretName?.(site);
    this.#changes.follow(this.#hub, id, [
      ...present.map(watchOf),
      ...(secret ? [{ resource: secrets, namespace, fieldSelector: `metadata.name=${secret}` }] : []),
    ]);
    return { site, home, parts };
  }

  async #access(request: ClusterRequest, { site, home, parts }: Found): Promise<ClusterAccess> {
    const connection = await this.#blueprint.credentials(this.#hub, site, parts, request);
    const source = JSON.stringify(connection);
    const known = this.#known.get(marks.idKey(request));
    if (known?.source === source && performance.now() - known.at < freshMs) return known.access;
    const lastAddress = home?.metadata.annotations?.[addressNote];
    const ports = this.#blueprint.nodePorts(request);
    const access = await inside(connection, async (kube): Promise<ClusterAccess> => {
      const credentials = await reachableFromPods(kube, connection);
      if ('address' in ports) {
        await kube.get(namespaces, { name: 'default' });
        return { connection, credentials, address: await ports.address(this.#hub) };
      }
      const addresses = await nodeAddresses(kube, ports.type);
      const address = addresses.find((each) => each === lastAddress) ?? addresses[0] ?? lastAddress;
      if (address && (lastAddress || addresses.length >= ports.nodes)) return { connection, credentials, address };
      throw new Error(`${addresses.length} of ${ports.nodes} nodes are Ready and have an ${ports.type}`);
    }).catch((error: unknown) => {
      if (known?.source === source) return known.access;
      throw error;
    });
    this.#known.set(marks.idKey(request), { access, source, at: performance.now() });
    return access;
  }
}

function watchOf(object: KubeObject): Watched {
  const { name, namespace } = object.metadata;
  return { resource: resourceOf(object), namespace, fieldSelector: `metadata.name=${name}` };
}

function describeDeletion(part: Part): string {
  const telling = part.status?.conditions?.find(
    ({ type, reason, message }) => message && (type === 'Deleting' || reason === 'AsyncDeleteFailure'),
  );
  return nameOf(part) + (telling ? `: ${telling.message}` : '');
}
