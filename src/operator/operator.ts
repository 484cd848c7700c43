// Wires the caches, the controllers and the sweeper to one hub.
import { setMaxListeners } from 'node:events';
import type { OperatorConfig } from '../api/config/config.ts';
import { parseDuration } from '../api/duration.ts';
import type { Experiment } from '../api/experiment/experiment.ts';
import { ownerOf } from '../api/names.ts';
import type { Verdict } from '../api/experiment/status.ts';
import { hubProvider } from '../providers/hub.ts';
import { Kube, type Objects } from '../kube/client.ts';
import { keyOf } from '../kube/objects.ts';
import type { LocalPods } from '../kube/pods.ts';
import type { Connection } from '../kube/transport.ts';
import type { WatchOptions } from '../kube/watch.ts';
import type { AnyAction } from '../lifecycle/actions.ts';
import { storeChecker } from '../results/store/check.ts';
import { openStore } from '../results/store/store.ts';
import { Controller, type Outcome, wakeAt } from '../runtime/controller.ts';
import type { Environment } from '../system/environment.ts';
import { within } from '../system/wait.ts';
import type { Log } from '../system/log.ts';
import { createCaches, onChangeOfKindOrOwned, type StoredObject } from './caches.ts';
import { comparisonKind } from './comparison/kind.ts';
import { comparisonStore } from './comparison/store.ts';
import type { BeforeStatusWrite, ReconcilerContext } from './context.ts';
import { ActiveExperiments } from './experiment/active-experiments.ts';
import { admit } from './experiment/admission.ts';
import { Children } from './experiment/children.ts';
import { Clusters, type Providers } from './experiment/clusters.ts';
import type { ExperimentContext } from './experiment/context.ts';
import { experimentKind } from './experiment/kind.ts';
import { storedResults } from './experiment/results.ts';
import type { Kind, ReconcileState } from './kind.ts';
import { hubLookup } from './lookup.ts';
import { Reconciler } from './reconciler.ts';
import { recordEvent } from './record-event.ts';
import { type RefreshRun, scheduleKind } from './schedule/kind.ts';
import { findOrphans, removeOrphans } from './sweep.ts';

export type Gauges = { experiments: Iterable<Experiment>; queueDepth: number; orphans: number };

export type Meter = {
  reconciled(controller: string, seconds: number, failed: boolean): void;
  judged(verdict: Verdict): void;
  readFrom(source: () => Gauges): void;
};

export type OperatorOptions = {
  connection: Connection;
  config: OperatorConfig;
  log: Log;
  /** Every provider but `hub`. */
  providers: (hub: Kube) => Providers;
  /** Given on a shared hub, whose store may lie behind a proxy and is tried before a run is admitted. */
  env?: Environment;
  /** For the pods on the operator's own machine. Those of any other are read through their kubelets. */
  localPods?: LocalPods;
  leading?: () => boolean;
  meter?: Meter;
  beforeStatusWrite?: BeforeStatusWrite;
  refreshRun?: RefreshRun;
  watch?: Pick<WatchOptions, 'idleMs' | 'backoffMs'>;
};

const sweepAgainMs = 5000;

export class Operator {
  readonly #options: OperatorOptions;
  readonly #hub: Kube;
  readonly #stopping = new AbortController();
  readonly #caches = createCaches();
  readonly #children: Children;
  readonly #clusters: Clusters;
  readonly #active: ActiveExperiments;
  readonly #reconcilers: { needsHub(): boolean; close(): void }[] = [];
  readonly #controllers: Controller[] = [];
  readonly #listeners: (() => void)[] = [];
  #orphans = 0;

