import type { OperatorConfig } from '../api/config/config.ts';
import { childName, group, type Owner } from '../api/names.ts';
import type { Kube } from '../kube/client.ts';
import { withProxy } from '../kube/connect.ts';
import { hasStatus } from '../kube/errors.ts';
import { type KubeObject, namespaces, type Resource, resourceOf, secrets } from '../kube/objects.ts';
import type { Environment } from '../system/environment.ts';
import { messageOf } from '../system/errors.ts';
import { Changes, type Watched } from './changes.ts';
import { type ChooseDriver, type ClusterDriver, type ClusterMetadata, type ClusterObject, nameOf } from './driver.ts';
import { expiryAnnotation, followExpiry } from './expiry.ts';
import { inside, nodeAddresses, reachableFromPods } from './inside.ts';
import { isolationObjects, nodeRanges } from './isolation.ts';
import * as owned from './metadata.ts';
import {
  type ClusterAccess,
  type ClusterId,
  type ClusterRequest,
  type ClusterState,
  type Provider,
  TerminalError,
} from './provider.ts';
import { awaitSecretsGrant, secretsGrant } from './secrets-grant.ts';

/** Set once the cluster has been handed over, after which a part that goes missing is not made again. */
const addressAnnotation = `${group}/address`;

/** Set once the parts are gone. Until then the chart's admission policy lets nobody delete the namespace. */
const emptiedAnnotation = `${group}/emptied`;

/** How long an address and credentials are trusted before the cluster is asked again. */
const freshMs = 60_000;

/** Without a hub, only `clusterName`, `check` and `preview` work. */
export type ProviderContext = { hub: Kube | undefined; config: OperatorConfig; env: Environment };

type Found = { driver: ClusterDriver; clusterMetadata: ClusterMetadata; home?: KubeObject; parts: ClusterObject[] };

/**
 * Clusters that a controller on the hub makes from objects. Each has a namespace to itself, out of reach of the
 * experiment's author and workflow. That namespace is made first and deleted last.
 */
export class DeclaredProvider implements Provider {
  readonly ownsCluster = true;
  readonly #choose: ChooseDriver;
  readonly #context: ProviderContext;
  readonly #changes = new Changes();
  readonly #known = new Map<string, { access: ClusterAccess; source: string; at: number }>();
  /** Of the clusters that exist, whose driver may no longer be the one that the configuration gives. */
  readonly #drivers = new Map<string, ClusterDriver>();

  constructor(choose: ChooseDriver, context: ProviderContext) {
    this.#choose = choose;
    this.#context = context;
  }

  get #hub(): Kube {
    if (!this.#context.hub) throw new TerminalError(`a ${this.#choose().type} cluster needs a hub`);
    return this.#context.hub;
  }

  leaksResources(request: ClusterRequest): boolean {
    return this.#driverOf(request).leaksResources;
  }

  clusterName(id: ClusterId | ClusterRequest): string {
    return this.#clusterMetadata(id, this.#driverOf(id)).name;
  }

  check(request: ClusterRequest): Promise<string[]> {
    return this.#driverOf(request).problems(request, this.#context.hub);
  }

