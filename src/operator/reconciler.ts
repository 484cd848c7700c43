// The one loop for Experiments, Comparisons and Schedules: observe, plan and act, while there is something to do.
import { redactor } from '../api/masking/redact.ts';
import { finalizer } from '../api/names.ts';
import { hasStatus } from '../kube/errors.ts';
import { mergePatch } from '../kube/merge-patch.ts';
import { refOf } from '../kube/objects.ts';
import { actionKey, type AnyAction, type OwnAction } from '../lifecycle/actions.ts';
import { TerminalError } from '../providers/provider.ts';
import { backoffMs, type Outcome, wakeAt } from '../runtime/controller.ts';
import { messageOf } from '../system/errors.ts';
import type { StoredObject } from './caches.ts';
import type { ReconcilerContext } from './context.ts';
import type { Kind, ReconcileState, StatusOf } from './kind.ts';
import { removeObject } from './owned.ts';

/** After this many rounds without a pause, status is written anyway and the object goes to the back of the queue. */
const maxRounds = 12;

/** Under a backlog, a status that only shows progress waits this long for the next, which then takes its place. */
const mergeWindowMs = 3000;

const redact = redactor();

/** Status is written in `#write` and nowhere else. */
export class Reconciler<T extends StoredObject, State extends ReconcileState, Observed, Action extends AnyAction> {
  readonly kind: Kind<T, State, Observed, Action>;
  readonly #context: ReconcilerContext;
  /** By the object's UID. */
  readonly #states = new Map<string, State>();

