// The actions that reach into a target's cluster, or into the run's namespaces on the hub.
import { isTrial } from '../../api/comparison/trials.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import type { Kube } from '../../kube/client.ts';
import type { Action } from '../../lifecycle/experiment/observed.ts';
import { exposeService } from '../../providers/services.ts';
import { drain } from '../../providers/drain.ts';
import { emptyNamespaces, keepJobs, shortenGrace } from '../../providers/pods.ts';
import { recordInventory, reset } from '../../providers/reset.ts';
import { replaceOldPods } from '../../providers/rollout.ts';
import { k6Services, type ServiceAddresses, serviceKey } from '../../workflows/k6/services.ts';
import type { ExperimentContext } from './context.ts';
import { type TargetPlan, targetPlan } from './desired-objects.ts';
import type { ExperimentState } from './state.ts';

export class InsideTargets {
  readonly #context: ExperimentContext;
  readonly #state: ExperimentState;
  readonly #experiment: Experiment;

  constructor(context: ExperimentContext, state: ExperimentState, experiment: Experiment) {
    this.#context = context;
    this.#state = state;
    this.#experiment = experiment;
  }

  /** An action that waits for objects to go throws while any remains, and the planner asks for it again. */
  async perform(action: Action): Promise<void> {
    const desired = this.#state.desiredObjects(this.#experiment);
    if (action.type === 'emptyNamespaces') {
      const namespaces = desired.children.filter(({ role }) => role === 'namespace').map(({ name }) => name);
      return expectGone(await emptyNamespaces(this.#context.hubCluster, namespaces));
    }
    const target = targetPlan(
      desired,
      'child' in action ? action.child.target : 'target' in action ? action.target : '',
    );
    const cluster = this.#state.cluster(target);
    if (!cluster) throw new Error('the cluster cannot be reached');
    if (action.type === 'recordInventory') return recordInventory(cluster, this.#experiment.metadata.uid);
    if (action.type === 'shortenGrace') return shortenGrace(cluster, target.shared ? target.namespaces : undefined);
    if (action.type === 'drainCluster') return this.#drain(cluster, target);
    if (action.type === 'replacePods') return this.#replacePods(cluster, target, action.child.name, action.cause);
    const deployed = this.#state.applications(this.#experiment, target).flatMap(({ view }) => view?.workloads ?? []);
    return keepJobs(
      cluster,
      deployed.filter(({ kind }) => kind === 'Job'),
    );
  }

  /** Gives the workflow's pods a way to each Service that its k6 steps name. */
  async exposeServices(): Promise<ServiceAddresses> {
    const { targets } = this.#state.desiredObjects(this.#experiment);
    const addresses: ServiceAddresses = {};
    for (const wanted of k6Services(this.#experiment, this.#context.config)) {
      const target = wanted.target ? targets.find(({ spec }) => spec.name === wanted.target) : targets[0];
      const [cluster, access] = target ? [this.#state.cluster(target), this.#state.access(target.spec.name)] : [];
      if (!target) continue;
      if (!cluster || !access) throw new Error(`the cluster of target "${target.spec.name}" cannot be reached`);
      const node = target.spec.cluster.type === 'hub' ? undefined : access.address;
      addresses[serviceKey(wanted)] = await exposeService(cluster, target, wanted, node);
    }
    return addresses;
  }

  async #replacePods(
    cluster: Kube,
    target: TargetPlan,
    application: string,
    stage: 'rollout' | 'finish',
  ): Promise<void> {
    const found = this.#state.applications(this.#experiment, target).find(({ plan }) => plan.name === application);
    const namespaces = new Set(found?.view?.workloads.map(({ namespace }) => namespace));
    const unsettled = await Promise.all([...namespaces].map((each) => replaceOldPods(cluster, each, stage)));
    if (unsettled.flat().length > 0) throw new Error(`waiting for the pods ${unsettled.flat().slice(0, 5).join(', ')}`);
  }

  async #drain(cluster: Kube, { spec, namespaces }: TargetPlan): Promise<void> {
    const { uid, creationTimestamp } = this.#experiment.metadata;
    if (spec.cluster.borrowFrom === undefined) return expectGone(await drain(cluster));
    // The lender of a cluster, and its other borrowers, may be using it. Only a trial has it to itself.
    if (!isTrial(this.#experiment))
      return expectGone(await drain(cluster, { namespaces, since: Date.parse(creationTimestamp) }));
    const outcome = await reset(cluster, uid, namespaces);
    if ('tainted' in outcome) this.#state.tainted.set(spec.name, outcome.tainted);
    else expectGone(outcome.remaining);
  }
}

function expectGone(remaining: string[]): void {
  if (remaining.length > 0) throw new Error(`still there: ${remaining.slice(0, 10).join(', ')}`);
}
