// Starting trials, and copying each one's outcome into status exactly once.
import { methodOf, slotCount, totalTrials, trialsAtOnce, warmupRoundsOf } from '../../api/comparison/design.ts';
import { neededSliceMetric } from '../../api/comparison/slices.ts';
import type { Change, ChildStatus, TrialStatus } from '../../api/comparison/status.ts';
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
import { deadlineOf, outlookOf, startLoads } from './rounds.ts';

/** Every trial's line has to fit in status. Its Experiment has the whole message. */
const longestMessage = 200;
const shownChanges = 4;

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
    ...(spec.method === 'interleaved' && {
      cpuPerRequest: metrics.cpu_per_request,
      neededSlice: metrics[neededSliceMetric],
    }),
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
  const { spec } = comparison;
  const ttl = childTtl(comparison, observed.maxTtl);
  if (status.freshClusters) {
    if (awaitsHolderRemoval(draft)) return draft.setMessage(`Replacing the shared clusters. ${status.freshClusters}`);
  } else if (lentTargets(spec).length > 0) {
    const [first, ...others] = Array.from({ length: slotCount(spec) }, (_, index) => ({
      experiment: holderName(comparison, index + 1),
    }));
    status.holder ??= first;
    if (others.length > 0) status.otherHolders ??= others;
    for (const [index, holder] of draft.holders.entries())
      create(draft, holder, () => holderExperiment(comparison, ttl, index + 1));
    const awaited = draft.holders.find((holder) => !isHeld(draft.childOf(holder)?.status));
    if (awaited) return draft.setMessage(stateOf(draft, awaited, 'Shared clusters'));
  }

  const busy = status.trials.filter((trial) => !trial.cleanedUp && !areTargetsRemoved(draft.childOf(trial)?.status));
  const total = totalTrials(spec);
  const started = status.trials.length;
  const free = spec.method === 'interleaved' && busy.length > 0 ? 0 : trialsAtOnce(spec) - busy.length;
  const room = free > 0 ? Math.min(free, outlookOf(draft).trials - started) : 0;
  for (const { variant, warmup } of room > 0 ? observed.order(seed).slice(started, started + room) : []) {
    const number = status.trials.length + 1;
    const trial = {
      number,
      variant,
      warmup: warmup || undefined,
      ...placeInRound(spec, number),
      experiment: trialName(comparison, number),
      startedAt: draft.timestamp,
    };
    status.trials.push(trial);
    busy.push(trial);
  }
  for (const trial of busy) create(draft, trial, () => trialExperiment({ ...comparison, status }, trial, ttl));
  startLoads(draft);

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

/** Each round's order is shuffled, so a trial's place in it deals the variants to the slots afresh. */
export function placeInRound(spec: ComparisonSpec, number: number): Pick<TrialStatus, 'round' | 'slot'> {
  if (methodOf(spec) === 'independent') return {};
  const size = variantCount(spec);
  const round = Math.ceil(number / size) - warmupRoundsOf(spec);
  return { round, ...(spec.method === 'interleaved' && { slot: ((number - 1) % size) + 1 }) };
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
export function trackProgress(draft: Draft): void {
  const { comparison, status } = draft;
  const { spec } = comparison;
  const ended = status.trials.filter(({ outcome }) => outcome !== undefined && outcome !== 'cancelled');
  const done = ended.length;
  const { trials: total, changes } = outlookOf(draft);
  const first = Date.parse(status.trials[0]?.startedAt ?? '');
  const last = Math.max(...ended.map(({ finishedAt = '' }) => Date.parse(finishedAt)));
  const atOnce = trialsAtOnce(spec);
  const end = first + ((last - first) * Math.ceil(total / atOnce)) / Math.ceil(done / atOnce);
  const isOpen = ({ verdict }: Change): number => Number(verdict === 'inconclusive');
  status.progress = {
    total,
    done,
    failed: ended.filter((trial) => !gaveData(trial, spec)).length,
    summary: `${done}/${total}`,
    estimatedEnd:
      Number.isFinite(end) && !status.endedAt
        ? new Date(Math.min(end, deadlineOf(comparison))).toISOString()
        : undefined,
    ...(methodOf(spec) !== 'independent' && {
      rounds: Math.max(0, Math.floor(done / variantCount(spec)) - warmupRoundsOf(spec)),
      changes: changes?.toSorted((a, b) => isOpen(b) - isOpen(a)).slice(0, shownChanges),
    }),
  };
}