  constructor(context: ReconcilerContext, kind: Kind<T, State, Observed, Action>) {
    this.#context = context;
    this.kind = kind;
    kind.cache.onChange(({ metadata }, gone) => gone && this.#forget(metadata.uid));
  }

  async reconcile(key: string): Promise<Outcome> {
    const { cache } = this.kind;
    const object = cache.get(refOf(key));
    if (!object) return { kind: 'done' };
    const { uid } = object.metadata;
    const state = this.#states.get(uid) ?? this.kind.newState(object);
    this.#states.set(uid, state);
    let outcome: Outcome | undefined;
    try {
      outcome = state.writeUnconfirmed ? await this.#reread(object, state) : await this.#runRounds(object, state);
      return outcome;
    } catch (error) {
      if (state.writeUnconfirmed && hasStatus(error, 404, 409)) return await this.#reread(object, state);
      throw error;
    } finally {
      const latest = cache.get(object.metadata);
      const isIdle = latest && outcome && this.kind.isFinished(latest) && !awaitsRetry(state, outcome);
      if (latest?.metadata.uid !== uid || isIdle) this.#forget(uid, state);
    }
  }

  needsHub(): boolean {
    for (const object of this.kind.cache.all()) if (this.kind.needsHub(object)) return true;
    return false;
  }

  close(): void {
    for (const uid of this.#states.keys()) this.#forget(uid);
  }

  async #runRounds(initial: T, state: State): Promise<Outcome> {
    const { kind } = this;
    const { now, assertLeading } = this.#context;
    let stored = initial;
    if (state.unwritten && mergePatch(state.unwritten.over, stored.status ?? {})) state.unwritten = undefined;
    let status = (state.unwritten?.status ?? stored.status) as T['status'];
    for (let round = 1; ; round++) {
      const object = withStatus(stored, status);
      const observed = await kind.observe(object, state);
      const plan = await kind.plan(object, observed, now());
      // Such a write is followed by another round, even with no actions, since it can change what has to be observed.
      const writesFirst = kind.mustWriteFirst(stored.status, plan);
      const pausing = plan.actions.length === 0 || round >= maxRounds;
      status = plan.status;
      const writeAt = pausing && !writesFirst && round < maxRounds && this.#putOff(stored, plan.status, state);
      if (writeAt) return wakeAt(Math.min(plan.wakeAt ?? Infinity, writeAt));
      if (writesFirst || pausing) stored = await this.#write(stored, plan.status, state);
      if (round >= maxRounds) return wakeAt(now());
      if (pausing && !writesFirst) return wakeAt(plan.wakeAt);

      assertLeading();
      const planned = withStatus(stored, status);
      await Promise.all(plan.actions.map((action) => this.#attempt(planned, action, state)));

      const latest = kind.cache.get(stored.metadata);
      if (latest?.metadata.uid !== stored.metadata.uid) return { kind: 'done' };
      if (Number(latest.metadata.resourceVersion) <= Number(stored.metadata.resourceVersion)) continue;
      // The object changed while the actions ran. Keep the planned status unless the stored status changed too.
      if (mergePatch(stored.status ?? {}, latest.status ?? {})) status = latest.status;
      stored = latest;
    }
  }

  /** Gives the time by which the status must be written, if it need not be written now. */
  #putOff(stored: T, status: StatusOf<T>, state: State): number | undefined {
    const { now, isBacklogged } = this.#context;
    const { status: over } = stored;
    const until = state.unwritten?.until ?? now() + mergeWindowMs;
    if (!over || !isBacklogged?.() || now() >= until || !this.kind.isUnderWay?.(status)) return undefined;
    if (!mergePatch(over, status) || this.kind.events(over, status).length > 0) return undefined;
    state.unwritten = { status, over, until };
    return until;
  }

  /** Fails with 409 if the object has changed since it was read, so no decision on a stale view takes effect. */
  async #write(stored: T, planned: StatusOf<T>, state: State): Promise<T> {
    const { kind } = this;
    const { hub, assertLeading, recordEvent } = this.#context;
    const status = kind.redactStatus?.(stored, planned, state) ?? planned;
    const changes = mergePatch(stored.status ?? {}, status);
    state.unwritten = undefined;
    if (!changes) return stored;
    await kind.beforeStatusWrite?.(stored, withStatus(stored, status));
    assertLeading();
    state.writeUnconfirmed = true;
    const patch = { metadata: { resourceVersion: stored.metadata.resourceVersion }, status: changes };
    const written = await hub.patch(kind.cache.resource, stored.metadata, patch, 'status');
    state.writeUnconfirmed = false;
    kind.cache.remember(written);
    await Promise.all(kind.events(stored.status, status).map((event) => recordEvent(written, event)));
    return written;
  }

  /** A failure is not thrown: the planner learns of it, reports it, and decides whether to try again. */
  async #attempt(object: T, action: Action | OwnAction, state: State): Promise<void> {
    const key = actionKey(action);
    const count = (state.attempts.get(key)?.count ?? 0) + 1;
    let failure = {};
    try {
      await (isOwnAction(action) ? this.#executeOwn(object, action) : this.kind.execute(object, action, state));
    } catch (error) {
      const terminal = error instanceof TerminalError || hasStatus(error, 400, 413, 422);
      failure = { error: redact(messageOf(error)), terminal };
    }
    const delay = this.kind.retryDelayMs?.(action, count) ?? backoffMs(count);
    state.attempts.set(key, { count, notBefore: this.#context.now() + delay, ...failure });
  }

  async #executeOwn(object: T, { type }: OwnAction): Promise<void> {
    const { hub } = this.#context;
    const { cache } = this.kind;
    if (type === 'expire') return removeObject(hub, cache, object);
    if (type === 'removeFinalizer') await this.kind.beforeFinalizerRemoval?.(object);
    const { metadata } = object;
    const others = metadata.finalizers?.filter((each) => each !== finalizer) ?? [];
    const finalizers = type === 'addFinalizer' ? [...others, finalizer] : others;
    const patch = { metadata: { finalizers, resourceVersion: metadata.resourceVersion } };
    const written = await hub.patch(cache.resource, metadata, patch);
    if (written.metadata.deletionTimestamp && finalizers.length === 0) cache.forget(object);
    else cache.remember(written);
  }

  /** Brings the cache up to date after a status write that conflicted or got no reply. */
  async #reread(object: T, state: State): Promise<Outcome> {
    const { cache } = this.kind;
    const live = await this.#context.hub.get(cache.resource, object.metadata);
    if (live?.metadata.uid !== object.metadata.uid) cache.forget(object);
    if (live) cache.remember(live);
    state.writeUnconfirmed = false;
    return wakeAt(this.#context.now());
  }

  #forget(uid: string, state = this.#states.get(uid)): void {
    state?.close();
    this.#states.delete(uid);
  }
}

function isOwnAction(action: AnyAction): action is OwnAction {
  return action.type === 'addFinalizer' || action.type === 'removeFinalizer' || action.type === 'expire';
}

/** Whether the next reconcile is for an action that is backing off. Its count of tries must then be kept. */
function awaitsRetry({ attempts }: ReconcileState, outcome: Outcome): boolean {
  return outcome.kind === 'wake' && [...attempts.values()].some(({ notBefore }) => notBefore === outcome.at);
}

function withStatus<T extends StoredObject>(object: T, status: T['status']): T {
  return { ...object, status };
}
