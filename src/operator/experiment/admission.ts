import { conditionOf } from '../../api/conditions.ts';
import type { OperatorConfig } from '../../api/config/config.ts';
import { hourlyCost } from '../../api/cost.ts';
import type { Experiment, ExperimentSpec } from '../../api/experiment/experiment.ts';
import type { Objects } from '../../kube/client.ts';
import { refused } from '../../lifecycle/admission.ts';
import type { Admission } from '../../lifecycle/experiment/observed.ts';
import { policyProblems, repositoryProblems } from '../../lifecycle/policy.ts';
import { type Lookup, resolveExperiment } from '../../manifests/resolve.ts';
import { messageOf } from '../../system/errors.ts';
import { workflowSecretProblems } from '../workflow-secrets.ts';
import type { ActiveExperiments } from './active-experiments.ts';
import { type Clusters, requestFor } from './clusters.ts';
import { desiredObjectsOf, repositoriesOf, type TargetPlan } from './desired-objects.ts';

export type AdmissionContext = {
  hub: Pick<Objects, 'get'>;
  config: OperatorConfig;
  clusters: Clusters;
  active: ActiveExperiments;
  /** Gives the store's refusal of what the run would need. */
  checkStore?: (spec: ExperimentSpec) => Promise<string | undefined>;
  lookup: (namespace: string) => Lookup;
};

/** etcd stores 1.5 MiB of an object. A run whose status could not grow could never record its end, nor be torn down. */
const maxBytes = 2 ** 20;

/** Everything that can be known to be wrong before anything is created. */
export async function admit(experiment: Experiment, context: AdmissionContext): Promise<Admission> {
  const { config, clusters, active, lookup } = context;
  const { spec, metadata, status } = experiment;
  const { maxConcurrent } = config.policy;
  const queued: Admission = {
    kind: 'queued',
    message: `Waiting its turn: the namespace "${metadata.namespace}" may run ${maxConcurrent} at once.`,
  };
  // A queued Experiment was checked when it joined the queue, and is checked again when its turn comes.
  if (conditionOf(status, 'Admitted')?.reason === 'Queued' && !active.hasSlot(experiment, maxConcurrent)) return queued;

  const forbidden = policyProblems(spec, metadata.namespace, config);
  if (forbidden.length > 0) return refused('Denied', forbidden);

  const { frozen, problems } = await resolveExperiment(spec, { lookup: lookup(metadata.namespace), config });
  const mistakes = problems.filter(({ warning }) => !warning);
  if (mistakes.length > 0) return refused('Invalid', mistakes);

  if (Buffer.byteLength(JSON.stringify([metadata, spec, frozen])) > maxBytes) {
    const message = 'with the Components and templates that it names, the Experiment is larger than 1 MiB';
    return refused('Invalid', [{ path: ['spec'], message }]);
  }

  const { targets, namespace } = desiredObjectsOf({ ...experiment, status: { phase: 'Pending', frozen } }, config);
  const foreign = repositoryProblems(repositoriesOf(targets), config);
  if (foreign.length > 0) return refused('Denied', foreign);

  const unreadable = await workflowSecretProblems(context.hub, experiment, spec);
  if (unreadable.length > 0) return refused('Invalid', unreadable);

  const checks = await Promise.all(targets.map((target) => checkProvider(experiment, target, clusters)));
  const missing = checks.flatMap((messages, index) =>
    messages.map((message) => ({ message, path: ['spec', 'targets', index, 'cluster'] })),
  );
  if (missing.length > 0) return refused('ProviderMissing', missing);

  const refusal = await context.checkStore?.(spec);
  if (refusal) return refused('StoreRefused', [{ path: [], message: refusal }]);

  if (!active.hasSlot(experiment, maxConcurrent)) return queued;
  return { kind: 'granted', frozen, namespace, cost: hourlyCost(spec, config.prices, config.providers) };
}

function checkProvider(experiment: Experiment, target: TargetPlan, clusters: Clusters): Promise<string[]> {
  try {
    // Not awaited: a check that cannot be made is tried again, where a provider that does not exist is final.
    return clusters.providerFor(experiment, target).check(requestFor(experiment, target));
  } catch (error) {
    return Promise.resolve([messageOf(error)]);
  }
}
