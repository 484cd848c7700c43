// The actions that reach into a target's cluster, or into the run's namespaces on the hub.
import type { Experiment } from '../../api/experiment/experiment.ts';
import { isTrial } from '../../api/comparison/trials.ts';
import { drain } from '../../providers/drain.ts';
import { emptyNamespaces, keepJobs, shortenGrace } from '../../providers/pods.ts';
import { recordInventory, reset } from '../../providers/reset.ts';
import type { Kube } from '../../kube/client.ts';
import type { Action } from '../../lifecycle/experiment/observed.ts';
import { type TargetPlan, targetPlan } from './desired-objects.ts';
import type { ExperimentContext } from './context.ts';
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
    const deployed = this.#state.applications(this.#experiment, target).flatMap(({ view }) => view?.workloads ?? []);
    return keepJobs(
      cluster,
      deployed.filter(({ kind }) => kind === 'Job'),
    );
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
