// How the reconciler handles an Experiment. The decisions are all in lifecycle/experiment.
import type { Experiment } from '../../api/experiment/experiment.ts';
import { areTargetsRemoved, isHeld } from '../../api/experiment/status.ts';
import type { AnyAction, OwnAction } from '../../lifecycle/actions.ts';
import { experimentEvents } from '../../lifecycle/events.ts';
import type { Action, Observed } from '../../lifecycle/experiment/observed.ts';
import { mustWriteFirst, planExperiment } from '../../lifecycle/experiment/plan.ts';
import { isFinished } from '../../lifecycle/owned.ts';
import { backoffMs } from '../../runtime/controller.ts';
import type { Kind } from '../kind.ts';
import { removeCommandSecret } from '../workflow-secrets.ts';
import type { ExperimentContext } from './context.ts';
import { Executor } from './execute.ts';
import { Observer } from './observe.ts';
import { ExperimentState, type Results } from './state.ts';

export function experimentKind(
  context: ExperimentContext,
  results: Results,
): Kind<Experiment, ExperimentState, Observed, Exclude<Action, OwnAction>> {
  return {
    cache: context.experiments,
    newState: ({ metadata }) => new ExperimentState(context, results, metadata.uid),
    observe: (experiment, state) => new Observer(context, state, experiment).observe(),
    plan: planExperiment,
    mustWriteFirst,
    execute: (experiment, action, state) => new Executor(context, state, experiment).execute(action),
    events: experimentEvents,
    needsHub,
    isFinished,
    isUnderWay: (status) => !isHeld(status) && !status.timeline?.cleanedUp,
    redactStatus: (stored, planned, state) => state.maskStatus(stored, planned),
    beforeStatusWrite: context.beforeStatusWrite,
    beforeFinalizerRemoval: ({ metadata, spec }) => removeCommandSecret(context.hub, metadata, spec),
    retryDelayMs,
  };
}

/** Leftovers on a `local` or `hub` target do not count, since they would go with the hub. */
function needsHub({ spec, status }: Experiment): boolean {
  if (status?.timeline?.cleanedUp) return false;
  const hasLeftovers = (status?.cleanup?.leftovers.length ?? 0) > 0;
  const outlivesHub = spec.targets.some(({ cluster }) => cluster.type !== 'local' && cluster.type !== 'hub');
  return !areTargetsRemoved(status) || (hasLeftovers && outlivesHub);
}

/** Nothing watches a target, so the actions that wait for its objects to go are repeated at a steady pace. */
function retryDelayMs({ type }: AnyAction, count: number): number | undefined {
  if (type === 'replacePods' || type === 'prepareFaults') return Math.min(2000, 30 + 10 * count);
  const polls = type === 'drainCluster' || type === 'shortenGrace' || type === 'emptyNamespaces';
  return polls ? Math.min(backoffMs(count), 50 * (count + 1)) : undefined;
}
