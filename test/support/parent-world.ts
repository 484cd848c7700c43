// A hub in memory for the controllers whose children are Experiments, with faults, late watches and crashes on demand.
import { type OperatorConfigInput, operatorConfig } from '../../src/api/config.ts';
import type { Experiment } from '../../src/api/experiment.ts';
import { experiments } from '../../src/api/resources.ts';
import type { Objects } from '../../src/kube/client.ts';
import { ApiError } from '../../src/kube/errors.ts';
import { keyOf, type KubeObject, type ObjectMeta } from '../../src/kube/objects.ts';
import { type Lookup, nothingOnHub } from '../../src/manifests/resolve.ts';
import type { Parent, ParentContext } from '../../src/operator/parent.ts';
import { Cache } from '../../src/runtime/cache.ts';
import { silentLog } from '../../src/runtime/log.ts';
import type { Dice } from './dice.ts';
import { merged } from './simulation/hub.ts';

type Event = { type: 'changed' | 'deleted'; object: KubeObject };

class Fault extends Error {}

const copy = <T>(value: T): T => JSON.parse(JSON.stringify(value)) as T;

export class ParentWorld<T extends KubeObject> {
  now = Date.parse('2030-01-01T00:00:00Z');
  /** The chance of each kind of trouble at each chance for it. */
  faults = 0;
  writes = 0;
  crashes = 0;
  lookup: Lookup = nothingOnHub;
  /** Thrown at the next creations. */
  refusal: ApiError | undefined;
  /** Every Experiment ever created, in order. */
  readonly created: Experiment[] = [];
  readonly #objects = new Map<string, KubeObject>();
  readonly #dice: Dice;
  readonly #start: () => { parent: Parent<T>; context: ParentContext };
  #operator: { parent: Parent<T>; context: ParentContext } | undefined;
  #unseen: Event[] = [];
  readonly #stalled = new Set<string>();
  #version = 0;
  #woken = false;
  #wakeAt = Infinity;

