// What a kind supplies to the reconciler.
import type { AnyAction, Attempt, OwnAction, Plan } from '../lifecycle/actions.ts';
import type { Event } from '../lifecycle/events.ts';
import type { Cache } from '../runtime/cache.ts';
import type { StoredObject } from './caches.ts';

export type StatusOf<T extends StoredObject> = NonNullable<T['status']>;

/** What the operator remembers about one object. A restart loses all of it, so nothing may depend on it to be safe. */
export class ReconcileState {
  readonly attempts = new Map<string, Attempt & { count: number }>();
  /** True if a status write got no reply, so that the cache may be behind the API server. */
  writeUnconfirmed = false;
  /** A planned status whose write is put off, with the stored status that it follows from. */
  unwritten: { status: StatusOf<StoredObject>; over: StatusOf<StoredObject>; until: number } | undefined;

  /** Releases connections and timers. */
  close(): void {}
}

export type Kind<T extends StoredObject, State extends ReconcileState, Observed, Action extends AnyAction> = {
  cache: Cache<T>;
  newState(object: T): State;
  /** Rejects only where the hub cannot be read. Any other failure is part of what the planner is told. */
  observe(object: T, state: State): Promise<Observed>;
  plan(
    object: T,
    observed: Observed,
    now: number,
  ): Plan<StatusOf<T>, Action | OwnAction> | Promise<Plan<StatusOf<T>, Action | OwnAction>>;
  /** Whether the API server must accept the planned status before the actions run. */
  mustWriteFirst(stored: T['status'], plan: Plan<StatusOf<T>, Action | OwnAction>): boolean;
  /** Carries out one action, which must be safe to repeat. A rejection reaches the next plan as an `Attempt`. */
  execute(object: T, action: Action, state: State): Promise<void>;
  events(before: T['status'], after: StatusOf<T>): Event[];
  /** Whether the object still needs a hub. A local hub ends once no object does. */
  needsHub(object: T): boolean;
  /** Whether only the object's TTL remains, so that its state can be dropped. */
  isFinished(object: T): boolean;
  /** Whether another status will follow this one with no user's doing. Only then can a write be put off. */
  isUnderWay?(status: StatusOf<T>): boolean;
  /** The status to write in place of the planned one. */
  redactStatus?(stored: T, planned: StatusOf<T>, state: State): StatusOf<T>;
  beforeStatusWrite?(stored: T, next: T): Promise<void>;
  beforeFinalizerRemoval?(object: T): Promise<void>;
  /** How long to wait after an action's `count`th try, where the usual back-off does not suit the action. */
  retryDelayMs?(action: AnyAction, count: number): number | undefined;
};
