import { isTrue } from '../../api/conditions.ts';
import { bundleOf, type Experiment } from '../../api/experiment/experiment.ts';
import type { Kube } from '../../kube/client.ts';
import type { LocalPods } from '../../kube/pods.ts';
import { collect, finish } from '../../results/collect/collect.ts';
import type { Store } from '../../results/store/store.ts';
import { type CollectTarget, isPetris, listAcross, type Pod, pods } from '../../results/collect/target.ts';
import { type Sampler, sampleUsage } from '../../results/metrics/usage.ts';
import { LoadClock } from '../../results/collect/load-clock.ts';
import type { Window } from '../../results/metrics/load-window.ts';
import type { Readings } from '../../results/metrics/readings.ts';
import { messageOf } from '../../system/errors.ts';
import { usesK6 } from '../../workflows/k6/inputs.ts';
import { workflowName } from '../../workflows/render.ts';
import type { TargetPlan } from './desired-objects.ts';
import { FaultInjector } from './faults.ts';
import { TargetInspector } from './inspection.ts';
import type { ExperimentState, Results } from './state.ts';

type Meters = { sampler?: Sampler; clock?: LoadClock; isLoadReady?: boolean; unpinned?: string };

/** Connects the reconciler with the result store and the collectors. */
export function storedResults(hub: Kube, store: Store | undefined, localPods?: LocalPods): Results {
  const meters = new Map<string, Meters>();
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
      const found = meters.get(uid) ?? startMeters(hub, experiment, targetsOf(experiment, state), localPods);
      if (found) meters.set(uid, found);
      return { loadStartedAt: found?.clock?.startedAt, isLoadReady: found?.isLoadReady };
    },
    async collect(experiment, state, signal) {
      const { status, metadata } = experiment;
      const workflow = status?.workflowStatus && { name: status.workflowStatus.name, namespace: status.namespace };
      const failed =
        status?.verdict === 'failed' ||
        status?.verdict === 'error' ||
        (workflow !== undefined && !isTrue(status, 'WorkflowSucceeded'));
      const { sampler, clock, unpinned } = meters.get(metadata.uid) ?? {};
      clock?.stop();
      const [usage, seen, ofFaults] = await Promise.all([
        sampler?.finish(),
        workflow && inspectorFor(experiment, state).finish(experiment, signal),
        new FaultInjector(state, experiment).evidence(),
      ]);
      state.inspection = seen?.inspection;
      const observed = (outages: Window[]): Readings[] => [
        ofFaults,
        { metrics: [], missing: unpinned ? [unpinned] : [] },
        ...(seen ? [seen.readings(outages)] : []),
      ];
      const targets = targetsOf(experiment, state);
      return collect({ experiment, hub, store, workflow, failed, targets, usage, observed, signal });
    },
    async record(experiment, signal) {
      if (store) await finish(store, experiment, signal);
    },
    forget(uid) {
      meters.get(uid)?.sampler?.stop();
      meters.get(uid)?.clock?.stop();
      meters.delete(uid);
      inspectors.get(uid)?.stop();
      inspectors.delete(uid);
    },
  };
}

/** Undefined until the clusters can be reached, as they cannot just after a restart. */
function startMeters(
  hub: Kube,
  experiment: Experiment,
  all: CollectTarget[],
  localPods?: LocalPods,
): Meters | undefined {
  const { spec, status } = experiment;
  const hasK6 = usesK6(bundleOf(experiment).workflowTemplates);
  const targets = all.filter((_, index) => hasK6 || spec.targets[index]?.observability?.enabled);
  if (!targets.every(({ kube }) => kube)) return undefined;
  const sampler = targets.length > 0 ? sampleUsage(targets, { podCounters: localPods?.counters }) : undefined;
  if (!hasK6 && !spec.faults?.length) return { sampler };
  const workflow = { namespace: status?.namespace ?? '', workflow: workflowName(experiment), usesK6: hasK6 };
  const meters: Meters = { sampler };
  async function onWaiting(generator: Pod, ended: AbortSignal): Promise<void> {
    await separateCores(generator, all, ended, localPods).catch((error: unknown) => {
      meters.unpinned = `separate cores for the load generator and the variants: ${messageOf(error)}`;
    });
    meters.isLoadReady = true;
  }
  meters.clock = new LoadClock(hub, {
    ...workflow,
    onStart: (time) => void sampler?.loadStarted(time),
    onEnd: () => void sampler?.loadEnded(),
    onWaiting,
  });
  return meters;
}

async function separateCores(
  generator: Pod,
  targets: CollectTarget[],
  ended: AbortSignal,
  localPods?: LocalPods,
): Promise<void> {
  if (!localPods) return;
  const lists = targets.map(async ({ kube, namespaces }) => (kube ? listAcross(kube, pods, namespaces) : []));
  const deployed = (await Promise.all(lists)).flat().filter((pod) => !isPetris(pod));
  await localPods.separateCores([generator], deployed, ended);
}

function targetsOf(experiment: Experiment, state: ExperimentState): CollectTarget[] {
  const deployedIn = (target: TargetPlan): string[] =>
    state
      .applications(experiment, target)
      .flatMap(({ view }) => view?.workloads.map(({ namespace }) => namespace) ?? [])
      .filter((namespace) => !namespace.startsWith('kube-'));
  return state.desiredObjects(experiment).targets.map((target) => ({
    name: target.spec.name,
    // Asked each time: the sampler outlives a connection whose credentials are rotated.
    get kube() {
      return state.cluster(target);
    },
    // Manifests may name namespaces of their own.
    namespaces: [...new Set([...target.namespaces, ...deployedIn(target)])],
    shared: target.shared,
    components: target.applications.flatMap(({ namespace, delivery }) =>
      delivery.components.map(({ name, podLabels }) => ({ name, namespace, podLabels })),
    ),
  }));
}
