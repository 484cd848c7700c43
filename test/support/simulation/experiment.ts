// One seeded run of the real reconciler, planner and caches, against a world that goes wrong at random.
import assert from 'node:assert/strict';
import { localDefaults } from '../../../src/api/config/config.ts';
import type { Experiment, ExperimentSpec } from '../../../src/api/experiment/experiment.ts';
import type { Verdict } from '../../../src/api/experiment/status.ts';
import { apiVersion, childName, labels } from '../../../src/api/names.ts';
import type { Kube, Objects } from '../../../src/kube/client.ts';
import type { KubeObject } from '../../../src/kube/objects.ts';
import { nothingOnHub } from '../../../src/manifests/resolve.ts';
import { createCaches } from '../../../src/operator/caches.ts';
import { ActiveExperiments } from '../../../src/operator/experiment/active-experiments.ts';
import { admit } from '../../../src/operator/experiment/admission.ts';
import { Children } from '../../../src/operator/experiment/children.ts';
import { Clusters } from '../../../src/operator/experiment/clusters.ts';
import type { ExperimentContext } from '../../../src/operator/experiment/context.ts';
import { experimentKind } from '../../../src/operator/experiment/kind.ts';
import type { Results } from '../../../src/operator/experiment/state.ts';
import { Reconciler } from '../../../src/operator/reconciler.ts';
import { makesNothing } from '../../../src/providers/hub.ts';
import type { Provider } from '../../../src/providers/provider.ts';
import { Cache } from '../../../src/runtime/cache.ts';
import type { Outcome } from '../../../src/runtime/controller.ts';
import { workflowName } from '../../../src/workflows/render.ts';
import { Dice } from '../dice.ts';
import { specOf, target } from '../experiments.ts';
import { FakeProvider } from '../fake-provider.ts';
import { SimulatedHub } from './hub.ts';
import { checkClusterDeletion, checkCreation, checkExpiry, checkState, childrenOf } from './invariants.ts';
import { duties, meddling } from './outside.ts';
import { fates, type Scene } from './scene.ts';

const config = localDefaults();
const specs: ExperimentSpec[] = [
  specOf({ ttl: '5h' }),
  specOf({ ttl: '5h', targets: [target('app', 'hub')] }),
  specOf({ ttl: '5h', targets: [target('load', 'hub', { depends: ['app'] }), target('app')] }),
  specOf({ ttl: '5h', targets: [target('a'), target('b', 'local', { depends: ['a'] })], keepOnFailure: '30m' }),
  specOf({ ttl: '5h', workflow: { template: 'noop', completion: { mode: 'manual' } } }),
  specOf({ ttl: '5h', workflow: undefined }),
];
const hubAccess = {
  connection: { server: 'hub' },
  credentials: { server: 'https://kubernetes.default.svc' },
  address: 'hub',
};
const hubProvider: Provider = {
  ...makesNothing,
  clusterName: () => 'hub',
  check: async () => [],
  observe: async () => ({ kind: 'ready', access: hubAccess }),
};
const emptyCluster = { list: async () => [] } as unknown as Kube;

// Made once: an error's stack trace costs more than the rest of a step.
const fault = new Error('injected fault');

/** An operator process. Its watches have each reached some place in the hub's log; a silent one stays there. */
type Process = {
  alive: boolean;
  reconciler: { reconcile(key: string): Promise<Outcome> };
  watches: { cache: Cache<KubeObject>; at: number; silent: boolean }[];
  wakeAt: number;
  stop: AbortController;
};

export class ExperimentSimulation implements Scene {
  now = Date.UTC(2030, 0, 1);
  readonly ref = { namespace: 'default', name: 'trial' };
  readonly uid = 'the-run';
  readonly hub = new SimulatedHub(() => this.now);
  readonly provider = new FakeProvider();
  readonly fate: (typeof fates)[number] | 'all is well';
  readonly foreign: KubeObject[];
  readonly healthy = new Set<string>();
  readonly succeeded = new Set<string>();
  round = 1;
  workflowsMade = 0;
  excused = 0;
  collected = false;
  verdict: Verdict | undefined;
  crashes = 0;
  #writes = 0;
  #faultRate: number;
  #meddleRate: number;
  readonly #dice: Dice;
  readonly #isBacklogged: boolean;
  #process: Process;
  #violation: unknown;

