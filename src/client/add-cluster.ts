// Turns one of the user's own contexts, which may need a cloud's plugin, into a kubeconfig Secret for `existing` targets.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { objectName } from '../api/fields.ts';
import { group, shortHash } from '../api/names.ts';
import { Kube } from '../kube/client.ts';
import { userConnection } from '../kube/connect.ts';
import { hasStatus } from '../kube/errors.ts';
import { encode, type Entry, kubeconfigOf, parseKubeconfig } from '../kube/kubeconfig.ts';
import { type KubeObject, type Ref, resourceOf, secrets } from '../kube/objects.ts';
import { chosenKubeconfig } from '../kube/user-kubeconfig.ts';
import { clusterRoleBindings, makeAdminAccount } from '../providers/admin-account.ts';
import { InputError, messageOf } from '../system/errors.ts';
import { withHub } from './hub.ts';
import type { Session } from './session.ts';

export type AddedCluster = { secret: Ref; server: string; account: string };

/** On the Secret and on the account. Neither is replaced or removed without it. */
const addedLabel = { [`${group}/added-cluster`]: 'true' };

/** Makes an admin ServiceAccount on the cluster of the context `from`, and stores its kubeconfig on the hub. */
export function addCluster(session: Session, name: string, from: string): Promise<AddedCluster> {
  return withBoth(session, name, from, async (hub, cluster, added) => {
    const metadata = { ...added.secret, labels: addedLabel };
    const stored = await ownOrAbsent(hub, { apiVersion: 'v1', kind: 'Secret', metadata });
    const secretWith = (token: string): KubeObject => {
      const kubeconfig = kubeconfigOf(name, serverOf(session, from), { token });
      parseKubeconfig(kubeconfig);
      return { apiVersion: 'v1', kind: 'Secret', metadata, data: { kubeconfig: encode(kubeconfig) } };
    };
    // So that no account is made whose kubeconfig could not be stored.
    if (!stored) await hub.create(secretWith('none'), { dryRun: 'All' });
    const create = async (object: KubeObject): Promise<KubeObject> =>
      (await ownOrAbsent(cluster, object)) ?? cluster.create(object);
    await hub.apply(secretWith(await makeAdminAccount(cluster, { name: added.account, labels: addedLabel }, create)));
  });
}

/** Removes that account and that Secret. */
export function removeCluster(session: Session, name: string, from: string): Promise<AddedCluster> {
  return withBoth(session, name, from, async (hub, cluster, { secret, account }) => {
    const stored = await ownOrAbsent(hub, { ...secrets, metadata: secret });
    const grant = await ownOrAbsent(cluster, { ...clusterRoleBindings, metadata: { name: account } });
    if (!stored && !grant)
      throw new InputError(`No cluster "${name}" has been added to the namespace ${secret.namespace}.`);
    if (grant) await cluster.remove(clusterRoleBindings, grant.metadata);
    if (stored) await hub.remove(secrets, secret);
  });
}

async function withBoth(
  session: Session,
  name: string,
  from: string,
  work: (hub: Kube, cluster: Kube, added: AddedCluster) => Promise<void>,
): Promise<AddedCluster> {
  const { error } = objectName.safeParse(name);
  if (error) throw new InputError(`The name "${name}" ${error.issues[0]?.message}.`);
  const connection = await userConnection({ context: from, env: session.env }).catch((cause: unknown) => {
    throw new InputError(`--from: ${messageOf(cause)}`);
  });
  const secret = { name, namespace: session.namespace ?? 'default' };
  const account = `petri-${name.slice(0, 40)}-${shortHash(`${secret.namespace}/${name}`)}`;
  const added = { secret, server: connection.server, account };
  const cluster = new Kube(connection);
  try {
    await withHub(session, (hub) => work(hub.kube, cluster, added));
    return added;
  } catch (cause) {
    if (!hasStatus(cause, 401, 403)) throw cause;
    const needs = `It takes cluster-admin on ${connection.server}, and the right to write Secrets in the hub's namespace ${secret.namespace}.`;
    throw new Error(`${cause.message}. ${needs}`, { cause });
  } finally {
    cluster.close();
  }
}

async function ownOrAbsent(kube: Kube, object: KubeObject): Promise<KubeObject | undefined> {
  const found = await kube.get(resourceOf(object), object.metadata);
  if (!found || Object.keys(addedLabel).every((label) => found.metadata.labels?.[label])) return found;
  throw new InputError(
    `${object.kind} ${object.metadata.name} exists, and petri add-cluster did not make it. Choose another name.`,
  );
}

/** The context's cluster, with its certificate authority written inline. */
function serverOf({ env }: Session, context: string): Entry {
  const { clusters } = parse(chosenKubeconfig({ context, env })) as { clusters: [{ cluster: Entry }] };
  const { 'certificate-authority': file, extensions: _, ...cluster } = clusters[0].cluster;
  return typeof file === 'string'
    ? { 'certificate-authority-data': readFileSync(file, 'base64'), ...cluster }
    : cluster;
}
