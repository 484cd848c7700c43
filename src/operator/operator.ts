// Wires the caches, the controllers and the sweeper to one hub.
import { setMaxListeners } from 'node:events';
import type { OperatorConfig } from '../api/config.ts';
import { parseDuration } from '../api/duration.ts';
import type { Experiment } from '../api/experiment.ts';
import { ownerOf } from '../api/names.ts';
import { experiments as experimentResource } from '../api/resources.ts';
import { isVacated, type Verdict } from '../api/status.ts';
import { hubProvider } from '../clusters/hub.ts';
import { Kube, type Objects } from '../kube/client.ts';
import { keyOf, type KubeObject } from '../kube/objects.ts';
import type { Connection } from '../kube/transport.ts';
import type { WatchOptions } from '../kube/watch.ts';
import { Cache } from '../runtime/cache.ts';
import { Controller, type Outcome, wakeAt } from '../runtime/controller.ts';
import { within } from '../runtime/deadline.ts';
import type { Log } from '../runtime/log.ts';
import { admit } from './admission.ts';
import { announce } from './announce.ts';
import { Children } from './children.ts';
import { Clusters, type Providers } from './clusters.ts';
import { comparisonController } from './comparison.ts';
import { hubLookup } from './lookup.ts';
import type { Parent, ParentContext } from './parent.ts';
import { isClosed, Reconciler } from './reconcile.ts';
import { storedResults } from './results.ts';
import { Roster } from './roster.ts';
import type { BeforeStatusWrite } from './run.ts';
import { scheduleController } from './schedule.ts';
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
  leading?: () => boolean;
  meter?: Meter;
  beforeStatusWrite?: BeforeStatusWrite;
  watch?: Pick<WatchOptions, 'idleMs' | 'backoffMs'>;
};

const sweepAgainMs = 5000;

export class Operator {
  readonly #options: OperatorOptions;
  readonly #hub: Kube;
  readonly #stopping = new AbortController();
  readonly #experiments = new Cache<Experiment>(experimentResource, { trim, index: (each) => controllerOf(each)?.uid });
  readonly #children = new Children();
  readonly #clusters: Clusters;
  readonly #roster: Roster;
  readonly #reconciler: Reconciler;
  readonly #controllers: Controller[] = [];
  readonly #parents: { cache: Pick<Cache<KubeObject>, 'start'>; busy: () => boolean }[] = [];
  readonly #listeners: (() => void)[] = [];
  #orphans = 0;

