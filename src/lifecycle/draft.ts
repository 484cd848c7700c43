import { clip, type Conditioned, withCondition } from '../api/conditions.ts';
import type { StoredMetadata } from '../api/fields.ts';
import type { ConditionReasons, ConditionType } from '../api/reasons.ts';
import { actionKey, type AnyAction, type Attempt, type Attempts, type Plan } from './actions.ts';

export type AnyStatus = Conditioned & { message?: string };

/** A plan that is being written. Each step of a lifecycle adds to its status, its actions and its wake-up time. */
export class PlanDraft<Status extends AnyStatus, Action extends AnyAction> {
  readonly metadata: StoredMetadata;
  readonly status: Status;
  readonly now: number;
  readonly actions: Action[] = [];
  readonly #attempts: Attempts;
  #wakeAt = Infinity;

  constructor(metadata: StoredMetadata, status: Status, attempts: Attempts, now: number) {
    this.metadata = metadata;
    this.status = status;
    this.#attempts = attempts;
    this.now = now;
  }

  get timestamp(): string {
    return new Date(this.now).toISOString();
  }

  finish(): Plan<Status, Action> {
    return { status: this.status, actions: this.actions, wakeAt: this.#wakeAt === Infinity ? undefined : this.#wakeAt };
  }

  /** Has the object reconciled again no later than `time`. */
  wakeBy(time = Infinity): void {
    this.#wakeAt = Math.min(this.#wakeAt, time);
  }

  /** Whether `time` has come. If not, the object is reconciled again when it does. */
  due(time: number): boolean {
    if (this.now >= time) return true;
    this.wakeBy(time);
    return false;
  }

  /** Asks for an action unless it is backing off, and returns the last try at that action. */
  attempt(action: Action): Attempt | undefined {
    const last = this.lastAttempt(action);
    if (!last || this.due(last.notBefore)) this.actions.push(action);
    return last;
  }

  lastAttempt(action: AnyAction): Attempt | undefined {
    return this.#attempts.get(actionKey(action));
  }

  /** For an action that leaves nothing to observe: asks for the action until it has succeeded once. */
  accomplish(action: Action): boolean {
    if (this.accomplished(action)) return true;
    this.attempt(action);
    return false;
  }

  accomplished(action: Action): boolean {
    const last = this.lastAttempt(action);
    return last !== undefined && last.error === undefined;
  }

  /** Sets a condition. An undefined `truth` is Unknown. */
  condition<Type extends ConditionType>(
    type: Type,
    truth: boolean | undefined,
    reason: ConditionReasons[Type],
    message: string,
  ): void {
    const status = truth === undefined ? 'Unknown' : truth ? 'True' : 'False';
    const next = { type, status, reason, message, observedGeneration: this.metadata.generation } as const;
    this.status.conditions = withCondition(this.status.conditions ?? [], next, this.now);
  }

  setMessage(message: string): void {
    this.status.message = clip(message);
  }
}
