import { childName, group, type Owner } from '../api/names.ts';
import type { Kube } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { type KubeObject, namespaces, resourceOf, secrets } from '../kube/objects.ts';
import { messageOf } from '../system/errors.ts';
import { Changes, type Watched } from './changes.ts';
import { type ClusterDriver, nameOf, type ClusterObject, type ClusterMetadata } from './driver.ts';
import { inside, nodeAddresses, reachableFromPods } from './inside.ts';
import * as owned from './metadata.ts';
import {
  type ClusterAccess,
  type ClusterId,
  type ClusterRequest,
  type ClusterState,
  type Provider,
  TerminalError,
} from './provider.ts';

/** On the namespace once the cluster has been handed over. From then on a lost node is the experiment's business. */
const addressAnnotation = `${group}/address`;

/** On the namespace once its cluster is gone. Until then the chart's admission policy lets nobody delete it. */
const emptiedAnnotation = `${group}/emptied`;

/** How long an address and credentials are trusted before the cluster is asked again. */
const freshMs = 60_000;

type Found = { clusterMetadata: ClusterMetadata; home?: KubeObject; parts: ClusterObject[] };

/**
 * Clusters that a controller on the hub makes from objects. Each has a namespace to itself, out of reach of the
 * experiment's author and workflow. That namespace is made first and deleted last.
 */
export class DeclaredProvider implements Provider {
  readonly ownsCluster = true;
  readonly leaksResources: boolean;
  readonly #driver: ClusterDriver;
  readonly #connected: Kube | undefined;
  readonly #changes = new Changes();
  readonly #known = new Map<string, { access: ClusterAccess; source: string; at: number }>();

  constructor(driver: ClusterDriver, hub: Kube | undefined) {
    this.leaksResources = driver.leaksResources;
    this.#driver = driver;
    this.#connected = hub;
  }

  get #hub(): Kube {
    if (!this.#connected) throw new TerminalError(`a ${this.#driver.type} cluster needs a hub`);
    return this.#connected;
  }

