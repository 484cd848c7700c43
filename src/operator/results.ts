import { isTrue } from '../api/conditions.ts';
import type { OperatorConfig } from '../api/config.ts';
import type { Experiment } from '../api/experiment.ts';
import type { Kube } from '../kube/client.ts';
import { collect, finish } from '../results/collect.ts';
import { openStore } from '../results/store.ts';
import type { CollectTarget } from '../results/target.ts';
import { type Sampler, sampleUsage } from '../results/usage.ts';
import { TargetInspector } from './inspection.ts';
import type { Results, Run } from './run.ts';

/** Connects the reconciler with the result store and the collectors. */
export function storedResults(hub: Kube, config: OperatorConfig): Results {
  const store = openStore(hub, config);
  const samplers = new Map<string, Sampler>();
  const inspectors = new Map<string, TargetInspector>();
  function inspectorFor(experiment: Experiment, run: Run): TargetInspector {
    const { uid } = experiment.metadata;
    const inspector = inspectors.get(uid) ?? new TargetInspector(experiment, run, targetsOf(experiment, run), hub);
    inspectors.set(uid, inspector);
    return inspector;
  }
  return {
    hasStore: store !== undefined,
    support: async (experiment, signal) => (store ? [await store.artifactSecret(experiment, signal)] : []),
    measure(experiment, run) {
      inspectorFor(experiment, run);
      const { uid } = experiment.metadata;
      if (samplers.has(uid) || !experiment.spec.targets.some(({ observability }) => observability?.enabled)) return;
      const observed = new Set(
        experiment.spec.targets.filter(({ observability }) => observability?.enabled).map(({ name }) => name),
      );
      const targets = targetsOf(experiment, run).filter(({ name }) => observed.has(name));
      if (targets.every(({ kube }) => kube)) samplers.set(uid, sampleUsage(targets));
    },
    async collect(experiment, run, signal) {
      const { status, metadata } = experiment;
      const workflow = status?.workflowStatus && { name: status.workflowStatus.name, namespace: status.namespace };
      const failed =
        status?.verdict === 'failed' ||
        status?.verdict === 'error' ||
        (workflow !== undefined && !isTrue(status, 'WorkflowSucceeded'));
      const usage = samplers.get(metadata.uid)?.stop();
      const seen = workflow && (await inspectorFor(experiment, run).finish(experiment, signal));
      run.inspection = seen?.inspection;
      const targets = targetsOf(experiment, run);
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

function targetsOf(experiment: Experiment, run: Run): CollectTarget[] {
  return run.blueprint(experiment).targets.map((target) => ({
    name: target.spec.name,
    // Asked each time: the sampler outlives a connection whose credentials are rotated.
    get kube() {
      return run.cluster(target);
    },
    namespaces: target.namespaces,
    shared: target.shared,
    components: target.applications.flatMap(({ namespace, delivery }) =>
      delivery.components.map(({ name, podLabels }) => ({ name, namespace, podLabels })),
    ),
  }));
}