  constructor(dice: Dice, controller: (context: ParentContext) => Parent<T>, config: OperatorConfigInput = {}) {
    const parsed = operatorConfig.parse(config);
    this.#dice = dice;
    this.#start = () => {
      const context: ParentContext = {
        hub: this.#hub(),
        config: parsed,
        log: silentLog,
        now: () => this.now,
        lookup: () => this.lookup,
        experiments: new Cache<Experiment>(experiments, {
          index: (each: KubeObject) => each.metadata.ownerReferences?.[0]?.uid,
        }),
      };
      return { parent: controller(context), context };
    };
  }

  get parent(): T | undefined {
    return [...this.#objects.values()].find(({ kind }) => kind !== 'Experiment') as T | undefined;
  }

  get children(): Experiment[] {
    return [...this.#objects.values()].filter(({ kind }) => kind === 'Experiment') as Experiment[];
  }

  add(object: KubeObject): KubeObject {
    if (this.#objects.has(object.metadata.name)) throw new ApiError(409, 'AlreadyExists', 'it exists');
    const creationTimestamp = new Date(this.now - (this.now % 1000)).toISOString();
    const metadata = {
      namespace: 'default',
      ...object.metadata,
      uid: `uid-${this.#version}`,
      generation: 1,
      creationTimestamp,
    };
    const stored = this.#store(copy({ ...object, metadata }));
    if (object.kind === 'Experiment') this.created.push(stored as Experiment);
    return stored;
  }

  edit(name: string, patch: { metadata?: Partial<ObjectMeta>; spec?: object; status?: object }): KubeObject {
    return this.#store(merged(this.#matching(name, patch.metadata), copy(patch)) as KubeObject);
  }

  delete(name: string, preconditions?: Partial<ObjectMeta>): KubeObject | undefined {
    if (!this.#objects.has(name)) return undefined;
    if (!this.#matching(name, preconditions).metadata.deletionTimestamp)
      this.edit(name, { metadata: { deletionTimestamp: new Date(this.now).toISOString() } });
    return this.#objects.get(name);
  }

  crash(): void {
    this.#operator = undefined;
    this.crashes++;
  }

  /** Lets the watch deliver, and reconciles if an event or the timer asks for it. Tells whether it did. */
  async step(): Promise<boolean> {
    const { parent, context } = (this.#operator ??= this.#restart());
    for (const cache of [parent.cache, context.experiments] as Cache<KubeObject>[]) {
      // Each kind has a watch of its own, which stalls for a few steps at a time.
      const { kind } = cache.resource;
      const stalls = this.#dice.chance(this.#stalled.has(kind) ? 6 * this.faults : 2 * this.faults);
      this.#stalled[stalls ? 'add' : 'delete'](kind);
      if (stalls) continue;
      for (const event of this.#unseen) if (event.object.kind === kind) cache.take(copy(event));
      this.#unseen = this.#unseen.filter((event) => event.object.kind !== kind);
    }
    const [object] = parent.cache.all();
    if (!object || !(this.#woken || this.now >= this.#wakeAt)) return false;
    [this.#woken, this.#wakeAt] = [false, Infinity];
    try {
      const outcome = await parent.reconcile(keyOf(object.metadata));
      if (outcome.kind === 'wake') this.#wakeAt = outcome.at;
    } catch (error) {
      if (!(error instanceof Fault || error instanceof ApiError || (error as Error).name === 'Refused')) throw error;
      this.#wakeAt = this.now + 1;
    }
    return true;
  }

  async settle(): Promise<void> {
    for (let round = 0; await this.step(); round++)
      if (round > 100) throw new Error('the controller does not come to rest');
  }

  #restart() {
    const operator = this.#start();
    for (const cache of [operator.parent.cache, operator.context.experiments] as Cache<KubeObject>[]) {
      cache.onChange(() => (this.#woken = true));
      cache.take({ type: 'listing' });
      for (const object of this.#objects.values())
        if (object.kind === cache.resource.kind) cache.take({ type: 'changed', object: copy(object) });
      cache.take({ type: 'synced', resourceVersion: String(this.#version) });
    }
    this.#unseen = [];
    return operator;
  }

  #hub(): Objects {
    const write = async (change: () => KubeObject | undefined): Promise<never> => {
      if (!this.#operator || this.#dice.chance(this.faults)) throw new Fault('the request was lost');
      const answer = change();
      this.writes++;
      if (this.#dice.chance(this.faults)) this.crash();
      if (!this.#operator || this.#dice.chance(this.faults)) throw new Fault('the reply was lost');
      return (answer && copy(answer)) as never;
    };
    return {
      get: async (_, { name }) => (this.#objects.has(name) ? copy(this.#objects.get(name)) : undefined) as never,
      create: (object) => (this.refusal ? Promise.reject(this.refusal) : write(() => this.add(object))),
      replace: () => Promise.reject(new Error('these controllers only patch')),
      patch: (_, { name }, patch) => write(() => this.edit(name, patch)),
      remove: (_, { name }, preconditions) => write(() => this.delete(name, preconditions)),
    };
  }

  #matching(name: string, wanted: Partial<ObjectMeta> = {}): KubeObject {
    const object = this.#objects.get(name);
    if (!object) throw new ApiError(404, 'NotFound', 'it is not there');
    for (const field of ['uid', 'resourceVersion'] as const)
      if (wanted[field] && wanted[field] !== object.metadata[field])
        throw new ApiError(409, 'Conflict', 'it has changed');
    return object;
  }

  #store(changed: KubeObject): KubeObject {
    const object = { ...changed, metadata: { ...changed.metadata, resourceVersion: String(++this.#version) } };
    const gone = object.metadata.deletionTimestamp && !object.metadata.finalizers?.length;
    if (gone) this.#objects.delete(object.metadata.name);
    else this.#objects.set(object.metadata.name, object);
    this.#unseen.push({ type: gone ? 'deleted' : 'changed', object });
    return object;
  }
}
