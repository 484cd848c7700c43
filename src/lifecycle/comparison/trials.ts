// Starting trials, and copying each one's outcome into status exactly once.
import type { ChildStatus, TrialStatus } from '../../api/comparison/status.ts';
import { variantCount } from '../../api/comparison/variants.ts';
import type { ComparisonSpec } from '../../api/comparison/comparison.ts';
import { costSoFar } from '../../api/cost.ts';
import { shortHash } from '../../api/names.ts';
import { didYouMean } from '../../api/problems.ts';
import { type ExperimentStatus, isHeld, areTargetsRemoved } from '../../api/experiment/status.ts';
import { isFinished, type NewOwned } from '../owned.ts';
import { childTtl, holderExperiment, holderName, lentTargets, trialExperiment, trialName } from './children.ts';
import type { Draft } from './draft.ts';
import { awaitsHolderRemoval, recordTaint } from './isolation.ts';

/** Every trial's line has to fit in status. Its Experiment has the whole message. */
const longestMessage = 200;

export function totalTrials(spec: ComparisonSpec): number {
  return variantCount(spec) * (spec.trials + spec.warmup);
}

export function gaveData(trial: TrialStatus, { metrics }: ComparisonSpec): boolean {
  return trial.outcome === 'passed' && Object.keys(trial.values ?? {}).length === metrics.length;
}

export function recordChildren(draft: Draft): void {
  recordTaint(draft);
  for (const entry of draft.entries) {
    const child = draft.childOf(entry);
    if (!child) {
      // Its finalizer held it until all that it made was gone.
      if (entry.uid) entry.cleanedUp = true;
      continue;
    }
    entry.uid = child.metadata.uid;
    if (child.status?.timeline?.clustersGone) entry.cost = costSoFar(child.status, draft.now);
    if (isFinished(child)) entry.cleanedUp = true;
  }
  for (const trial of draft.status.trials.filter(({ outcome }) => outcome === undefined)) {
    const status = draft.childOf(trial)?.status;
    if (status?.timeline?.collected) Object.assign(trial, outcomeOf(status, draft.comparison.spec));
    else if (trial.cleanedUp)
      Object.assign(trial, { outcome: 'error', message: 'Its Experiment was deleted.', finishedAt: draft.timestamp });
  }
}

function outcomeOf(status: ExperimentStatus, spec: ComparisonSpec): Partial<TrialStatus> {
  const { verdict = 'error', metrics = {}, targets = [], timeline } = status;
  const names = spec.metrics.map(({ name }) => name);
  const values = Object.fromEntries(Object.entries(metrics).filter(([name]) => names.includes(name)));
  const absent = names.find((name) => !Object.hasOwn(values, name));
  const message = verdict === 'passed' ? absent && lackOf(absent, Object.keys(metrics)) : status.message;
  const revisions = targets.flatMap(({ components = [] }) => components.flatMap((each) => each.revisions ?? []));
  return {
    outcome: verdict,
    message: message && message.length > longestMessage ? `${message.slice(0, longestMessage - 3)}...` : message,
    values,
    finishedAt: timeline?.collected,
    revisions: revisions.length > 0 ? shortHash(revisions.join()) : undefined,
  };
}

function lackOf(metric: string, reported: string[]): string {
  const hint = didYouMean(metric, reported) || (reported.length > 0 ? ` It has: ${reported.join(', ')}.` : '');
  return `It has no metric "${metric}".${hint}`;
}

/** Brings up the shared clusters, then keeps as many trials going as the comparison allows. */
export function advanceTrials(draft: Draft, seed: number): void {
  const { comparison, observed, status } = draft;
  const ttl = childTtl(comparison, observed.maxTtl);
  if (status.freshClusters) {
    if (awaitsHolderRemoval(draft)) return draft.setMessage(`Replacing the shared clusters. ${status.freshClusters}`);
  } else if (lentTargets(comparison.spec).length > 0) {
    const holder = (status.holder ??= { experiment: holderName(comparison) });
    create(draft, holder, () => holderExperiment(comparison, ttl));
    if (!isHeld(draft.childOf(holder)?.status)) return draft.setMessage(stateOf(draft, holder, 'Shared clusters'));
  }

  const busy = status.trials.filter((trial) => !trial.cleanedUp && !areTargetsRemoved(draft.childOf(trial)?.status));
  const total = totalTrials(comparison.spec);
  const started = status.trials.length;
  const room = Math.min(comparison.spec.parallelism - busy.length, total - started);
  for (const { variant, warmup } of room > 0 ? observed.order(seed).slice(started, started + room) : []) {
    const number = status.trials.length + 1;
    const experiment = trialName(comparison, number);
    const trial = { number, variant, warmup: warmup || undefined, experiment, startedAt: draft.timestamp };
    status.trials.push(trial);
    busy.push(trial);
  }
  for (const trial of busy) create(draft, trial, () => trialExperiment({ ...comparison, status }, trial, ttl));

  const held = busy.find((trial) => isHeld(draft.childOf(trial)?.status));
  const shown = held ?? busy[0];
  if (!shown) return;
  const state = stateOf(
    draft,
    shown,
    `Trial ${shown.number} of ${total} (${shown.variant}${shown.warmup ? ', warm-up' : ''})`,
  );
  draft.setMessage(held ? `${state} keepOnFailure holds it. To go on: petri teardown ${held.experiment}` : state);
  if (held) draft.condition('CleanedUp', false, 'Paused', `Trial ${held.number} failed, and is kept up.`);
}

function create(draft: Draft, entry: ChildStatus, render: () => NewOwned): void {
  if (entry.uid === undefined) draft.attempt({ type: 'create', owned: render() });
}

function stateOf(draft: Draft, entry: ChildStatus, label: string): string {
  const failure = draft.failedCreation(entry);
  if (failure) return `${label}: its Experiment cannot be created: ${failure.error}`;
  return `${label}: ${draft.childOf(entry)?.status?.message ?? 'Starting.'}`;
}

/** The time left follows from the pace so far, and changes only when a trial ends. */
export function trackProgress({ comparison: { spec }, status }: Draft): void {
  const total = totalTrials(spec);
  const ended = status.trials.filter(({ outcome }) => outcome !== undefined && outcome !== 'cancelled');
  const done = ended.length;
  const first = Date.parse(status.trials[0]?.startedAt ?? '');
  const last = Math.max(...ended.map(({ finishedAt = '' }) => Date.parse(finishedAt)));
  const end = first + ((last - first) * Math.ceil(total / spec.parallelism)) / Math.ceil(done / spec.parallelism);
  status.progress = {
    total,
    done,
    failed: ended.filter((trial) => !gaveData(trial, spec)).length,
    summary: `${done}/${total}`,
    estimatedEnd: Number.isFinite(end) && !status.endedAt ? new Date(end).toISOString() : undefined,
  };
}
