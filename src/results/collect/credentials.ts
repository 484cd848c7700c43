// The values that a run's logs, outputs and artifacts must not show: those of the Secrets within its reach.
import { isUtf8 } from 'node:buffer';
import pRetry from 'p-retry';
import { artifactsName } from '../../api/config/store.ts';
import { type Experiment, ownerFor } from '../../api/experiment/experiment.ts';
import { credentialValues, partsOf } from '../../api/masking/mask-manifest.ts';
import { labels, runNamespace } from '../../api/names.ts';
import { runSecretName } from '../../api/experiment/workflow-secrets.ts';
import type { Kube } from '../../kube/client.ts';
import { type Secret, secrets, secretValue } from '../../kube/objects.ts';
import { untilDeadline } from '../store/retry.ts';
import { type CollectTarget, idleMs } from './target.ts';

export type SecretScope = {
  experiment: Experiment;
  hub: Kube;
  targets: Pick<CollectTarget, 'kube' | 'namespaces' | 'shared'>[];
};

/** The credentials in the manifest, and the values of the Secrets in the run's namespace and in its targets. */
export async function secretValuesOf(
  { experiment, hub, targets }: SecretScope,
  signal: AbortSignal,
): Promise<string[]> {
  const home = runNamespace(ownerFor(experiment));
  // A cluster that has died must not use up the deadline.
  const briefly = AbortSignal.any([signal, AbortSignal.timeout(idleMs)]);
  const inTargets = targets.flatMap(({ kube, shared, namespaces }) =>
    (shared ? namespaces.filter((namespace) => namespace !== home) : [undefined]).map(async (namespace) =>
      kube
        ? pRetry(() => secretValuesIn(kube, namespace, briefly), { ...untilDeadline(briefly), retries: 4 }).catch(
            () => [],
          )
        : [],
    ),
  );
  const found = await Promise.all([
    pRetry(() => secretValuesIn(hub, home, signal), untilDeadline(signal)),
    ...inTargets,
  ]);
  return [...new Set([...credentialValues([experiment.spec, experiment.status?.frozen]), ...found.flat()])];
}

/** The values of the Secrets in a namespace, or in the whole cluster. */
export async function secretValuesIn(
  kube: Kube,
  namespace: string | undefined,
  signal?: AbortSignal,
): Promise<string[]> {
  // A Helm release's Secret is a large archive of manifests, which no program prints.
  const selection = { namespace, fieldSelector: 'type!=helm.sh/release.v1' };
  const values: string[] = [];
  for await (const { items } of kube.pages(secrets, selection, signal)) values.push(...items.flatMap(valuesOf));
  return values;
}

function valuesOf(secret: Secret): string[] {
  const { name, labels: ownLabels } = secret.metadata;
  const isPetris = ownLabels?.[labels.uid] !== undefined && name !== artifactsName && name !== runSecretName;
  const isToken = secret.type === 'kubernetes.io/service-account-token';
  return Object.entries(secret.data ?? {}).flatMap(([key, encoded]) => {
    if (isToken && key !== 'token') return [];
    const plain = secretValue(secret, key) ?? '';
    if (isPetris && key === 'kubeconfig') return [encoded, ...kubeconfigCredentials(plain)];
    return isUtf8(Buffer.from(encoded, 'base64')) ? partsOf(plain) : [encoded];
  });
}

function kubeconfigCredentials(kubeconfig: string): string[] {
  return [...kubeconfig.matchAll(/\b(token|client-key-data)"?:\s*["']?([^\s"',]+)/g)].flatMap(
    ([, field, value = '']) => (field === 'token' ? [value] : partsOf(Buffer.from(value, 'base64').toString())),
  );
}
