// On a shared hub the operator has no right to Secrets everywhere. It grants itself those of each namespace that it makes.
import pRetry from 'p-retry';
import { type OperatorConfig, secretsRole } from '../api/config/config.ts';
import type { Objects } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { type KubeObject, type ObjectMeta, secrets } from '../kube/objects.ts';
import { rbac } from './inside.ts';

/** A namespace, and the labels and annotations of what goes into it. */
export type Place = Omit<ObjectMeta, 'name'> & { namespace: string };

export function secretsGrant({ serviceAccount, namespaces }: OperatorConfig, place: Place): KubeObject[] {
  if (!serviceAccount) return [];
  const roleRef = { apiGroup: rbac, kind: 'ClusterRole', name: secretsRole };
  const subjects = [{ kind: 'ServiceAccount', name: serviceAccount, namespace: namespaces.operator }];
  return [
    { apiVersion: `${rbac}/v1`, kind: 'RoleBinding', metadata: { ...place, name: secretsRole }, roleRef, subjects },
  ];
}

/** The API server takes a moment to act on a new RoleBinding. */
export async function awaitSecretsGrant(hub: Objects, config: OperatorConfig, namespace: string): Promise<void> {
  if (!config.serviceAccount) return;
  await pRetry(() => hub.get(secrets, { namespace, name: secretsRole }), {
    retries: 7,
    minTimeout: 20,
    shouldRetry: ({ error }) => hasStatus(error, 403),
  });
}

export function secretsAdvice(namespace: string): string {
  return `the operator may not read the Secrets of the namespace "${namespace}". The hub's admin lists it under authors or rbac.secretNamespaces in the chart's values`;
}