  constructor(seed: number) {
    this.#dice = new Dice(seed);
    this.#isBacklogged = seed % 3 === 0;
    this.fate = this.chance(0.55) ? 'all is well' : this.pick(fates);
    this.#faultRate = this.pick([0, 0.03, 0.1, 0.25]);
    this.#meddleRate = this.pick([0, 0.005, 0.03]);
    this.provider.instant = false;
    this.provider.isLeaky = this.chance(0.3);
    const namesake = childName({ ...this.ref, uid: this.chance(0.03) ? this.uid : 'another-run' }, ['app']);
    const marks = { [labels.uid]: 'another-run', [labels.role]: 'registration', [labels.experiment]: this.ref.name };
    this.foreign = [
      this.hub.create({
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { namespace: 'argocd', name: namesake, labels: marks },
      }),
    ];
    this.hub.create({ apiVersion, kind: 'Experiment', metadata: this.ref, spec: this.pick(specs) }, this.uid);
    this.#process = this.#start();
  }

  get experiment() {
    return this.hub.get('Experiment', this.ref) as Experiment | undefined;
  }

  chance(probability: number) {
    return this.#dice.chance(probability);
  }

  pick<T>(items: readonly T[]): T {
    return this.#dice.pick(items);
  }

  async run() {
    for (let step = this.#dice.below(120); step > 0 && this.experiment; step--) await this.#step();
    [this.#faultRate, this.#meddleRate] = [0, 0];
    // Past the last retry that a fault caused: after a failed look, the operator waits two seconds.
    this.now += 2000;
    await this.#settle();
  }

  async #step() {
    if (!this.#process.alive) this.#process = this.#start();
    this.now += this.chance(0.01) ? 60_000 : 200;
    this.#letOthersMove();
    if (this.#process.wakeAt <= this.now) await this.#reconcile();
  }

  /** With no more faults, time moves only when nothing else can, so a missed wake-up shows as a run that never ends. */
  async #settle() {
    if (!this.#process.alive) this.#process = this.#start();
    for (let step = 0; this.experiment; step++) {
      assert.ok(step < 2000, 'it does not converge');
      const moves = duties(this);
      if (moves.length > 0) this.pick(moves)();
      checkState(this);
      for (const watch of this.#process.watches) this.#deliver(watch, Infinity);
      if (this.#process.wakeAt <= this.now) await this.#reconcile();
      else if (moves.length === 0) await this.#rest();
    }
    assert.equal(childrenOf(this).length + this.provider.clusters.size, 0, 'something is left');
    for (const watch of this.#process.watches) this.#deliver(watch, Infinity);
    await this.#expectNoWrite();
  }

  async #rest() {
    const status = this.experiment?.status;
    if (status?.timeline?.cleanedUp || status?.conditions?.some(({ reason }) => reason === 'Held'))
      await this.#expectNoWrite();
    assert.ok(this.#process.wakeAt < Infinity, 'it sleeps for ever');
    this.now = this.#process.wakeAt;
  }

  async #expectNoWrite() {
    const before = this.#writes;
    await this.#reconcile();
    assert.equal(this.#writes, before, 'it writes at rest');
  }

  async #reconcile() {
    const process = this.#process;
    process.wakeAt = Infinity;
    const outcome = await process.reconciler.reconcile('default/trial').catch((error: unknown) => {
      if (error !== fault) this.#violation ??= error;
      return { kind: 'wake', at: this.now + 100 } as const;
    });
    if (this.#violation) throw this.#violation;
    if (outcome.kind === 'wake') process.wakeAt = Math.min(process.wakeAt, outcome.at);
  }

  #letOthersMove() {
    const meddles = this.chance(this.#meddleRate);
    const moves = meddles ? meddling(this) : this.chance(0.4) ? duties(this) : [];
    if (moves.length > 0) {
      this.pick(moves)();
      checkState(this);
    }
    const watch = this.pick(this.#process.watches);
    if (!watch.silent) this.#deliver(watch, this.pick([0, 1, 5, Infinity]));
  }

  #deliver(watch: Process['watches'][number], count: number) {
    for (let left = count; left > 0 && watch.at < this.hub.changes.length;) {
      const change = this.hub.changes[watch.at++]!;
      if (!selects(watch.cache, change.object)) continue;
      watch.cache.take(change);
      left--;
    }
  }

  /** A call from the operator. It may fail, or take effect and lose its reply, or take effect and be the process's last. */
  async #call<T>(process: Process, isWrite: boolean, effect: () => T): Promise<T> {
    await Promise.resolve();
    if (!process.alive || this.chance(this.#faultRate / 3)) throw fault;
    let answer: T;
    try {
      if (this.#faultRate + this.#meddleRate > 0 && this.chance(0.3)) this.#letOthersMove();
      if (isWrite) this.#writes++;
      answer = effect();
      if (isWrite) checkState(this);
    } catch (error) {
      // The operator takes any error for a failed call, so a broken invariant has to go round it.
      if (error instanceof assert.AssertionError) this.#violation ??= error;
      throw error;
    }
    if (!isWrite || !this.chance(this.#faultRate)) return answer;
    if (this.chance(0.5)) {
      process.alive = false;
      process.stop.abort(fault);
      this.crashes++;
    }
    throw fault;
  }

  #start(): Process {
    const own = createCaches();
    const { experiments } = own;
    const children = new Children('argocd');
    const clusters = new Clusters({ local: this.provider, hub: hubProvider }, (ref) => experiments.get(ref));
    const wake = () => void (process.wakeAt = 0);
    const active = new ActiveExperiments(experiments, false, wake);
    const call = <T>(isWrite: boolean, effect: () => T) => this.#call(process, isWrite, effect);
    const context: ExperimentContext = {
      ...own,
      lookup: () => nothingOnHub,
      hub: this.#objects(call),
      hubCluster: emptyCluster,
      config,
      children,
      clusters,
      now: () => this.now,
      assertLeading() {},
      isBacklogged: () => this.#isBacklogged && this.#dice.chance(0.8),
      admit: (experiment) =>
        admit(experiment, {
          hub: { get: async () => undefined },
          config,
          clusters,
          active,
          lookup: () => nothingOnHub,
        }),
      connect: () => emptyCluster,
      disconnect() {},
      async recordEvent() {},
    };
    const reconciler = new Reconciler(context, experimentKind(context, this.#results(call)));
    const caches = [experiments, ...children.caches] as Cache<KubeObject>[];
    const process: Process = {
      alive: true,
      reconciler,
      watches: caches.map((cache) => ({ cache, at: this.hub.changes.length, silent: this.chance(0.2) })),
      wakeAt: 0,
      stop: new AbortController(),
    };
    for (const cache of caches) {
      cache.onChange(wake);
      cache.take({ type: 'listing' });
      for (const object of this.hub.objects.values())
        if (selects(cache, object)) cache.take({ type: 'changed', object });
      cache.take({ type: 'synced', resourceVersion: String(this.hub.version) });
    }
    this.provider.watch(wake, process.stop.signal);
    this.provider.around = (verb, id, effect) =>
      call(verb !== 'observe', () => {
        if (verb === 'delete') checkClusterDeletion(this, id.target);
        return effect();
      });
    return process;
  }

  #objects(call: <T>(isWrite: boolean, effect: () => T) => Promise<T>): Objects {
    const { hub } = this;
    const objects = {
      get: ({ kind }, ref) => call(false, () => hub.get(kind, ref)),
      patch: ({ kind }, ref, patch) => call(true, () => hub.patch(kind, ref, patch)),
      create: (object) =>
        call(true, () => {
          const made = hub.create(object);
          checkCreation(this, object);
          if (object.kind === 'Workflow' && object.metadata.name === workflowName(this.experiment!))
            this.workflowsMade++;
          return made;
        }),
      replace: (object) => call(true, () => hub.patch(object.kind, object.metadata, { data: object.data } as object)),
      remove: ({ kind }, ref, preconditions) =>
        call(true, () => {
          // The worst moment to extend a TTL is too brief to be hit by chance.
          const extend = kind === 'Experiment' && this.experiment && this.#meddleRate > 0 && this.chance(0.5);
          if (extend) hub.patch(kind, ref, { spec: { ttl: '400h' } });
          const before = { experiment: this.experiment, now: this.now } as Scene;
          const lingering = hub.remove(kind, ref, preconditions);
          if (kind === 'Experiment' && before.experiment) checkExpiry(before);
          return lingering;
        }),
    } satisfies { [Verb in keyof Objects]?: (...args: Parameters<Objects[Verb]>) => unknown };
    return objects as unknown as Objects;
  }

  #results(call: <T>(isWrite: boolean, effect: () => T) => Promise<T>): Results {
    const down = this.fate === 'store is down';
    return {
      hasStore: true,
      support: async () => [],
      measure: () => ({}),
      forget() {},
      collect: () =>
        call(true, () => {
          this.collected ||= !down;
          return { metrics: {}, breaches: [], gaps: [], lost: down ? 'the store is down' : undefined };
        }),
      record: () => (down ? Promise.reject(fault) : call(true, () => undefined)),
    };
  }
}

function selects({ resource }: Cache<KubeObject>, { kind, metadata }: KubeObject) {
  return kind === resource.kind && (kind === 'Experiment' || metadata.labels?.[labels.role] !== undefined);
}
