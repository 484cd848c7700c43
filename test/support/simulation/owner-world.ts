// The real reconcilers of Comparisons and Schedules on a simulated hub, with faults, late watches and crashes on
// demand. The caller plays the reconciler of Experiments.
import assert from 'node:assert/strict';
import type { Comparison } from '../../../src/api/comparison/comparison.ts';
import { type OperatorConfig, operatorConfig } from '../../../src/api/config/config.ts';
import type { Experiment } from '../../../src/api/experiment/experiment.ts';
import type { Schedule } from '../../../src/api/schedule.ts';
import type { Objects } from '../../../src/kube/client.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import type { KubeObject, ObjectMeta } from '../../../src/kube/objects.ts';
import type { Event } from '../../../src/lifecycle/events.ts';
import { type Lookup, nothingOnHub } from '../../../src/manifests/resolve.ts';
import { controllerOf, createCaches, onChangeOfKindOrOwned, type StoredObject } from '../../../src/operator/caches.ts';
import { comparisonKind } from '../../../src/operator/comparison/kind.ts';
import type { ComparisonStore } from '../../../src/operator/comparison/store.ts';
import type { ReconcilerContext } from '../../../src/operator/context.ts';
import { Reconciler } from '../../../src/operator/reconciler.ts';
import { scheduleKind } from '../../../src/operator/schedule/kind.ts';
import type { Outcome } from '../../../src/runtime/controller.ts';
import { Dice } from '../dice.ts';
import { SimulatedHub } from './hub.ts';

type Process = {
  watches: { cache: Cache<KubeObject>; at: number; stalled: boolean }[];
  /** Each reconciler, with the time at which each of its keys is due. */
  loops: { reconcile(key: string): Promise<Outcome>; due: Map<string, number> }[];
};

// Made once: an error's stack trace costs more than the rest of a step.
const fault = new Error('injected fault');
const defaultConfig = operatorConfig.parse({});

export class OwnerWorld<T extends Comparison | Schedule> {
  now = Date.parse('2030-01-01T00:00:00Z');
  readonly hub = new SimulatedHub(() => this.now);
  /** The chance of each kind of fault at each call. */
  faults = 0;
  writes = 0;
  crashes = 0;
  lookup: Lookup = nothingOnHub;
  /** Thrown at each creation while it is set. */
  refusal: ApiError | undefined;
  /** Every Experiment ever created, in order. */
  readonly created: Experiment[] = [];
  readonly createdComparisons: Comparison[] = [];
  readonly events: Event[] = [];
  /** By UID, each Comparison as it was last put in the store. */
  readonly stored = new Map<string, Comparison>();
  storeIsDown = false;
  readonly #dice: Dice;
  readonly #config: OperatorConfig;
  #ownerRef = { kind: '', namespace: 'default', name: '' };
  #process: Process | undefined;

  constructor(dice: Dice, config: OperatorConfig = defaultConfig) {
    this.#dice = dice;
    this.#config = config;
  }

