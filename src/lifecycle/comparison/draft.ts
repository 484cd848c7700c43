import type { Bundle } from '../../api/experiment/bundle.ts';
import type { Change, ChildStatus, ComparisonStatus, TrialStatus } from '../../api/comparison/status.ts';
import type { Comparison } from '../../api/comparison/comparison.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import type { VerdictReason } from '../../api/reasons.ts';
import type { Cost, Verdict } from '../../api/experiment/status.ts';
import type { Attempt, Attempts, OwnAction } from '../actions.ts';
import type { Refused, Unchecked } from '../admission.ts';
import { PlanDraft } from '../draft.ts';
import type { OwnedAction } from '../owned.ts';

export type Admission = { kind: 'granted'; frozen: Bundle; cost: Cost } | Refused | Unchecked;

export type Observed = {
  /** The Experiments that the Comparison owns. One that status awaits is left out only if a live read did not find it. */
  children: Experiment[];
  /** Needed only while `needsAdmission`. */
  admission?: Admission;
  attempts: Attempts;
  maxTtl?: number;
  /** Where comparison.json belongs. Undefined on a hub with no store. */
  resultsURL?: string;
  order: (seed: number) => { variant: string; warmup: boolean }[];
  /** What whole rounds of a paired method show. */
  assess: (trials: TrialStatus[]) => { changes: Change[]; isSettled: boolean };
};

/** `record` puts comparison.json in the store: once with the analysis, and once more with the receipt. */
export type Action =
  OwnAction | OwnedAction | { type: 'record'; stage: 'ended' | 'final' } | { type: 'startLoad'; owned: Experiment };

export type Ending = { verdict: Verdict; reason: VerdictReason; message: string };

/** The plan for a Comparison, as it is being written. */
export class Draft extends PlanDraft<ComparisonStatus & { trials: TrialStatus[] }, Action> {
  readonly comparison: Comparison;
  readonly observed: Observed;
  readonly #children: Map<string, Experiment>;

  constructor(comparison: Comparison, observed: Observed, now: number) {
    const { status, metadata } = comparison;
    const copy = {
      phase: 'Pending' as const,
      ...status,
      observedGeneration: metadata.generation,
      holder: status?.holder && { ...status.holder },
      otherHolders: status?.otherHolders?.map((holder) => ({ ...holder })),
      trials: (status?.trials ?? []).map((trial) => ({ ...trial })),
    };
    super(metadata, copy, observed.attempts, now);
    this.comparison = comparison;
    this.observed = observed;
    this.#children = new Map(observed.children.map((child) => [child.metadata.name, child]));
  }

  /** One for each slot. */
  get holders(): ChildStatus[] {
    const { holder, otherHolders = [] } = this.status;
    return holder ? [holder, ...otherHolders] : [];
  }

  get entries(): ChildStatus[] {
    return [...this.holders, ...this.status.trials];
  }

  isHolder({ metadata }: Experiment): boolean {
    return this.holders.some(({ experiment }) => experiment === metadata.name);
  }

  childOf(entry: ChildStatus | undefined): Experiment | undefined {
    const child = entry && this.#children.get(entry.experiment);
    return child && (entry.uid ?? child.metadata.uid) === child.metadata.uid ? child : undefined;
  }

  /** The last try at creating the entry's Experiment, if that try failed and the Experiment is not known to exist. */
  failedCreation({ experiment: name, uid }: ChildStatus): (Attempt & { error: string }) | undefined {
    const last = uid === undefined ? this.lastAttempt({ type: 'create', owned: { metadata: { name } } }) : undefined;
    return last?.error === undefined ? undefined : { ...last, error: last.error };
  }
}
