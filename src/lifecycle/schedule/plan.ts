// The lifecycle of a Schedule, as a pure function. A Schedule has no finalizer and no TTL.
import { minute, parseDuration } from '../../api/duration.ts';
import { ownerFor } from '../../api/experiment/experiment.ts';
import { childName, labelValue } from '../../api/names.ts';
import { formatProblem } from '../../api/problems.ts';
import type { ConditionReasons } from '../../api/reasons.ts';
import { scheduleProblems, timesOf } from '../../api/schedule-times.ts';
import { type Schedule, scheduledSpec, scheduleKeys, type ScheduleStatus } from '../../api/schedule.ts';
import { areTargetsRemoved } from '../../api/experiment/status.ts';
import type { AnyAction, Attempts, Plan } from '../actions.ts';
import { PlanDraft } from '../draft.ts';
import { type NewOwned, type Owned, type OwnedAction, ownedObject, wasAskedToEnd } from '../owned.ts';
import { historyOf, surplusRuns, timeOf } from './history.ts';

export type Observed = { runs: Owned[]; attempts: Attempts };

export type SchedulePlan = Plan<ScheduleStatus, OwnedAction>;

type Draft = PlanDraft<ScheduleStatus, OwnedAction>;

type Next = (after: number) => number | undefined;

/** A run is named after its time, so a crash between creating the run and storing that fact cannot start it twice. */
export function planSchedule(schedule: Schedule, observed: Observed, now: number): SchedulePlan {
  const { metadata, spec } = schedule;
  const runs = observed.runs.toSorted((a, b) => timeOf(b).localeCompare(timeOf(a)));
  const live = runs.filter((run) => !areTargetsRemoved(run.status));
  const status: ScheduleStatus = {
    ...schedule.status,
    observedGeneration: metadata.generation,
    active: live.length > 0 ? live.map((run) => run.metadata.name) : undefined,
    history: historyOf(schedule, runs),
    lastRunAt: [schedule.status?.lastRunAt, runs[0] && timeOf(runs[0])]
      .filter((time) => time !== undefined)
      .sort()
      .at(-1),
    nextRunAt: undefined,
    waitingSince: undefined,
  };
  const draft: Draft = new PlanDraft(metadata, status, observed.attempts, now);
  if (metadata.deletionTimestamp) return draft.finish();
  for (const owned of surplusRuns(schedule, runs)) draft.attempt({ type: 'remove', owned });
  const finish = (reason: ConditionReasons['Ready'], message: string): SchedulePlan => {
    draft.condition('Ready', reason === 'Scheduled', reason, message);
    draft.setMessage(message);
    return draft.finish();
  };

  const [problem] = scheduleProblems(spec);
  if (problem) return finish('Invalid', formatProblem(problem));
  if (spec.suspend) return finish('Suspended', 'No runs are started while suspend is set.');

  const next = timesOf(spec);
  const due = dueTime(schedule, next, now);
  if (due !== undefined) startRun(draft, schedule, due, live);
  const nextRunAt = next(now);
  if (nextRunAt === undefined) return finish('Exhausted', 'The pattern has no more times.');
  draft.wakeBy(nextRunAt);
  status.nextRunAt = iso(nextRunAt);
  const { lastSkipped, lastRunAt = '' } = status;
  const skipped =
    lastSkipped && lastSkipped.scheduledAt > lastRunAt ? ` The last was skipped. ${lastSkipped.reason}` : '';
  return finish('Scheduled', `The next run is at ${status.nextRunAt}.${skipped}`);
}

/** Until status has stored a run's time, the run's record is all that keeps it from being started again. */
export function mustWriteFirst({ actions }: { actions: AnyAction[] }): boolean {
  return actions.some(({ type }) => type === 'remove');
}

/** The latest time that has passed unhandled. Earlier ones are not made up: they would all measure the same present. */
function dueTime({ metadata, status }: Schedule, next: Next, now: number): number | undefined {
  // The time last announced is the first that may be due. So an edit, or the end of a suspension, reaches no time in the past.
  const first = status ? Date.parse(status.nextRunAt ?? '') - 1 : Date.parse(metadata.creationTimestamp);
  const pending = Date.parse(status?.waitingSince ?? '') - 1;
  let low = Number.isNaN(pending) ? first : pending;
  const passed = (after: number): boolean => (next(after) ?? Infinity) <= now;
  if (Number.isNaN(low) || !passed(low)) return undefined;
  // By bisection, since a year of downtime holds half a million minutes.
  for (let high = now; high - low > minute / 2;) {
    const middle = Math.floor((low + high) / 2);
    if (passed(middle)) low = middle;
    else high = middle;
  }
  return next(low);
}

/** Starts the run that is due, skips it, or leaves it waiting. */
function startRun(draft: Draft, schedule: Schedule, due: number, live: Owned[]): void {
  const { status } = draft;
  const { overlap, startWithin } = schedule.spec;
  const scheduledAt = iso(due);
  const skip = (reason: string): void => void (status.lastSkipped = { scheduledAt, reason });
  if (scheduledAt <= (status.lastRunAt ?? '')) return;
  const create = { type: 'create', owned: runOf(schedule, scheduledAt) } as const;
  const last = draft.lastAttempt(create);
  if (draft.accomplished(create)) return void (status.lastRunAt = scheduledAt);
  if (last?.terminal) return skip(`Its ${create.owned.kind} was refused: ${last.error?.slice(0, 1000)}`);
  if (startWithin !== undefined && draft.now - due > parseDuration(startWithin))
    return skip(`It could not start within ${startWithin}.`);
  if (live.length > 0 && overlap === 'skip') return skip(`${live[0]?.metadata.name} was still live.`);

  status.waitingSince = scheduledAt;
  if (live.length === 0 || overlap === 'allow') return void draft.attempt(create);
  for (const owned of live)
    if (!wasAskedToEnd(owned)) draft.attempt({ type: 'end', owned, why: 'the next scheduled run replaces it' });
}

function runOf(schedule: Schedule, scheduledAt: string): NewOwned {
  const stamp = scheduledAt.slice(0, 16).replace(/[-:]/g, '').replace('T', '-');
  const { kind, spec } = scheduledSpec(schedule.spec);
  const results = schedule.metadata.annotations?.[scheduleKeys.results];
  return ownedObject(schedule, {
    kind,
    name: childName(ownerFor(schedule), [stamp]),
    labels: { [scheduleKeys.schedule]: labelValue(schedule.metadata.name) },
    annotations: { [scheduleKeys.scheduledAt]: scheduledAt, ...(results && { [scheduleKeys.results]: results }) },
    spec,
  });
}

function iso(time: number): string {
  return new Date(time).toISOString().replace('.000', '');
}