  constructor(options: OperatorOptions) {
    const { connection, config, log, meter, beforeStatusWrite } = (this.#options = options);
    const { experiments } = this.#caches;
    this.#children = new Children(config.namespaces.argocd);
    const hub = (this.#hub = new Kube(connection));
    const writer = fenced(hub, () => this.#assertLeading());
    const providers = { ...options.providers(hub), hub: hubProvider(hub, connection, config.hub.address) };
    const clusters = (this.#clusters = new Clusters(providers, (ref) => experiments.get(ref)));
    const limited = config.policy.maxConcurrent !== undefined;
    const active = (this.#active = new ActiveExperiments(experiments, limited, (key) => runs.enqueue(key)));
    const store = openStore(hub, config, options.env);
    const checkStore = store && options.env && storeChecker(store);
    const context: ExperimentContext = {
      ...this.#caches,
      hub: writer,
      config,
      now: Date.now,
      assertLeading: () => this.#assertLeading(),
      isBacklogged: () => runs.depth > 0,
      lookup: (namespace) => hubLookup(hub, namespace),
      recordEvent(object, event) {
        if (event.verdict && object.kind === 'Experiment') meter?.judged(event.verdict);
        return recordEvent(writer, log, object, event);
      },
      beforeStatusWrite,
      hubCluster: hub,
      children: this.#children,
      clusters,
      admit: (experiment) => admit(experiment, { hub, config, clusters, active, checkStore, lookup: context.lookup }),
      connect: (access) => (access.connection === connection ? hub : new Kube(access.connection)),
      disconnect: (cluster) => cluster === hub || cluster.close(),
    };
    setMaxListeners(0, this.#stopping.signal);
    const runs: Controller = this.#control(
      context,
      experimentKind(context, storedResults(hub, store, options.localPods)),
    );
    this.#control(context, comparisonKind(context, store && comparisonStore(store)));
    this.#control(context, scheduleKind(context, options.refreshRun));
    this.#watchChildren(runs);
    this.#scheduleSweeps();
    meter?.readFrom(() => ({ experiments: experiments.all(), queueDepth: runs.depth, orphans: this.#orphans }));
  }

  /** Resolves once the caches are full and the controllers run. */
  async start(): Promise<void> {
    const { log, watch } = this.#options;
    const caches = [...Object.values(this.#caches), ...this.#children.caches];
    await Promise.all(caches.map((cache) => cache.start(this.#hub, log, { ...watch, signal: this.#stopping.signal })));
    for (const controller of this.#controllers) controller.start();
  }

  /** Lets the reconciles under way end, for as long as `graceMs`. The next operator takes up whatever is cut off. */
  async stop(graceMs = 10_000): Promise<void> {
    this.#stopping.abort();
    const drained = Promise.all(this.#controllers.map((controller) => controller.stop()));
    await within(graceMs, 'a reconcile', drained).catch(() => undefined);
    this.#hub.close();
    for (const reconciler of this.#reconcilers) reconciler.close();
  }

  /** Whether any Experiment, Comparison or Schedule still needs this hub. */
  busy(): boolean {
    return this.#reconcilers.some((reconciler) => reconciler.needsHub());
  }

  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Reconciles an object of the kind whenever it changes, or an object that it owns does. */
  #control<T extends StoredObject, State extends ReconcileState, Observed, Action extends AnyAction>(
    context: ReconcilerContext,
    kind: Kind<T, State, Observed, Action>,
  ): Controller {
    const reconciler = new Reconciler(context, kind);
    const controller = this.#controller(kind.cache.resource.kind.toLowerCase(), (key) => reconciler.reconcile(key));
    this.#reconcilers.push(reconciler);
    onChangeOfKindOrOwned(context, kind.cache, (key, isNew) => controller.enqueue(key, isNew));
    kind.cache.onChange(() => this.#listeners.forEach((listener) => listener()));
    return controller;
  }

  /** Reconciles an Experiment whenever one of its objects on the hub, or one of its clusters, changes. */
  #watchChildren(runs: Controller): void {
    for (const cache of this.#children.caches) {
      cache.onChange(({ metadata }) => {
        const owner = ownerOf(metadata);
        if (owner) runs.enqueue(keyOf(owner));
      });
    }
    for (const provider of Object.values(this.#clusters.providers)) {
      provider.watch(
        (owner) => [owner, ...this.#active.borrowersOf(owner)].forEach((each) => runs.enqueue(keyOf(each))),
        this.#stopping.signal,
      );
    }
  }

  #scheduleSweeps(): void {
    if (parseDuration(this.#options.config.sweepEvery) === 0) return;
    const sweeper = this.#controller('sweep', () => this.#sweep());
    sweeper.enqueue('hub');
    this.#caches.experiments.onChange(({ status }, gone) => {
      // Someone has stripped the Experiment's finalizer, so only the sweeper can remove what the run made.
      if (gone && status?.timeline?.admitted && !status.timeline.cleanedUp) sweeper.enqueue('hub');
    });
  }

  #controller(name: string, reconcile: (key: string) => Promise<Outcome>): Controller {
    const { log, meter } = this.#options;
    const controller = new Controller({
      name,
      log,
      reconcile,
      congested: () => this.#hub.transport.backlogged,
      measured: (seconds, failed) => meter?.reconciled(name, seconds, failed),
    });
    this.#controllers.push(controller);
    return controller;
  }

  async #sweep(): Promise<Outcome> {
    const { log, config } = this.#options;
    const { orphans, errors } = await findOrphans(this.#hub, this.#clusters.providers, config.namespaces.argocd);
    this.#orphans = orphans.length;
    this.#assertLeading();
    for (const { kind, name, owner } of orphans)
      log.info({ kind, name, experiment: keyOf(owner) }, 'removing an orphan');
    for (const error of [...errors, ...(await removeOrphans(orphans, Date.now()))])
      log.warn({ error }, 'the sweep was incomplete');
    return wakeAt(
      Date.now() + Math.min(parseDuration(config.sweepEvery), orphans.length > 0 ? sweepAgainMs : Infinity),
    );
  }

  #assertLeading(): void {
    if (this.#options.leading?.() === false) throw new Error('this operator no longer holds the lease');
  }
}

/** Checks the lease at the last moment before each write. */
function fenced(hub: Kube, assertLeading: () => void): Objects {
  const leader = (): Kube => (assertLeading(), hub);
  return {
    get: (...args) => hub.get(...args),
    create: async (...args) => leader().create(...args),
    replace: async (...args) => leader().replace(...args),
    patch: async (...args) => leader().patch(...args),
    remove: async (...args) => leader().remove(...args),
  };
}
