import type { Bundle } from '../../api/bundle.ts';
import type { ChildStatus, ComparisonStatus, TrialStatus } from '../../api/comparison-status.ts';
import type { Comparison } from '../../api/comparison.ts';
import { clip, withCondition } from '../../api/conditions.ts';
import type { Experiment } from '../../api/experiment.ts';
import type { Cost, Verdict } from '../../api/status.ts';
import type { NewExperiment } from '../offspring.ts';

export type Admission =
  { kind: 'granted'; frozen: Bundle; cost: Cost } | { kind: 'refused'; reason: string; message: string };

export type Observed = {
  /** The Experiments that it controls. One that status awaits is left out only if a live read did not find it. */
  children: Experiment[];
  /** Needed only while `needsAdmission`. */
  admission?: Admission;
  /** Why the last Experiment could not be created. */
  refusal?: { message: string; terminal: boolean };
  maxTtl?: number;
  order: (seed: number) => { variant: string; warmup: boolean }[];
};

export type Action =
  | { type: 'claim' | 'release' | 'expire' }
  | { type: 'create'; experiment: NewExperiment }
  | { type: 'end'; child: Experiment; why: string }
  | { type: 'setTtl'; child: Experiment; ttl: string }
  | { type: 'remove'; child: Experiment };

export type Ending = { verdict: Verdict; reason: string; message: string };

/** A plan being written: the steps of the lifecycle each add to it. */
export class Draft {
  readonly comparison: Comparison;
  readonly observed: Observed;
  readonly now: number;
  readonly status: ComparisonStatus & { trials: TrialStatus[] };
  readonly actions: Action[] = [];
  readonly #children: Map<string, Experiment>;
  wakeAt = Infinity;

  constructor(comparison: Comparison, observed: Observed, now: number) {
    const { status, metadata } = comparison;
    this.comparison = comparison;
    this.observed = observed;
    this.now = now;
    this.status = {
      phase: 'Pending',
      ...status,
      observedGeneration: metadata.generation,
      holder: status?.holder && { ...status.holder },
      trials: (status?.trials ?? []).map((trial) => ({ ...trial })),
    };
    this.#children = new Map(observed.children.map((child) => [child.metadata.name, child]));
  }

  get timestamp(): string {
    return new Date(this.now).toISOString();
  }

  /** The holder and the trials. */
  get entries(): ChildStatus[] {
    const { holder, trials } = this.status;
    return holder ? [holder, ...trials] : trials;
  }

  childOf(entry: ChildStatus | undefined): Experiment | undefined {
    const child = entry && this.#children.get(entry.experiment);
    return child && (entry.uid ?? child.metadata.uid) === child.metadata.uid ? child : undefined;
  }

  /** Whether the time has come. If not, the comparison is woken when it does. */
  due(time: number): boolean {
    if (this.now >= time) return true;
    this.wakeAt = Math.min(this.wakeAt, time);
    return false;
  }

  condition(type: 'Admitted' | 'Expiring' | 'CleanedUp', truth: boolean, reason: string, message: string): void {
    const observedGeneration = this.comparison.metadata.generation;
    const next = { type, status: truth ? ('True' as const) : ('False' as const), reason, message, observedGeneration };
    this.status.conditions = withCondition(this.status.conditions ?? [], next, this.now);
  }

  say(message: string): void {
    this.status.message = clip(message);
  }
}
