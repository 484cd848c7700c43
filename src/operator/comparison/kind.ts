// How the reconciler handles a Comparison. The decisions are all in lifecycle/comparison.
import { setImmediate } from 'node:timers/promises';
import { analysisSteps } from '../../analysis/analyse.ts';
import { loadStartName } from '../../api/comparison/slices.ts';
import type { Analysis, ComparisonStatus } from '../../api/comparison/status.ts';
import type { Comparison, ComparisonSpec } from '../../api/comparison/comparison.ts';
import { isTrue } from '../../api/conditions.ts';
import { type Experiment, ownerFor } from '../../api/experiment/experiment.ts';
import { areTargetsRemoved } from '../../api/experiment/status.ts';
import { ownerMetadata, runNamespace } from '../../api/names.ts';
import type { Objects } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { OwnAction } from '../../lifecycle/actions.ts';
import type { Action, Observed } from '../../lifecycle/comparison/draft.ts';
import { planComparison } from '../../lifecycle/comparison/plan.ts';
import { runEvents } from '../../lifecycle/events.ts';
import { isFinished } from '../../lifecycle/owned.ts';
import type { ReconcilerContext } from '../context.ts';
import { type Kind, ReconcileState } from '../kind.ts';
import { executeOnOwned } from '../owned.ts';
import { removeCommandSecret } from '../workflow-secrets.ts';
import { observeComparison } from './observe.ts';
import type { ComparisonStore } from './store.ts';

export function comparisonKind(
  context: ReconcilerContext,
  store: ComparisonStore | undefined,
): Kind<Comparison, ReconcileState, Observed, Exclude<Action, OwnAction>> {
  return {
    cache: context.comparisons,
    newState: () => new ReconcileState(),
    observe: (comparison, state) => observeComparison(context, comparison, state, store),
    async plan(comparison, observed, now) {
      const plan = planComparison(comparison, observed, now);
      // The analysis is no action, because it must be in the same write as the verdict that readers wait for.
      if (plan.status.endedAt && isTrue(plan.status, 'Admitted'))
        plan.status.results ??= await analyse(comparison.spec, plan.status);
      return plan;
    },
    // Status names each trial before its Experiment is created, so that no Experiment can exist unknown.
    mustWriteFirst: (_, { actions }) => actions.length > 0,
    async execute(comparison, action) {
      if (action.type === 'record') return store?.put(comparison);
      return action.type === 'startLoad' ? startLoad(context.hub, action.owned) : executeOnOwned(context, action);
    },
    events: runEvents,
    needsHub: ({ status }) => !areTargetsRemoved(status),
    isFinished,
    beforeStatusWrite: context.beforeStatusWrite,
    beforeFinalizerRemoval: ({ metadata, spec }) => removeCommandSecret(context.hub, metadata, spec.template),
  };
}

/** The trial's k6 pod waits for this ConfigMap, which goes with the trial's namespace. */
async function startLoad(hub: Objects, trial: Experiment): Promise<void> {
  const owner = ownerFor(trial);
  const metadata = { name: loadStartName, namespace: runNamespace(owner), ...ownerMetadata(owner) };
  await hub.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata }).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw error;
  });
}

/** A large analysis takes seconds, so it yields to the operator's other work between its steps. */
async function analyse(spec: ComparisonSpec, { trials = [] }: ComparisonStatus): Promise<Analysis> {
  const work = analysisSteps(spec, trials);
  for (let step = work.next(); ; step = work.next()) {
    if (step.done) return step.value;
    await setImmediate();
  }
}
