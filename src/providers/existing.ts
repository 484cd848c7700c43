import { childName, type Owner } from '../api/names.ts';
import type { Kube } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { type Credentials, encode, formatKubeconfig, parseKubeconfig } from '../kube/kubeconfig.ts';
import { type KubeObject, namespaces, type Ref, type Secret, secrets, secretValue } from '../kube/objects.ts';
import { messageOf } from '../system/errors.ts';
import { Changes } from './changes.ts';
import { accountOf, commonlyServed, discover, guestObjects, namespacesOf } from './existing-account.ts';
import type { ExistingRecords } from './existing-records.ts';
import { accountToken, inside, nodeAddresses, reachableFromPods } from './inside.ts';
import * as owned from './metadata.ts';
import {
  type ClusterAccess,
  type ClusterId,
  type ClusterRequest,
  type ClusterState,
  type Provider,
  TerminalError,
} from './provider.ts';

const type = 'existing';

/**
 * Namespaces on a cluster that a kubeconfig Secret opens. The operator keeps a copy of that kubeconfig in its own
 * namespace from before it makes anything until all is gone: the original may be deleted with the Experiment.
 */
export class ExistingProvider implements Provider {
  readonly ownsCluster = false;
  readonly leaksResources = false;
  readonly #connected: Kube | undefined;
  readonly #operatorNamespace: string;
  readonly #records: ExistingRecords | undefined;
  readonly #changes = new Changes();
  readonly #known = new Map<string, { access: ClusterAccess; source: string }>();

  /** `records` is for a hub on this machine, which can die and take the operator's copies with it. */
  constructor(hub: Kube | undefined, operatorNamespace: string, records?: ExistingRecords) {
    this.#records = records;
    this.#connected = hub;
    this.#operatorNamespace = operatorNamespace;
  }

  get #hub(): Kube {
    if (!this.#connected) throw new TerminalError('an existing cluster needs a hub');
    return this.#connected;
  }

  clusterName({ owner, target }: ClusterId): string {
    return childName(owner, [target]);
  }