  async preview(request: ClusterRequest): Promise<KubeObject[]> {
    const driver = this.#driverOf(request);
    const clusterMetadata = this.#clusterMetadata(request, driver);
    const objects = await driver.objects(request, clusterMetadata, this.#context.hub);
    return [...this.#groundwork(request, { driver, clusterMetadata, parts: [] }, []), ...objects];
  }

  async create(request: ClusterRequest): Promise<void> {
    const found = await this.#find(request);
    const { driver, clusterMetadata, home, parts } = found;
    if (home && (owned.isBeingDeleted(home) || home.metadata.annotations?.[addressAnnotation])) return;
    if (!home) {
      const problems = await this.check(request);
      if (problems.length > 0) throw new TerminalError(problems.join('; '));
      await driver.beforeCreating?.();
    }
    const objects = await driver.objects(request, clusterMetadata, this.#hub, parts);
    const ranges = driver.hostsPods ? await nodeRanges(this.#hub, this.#context.config) : [];
    for (const object of this.#groundwork(request, found, ranges)) await owned.createOwn(this.#hub, object, request);
    await awaitSecretsGrant(this.#hub, this.#context.config, clusterMetadata.namespace);
    for (const object of objects) await owned.createOwn(this.#hub, object, request, driver.resourceOf?.(object));
    this.#changes.report(request);
  }

  async observe(request: ClusterRequest): Promise<ClusterState> {
    const found = await this.#find(request);
    const { driver, clusterMetadata, home, parts } = found;
    const first = parts[0] ?? home;
    if (!first) return { kind: 'absent' };
    if (home && owned.isBeingDeleted(home)) return { kind: 'deleting', waitingFor: describeDeletion(first) };
    const handedOver = home?.metadata.annotations?.[addressAnnotation] !== undefined;
    const whole = parts.length >= (driver.partCount ?? driver.parts(clusterMetadata).length);
    const going = parts.find(owned.isBeingDeleted);
    if (going && !home) return { kind: 'deleting', waitingFor: describeDeletion(going) };
    if (!home || going || (handedOver && !whole))
      return { kind: 'failed', message: `part of cluster ${clusterMetadata.name} was deleted by someone else` };
    if (!whole)
      return { kind: 'creating', waitingFor: `the objects of cluster ${clusterMetadata.name}`, incomplete: true };
    await followExpiry(this.#hub, request, { ...found, home }).catch(() => this.#changes.reportSoon(request));
    const notReady = handedOver ? undefined : driver.notReady(parts);
    if (notReady) return notReady;
    try {
      const access = await this.#access(request, found);
      await owned.annotate(this.#hub, home, addressAnnotation, access.address);
      return { kind: 'ready', access };
    } catch (error) {
      if (error instanceof TerminalError) return { kind: 'failed', message: error.message };
      this.#changes.reportSoon(request);
      return { kind: 'creating', waitingFor: `cluster ${clusterMetadata.name}: ${messageOf(error)}` };
    }
  }

  async delete(id: ClusterId): Promise<void> {
    const { driver, home, parts } = await this.#find(id);
    if (home) await owned.annotate(this.#hub, home, owned.deletingAnnotation, 'true');
    for (const part of parts) {
      if (!(await owned.removeOwn(this.#hub, driver.resourceOf?.(part) ?? resourceOf(part), part)))
        return driver.hastenDeletion?.(this.#hub, part);
    }
    if (!home) return;
    await owned.annotate(this.#hub, home, emptiedAnnotation, 'true');
    await owned.removeOwn(this.#hub, namespaces, home);
  }

  async list(): Promise<ClusterId[]> {
    const { type, outsideKinds = [] } = this.#choose();
    const found = [namespaces, ...outsideKinds].map((kind) =>
      this.#hub.list(kind, { labelSelector: owned.selectorOf(type) }).catch((error: unknown) => {
        if (hasStatus(error, 404)) return [];
        throw error;
      }),
    );
    return owned.distinctIds((await Promise.all(found)).flat());
  }

  watch(changed: (owner: Owner) => void, signal: AbortSignal): void {
    this.#changes.listen(changed, signal);
  }

  #driverOf(id: ClusterId | ClusterRequest): ClusterDriver {
    return this.#drivers.get(owned.idKey(id)) ?? this.#choose('cluster' in id ? id.cluster : undefined);
  }

  /** The namespace's name follows from the id alone, so that the sweeper finds it. */
  #clusterMetadata(id: ClusterId, { type, nameLimit }: ClusterDriver): ClusterMetadata {
    const nameWithin = (limit: number): string => childName(id.owner, [id.target], limit);
    const namespace = `petri-${type}-${nameWithin(this.#choose().nameLimit)}`;
    return { name: nameWithin(nameLimit), namespace, ...owned.providerMetadata(type, id) };
  }

  /** The cluster's namespace, and what must be in it before anything else. */
  #groundwork(request: ClusterRequest, { driver, clusterMetadata }: Found, ranges: string[]): KubeObject[] {
    const { config } = this.#context;
    const { namespace, labels, annotations } = clusterMetadata;
    const security = driver.hostsPods && { 'pod-security.kubernetes.io/enforce': config.policy.podSecurity };
    const metadata = {
      name: namespace,
      labels: { ...security, ...labels },
      annotations: { ...driver.annotations, ...annotations, [expiryAnnotation]: request.expiresAt.toISOString() },
    };
    const place = { namespace, labels, annotations };
    return [
      { apiVersion: 'v1', kind: 'Namespace', metadata },
      ...secretsGrant(config, place),
      ...(driver.hostsPods ? isolationObjects(config, request.owner, place, ranges) : []),
    ];
  }

  /** Reads what exists of a cluster, live, and keeps watching exactly that. */
  async #find(id: ClusterId | ClusterRequest): Promise<Found> {
    const key = owned.idKey(id);
    const space = await this.#hub.get(namespaces, { name: this.#clusterMetadata(id, this.#choose()).namespace });
    const home = owned.belongsTo(space, id) ? space : undefined;
    const driver = this.#choose('cluster' in id ? id.cluster : undefined, home);
    const clusterMetadata = this.#clusterMetadata(id, driver);
    const isOutside = ({ apiVersion, kind }: Resource): boolean =>
      driver.outsideKinds?.some((each) => each.apiVersion === apiVersion && each.kind === kind) ?? false;
    const possible = driver.parts(clusterMetadata).filter(({ resource }) => home ?? isOutside(resource));
    const read = await Promise.all(possible.map((part) => this.#hub.get(part.resource, part)));
    const parts = read.filter((part): part is ClusterObject => owned.belongsTo(part, id));
    if (!home && parts.length === 0) {
      this.#changes.unfollow(id);
      for (const each of [this.#known, this.#drivers]) each.delete(key);
      return { driver, clusterMetadata, parts };
    }
    this.#drivers.set(key, driver);
    const secret = home && parts.length > 0 && driver.secretName?.(clusterMetadata);
    this.#changes.follow(this.#hub, id, [
      ...(home ? [watchOf({ resource: namespaces, name: clusterMetadata.namespace })] : []),
      ...possible.filter((_, index) => owned.belongsTo(read[index], id)).map(watchOf),
      ...(secret ? [watchOf({ resource: secrets, namespace: clusterMetadata.namespace, name: secret })] : []),
    ]);
    return { driver, clusterMetadata, home, parts };
  }

  async #access(request: ClusterRequest, { driver, clusterMetadata, home, parts }: Found): Promise<ClusterAccess> {
    const given = await driver.credentials(this.#hub, clusterMetadata, parts, request);
    const connection = driver.hostsPods ? given : withProxy(given, this.#context.env);
    const source = JSON.stringify(connection);
    const known = this.#known.get(owned.idKey(request));
    if (known?.source === source && performance.now() - known.at < freshMs) return known.access;
    const lastAddress = home?.metadata.annotations?.[addressAnnotation];
    const ports = driver.nodePorts(request);
    const access = await inside(connection, async (kube): Promise<ClusterAccess> => {
      const credentials = await reachableFromPods(kube, given);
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

function watchOf({ resource, namespace, name }: { resource: Resource; namespace?: string; name: string }): Watched {
  return { resource, namespace, fieldSelector: `metadata.name=${name}` };
}

function describeDeletion(part: ClusterObject): string {
  const telling = part.status?.conditions?.find(
    ({ type, reason, message }) =>
      message && (type === 'Deleting' || type === 'DeletionError' || reason === 'AsyncDeleteFailure'),
  );
  return nameOf(part) + (telling ? `: ${telling.message}` : '');
}
