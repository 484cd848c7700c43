import type { Experiment } from '../api/experiment/experiment.ts';
import { didYouMean } from '../api/problems.ts';
import { type Credentials, formatKubeconfig, parseKubeconfig } from '../kube/kubeconfig.ts';
import { secrets, secretValue } from '../kube/objects.ts';
import { kubeconfigName } from '../operator/experiment/desired-objects.ts';
import { isLoopback } from '../providers/inside.ts';
import { InputError } from '../system/errors.ts';
import { type HubConnection, withHub } from './hub.ts';
import { findExperiment } from './records.ts';
import type { Session } from './session.ts';

/** For a `hub` target this is the user's own way to the hub, so `credentials` may be unknown. */
export type TargetAccess = {
  name: string;
  onHub: boolean;
  credentials?: Credentials;
  namespace: string;
  /** Whether this machine reaches the addresses of the target's nodes and load balancers. */
  isRouted: boolean;
};

export async function targetAccess(
  hub: HubConnection,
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
  const forPods = onHub ? undefined : parseKubeconfig(text);
  const clusterName = status?.targets?.find((each) => each.name === name)?.clusterName ?? '';
  const credentials = onHub ? hub.credentials : (hub.credentialsFor?.(clusterName) ?? forPods);
  const isRouted = !credentials || !isLoopback(credentials.server);
  return { name, onHub, namespace, credentials, isRouted };
}

/** A kubeconfig for a run's target or, with no `name`, for the local hub. */
export function kubeconfigFor(session: Session, name?: string, target?: string): Promise<string> {
  return withHub(session, async (hub) => {
    const access =
      name === undefined ? undefined : await targetAccess(hub, await findExperiment(hub, name, session), target);
    const credentials = access ? access.credentials : hub.credentials;
    if (!credentials)
      throw new InputError(
        `That is the hub itself, so use your own kubeconfig${access ? `, with the namespace ${access.namespace}` : ''}.`,
      );
    return formatKubeconfig(
      access ? `${name?.split('/').at(-1)}-${access.name}` : 'petri',
      credentials,
      access?.namespace,
    );
  });
}
