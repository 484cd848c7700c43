import type { Experiment } from '../../api/experiment/experiment.ts';
import type { ConditionReasons, ConditionType } from '../../api/reasons.ts';
import type { ExperimentStatus, TargetStatus, Timeline } from '../../api/experiment/status.ts';
import { PlanDraft } from '../draft.ts';
import type { Action, Child, Observed, Role } from './observed.ts';

/** The plan for an Experiment, as it is being written. */
export class Draft extends PlanDraft<ExperimentStatus & { timeline: Timeline }, Action> {
  readonly experiment: Experiment;
  readonly observed: Observed;

  constructor(experiment: Experiment, observed: Observed, now: number) {
    const { status, metadata } = experiment;
    super(
      metadata,
      { phase: 'Pending', ...status, observedGeneration: metadata.generation, timeline: { ...status?.timeline } },
      observed.attempts,
      now,
    );
    this.experiment = experiment;
    this.observed = observed;
  }

  reached(milestone: keyof Timeline): boolean {
    return this.status.timeline[milestone] !== undefined;
  }

  /** Records the milestone unless it was reached before, and returns its time. */
  reach(milestone: keyof Timeline): number {
    return Date.parse((this.status.timeline[milestone] ??= this.timestamp));
  }

  children(role: Role, target?: string): Child[] {
    return this.observed.children.filter(
      (child) => child.role === role && (target === undefined || child.target === target),
    );
  }

  /** Says what the run waits for, both in a condition and in `status.message`. */
  waiting<Type extends ConditionType>(type: Type, reason: ConditionReasons[Type], message: string): void {
    this.condition(type, type === 'WorkflowSucceeded' ? undefined : false, reason, message);
    this.setMessage(message);
  }

  target(name: string, change: Partial<TargetStatus>): void {
    const known =
      this.status.targets ??
      this.experiment.spec.targets.map((each): TargetStatus => ({ name: each.name, phase: 'Pending' }));
    this.status.targets = known.map((each) => (each.name === name ? { ...each, ...change } : each));
  }
}
