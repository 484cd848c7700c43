import { clip, withCondition } from '../api/conditions.ts';
import type { Experiment } from '../api/experiment.ts';
import type { ConditionType, ExperimentStatus, TargetStatus, Timeline } from '../api/status.ts';
import { type Action, actionKey, type Attempt, type Child, type Observed, type Role } from './observed.ts';

/** A plan being written: the steps of the lifecycle each add to it. */
export class Draft {
  readonly experiment: Experiment;
  readonly observed: Observed;
  readonly now: number;
  readonly status: ExperimentStatus & { timeline: Timeline };
  readonly actions: Action[] = [];
  wakeAt = Infinity;

  constructor(experiment: Experiment, observed: Observed, now: number) {
    this.experiment = experiment;
    this.observed = observed;
    this.now = now;
    const { status, metadata } = experiment;
    this.status = {
      phase: 'Pending',
      ...status,
      observedGeneration: metadata.generation,
      timeline: { ...status?.timeline },
    };
  }

  reached(milestone: keyof Timeline): boolean {
    return this.status.timeline[milestone] !== undefined;
  }

  /** Records the milestone unless it was reached before, and gives its time. */
  reach(milestone: keyof Timeline): number {
    return Date.parse((this.status.timeline[milestone] ??= new Date(this.now).toISOString()));
  }

  /** Whether the time has come. If not, the run is woken when it does. */
  due(time: number): boolean {
    if (this.now >= time) return true;
    this.wakeAt = Math.min(this.wakeAt, time);
    return false;
  }

  /** Asks for an action, unless it is backing off, and tells how the last try went. */
  attempt(action: Action): Attempt | undefined {
    const last = this.lastAttempt(action);
    if (!last || this.due(last.notBefore)) this.actions.push(action);
    return last;
  }

  lastAttempt(action: Action): Attempt | undefined {
    return this.observed.attempts.get(actionKey(action));
  }

  /** For an action that leaves nothing to observe: asks for it until it has succeeded once. */
  accomplish(action: Action): boolean {
    if (this.accomplished(action)) return true;
    this.attempt(action);
    return false;
  }

  accomplished(action: Action): boolean {
    const last = this.lastAttempt(action);
    return last !== undefined && last.error === undefined;
  }

  children(role: Role, target?: string): Child[] {
    return this.observed.children.filter(
      (child) => child.role === role && (target === undefined || child.target === target),
    );
  }

  condition(type: ConditionType, truth: boolean | undefined, reason: string, message: string): void {
    const status = truth === undefined ? 'Unknown' : truth ? 'True' : 'False';
    const observedGeneration = this.experiment.metadata.generation;
    this.status.conditions = withCondition(
      this.status.conditions ?? [],
      { type, status, reason, message, observedGeneration },
      this.now,
    );
  }

  /** Says what the run waits for, both in a condition and in the headline. */
  waiting(type: ConditionType, reason: string, message: string): void {
    this.condition(type, type === 'WorkflowSucceeded' ? undefined : false, reason, message);
    this.status.message = clip(message);
  }

  target(name: string, change: Partial<TargetStatus>): void {
    const known =
      this.status.targets ??
      this.experiment.spec.targets.map((each): TargetStatus => ({ name: each.name, phase: 'Pending' }));
    this.status.targets = known.map((each) => (each.name === name ? { ...each, ...change } : each));
  }
}
