// When a Comparison has had enough rounds, and how the trials of an interleaved round share one load.
import { methodOf, totalTrials, warmupRoundsOf } from '../../api/comparison/design.ts';
import { firstSliceMs, type Slices } from '../../api/comparison/slices.ts';
import type { Change, TrialStatus } from '../../api/comparison/status.ts';
import type { Comparison } from '../../api/comparison/comparison.ts';
import { variantCount } from '../../api/comparison/variants.ts';
import { parseDuration } from '../../api/duration.ts';
import { shortHash } from '../../api/names.ts';
import type { Draft } from './draft.ts';

/** `trials` is how many the Comparison runs in all, as far as is known now. `changes` are those of the rounds so far. */
export type Outlook = { trials: number; stop?: 'settled' | 'timeLimit'; changes?: Change[] };

export function outlookOf({ comparison, observed, status: { trials, endedAt }, now }: Draft): Outlook {
  const { spec } = comparison;
  const [size, total] = [variantCount(spec), totalTrials(spec)];
  const running = trials.findIndex(({ outcome }) => outcome === undefined || outcome === 'cancelled');
  const whole = trials.slice(0, size * Math.floor((running < 0 ? trials.length : running) / size));
  const hasCounted = whole.length > size * warmupRoundsOf(spec);
  const { changes, isSettled } = hasCounted && methodOf(spec) !== 'independent' ? observed.assess(whole) : {};
  const begun = size * Math.ceil(trials.length / size);
  if (!hasCounted || begun >= total) return { trials: total, changes };
  if (isSettled) return { trials: begun, stop: 'settled', changes };
  // The next round would take about as long as the last.
  const last = whole.slice(-size);
  const took =
    Math.max(...last.map(({ finishedAt = '' }) => Date.parse(finishedAt))) - Date.parse(last[0]?.startedAt ?? '');
  const isLate = (endedAt ? Date.parse(endedAt) : now) + took > deadlineOf(comparison);
  return isLate ? { trials: begun, stop: 'timeLimit', changes } : { trials: total, changes };
}

export function deadlineOf({ metadata, spec }: Comparison): number {
  return spec.timeLimit ? Date.parse(metadata.creationTimestamp) + parseDuration(spec.timeLimit) : Infinity;
}

/** Undefined unless the Comparison is interleaved. The counted rounds get the longest slice that a first trial needed. */
export function slicesFor({ spec, status }: Comparison, { number, slot }: TrialStatus): Slices | undefined {
  if (slot === undefined) return undefined;
  const slots = variantCount(spec);
  const round = Math.ceil(number / slots);
  const needs = status?.trials?.slice(0, round > 1 ? slots : 0).flatMap(({ neededSlice }) => neededSlice ?? []) ?? [];
  const seed = Number.parseInt(shortHash(`${status?.seed}/${round}/slices`), 16);
  return { slot, slots, seed, sliceMs: needs.length > 0 ? Math.max(...needs) : firstSliceMs, isProbe: round === 1 };
}

/** Lets a round's loads begin once each is ready. A trial that has failed on its way there holds up no other. */
export function startLoads(draft: Draft): void {
  const { comparison, status } = draft;
  if (comparison.spec.method !== 'interleaved') return;
  const open = status.trials.slice(-variantCount(comparison.spec)).filter(({ outcome }) => outcome === undefined);
  const children = open.map((trial) => draft.childOf(trial)).filter((child) => !child?.status?.timeline?.ended);
  if (!children.every((child) => child?.status?.timeline?.loadReady)) return;
  for (const owned of children) if (owned) draft.accomplish({ type: 'startLoad', owned });
}
