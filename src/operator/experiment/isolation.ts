// The objects that a namespace on the hub gets before anything runs in it.
import type { OperatorConfig } from '../../api/config/config.ts';
import { runsOnHub } from '../../api/experiment/cluster.ts';
import { type Experiment, ownerFor } from '../../api/experiment/experiment.ts';
import { type Owner, ownerMetadata } from '../../api/names.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { isolationObjects, networkPolicies, nodeRanges, yieldToOwnPolicies } from '../../providers/isolation.ts';
import { secretsGrant } from '../../providers/secrets-grant.ts';
import { requestFor } from './clusters.ts';
import type { ExperimentContext } from './context.ts';
import type { TargetPlan } from './desired-objects.ts';

export function namespaceObjects(
  config: OperatorConfig,
  owner: Owner,
  namespace: string,
  ranges: string[],
): KubeObject[] {
  const place = { namespace, ...ownerMetadata(owner) };
  return [...secretsGrant(config, place), ...isolationObjects(config, owner, place, ranges)];
}

/** Once a target on the hub's nodes is deployed, its own NetworkPolicies alone decide for the pods that they select. */
export async function yieldToTargetPolicies(
  { hubCluster: hub, config, clusters }: ExperimentContext,
  experiment: Experiment,
  target: TargetPlan,
): Promise<void> {
  const { type } = target.spec.cluster;
  if (!runsOnHub(type) || !config.policy.isolation.networkPolicy) return;
  const owner = type === 'hub' ? ownerFor(experiment) : clusters.registrant(experiment, target);
  const namespaces =
    type === 'hub'
      ? target.namespaces
      : [`petri-${type}-${clusters.providerFor(experiment, target).clusterName(requestFor(experiment, target))}`];
  const ranges = await nodeRanges(hub, config);
  const objects = namespaces.flatMap((namespace) => namespaceObjects(config, owner, namespace, ranges));
  for (const policy of objects.filter(({ kind }) => kind === networkPolicies.kind))
    await yieldToOwnPolicies(hub, policy);
}
