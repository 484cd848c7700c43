import { hour } from '../../api/duration.ts';
import { childName, group, type Owner } from '../../api/names.ts';
import type { Kube } from '../../kube/client.ts';
import { withProxy } from '../../kube/connect.ts';
import { hasStatus } from '../../kube/errors.ts';
import { type Credentials, encode, formatKubeconfig, NotInlineError, parseKubeconfig } from '../../kube/kubeconfig.ts';
import { type KubeObject, namespaces, type Ref, type Secret, secrets, secretValue } from '../../kube/objects.ts';
import { messageOf } from '../../system/errors.ts';
import { makeAdminAccount, withToken } from '../admin-account.ts';
import { Changes } from '../changes.ts';
import type { ProviderContext } from '../declared.ts';
import {
  accountOf,
  commonlyServed,
  discover,
  guestObjects,
  namespacesOf,
  operatorAccountOf,
  removeOperatorAccount,
} from './account.ts';
import { expiryOf } from './expiry.ts';
import type { ExistingRecords } from './records.ts';
import { accountToken, inside, nodeAddresses, reachableFromPods } from '../inside.ts';
import * as owned from '../metadata.ts';
import {
  type ClusterAccess,
  type ClusterId,
  type ClusterRequest,
  type ClusterState,
  type Provider,
  TerminalError,
} from '../provider.ts';
import { secretsAdvice } from '../secrets-grant.ts';

const type = 'existing';

/** On the operator's copy, once the namespaces are confirmed gone and only the operator's own account is left. */
const emptiedAnnotation = `${group}/emptied`;

/** Credentials that outlast the run's TTL by this much will also outlast any extension of it. */
const lastingMs = 30 * 24 * hour;

/** `given` is from the kubeconfig. `connection` signs in with the operator's own account, where it has made one. */
type Found = { copy: Secret; given: Credentials; connection: Credentials; hasAccount: boolean };

/**
 * Namespaces on a cluster that a kubeconfig Secret opens. The operator keeps a copy of that kubeconfig in its own
 * namespace from before it makes anything until all is gone: the original may be deleted with the Experiment.
 */
export class ExistingProvider implements Provider {
  readonly ownsCluster = false;
  readonly leaksResources = (): boolean => false;
  readonly #context: ProviderContext;
  readonly #records: ExistingRecords | undefined;
  readonly #changes = new Changes();
  readonly #known = new Map<string, { access: ClusterAccess; source: string }>();

  /** `records` is for a hub on this machine, which can die and take the operator's copies with it. */
  constructor(context: ProviderContext, records?: ExistingRecords) {
    this.#records = records;
    this.#context = context;
  }

  get #hub(): Kube {
    if (!this.#context.hub) throw new TerminalError('an existing cluster needs a hub');
    return this.#context.hub;
  }

  clusterName({ owner, target }: ClusterId): string {
    return childName(owner, [target]);
  }

