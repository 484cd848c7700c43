import { isTrue } from '../../api/conditions.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import type { Kube } from '../../kube/client.ts';
import { collect, finish } from '../../results/collect/collect.ts';
import type { Store } from '../../results/store/store.ts';
import type { CollectTarget } from '../../results/collect/target.ts';
import { type Sampler, sampleUsage } from '../../results/metrics/usage.ts';
import { TargetInspector } from './inspection.ts';
import type { ExperimentState, Results } from './state.ts';

/** Connects the reconciler with the result store and the collectors. */
export function storedResults(hub: Kube, store: Store | undefined): Results {
  const samplers = new Map<string, Sampler>();
  const inspectors = new Map<string, TargetInspector>();
  function inspectorFor(experiment: Experiment, state: ExperimentState): TargetInspector {
    const { uid } = experiment.metadata;
    const inspector = inspectors.get(uid) ?? new TargetInspector(experiment, state, targetsOf(experiment, state), hub);
    inspectors.set(uid, inspector);
    return inspector;
  }
  return {
    hasStore: store !== undefined,
    support: async (experiment, signal) => (store ? [await store.artifactSecret(experiment, signal)] : []),
    measure(experiment, state) {
      inspectorFor(experiment, state);
      const { uid } = experiment.metadata;
      if (samplers.has(uid) || !experiment.spec.targets.some(({ observability }) => observability?.enabled)) return;
      const observed = new Set(
        experiment.spec.targets.filter(({ observability }) => observability?.enabled).map(({ name }) => name),
      );
      const targets = targetsOf(experiment, state).filter(({ name }) => observed.has(name));
      if (targets.every(({ kube }) => kube)) samplers.set(uid, sampleUsage(targets));
    },
    async collect(experiment, state, signal) {
      const { status, metadata } = experiment;
      const workflow = status?.workflowStatus && { name: status.workflowStatus.name, namespace: status.namespace };
      const failed =
        status?.verdict === 'failed' ||
        status?.verdict === 'error' ||
        (workflow !== undefined && !isTrue(status, 'WorkflowSucceeded'));
      const usage = samplers.get(metadata.uid)?.stop();
      const seen = workflow && (await inspectorFor(experiment, state).finish(experiment, signal));
      state.inspection = seen?.inspection;
      const targets = targetsOf(experiment, state);
      return collect({ experiment, hub, store, workflow, failed, targets, usage, observed: seen?.readings, signal });
    },
    async record(experiment, signal) {
      if (store) await finish(store, experiment, signal);
    },
    forget(uid) {
      samplers.get(uid)?.stop();
      samplers.delete(uid);
      inspectors.get(uid)?.stop();
      inspectors.delete(uid);
    },
  };
}

function targetsOf(experiment: Experiment, state: ExperimentState): CollectTarget[] {
  return state.desiredObjects(experiment).targets.map((target) => ({
    name: target.spec.name,
    // Asked each time: the sampler outlives a connection whose credentials are rotated.
    get kube() {
      return state.cluster(target);
    },
    namespaces: target.namespaces,
    shared: target.shared,
    components: target.applications.flatMap(({ namespace, delivery }) =>
      delivery.components.map(({ name, podLabels }) => ({ name, namespace, podLabels })),
    ),
  }));
}