  clusterName({ owner, target }: ClusterId): string {
    return childName(owner, [target], this.#driver.nameLimit);
  }

  check(request: ClusterRequest): Promise<string[]> {
    return this.#driver.problems(request, this.#connected);
  }

  async preview(request: ClusterRequest): Promise<KubeObject[]> {
    const clusterMetadata = this.#clusterMetadata(request);
    return [this.#home(clusterMetadata), ...(await this.#driver.objects(request, clusterMetadata, this.#connected))];
  }

  async create(request: ClusterRequest): Promise<void> {
    const { clusterMetadata, home, parts } = await this.#find(request);
    if (home && (owned.isBeingDeleted(home) || home.metadata.annotations?.[addressAnnotation])) return;
    if (!home) {
      const problems = await this.check(request);
      if (problems.length > 0) throw new TerminalError(problems.join('; '));
      await this.#driver.beforeCreating?.();
    }
    const objects = await this.#driver.objects(request, clusterMetadata, this.#hub, parts);
    for (const object of [this.#home(clusterMetadata), ...objects]) await owned.createOwn(this.#hub, object, request);
    this.#changes.report(request);
  }

  async observe(request: ClusterRequest): Promise<ClusterState> {
    const { clusterMetadata, home, parts } = await this.#find(request);
    const first = parts[0] ?? home;
    if (!first) return { kind: 'absent' };
    if (home && owned.isBeingDeleted(home)) return { kind: 'deleting', waitingFor: describeDeletion(first) };
    const handedOver = home?.metadata.annotations?.[addressAnnotation] !== undefined;
    const whole = parts.length >= this.#driver.partCount;
    const going = parts.find(owned.isBeingDeleted);
    if (going && !home) return { kind: 'deleting', waitingFor: describeDeletion(going) };
    if (!home || going || (handedOver && !whole))
      return { kind: 'failed', message: `part of cluster ${clusterMetadata.name} was deleted by someone else` };
    if (!whole)
      return { kind: 'creating', waitingFor: `the objects of cluster ${clusterMetadata.name}`, incomplete: true };
    const notReady = handedOver ? undefined : this.#driver.notReady(parts);
    if (notReady) return notReady;
    try {
      const access = await this.#access(request, { clusterMetadata, home, parts });
      await owned.annotate(this.#hub, home, addressAnnotation, access.address);
      return { kind: 'ready', access };
    } catch (error) {
      if (error instanceof TerminalError) return { kind: 'failed', message: error.message };
      this.#changes.reportSoon(request);
      return { kind: 'creating', waitingFor: `cluster ${clusterMetadata.name}: ${messageOf(error)}` };
    }
  }

  async delete(id: ClusterId): Promise<void> {
    const { home, parts } = await this.#find(id);
    if (home) await owned.annotate(this.#hub, home, owned.deletingAnnotation, 'true');
    for (const part of parts) if (!(await owned.removeOwn(this.#hub, resourceOf(part), part))) return;
    if (!home) return;
    await owned.annotate(this.#hub, home, emptiedAnnotation, 'true');
    await owned.removeOwn(this.#hub, namespaces, home);
  }

  async list(): Promise<ClusterId[]> {
    const { type, parts, configured } = this.#driver;
    // A part that is not namespaced may outlive its namespace.
    const kinds = [namespaces, ...parts.filter(({ clusterScoped }) => clusterScoped && configured)];
    const found = kinds.map((kind) =>
      this.#hub.list<KubeObject>(kind, { labelSelector: owned.selectorOf(type) }).catch((error: unknown) => {
        if (hasStatus(error, 404)) return [];
        throw error;
      }),
    );
    return owned.distinctIds((await Promise.all(found)).flat());
  }

  watch(changed: (owner: Owner) => void, signal: AbortSignal): void {
    this.#changes.listen(changed, signal);
  }

  #clusterMetadata(id: ClusterId): ClusterMetadata {
    const { type } = this.#driver;
    const name = this.clusterName(id);
    return { name, namespace: `petri-${type}-${name}`, ...owned.providerMetadata(type, id) };
  }

  #home({ namespace, labels, annotations }: ClusterMetadata): KubeObject {
    const metadata = { name: namespace, labels: { ...this.#driver.namespaceLabels, ...labels }, annotations };
    return { apiVersion: 'v1', kind: 'Namespace', metadata };
  }

  /** Reads what exists of a cluster, live, and keeps watching exactly that. */
  async #find(id: ClusterId): Promise<Found> {
    const clusterMetadata = this.#clusterMetadata(id);
    const { name, namespace } = clusterMetadata;
    const space = await this.#hub.get(namespaces, { name: namespace });
    const home = owned.belongsTo(space, id) ? space : undefined;
    const possible = this.#driver.parts.filter((kind) => home ?? (kind.clusterScoped && this.#driver.configured));
    const read = possible.map((kind) => this.#hub.get(kind, kind.clusterScoped ? { name } : { name, namespace }));
    const parts = (await Promise.all(read)).filter((part): part is ClusterObject => owned.belongsTo(part, id));
    const present = home ? [home, ...parts] : parts;
    if (present.length === 0) {
      this.#changes.unfollow(id);
      this.#known.delete(owned.idKey(id));
      return { clusterMetadata, parts };
    }
    const secret = home && this.#driver.secretName?.(clusterMetadata);
    this.#changes.follow(this.#hub, id, [
      ...present.map(watchOf),
      ...(secret ? [{ resource: secrets, namespace, fieldSelector: `metadata.name=${secret}` }] : []),
    ]);
    return { clusterMetadata, home, parts };
  }

  async #access(request: ClusterRequest, { clusterMetadata, home, parts }: Found): Promise<ClusterAccess> {
    const connection = await this.#driver.credentials(this.#hub, clusterMetadata, parts, request);
    const source = JSON.stringify(connection);
    const known = this.#known.get(owned.idKey(request));
    if (known?.source === source && performance.now() - known.at < freshMs) return known.access;
    const lastAddress = home?.metadata.annotations?.[addressAnnotation];
    const ports = this.#driver.nodePorts(request);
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
    this.#known.set(owned.idKey(request), { access, source, at: performance.now() });
    return access;
  }
}

function watchOf(object: KubeObject): Watched {
  const { name, namespace } = object.metadata;
  return { resource: resourceOf(object), namespace, fieldSelector: `metadata.name=${name}` };
}

function describeDeletion(part: ClusterObject): string {
  const telling = part.status?.conditions?.find(
    ({ type, reason, message }) => message && (type === 'Deleting' || reason === 'AsyncDeleteFailure'),
  );
  return nameOf(part) + (telling ? `: ${telling.message}` : '');
}
