// What a run gets on a cluster that it shares: its namespaces, and an account that reaches nothing else.
import { childName } from '../../api/names.ts';
import type { Kube } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { KubeObject, ObjectMeta } from '../../kube/objects.ts';
import { clusterRoleBindings } from '../admin-account.ts';
import { accountObjects, binding, rbac } from '../inside.ts';
import { belongsTo, providerMetadata, removeOwn } from '../metadata.ts';
import type { ClusterId, ClusterRequest } from '../provider.ts';

/** What a cluster serves within a namespace. */
export type Served = { groups: string[]; coreResources: string[] };

/** For a preview, which asks no cluster. */
export const commonlyServed: Served = {
  groups: ['apps', 'batch', 'networking.k8s.io'],
  coreResources: ['configmaps', 'persistentvolumeclaims', 'pods', 'secrets', 'serviceaccounts', 'services'],
};

export async function discover({ transport }: Kube): Promise<Served> {
  const [{ groups }, { resources }] = await Promise.all([
    transport.json<{ groups: { name: string }[] }>({ path: '/apis' }),
    transport.json<{ resources: { name: string; namespaced: boolean }[] }>({ path: '/api/v1' }),
  ]);
  return {
    groups: groups.map(({ name }) => name),
    coreResources: resources.filter(({ namespaced }) => namespaced).map(({ name }) => name),
  };
}

/** A target that deploys nothing still gets one, for its account and for whatever its workflow makes. */
export function namespacesOf({ owner, target, namespaces }: ClusterRequest): [string, ...string[]] {
  const [first = childName(owner, [target]), ...rest] = new Set(namespaces);
  return [first, ...rest];
}

export function accountOf(request: ClusterRequest): ObjectMeta {
  return {
    name: `petri-${request.target}`,
    namespace: namespacesOf(request)[0],
    ...providerMetadata('existing', request),
  };
}

/** The account's token comes last, so that having it means having the rest. */
export function guestObjects(request: ClusterRequest, { groups, coreResources }: Served): KubeObject[] {
  const account = accountOf(request);
  // With no wildcard, the account cannot edit its Namespace (its labels and Pod Security level) or grant itself more.
  const verbs = ['create', 'update', 'patch', 'delete', 'deletecollection'];
  const rules = [
    // Argo CD watches every kind, and fails on the first that it may not.
    { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch'] },
    { apiGroups: [''], resources: coreResources, verbs },
    { apiGroups: groups, resources: ['*'], verbs },
  ];
  const inNamespaces = namespacesOf(request).flatMap((namespace) => [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, ...providerMetadata('existing', request) } },
    { apiVersion: `${rbac}/v1`, kind: 'Role', metadata: { ...account, namespace }, rules },
    binding({ ...account, namespace }, account.name, account),
  ]);
  return [...inNamespaces, ...accountObjects(account)];
}

/** The account with which the operator collects and deletes, where the kubeconfig's own credentials may end too soon. */
export function operatorAccountOf(id: ClusterId): ObjectMeta {
  return { name: `petri-${childName(id.owner, [id.target])}`, ...providerMetadata('existing', id) };
}

/** Resolves with `unknown` where the cluster does not know the credentials at all. */
export async function removeOperatorAccount(kube: Kube, id: ClusterId): Promise<'unknown' | undefined> {
  try {
    const grant = await kube.get(clusterRoleBindings, operatorAccountOf(id));
    if (belongsTo(grant, id)) await removeOwn(kube, clusterRoleBindings, grant);
  } catch (error) {
    if (hasStatus(error, 401)) return 'unknown';
    if (!hasStatus(error, 403)) throw error;
  }
  return undefined;
}
