// What the targets show of a run besides its metrics: crashes, unenforced policies, and what a trial ran and left.
import pRetry from 'p-retry';
import { isTrial } from '../../api/comparison/trials.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { pinsOf } from '../../delivery/pins.ts';
import type { Kube } from '../../kube/client.ts';
import type { Inspection } from '../../lifecycle/experiment/observed.ts';
import { checkNetworkPolicy } from '../../providers/features/features.ts';
import { imageDigestsOf } from '../../results/collect/evidence.ts';
import { type PodFindings, PodMonitor } from '../../results/collect/pod-monitor.ts';
import { type CollectTarget, listSome, pods, workflowLabel } from '../../results/collect/target.ts';
import type { Window } from '../../results/metrics/load-window.ts';
import type { Readings } from '../../results/metrics/readings.ts';
import { messageOf } from '../../system/errors.ts';
import { within } from '../../system/wait.ts';
import { featureOptions } from './clusters.ts';
import type { TargetPlan } from './desired-objects.ts';
import type { ExperimentState } from './state.ts';

/** `readings` takes the outages that faults caused, during which a container may crash. */
export type Inspected = { readings(this: void, outages: Window[]): Readings; inspection: Inspection };

type TargetFindings = PodFindings & { target: string; gaps: string[] };

/** A cluster that has died must not use up the deadline for collection. */
const timeoutMs = 60_000;

/** Made when the workflow starts, or when an operator that has restarted first sees it. */
export class TargetInspector {
  readonly #state: ExperimentState;
  readonly #hub: Kube;
  readonly #monitors: { plan: TargetPlan; monitor: PodMonitor }[];
  #inspected: Promise<Inspected> | undefined;

  constructor(experiment: Experiment, state: ExperimentState, targets: CollectTarget[], hub: Kube) {
    this.#state = state;
    this.#hub = hub;
    const since = Date.parse(experiment.status?.timeline?.submitted ?? '') || Date.now();
    this.#monitors = state.desiredObjects(experiment).targets.flatMap((plan) => {
      const target = targets.find(({ name }) => name === plan.spec.name);
      const deployed = state.applications(experiment, plan).flatMap(({ view }) => view?.workloads ?? []);
      const options = { since, deployed, expected: plan.spec.expectRestarts ?? [] };
      return target ? [{ plan, monitor: new PodMonitor(target, options) }] : [];
    });
  }

  stop(): void {
    for (const { monitor } of this.#monitors) monitor.stop();
  }

  /** Never rejects: a cluster that cannot be read is a gap in the evidence. */
  finish(experiment: Experiment, signal: AbortSignal): Promise<Inspected> {
    return (this.#inspected ??= this.#inspect(experiment, signal));
  }

  async #inspect(experiment: Experiment, signal: AbortSignal): Promise<Inspected> {
    const trial = isTrial(experiment);
    const [found, workflowImages] = await Promise.all([
      Promise.all(this.#monitors.map(({ plan, monitor }) => this.#inspectTarget(experiment, plan, monitor, signal))),
      trial ? this.#workflowImages(experiment, signal) : undefined,
    ]);
    const readings: Inspected['readings'] = (outages) => ({
      metrics: [],
      breaches: found.flatMap((each) => each.breaches(outages).map((text) => `on target "${each.target}", ${text}`)),
      gaps: found.flatMap(({ gaps }) => gaps),
    });
    const starts = experiment.status?.faults?.map(({ startedAt = '' }) => Date.parse(startedAt) / 1000) ?? [];
    const crashed = found.some((each) => each.breaches(starts.map((start) => ({ start, end: Infinity }))).length > 0);
    if (!trial) return { readings, inspection: { crashed } };
    const pins = this.#monitors
      .flatMap(({ plan }) => this.#state.applications(experiment, plan))
      .flatMap(({ plan, view }) => Object.entries(pinsOf(plan.delivery, view?.revisions ?? [])));
    const images = [workflowImages ?? {}, ...found.map((each) => each.images)].flatMap((each) => Object.entries(each));
    const tainted = found.flatMap(({ target, keptState }) => (keptState ? [{ target, reason: keptState }] : []));
    const record = { sources: Object.fromEntries(pins), images: Object.fromEntries(images), tainted };
    return { readings, inspection: { crashed, trial: record } };
  }

  async #inspectTarget(
    experiment: Experiment,
    plan: TargetPlan,
    monitor: PodMonitor,
    signal: AbortSignal,
  ): Promise<TargetFindings> {
    const target = plan.spec.name;
    // Argo's times are cut to the second.
    const until = Date.parse(experiment.status?.workflowStatus?.finishedAt ?? '') + 1000 || Date.now();
    const read = async (): Promise<TargetFindings> => {
      const cluster = this.#state.cluster(plan);
      if (!cluster) throw new Error('its cluster is not ready');
      const [findings, policy] = await Promise.all([
        monitor.finish(until, { withVolumes: plan.spec.cluster.borrowFrom !== undefined }),
        // The workflow may have applied a policy of its own.
        checkNetworkPolicy(cluster, featureOptions(plan, this.#hub)),
      ]);
      const unenforced = policy.state === 'refused' || (policy.state === 'waiting' && policy.buildMs !== undefined);
      return { ...findings, target, gaps: unenforced ? [policy.message] : [] };
    };
    try {
      return await within(timeoutMs, 'the cluster', pRetry(read, { retries: 4, minTimeout: 100, signal }));
    } catch (error) {
      monitor.stop();
      const gap = `it is unknown whether a container crashed on target "${target}": ${messageOf(error)}`;
      return { target, breaches: () => [], images: {}, gaps: [gap] };
    }
  }

  async #workflowImages({ status }: Experiment, signal: AbortSignal): Promise<Record<string, string>> {
    const selection = { namespace: status?.namespace, labelSelector: workflowLabel };
    // Collection reads the same pods, and notes it in the result if that fails.
    const steps = await listSome(this.#hub, pods, selection, signal).catch(() => []);
    return imageDigestsOf(steps);
  }
}
