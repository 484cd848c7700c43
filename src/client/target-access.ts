import type { Experiment } from '../api/experiment/experiment.ts';
import { didYouMean } from '../api/problems.ts';
import { type Credentials, parseKubeconfig } from '../kube/kubeconfig.ts';
import { secrets, secretValue } from '../kube/objects.ts';
import { kubeconfigName } from '../operator/experiment/desired-objects.ts';
import { InputError } from '../system/errors.ts';
import type { Hub } from './hub.ts';

/** For a `hub` target this is the user's own way to the hub, so `credentials` may be unknown. */
export type TargetAccess = { name: string; onHub: boolean; credentials?: Credentials; namespace: string };

export async function targetAccess(
  hub: Hub,
  { metadata, spec, status }: Experiment,
  wanted: string | undefined,
): Promise<TargetAccess> {
  const names = spec.targets.map(({ name }) => name);
  const target = spec.targets.find(({ name }) => name === (wanted ?? names[0]));
  if (!target)
    throw new InputError(
      `${metadata.name} has no target "${wanted}".${didYouMean(wanted ?? '', names) || ` It has: ${names.join(', ')}.`}`,
    );
  const { name, cluster } = target;
  const secret =
    status?.namespace && !status.timeline?.teardown
      ? await hub.kube.get(secrets, { namespace: status.namespace, name: kubeconfigName(name) })
      : undefined;
  const text = secretValue(secret, 'kubeconfig');
  if (!text)
    throw new InputError(`The cluster of target "${name}" ${status?.timeline?.ended ? 'is gone' : 'is not up yet'}.`);
  const namespace = /^\s*namespace: ["']?([a-z0-9-]+)/m.exec(text)?.[1] ?? 'default';
  const onHub = cluster.type === 'hub';
  return { name, onHub, namespace, credentials: onHub ? hub.credentials : parseKubeconfig(text) };
}
