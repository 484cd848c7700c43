import type { Comparison } from '../api/comparison.ts';
import type { OperatorConfig } from '../api/config.ts';
import type { Experiment } from '../api/experiment.ts';
import { type MaskStatus, statusMasker } from '../api/mask-status.ts';
import type { Findings } from '../api/measurements.ts';
import type { Owner } from '../api/names.ts';
import type { ClusterAccess } from '../clusters/provider.ts';
import type { ApplicationView } from '../delivery/view.ts';
import type { Kube, Objects } from '../kube/client.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { Notice } from '../lifecycle/events.ts';
import type { Admission, Attempt, ChildId, Inspection } from '../lifecycle/observed.ts';
import type { Cache } from '../runtime/cache.ts';
import { type ApplicationPlan, type Blueprint, blueprintOf, type TargetPlan } from './blueprint.ts';
import type { Children } from './children.ts';
import type { Clusters } from './clusters.ts';
import { fingerprintOf } from './render.ts';

/** Awaited before each status write, so that results are saved before status shows their run as ended. It never rejects. */
export type BeforeStatusWrite = <T extends Experiment | Comparison>(stored: T, next: T) => Promise<void>;

/** Everything outside the reconciler. The simulation swaps these, and runs the rest as it is. */
export type World = {
  hub: Objects;
  /** The hub, for what is done to the pods in a run's namespaces. */
  hubCluster: Kube;
  config: OperatorConfig;
  experiments: Cache<Experiment>;
  children: Children;
  clusters: Clusters;
  results: Results;
  now: () => number;
  /** Throws once this operator is no longer the leader. */
  assertLeading: () => void;
  admit: (experiment: Experiment) => Promise<Admission>;
  connect: (access: ClusterAccess) => Kube;
  disconnect: (cluster: Kube) => void;
  announce: (experiment: Experiment, notice: Notice) => Promise<void>;
  beforeStatusWrite?: BeforeStatusWrite;
};

export type Results = {
  hasStore: boolean;
  /** What a Workflow needs beside it to keep its artifacts. */
  support(experiment: Experiment, signal: AbortSignal): Promise<KubeObject[]>;
  /** Called while the workflow runs, to begin whatever is measured meanwhile. */
  measure(experiment: Experiment, run: Run): void;
  collect(experiment: Experiment, run: Run, signal: AbortSignal): Promise<Findings>;
  record(experiment: Experiment, signal: AbortSignal): Promise<void>;
  forget(uid: string): void;
};

/** What the operator remembers of one run. All of it can be lost at any moment, and found out again. */
export class Run {
  readonly attempts = new Map<string, Attempt & { count: number }>();
  /** Children that a live read found gone after teardown began, when nothing creates them any more. */
  readonly confirmedGone = new Set<ChildId>();
  /** Targets whose `create` has not returned, so that `absent` would prove nothing. */
  readonly creating = new Set<string>();
  readonly maskStatus: MaskStatus = statusMasker();
  readonly supportMade = new Set<string>();
  readonly diagnoses = new Map<string, { nextAt: number; looks: number; cause?: string }>();
  /** Targets whose clusters were found to do what the deployed objects ask for. */
  readonly featuresReady = new Set<string>();
  /** By target, why its borrowed cluster could not be reset. */
  readonly tainted = new Map<string, string>();
  addonBuildMs = 0;
  findings: Findings | undefined;
  inspection: Inspection | undefined;
  /** A write of ours may or may not have landed. */
  inDoubt = false;

  readonly #world: World;
  /** The clusters that were ready when last observed. */
  readonly #reachable = new Map<
    string,
    { access: ClusterAccess; signIn: string; fingerprint: string; cluster?: Kube }
  >();
  #blueprint: { separated: number; value: Blueprint } | undefined;

  constructor(world: World) {
    this.#world = world;
  }

  /** Only for a run that has been admitted, whose components are frozen. */
  blueprint(experiment: Experiment): Blueprint {
    const separated = experiment.status?.separated?.length ?? 0;
    if (this.#blueprint?.separated !== separated)
      this.#blueprint = { separated, value: blueprintOf(experiment, this.#world.config) };
    return this.#blueprint.value;
  }

  /** The target's Applications, with what Argo CD last said of those that exist. */
  applications(experiment: Experiment, target: TargetPlan): { plan: ApplicationPlan; view?: ApplicationView }[] {
    const { children, config } = this.#world;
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
    if (known?.cluster) this.#world.disconnect(known.cluster);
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
    return known && (known.cluster ??= this.#world.connect(known.access));
  }

  close({ uid }: Pick<Owner, 'uid'>): void {
    for (const target of this.#reachable.keys()) this.reached(target, undefined);
    this.#world.results.forget(uid);
  }
}
