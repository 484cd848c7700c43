import type { ClusterType } from '../../api/experiment/cluster.ts';
import { type Experiment, ownerFor, ttlOf } from '../../api/experiment/experiment.ts';
import { annotations, type Owner } from '../../api/names.ts';
import { borrowedProvider, type Loan } from '../../providers/borrowed.ts';
import type { FeatureOptions } from '../../providers/features/features.ts';
import type { ClusterRequest, Provider } from '../../providers/provider.ts';
import type { Kube } from '../../kube/client.ts';
import type { Ref } from '../../kube/objects.ts';
import type { TargetPlan } from './desired-objects.ts';

export type Providers = Partial<Record<ClusterType, Provider>>;

/** Matches targets with providers. */
export class Clusters {
  readonly providers: Providers;
  readonly #find: (ref: Ref) => Experiment | undefined;

  constructor(providers: Providers, find: (ref: Ref) => Experiment | undefined) {
    this.providers = providers;
    this.#find = find;
  }

  /** Throws where this hub has no provider for the target's type. */
  providerFor(experiment: Experiment, target: TargetPlan): Provider {
    const { type, borrowFrom } = target.spec.cluster;
    const provider = this.providers[type];
    if (!provider)
      throw new Error(
        type === 'local'
          ? 'local clusters exist only on the local hub; choose another type, or pass --cluster'
          : `this hub has no ${type} provider`,
      );
    return borrowFrom === undefined ? provider : borrowedProvider(() => this.#loan(experiment, target, provider));
  }

  /** The Experiment that registers the target's cluster with Argo CD. */
  registrant(experiment: Experiment, target: TargetPlan): Owner {
    return ownerFor(this.#lender(experiment, target) ?? experiment);
  }

  #lender({ metadata: { namespace } }: Experiment, { spec }: TargetPlan): Experiment | undefined {
    return spec.cluster.borrowFrom === undefined ? undefined : this.#find({ namespace, name: spec.cluster.borrowFrom });
  }

  #loan(experiment: Experiment, target: TargetPlan, provider: Provider): Loan | string {
    const { name, cluster } = target.spec;
    const lender = this.#lender(experiment, target);
    if (!lender) return `there is no Experiment ${cluster.borrowFrom} to borrow it from`;
    if (lender.status?.timeline?.teardown) return `Experiment ${cluster.borrowFrom}, which lent it, has ended`;
    const spec = lender.spec.targets.find(
      (each) => each.name === name && each.cluster.type === cluster.type && each.cluster.borrowFrom === undefined,
    );
    if (!spec)
      return `Experiment ${cluster.borrowFrom} has no ${cluster.type} cluster of its own for a target "${name}"`;
    return { provider, request: requestFor(lender, { spec, namespaces: target.namespaces }) };
  }
}

export function requestFor(
  experiment: Experiment,
  { spec, namespaces }: Pick<TargetPlan, 'spec' | 'namespaces'>,
): ClusterRequest {
  const { creationTimestamp, annotations: notes } = experiment.metadata;
  return {
    owner: ownerFor(experiment),
    target: spec.name,
    cluster: spec.cluster,
    expiresAt: new Date(experiment.status?.expiresAt ?? Date.parse(creationTimestamp) + ttlOf(experiment.spec)),
    namespaces,
    images: notes?.[annotations.images]?.split(',').filter(Boolean) ?? [],
  };
}

export function featureOptions({ spec, shared, namespaces }: TargetPlan, hub: Kube): FeatureOptions {
  return {
    type: spec.cluster.type,
    namespaces: shared ? namespaces : undefined,
    waiveNetworkPolicy: spec.networkPolicy === 'optional',
    hub,
  };
}
