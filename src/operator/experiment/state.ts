import { type Experiment, roundOf } from '../../api/experiment/experiment.ts';
import type { FaultStatus } from '../../api/experiment/faults.ts';
import type { Findings } from '../../api/experiment/measurements.ts';
import { isAdmitted } from '../../api/experiment/status.ts';
import { type MaskStatus, statusMasker } from '../../api/masking/mask-status.ts';
import type { ApplicationView } from '../../delivery/view.ts';
import type { Kube } from '../../kube/client.ts';
import type { KubeObject } from '../../kube/objects.ts';
import type { ChildId, Inspection, Observed } from '../../lifecycle/experiment/observed.ts';
import type { Diagnosis } from '../../providers/diagnose.ts';
import type { RetainedVolume } from '../../providers/drain.ts';
import type { ClusterAccess } from '../../providers/provider.ts';
import { ReconcileState } from '../kind.ts';
import type { ExperimentContext } from './context.ts';
import { type ApplicationPlan, type DesiredObjects, desiredObjectsOf, type TargetPlan } from './desired-objects.ts';
import { fingerprintOf } from './render.ts';

export type LoadState = Pick<Observed, 'loadStartedAt' | 'isLoadReady'>;

/** Measures a run, and puts its results in the store. */
export type Results = {
  hasStore: boolean;
  /** What a Workflow needs beside it to keep its artifacts. */
  support(experiment: Experiment, signal: AbortSignal): Promise<KubeObject[]>;
  /** Called while the workflow runs, to begin whatever is measured meanwhile. */
  measure(experiment: Experiment, state: ExperimentState): LoadState;
  collect(experiment: Experiment, state: ExperimentState, signal: AbortSignal): Promise<Findings>;
  record(experiment: Experiment, signal: AbortSignal): Promise<void>;
  forget(uid: string): void;
};

export class ExperimentState extends ReconcileState {
  readonly results: Results;
  /** Children that a live read found gone after teardown began, when nothing creates them any more. */
  readonly confirmedGone = new Set<ChildId>();
  /** Applications whose patch failed. The patch may have taken effect all the same, so their cached state proves nothing. */
  readonly unconfirmedPatches = new Set<ChildId>();
  /** Targets whose `create` has not returned, so that `absent` would prove nothing. */
  readonly creating = new Set<string>();
  readonly maskStatus: MaskStatus = statusMasker();
  readonly supportMade = new Set<string>();
  readonly diagnoses = new Map<string, Diagnosis & { nextAt: number; looks: number }>();
  /** Targets whose clusters were found to do what the deployed objects ask for. */
  readonly featuresReady = new Set<string>();
  /** By target, why its borrowed cluster could not be reset. */
  readonly tainted = new Map<string, string>();
  /** By target. */
  readonly retained = new Map<string, RetainedVolume[]>();
  /** By each fault's place in the list. */
  readonly faults = new Map<number, FaultStatus>();
  addonBuildMs = 0;
  findings: Findings | undefined;
  inspection: Inspection | undefined;

  readonly #context: ExperimentContext;
  readonly #uid: string;
  /** The clusters that were ready when last observed. */
  readonly #reachable = new Map<
    string,
    { access: ClusterAccess; signIn: string; fingerprint: string; cluster?: Kube }
  >();
  #desired: { key: string; value: DesiredObjects } | undefined;
  #round = 1;

  constructor(context: ExperimentContext, results: Results, uid: string) {
    super();
    this.#context = context;
    this.results = results;
    this.#uid = uid;
  }

  /** Forgets all that belongs to another round than the one that the Experiment's status describes. */
  enterRound({ status }: Experiment): void {
    if (this.#round === roundOf(status)) return;
    this.#round = roundOf(status);
    for (const each of [this.attempts, this.confirmedGone, this.supportMade, this.diagnoses, this.featuresReady])
      each.clear();
    this.faults.clear();
    this.addonBuildMs = 0;
    this.findings = this.inspection = undefined;
    this.results.forget(this.#uid);
  }

  /** Only for a run that has been admitted, whose components are frozen. */
  desiredObjects(experiment: Experiment): DesiredObjects {
    const { status } = experiment;
    const key = [status?.separated?.length, status?.round, isAdmitted(status)].join();
    if (this.#desired?.key !== key) this.#desired = { key, value: desiredObjectsOf(experiment, this.#context.config) };
    return this.#desired.value;
  }

  /** The target's Applications, with what Argo CD last said of those that exist. */
  applications(experiment: Experiment, target: TargetPlan): { plan: ApplicationPlan; view?: ApplicationView }[] {
    const { children, config } = this.#context;
    const id = { role: 'application', kind: 'Application', namespace: config.namespaces.argocd } as const;
    return target.applications.map((plan) => ({
      plan,
      view: children.find(experiment.metadata.uid, { ...id, name: plan.name })?.application,
    }));
  }

  /** Notes how a target's cluster is reached now, if at all. A connection lasts until the credentials change. */
  reached(target: string, access: ClusterAccess | undefined): void {
    const known = this.#reachable.get(target);
    const signIn = JSON.stringify(access);
    if (known?.signIn === signIn) return;
    if (known?.cluster) this.#context.disconnect(known.cluster);
    if (access) this.#reachable.set(target, { access, signIn, fingerprint: fingerprintOf(access) });
    else this.#reachable.delete(target);
  }

  access(target: string): ClusterAccess | undefined {
    return this.#reachable.get(target)?.access;
  }

  fingerprint(target: string): string | undefined {
    return this.#reachable.get(target)?.fingerprint;
  }

  cluster({ spec: { name } }: TargetPlan): Kube | undefined {
    const known = this.#reachable.get(name);
    return known && (known.cluster ??= this.#context.connect(known.access));
  }

  override close(): void {
    for (const target of this.#reachable.keys()) this.reached(target, undefined);
    this.results.forget(this.#uid);
  }
}