  /** The object that `add` created. */
  get owner() {
    return this.hub.get(this.#ownerRef.kind, this.#ownerRef) as T | undefined;
  }

  get children() {
    return this.hub.all('Experiment') as Experiment[];
  }

  add(object: KubeObject) {
    this.#ownerRef = { ...this.#ownerRef, kind: object.kind, name: object.metadata.name };
    this.hub.create({ ...object, metadata: { namespace: 'default', ...object.metadata } });
  }

  edit(name: string, patch: { metadata?: Partial<ObjectMeta>; spec?: object; status?: object }) {
    this.hub.patch(this.#kindOf(name), { namespace: 'default', name }, patch);
  }

  delete(name: string) {
    this.hub.remove(this.#kindOf(name), { namespace: 'default', name });
  }

  /** Does the work of Kubernetes' garbage collector. Tells whether there was any. */
  collectGarbage() {
    const objects = [...this.hub.objects.values()];
    const orphans = objects.filter(({ metadata }) => {
      const owner = controllerOf({ metadata });
      return owner && !metadata.deletionTimestamp && !objects.some((each) => each.metadata.uid === owner.uid);
    });
    for (const { kind, metadata } of orphans) this.hub.remove(kind, metadata);
    return orphans.length > 0;
  }

  crash() {
    this.#process = undefined;
    this.crashes++;
  }

  /** Lets the watches deliver, and reconciles whatever is due. Tells whether anything was. */
  async step() {
    const process = (this.#process ??= this.#start());
    for (const watch of process.watches) {
      // A watch stalls for a few steps at a time.
      watch.stalled = this.faults > 0 && this.#dice.chance((watch.stalled ? 6 : 2) * this.faults);
      for (; !watch.stalled && watch.at < this.hub.changes.length; watch.at++) {
        const change = this.hub.changes[watch.at]!;
        if (change.object.kind === watch.cache.resource.kind) watch.cache.take(change);
      }
    }
    let reconciled = false;
    for (const { reconcile, due } of process.loops) {
      for (const [key, time] of Array.from(due)) {
        if (time > this.now || this.#process !== process) continue;
        reconciled = true;
        due.delete(key);
        const outcome = await reconcile(key).catch((error: unknown): Outcome => {
          if (error !== fault) throw error;
          return { kind: 'wake', at: this.now + 1 };
        });
        if (outcome.kind === 'wake') due.set(key, Math.min(due.get(key) ?? Infinity, outcome.at));
      }
    }
    return reconciled;
  }

  async settle() {
    for (let round = 0; await this.step(); round++) assert.ok(round < 100, 'the reconciler does not come to rest');
  }

  #kindOf(name: string) {
    return (
      ['Schedule', 'Comparison'].find((kind) => this.hub.get(kind, { namespace: 'default', name })) ?? 'Experiment'
    );
  }

  #start(): Process {
    const caches = createCaches();
    const context: ReconcilerContext = {
      ...caches,
      hub: this.#objects(),
      config: this.#config,
      now: () => this.now,
      assertLeading() {},
      lookup: () => this.lookup,
      recordEvent: async (_, event) => void this.events.push(event),
    };
    const store: ComparisonStore = {
      urlOf: (uid) => `s3://results/${uid}/`,
      put: (comparison) =>
        this.storeIsDown
          ? Promise.reject(new Error('the store is down'))
          : this.#write(() => void this.stored.set(comparison.metadata.uid, comparison)),
    };
    const reconcilers = [
      new Reconciler(context, comparisonKind(context, store)),
      new Reconciler(context, scheduleKind(context)),
    ];
    const loops = reconcilers.map((reconciler) => {
      const due = new Map<string, number>();
      onChangeOfKindOrOwned(caches, reconciler.kind.cache as Cache<StoredObject>, (key) => due.set(key, 0));
      return { reconcile: (key: string) => reconciler.reconcile(key), due };
    });
    const watches = (Object.values(caches) as Cache<KubeObject>[]).map((cache) => {
      cache.take({ type: 'listing' });
      for (const object of this.hub.all(cache.resource.kind)) cache.take({ type: 'changed', object });
      cache.take({ type: 'synced', resourceVersion: String(this.hub.version) });
      return { cache, at: this.hub.changes.length, stalled: false };
    });
    return { watches, loops };
  }

  /** A write may be lost, or take effect and lose its reply, or take effect and be the process's last. */
  async #write<Answer>(change: () => Answer) {
    if (!this.#process || this.#dice.chance(this.faults)) throw fault;
    const answer = change();
    this.writes++;
    if (this.#dice.chance(this.faults)) this.crash();
    if (!this.#process || this.#dice.chance(this.faults)) throw fault;
    return answer;
  }

  #objects() {
    const { hub } = this;
    const create = (object: KubeObject) => {
      const made = hub.create(object);
      if (made.kind === 'Experiment') this.created.push(made as Experiment);
      else if (made.kind === 'Comparison') this.createdComparisons.push(made as Comparison);
      return made;
    };
    const objects = {
      get: async ({ kind }, ref) => (this.#dice.chance(this.faults / 3) ? Promise.reject(fault) : hub.get(kind, ref)),
      create: (object) => (this.refusal ? Promise.reject(this.refusal) : this.#write(() => create(object))),
      patch: ({ kind }, ref, patch) => this.#write(() => hub.patch(kind, ref, patch)),
      remove: ({ kind }, ref, preconditions) => this.#write(() => hub.remove(kind, ref, preconditions)),
    } satisfies { [Verb in keyof Objects]?: (...args: Parameters<Objects[Verb]>) => unknown };
    return objects as unknown as Objects;
  }
}