  constructor(options: OperatorOptions) {
    const { connection, config, log, meter, beforeStatusWrite } = (this.#options = options);
    const hub = (this.#hub = new Kube(connection));
    const writer = fenced(hub, () => this.#assertLeading());
    const lookup: ParentContext['lookup'] = (namespace) => hubLookup(hub, namespace);
    const runs = this.#controller('experiment', (key) => this.#reconciler.reconcile(key));
    const providers = { ...options.providers(hub), hub: hubProvider(hub, connection, config.hub.address) };
    const clusters = (this.#clusters = new Clusters(providers, (ref) => this.#experiments.get(ref)));
    const roster = (this.#roster = new Roster(this.#experiments, config.policy.maxConcurrent !== undefined, (key) =>
      runs.enqueue(key),
    ));
    this.#reconciler = new Reconciler({
      hub: writer,
      hubCluster: hub,
      config,
      experiments: this.#experiments,
      children: this.#children,
      clusters,
      results: storedResults(hub, config),
      now: Date.now,
      beforeStatusWrite,
      assertLeading: () => this.#assertLeading(),
      admit: (experiment) => admit(experiment, { hub, config, clusters, roster, lookup }),
      connect: (access) => (access.connection === connection ? hub : new Kube(access.connection)),
      disconnect: (cluster) => cluster === hub || cluster.close(),
      announce(experiment, notice) {
        if (notice.verdict) meter?.judged(notice.verdict);
        return announce(writer, log, experiment, notice);
      },
    });
    setMaxListeners(0, this.#stopping.signal);
    this.#route(runs);
    const context: ParentContext = {
      hub: writer,
      config,
      log,
      lookup,
      now: Date.now,
      experiments: this.#experiments,
      beforeStatusWrite,
    };
    this.#adopt(comparisonController(context));
    this.#adopt(scheduleController(context));
    meter?.readFrom(() => ({ experiments: this.#experiments.all(), queueDepth: runs.depth, orphans: this.#orphans }));
  }

  /** Resolves once the caches are full and the controllers run. */
  async start(): Promise<void> {
    const { log, watch } = this.#options;
    const caches = [this.#experiments, ...this.#children.caches, ...this.#parents.map(({ cache }) => cache)];
    await Promise.all(caches.map((cache) => cache.start(this.#hub, log, { ...watch, signal: this.#stopping.signal })));
    for (const controller of this.#controllers) controller.start();
  }

  /** Lets the reconciles under way end, for as long as `graceMs`. The next operator takes up whatever is cut off. */
  async stop(graceMs = 10_000): Promise<void> {
    this.#stopping.abort();
    const drained = Promise.all(this.#controllers.map((controller) => controller.stop()));
    await within(graceMs, 'a reconcile', drained).catch(() => undefined);
    this.#hub.close();
    this.#reconciler.close();
  }

  /** Whether anything still needs this hub. Its own clusters and namespaces do not: they would go with it. */
  busy(): boolean {
    const outlivesHub = ({ spec, status }: Experiment): boolean =>
      (status?.cleanup?.leftovers.length ?? 0) > 0 &&
      spec.targets.some(({ cluster }) => cluster.type !== 'local' && cluster.type !== 'hub');
    return (
      this.#roster.live.some((each) => !isVacated(each.status) || outlivesHub(each)) ||
      this.#parents.some(({ busy }) => busy())
    );
  }

  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  #route(runs: Controller): void {
    const sweeper = this.#controller('sweep', () => this.#sweep());
    const sweeps = parseDuration(this.#options.config.sweepEvery) > 0;
    if (sweeps) sweeper.enqueue('hub');
    this.#experiments.onChange((experiment, gone) => {
      // Even once it is gone, which cancels the timer for its TTL.
      runs.enqueue(keyOf(experiment.metadata));
      // Someone has stripped the finalizer, so what the run made is now the sweeper's.
      if (gone && sweeps && experiment.status?.timeline?.admitted && !experiment.status.timeline.cleanedUp)
        sweeper.enqueue('hub');
      for (const listener of this.#listeners) listener();
    });
    for (const cache of this.#children.caches) {
      cache.onChange(({ metadata }) => {
        const owner = ownerOf(metadata);
        if (owner) runs.enqueue(keyOf(owner));
      });
    }
    for (const provider of Object.values(this.#clusters.providers)) {
      provider.watch(
        (owner) => [owner, ...this.#roster.borrowersOf(owner)].forEach((each) => runs.enqueue(keyOf(each))),
        this.#stopping.signal,
      );
    }
  }

  #adopt<T extends KubeObject>({ cache, reconcile, live }: Parent<T>): void {
    const { kind } = cache.resource;
    const controller = this.#controller(kind.toLowerCase(), reconcile);
    this.#parents.push({ cache, busy: () => [...cache.all()].some(live) });
    cache.onChange(({ metadata }) => {
      controller.enqueue(keyOf(metadata));
      for (const listener of this.#listeners) listener();
    });
    this.#experiments.onChange((experiment) => {
      const owner = controllerOf(experiment);
      if (owner?.kind === kind)
        controller.enqueue(keyOf({ namespace: experiment.metadata.namespace, name: owner.name }));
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
    const { orphans, errors } = await findOrphans(this.#hub, this.#clusters.providers);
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

function controllerOf({ metadata }: KubeObject): { kind: string; name: string; uid: string } | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

/** A hub keeps thousands of finished records, and nothing reads these parts of them again. */
function trim(experiment: Experiment): Experiment {
  delete experiment.metadata.annotations?.['kubectl.kubernetes.io/last-applied-configuration'];
  if (!isClosed(experiment) || !experiment.status) return experiment;
  return {
    ...experiment,
    spec: { ...experiment.spec, bundle: undefined },
    status: { ...experiment.status, frozen: undefined, targets: undefined },
  };
}