  async check(request: ClusterRequest): Promise<string[]> {
    try {
      if (this.#context.hub) await this.#original(request);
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
    const given = found?.given ?? (await this.#original(request).catch(explainForbidden(request)));
    await inside(found?.connection ?? withProxy(given, this.#context.env), async (kube) => {
      // A cluster that cannot be cleaned up is not touched.
      await this.#ownNamespaces(kube, request).catch((error: unknown) => {
        if (!hasStatus(error, 401, 403)) throw error;
        throw new TerminalError(`${given.server} refused the kubeconfig: ${error.message}`);
      });
      await reachableFromPods(kube, given);
      const metadata = { ...this.#copyRef(request), ...owned.providerMetadata(type, request) };
      const stringData = { kubeconfig: formatKubeconfig(type, given) };
      await owned.createOwn(this.#hub, { apiVersion: 'v1', kind: 'Secret', metadata, stringData }, request);
      const { owner, target } = request;
      const secret = this.#copyRef(request);
      if (!found?.hasAccount) {
        await this.#records?.write({ owner, target, namespaces: namespacesOf(request), secret, ...stringData });
        await this.#makeAccount(kube, given, request);
      }
      for (const object of guestObjects(request, await discover(kube))) await owned.createOwn(kube, object, request);
    });
    this.#changes.report(request);
  }

  async observe(request: ClusterRequest): Promise<ClusterState> {
    const found = await this.#find(request);
    if (!found) return { kind: 'absent' };
    const { connection, given, copy } = found;
    if (owned.isBeingDeleted(copy)) {
      this.#changes.reportSoon(request);
      return { kind: 'deleting', waitingFor: `namespace ${namespacesOf(request).join(', ')} on ${connection.server}` };
    }
    const source = JSON.stringify(connection);
    const known = this.#known.get(owned.idKey(request));
    if (known?.source === source) return { kind: 'ready', access: known.access };
    const state = await inside(connection, (kube) => signIn(kube, { connection, given }, request)).catch(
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
    if (await inside(found.connection, (kube) => this.#clear(kube, found, id))) {
      await this.#records?.remove(id);
      await owned.removeOwn(this.#hub, secrets, found.copy);
    }
    this.#changes.reportSoon(id);
  }

  async list(): Promise<ClusterId[]> {
    const selection = { namespace: this.#context.config.namespaces.operator, labelSelector: owned.selectorOf(type) };
    return owned.distinctIds(await this.#hub.list(secrets, selection));
  }

  watch(changed: (owner: Owner) => void, signal: AbortSignal): void {
    this.#changes.listen(changed, signal);
  }

  /** A pasted token may end in mid-run, so the operator uses it to make an account with which to collect and delete. */
  async #makeAccount(kube: Kube, given: Credentials, request: ClusterRequest): Promise<void> {
    const [endsAt, runEndsAt] = [expiryOf(given), request.expiresAt.getTime()];
    if (endsAt !== undefined && endsAt > runEndsAt + lastingMs) return;
    const create = (object: KubeObject): Promise<KubeObject> => owned.createOwn(kube, object, request);
    const token = await makeAdminAccount(kube, operatorAccountOf(request), create).catch((error: unknown) => {
      if (!(error instanceof TerminalError)) throw error;
      if (endsAt === undefined || endsAt > runEndsAt) return undefined;
      throw new TerminalError(
        `the kubeconfig's credentials end by ${new Date(endsAt).toISOString()}, before the run's TTL does, and cannot make a ` +
          `ServiceAccount that lasts (${error.message}). ${lastingAdvice(request)}`,
      );
    });
    if (!token) return;
    await this.#records?.rotate(request, withToken(given, token));
    await this.#hub.patch(secrets, this.#copyRef(request), { data: { token: encode(token) } });
  }

  /** Takes the removal one step further, and resolves with whether all is confirmed gone. */
  async #clear(kube: Kube, { copy, hasAccount }: Found, id: ClusterId): Promise<boolean> {
    if (!copy.metadata.annotations?.[emptiedAnnotation]) {
      const own = await this.#ownNamespaces(kube, id);
      const gone = await Promise.all(own.map((namespace) => owned.removeOwn(kube, namespaces, namespace)));
      if (!gone.every(Boolean)) return false;
      if (hasAccount) await owned.annotate(this.#hub, copy, emptiedAnnotation, 'true');
    }
    const answer = await removeOperatorAccount(kube, id);
    // An account that has deleted itself learns that it is gone when the cluster no longer knows its token.
    return !hasAccount || answer === 'unknown';
  }

  #ownNamespaces(kube: Kube, id: ClusterId): Promise<KubeObject[]> {
    return kube.list(namespaces, { labelSelector: owned.selectorOf(type, id) });
  }

  #copyRef(id: ClusterId): Ref {
    return { namespace: this.#context.config.namespaces.operator, name: `existing-${this.clusterName(id)}` };
  }

  async #original(request: ClusterRequest): Promise<Credentials> {
    const { owner, cluster } = request;
    const { name = '', key = 'kubeconfig' } = cluster.kubeconfigSecret ?? {};
    const secret = await this.#hub.get(secrets, { namespace: owner.namespace, name });
    const text = secretValue(secret, key);
    const where = `Secret ${owner.namespace}/${name}`;
    if (!secret) throw new TerminalError(`${where} does not exist. ${lastingAdvice(request)}`);
    if (text === undefined) throw new TerminalError(`${where} has no key "${key}"`);
    try {
      return parseKubeconfig(text);
    } catch (error) {
      const advice = error instanceof NotInlineError ? `. ${lastingAdvice(request)}` : '';
      throw new TerminalError(`${where}: ${messageOf(error)}${advice}`);
    }
  }

  /** The operator's copy, brought up to date where the original has new credentials for the same server. */
  async #find(id: ClusterId | ClusterRequest): Promise<Found | undefined> {
    const copy = await this.#hub.get(secrets, this.#copyRef(id));
    if (!owned.belongsTo(copy, id)) {
      this.#changes.unfollow(id);
      this.#known.delete(owned.idKey(id));
      return undefined;
    }
    const kept = secretValue(copy, 'kubeconfig') ?? '';
    const [older, token] = [parseKubeconfig(kept), secretValue(copy, 'token')];
    const found = (given: Credentials): Found => {
      const connection = withProxy(token ? withToken(given, token) : given, this.#context.env);
      return { copy, given, connection, hasAccount: token !== undefined };
    };
    if (!('cluster' in id) || token) return found(older);
    const fieldSelector = `metadata.name=${id.cluster.kubeconfigSecret?.name}`;
    this.#changes.follow(this.#hub, id, [{ resource: secrets, namespace: id.owner.namespace, fieldSelector }]);
    const newer = await this.#original(id).catch(() => older);
    const text = formatKubeconfig(type, newer);
    if (newer.server !== older.server || text === kept) return found(older);
    await this.#records?.rotate(id, newer);
    await this.#hub.patch(secrets, copy.metadata, { data: { kubeconfig: encode(text) } });
    return found(newer);
  }
}

function lastingAdvice({ owner, cluster }: ClusterRequest): string {
  const command = `petri add-cluster ${cluster.kubeconfigSecret?.name} --from CONTEXT -n ${owner.namespace}`;
  return `\`${command}\` stores a kubeconfig that lasts`;
}

function explainForbidden({ owner }: ClusterRequest): (error: unknown) => never {
  return (error) => {
    throw hasStatus(error, 403) ? new TerminalError(secretsAdvice(owner.namespace)) : error;
  };
}

async function signIn(
  kube: Kube,
  { connection, given }: Pick<Found, 'connection' | 'given'>,
  request: ClusterRequest,
): Promise<ClusterState> {
  const account = accountOf(request);
  const token = await accountToken(kube, account);
  if (!token) {
    const incomplete = !(await kube.get(secrets, account));
    return { kind: 'creating', waitingFor: `the token of ServiceAccount ${account.name}`, incomplete };
  }
  const credentials = withToken(await reachableFromPods(kube, given), token);
  const addresses = await nodeAddresses(kube).catch((error: unknown) => {
    if (hasStatus(error, 403)) return [];
    throw error;
  });
  const address = request.cluster.address ?? addresses[0] ?? new URL(credentials.server).hostname;
  return { kind: 'ready', access: { connection, credentials, address, namespaces: namespacesOf(request) } };
}
