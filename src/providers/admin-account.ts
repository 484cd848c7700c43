// A ServiceAccount that is an admin of one cluster. Its token lasts, where a cloud's own ends within the hour.
import type { Kube } from '../kube/client.ts';
import { withProxy } from '../kube/connect.ts';
import type { Credentials } from '../kube/kubeconfig.ts';
import { type KubeObject, type ObjectMeta, resource, secrets, secretValue } from '../kube/objects.ts';
import type { Environment } from '../system/environment.ts';
import { until } from '../system/wait.ts';
import type { ClusterMetadata } from './driver.ts';
import { accountObjects, accountToken, binding, inside, rbac } from './inside.ts';
import { createOwn } from './metadata.ts';
import type { ClusterId } from './provider.ts';

export const clusterRoleBindings = resource(`${rbac}/v1`, 'ClusterRoleBinding');

/** Gives the token. The ClusterRoleBinding owns the rest, so the account can remove itself with one request. */
export async function makeAdminAccount(
  kube: Kube,
  metadata: ObjectMeta,
  create: (object: KubeObject) => Promise<KubeObject>,
): Promise<string> {
  const account = { ...metadata, namespace: 'kube-system' };
  const grant = await create(binding({ ...account, namespace: undefined }, 'cluster-admin', account));
  const ownerReferences = [
    { apiVersion: grant.apiVersion, kind: grant.kind, name: account.name, uid: grant.metadata.uid ?? '' },
  ];
  for (const object of accountObjects({ ...account, ownerReferences })) await create(object);
  let token = '';
  const hasToken = async (): Promise<boolean> => (token = (await accountToken(kube, account)) ?? '') !== '';
  await until(`the token of ServiceAccount ${account.name}`, hasToken, { timeoutMs: 8000, everyMs: 100 });
  return token;
}

export function withToken({ cert: _cert, key: _key, ...server }: Credentials, token: string): Credentials {
  return { ...server, token };
}

export function tokenSecretName({ name }: ClusterMetadata): string {
  return `${name}-token`;
}

export type Exchange = { hub: Kube; env: Environment; clusterMetadata: ClusterMetadata; id: ClusterId };

/** Signs in to a new cluster once, and keeps the token of an admin account there in the cluster's namespace on the hub. */
export async function exchanged(
  { hub, env, clusterMetadata, id }: Exchange,
  server: Credentials,
  signIn: () => Promise<Credentials>,
): Promise<Credentials> {
  const kept = { ...clusterMetadata, name: tokenSecretName(clusterMetadata) };
  const known = secretValue(await hub.get(secrets, kept), 'token');
  if (known) return withToken(server, known);
  const account = { ...clusterMetadata, name: `petri-${clusterMetadata.name}` };
  const token = await inside(withProxy(await signIn(), env), (kube) =>
    makeAdminAccount(kube, account, (object) => createOwn(kube, object, id)),
  );
  await createOwn(hub, { apiVersion: 'v1', kind: 'Secret', metadata: kept, stringData: { token } }, id);
  return withToken(server, token);
}