  async check(request: ClusterRequest): Promise<string[]> {
    try {
      if (this.#connected) await this.#original(request);
      return [];
    } catch (error) {
      if (error instanceof TerminalError) return [error.message];
      // Someone who only previews need not be allowed to read it.
      if (hasStatus(error, 403)) return [];
      throw error;
    }
  }

  async preview(request: ClusterRequest): Promise<KubeObject[]> {
    return guestObjects(request, commonlyServed);
  }

  async create(request: ClusterRequest): Promise<void> {
    const found = await this.#find(request);
    if (found && owned.isBeingDeleted(found.copy)) return;
    const connection = found?.connection ?? (await this.#original(request));
    await inside(connection, async (kube) => {
      // A cluster that cannot be cleaned up is not touched.
      await this.#ownNamespaces(kube, request).catch((error: unknown) => {
        if (!hasStatus(error, 401, 403)) throw error;
        throw new TerminalError(`${connection.server} refused the kubeconfig: ${error.message}`);
      });
      await reachableFromPods(kube, connection);
      const metadata = { ...this.#copyRef(request), ...owned.providerMetadata(type, request) };
      const stringData = { kubeconfig: formatKubeconfig(type, connection) };
      await owned.createOwn(this.#hub, { apiVersion: 'v1', kind: 'Secret', metadata, stringData }, request);
      const { owner, target } = request;
      const secret = this.#copyRef(request);
      await this.#records?.write({ owner, target, namespaces: namespacesOf(request), secret, ...stringData });
      for (const object of guestObjects(request, await discover(kube))) await owned.createOwn(kube, object, request);
    });
    this.#changes.report(request);
  }

  async observe(request: ClusterRequest): Promise<ClusterState> {
    const found = await this.#find(request);
    if (!found) return { kind: 'absent' };
    const { connection, copy } = found;
    if (owned.isBeingDeleted(copy)) {
      this.#changes.reportSoon(request);
      return { kind: 'deleting', waitingFor: `namespace ${namespacesOf(request).join(', ')} on ${connection.server}` };
    }
    const source = JSON.stringify(connection);
    const known = this.#known.get(owned.idKey(request));
    if (known?.source === source) return { kind: 'ready', access: known.access };
    const state = await inside(connection, (kube) => signIn(kube, connection, request)).catch(
      (error: unknown): ClusterState => ({ kind: 'creating', waitingFor: `${connection.server}: ${messageOf(error)}` }),
    );
    if (state.kind === 'ready') this.#known.set(owned.idKey(request), { access: state.access, source });
    else this.#changes.reportSoon(request);
    return state;
  }

  async delete(id: ClusterId | ClusterRequest): Promise<void> {
    const found = await this.#find(id);
    if (!found) return;
    await owned.annotate(this.#hub, found.copy, owned.deletingAnnotation, 'true');
    const gone = await inside(found.connection, async (kube) => {
      const own = await this.#ownNamespaces(kube, id);
      return Promise.all(own.map((namespace) => owned.removeOwn(kube, namespaces, namespace)));
    });
    if (gone.every(Boolean)) {
      await this.#records?.remove(id);
      await owned.removeOwn(this.#hub, secrets, found.copy);
    }
    this.#changes.reportSoon(id);
  }

  async list(): Promise<ClusterId[]> {
    const selection = { namespace: this.#operatorNamespace, labelSelector: owned.selectorOf(type) };
    return owned.distinctIds(await this.#hub.list(secrets, selection));
  }

  watch(changed: (owner: Owner) => void, signal: AbortSignal): void {
    this.#changes.listen(changed, signal);
  }

  #ownNamespaces(kube: Kube, id: ClusterId): Promise<KubeObject[]> {
    return kube.list(namespaces, { labelSelector: owned.selectorOf(type, id) });
  }

  #copyRef(id: ClusterId): Ref {
    return { namespace: this.#operatorNamespace, name: `existing-${this.clusterName(id)}` };
  }

  async #original({ owner, cluster }: ClusterRequest): Promise<Credentials> {
    const { name = '', key = 'kubeconfig' } = cluster.kubeconfigSecret ?? {};
    const secret = await this.#hub.get(secrets, { namespace: owner.namespace, name });
    const text = secretValue(secret, key);
    const where = `Secret ${owner.namespace}/${name}`;
    if (!secret) {
      const command = `kubectl -n ${owner.namespace} create secret generic ${name} --from-file=${key}=FILE`;
      throw new TerminalError(`${where} does not exist. Create it with \`${command}\``);
    }
    if (text === undefined) throw new TerminalError(`${where} has no key "${key}"`);
    try {
      return parseKubeconfig(text);
    } catch (error) {
      throw new TerminalError(`${where}: ${messageOf(error)}`);
    }
  }

  /** The operator's copy, brought up to date where the original has new credentials for the same server. */
  async #find(id: ClusterId | ClusterRequest): Promise<{ copy: Secret; connection: Credentials } | undefined> {
    const copy = await this.#hub.get(secrets, this.#copyRef(id));
    if (!owned.belongsTo(copy, id)) {
      this.#changes.unfollow(id);
      this.#known.delete(owned.idKey(id));
      return undefined;
    }
    const kept = secretValue(copy, 'kubeconfig') ?? '';
    const connection = parseKubeconfig(kept);
    if (!('cluster' in id)) return { copy, connection };
    const fieldSelector = `metadata.name=${id.cluster.kubeconfigSecret?.name}`;
    this.#changes.follow(this.#hub, id, [{ resource: secrets, namespace: id.owner.namespace, fieldSelector }]);
    const newer = await this.#original(id).catch(() => connection);
    const text = formatKubeconfig(type, newer);
    if (newer.server !== connection.server || text === kept) return { copy, connection };
    await this.#records?.rotate(id, newer);
    await this.#hub.patch(secrets, copy.metadata, { data: { kubeconfig: encode(text) } });
    return { copy, connection: newer };
  }
}

async function signIn(kube: Kube, connection: Credentials, request: ClusterRequest): Promise<ClusterState> {
  const account = accountOf(request);
  const token = await accountToken(kube, account);
  if (!token) {
    const incomplete = !(await kube.get(secrets, account));
    return { kind: 'creating', waitingFor: `the token of ServiceAccount ${account.name}`, incomplete };
  }
  const { server, ca, serverName, insecure } = await reachableFromPods(kube, connection);
  const addresses = await nodeAddresses(kube).catch((error: unknown) => {
    if (hasStatus(error, 403)) return [];
    throw error;
  });
  const address = addresses[0] ?? new URL(server).hostname;
  const credentials = { server, ca, serverName, insecure, token };
  return { kind: 'ready', access: { connection, credentials, address, namespaces: namespacesOf(request) } };
}
