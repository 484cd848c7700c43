import type { OperatorConfig } from '../api/config.ts';
import type { Experiment } from '../api/experiment.ts';
import type { Findings } from '../api/measurements.ts';
import type { Owner } from '../api/names.ts';
import type { ClusterAccess } from '../clusters/provider.ts';
import type { Kube, Objects } from '../kube/client.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { Notice } from '../lifecycle/events.ts';
import type { Admission, Attempt } from '../lifecycle/observed.ts';
import type { Cache } from '../runtime/cache.ts';
import { type Blueprint, blueprintOf, type TargetPlan } from './blueprint.ts';
import type { Children } from './children.ts';
import type { Clusters } from './clusters.ts';

/** Everything outside the reconciler. The simulation swaps these, and runs the rest as it is. */
export type World = {
  hub: Objects;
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
  /** Of the clusters that were ready when last observed. */
  readonly access = new Map<string, ClusterAccess>();
  /** Children that a live read found gone after teardown began, when nothing creates them any more. */
  readonly confirmedGone = new Set<string>();
  /** Targets whose `create` has not returned, so that `absent` would prove nothing. */
  readonly creating = new Set<string>();
  readonly supportMade = new Set<string>();
  readonly diagnoses = new Map<string, { nextAt: number; looks: number; cause?: string }>();
  findings: Findings | undefined;
  /** A write of ours may or may not have landed. */
  inDoubt = false;

  readonly #world: World;
  readonly #connections = new Map<string, { access: ClusterAccess; cluster: Kube }>();
  #blueprint: Blueprint | undefined;

  constructor(world: World) {
    this.#world = world;
  }

  /** Only for a run that has been admitted, whose components are frozen. */
  blueprint(experiment: Experiment): Blueprint {
    return (this.#blueprint ??= blueprintOf(experiment, this.#world.config));
  }

  /** A connection to a target's cluster, if that is ready. */
  cluster({ spec: { name } }: TargetPlan): Kube | undefined {
    const access = this.access.get(name);
    const open = this.#connections.get(name);
    if (!access) return undefined;
    if (open && sameSignIn(open.access, access)) return open.cluster;
    if (open) this.#world.disconnect(open.cluster);
    const cluster = this.#world.connect(access);
    this.#connections.set(name, { access, cluster });
    return cluster;
  }

  close({ uid }: Pick<Owner, 'uid'>): void {
    for (const { cluster } of this.#connections.values()) this.#world.disconnect(cluster);
    this.#world.results.forget(uid);
  }
}

function sameSignIn(a: ClusterAccess, b: ClusterAccess): boolean {
  return JSON.stringify(a.connection) === JSON.stringify(b.connection);
}
