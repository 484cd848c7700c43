// The lifecycle of a Schedule, as a pure function. Its actions must run before its status is stored.
import { clip, withCondition } from '../api/conditions.ts';
import { minute, parseDuration } from '../api/duration.ts';
import { type Experiment, ownerFor } from '../api/experiment.ts';
import { childName, labelValue } from '../api/names.ts';
import { formatProblem } from '../api/problems.ts';
import { scheduleProblems, timesOf } from '../api/schedule-times.ts';
import { type Schedule, type ScheduledRun, scheduleMarks, type ScheduleStatus } from '../api/schedule.ts';
import { isVacated } from '../api/status.ts';
import { isFinished, type NewExperiment, offspringOf, wasAskedToEnd } from './offspring.ts';

export type ScheduleAction =
  | { type: 'create'; experiment: NewExperiment }
  | { type: 'end'; child: Experiment; why: string }
  | { type: 'remove'; child: Experiment };

export type SchedulePlan = { status: ScheduleStatus; actions: ScheduleAction[]; wakeAt?: number };

type Next = (after: number) => number | undefined;

/** A run is named after its time, so a crash between creating it and storing that cannot start it twice. */
export function planSchedule(schedule: Schedule, children: Experiment[], now: number): SchedulePlan {
  const { metadata, spec } = schedule;
  const runs = children.toSorted((a, b) => timeOf(b).localeCompare(timeOf(a)));
  const live = runs.filter((run) => !isVacated(run.status));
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
  if (metadata.deletionTimestamp) return { status, actions: [] };
  const plan: SchedulePlan = { status, actions: surplus(schedule, runs) };
  const conclude = (reason: string, message: string): SchedulePlan => {
    const ready = { type: 'Ready', reason, message, observedGeneration: metadata.generation };
    status.conditions = withCondition(
      status.conditions ?? [],
      { ...ready, status: reason === 'Scheduled' ? 'True' : 'False' },
      now,
    );
    status.message = clip(message);
    return plan;
  };

  const [problem] = scheduleProblems(spec);
  if (problem) return conclude('Invalid', formatProblem(problem));
  if (spec.suspend) return conclude('Suspended', 'No runs are started while suspend is set.');

  const next = timesOf(spec);
  const due = dueTime(schedule, next, now);
  if (due !== undefined) handle(schedule, plan, { due, now, live });
  plan.wakeAt = next(now);
  if (plan.wakeAt === undefined) return conclude('Exhausted', 'The pattern has no more times.');
  status.nextRunAt = iso(plan.wakeAt);
  const { lastSkipped, lastRunAt = '' } = status;
  const skipped =
    lastSkipped && lastSkipped.scheduledAt > lastRunAt ? ` The last was skipped. ${lastSkipped.reason}` : '';
  return conclude('Scheduled', `The next run is at ${status.nextRunAt}.${skipped}`);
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

function handle(
  schedule: Schedule,
  { status, actions }: SchedulePlan,
  { due, now, live }: { due: number; now: number; live: Experiment[] },
): void {
  const { overlap, startWithin } = schedule.spec;
  const scheduledAt = iso(due);
  if (scheduledAt <= (status.lastRunAt ?? '')) return;
  if (startWithin !== undefined && now - due > parseDuration(startWithin)) {
    status.lastSkipped = { scheduledAt, reason: `It could not start within ${startWithin}.` };
  } else if (live.length === 0 || overlap === 'allow') {
    actions.push({ type: 'create', experiment: runOf(schedule, scheduledAt) });
    status.lastRunAt = scheduledAt;
  } else if (overlap === 'skip') {
    status.lastSkipped = { scheduledAt, reason: `${live[0]?.metadata.name} was still live.` };
  } else {
    status.waitingSince = scheduledAt;
    for (const child of live)
      if (!wasAskedToEnd(child)) actions.push({ type: 'end', child, why: 'the next scheduled run replaces it' });
  }
}

function runOf(schedule: Schedule, scheduledAt: string): NewExperiment {
  const stamp = scheduledAt.slice(0, 16).replace(/[-:]/g, '').replace('T', '-');
  return offspringOf(schedule, {
    name: childName(ownerFor(schedule), [stamp]),
    labels: { [scheduleMarks.schedule]: labelValue(schedule.metadata.name) },
    annotations: { [scheduleMarks.scheduledAt]: scheduledAt },
    spec: schedule.spec.template,
  });
}

function historyOf({ spec, status }: Schedule, runs: Experiment[]): ScheduledRun[] | undefined {
  const ended = runs
    .filter((run) => run.status?.timeline?.collected)
    .map((run): ScheduledRun => {
      const { verdict, message, resultsURL } = run.status ?? {};
      return {
        experiment: run.metadata.name,
        scheduledAt: timeOf(run),
        verdict,
        message: message?.slice(0, 300),
        resultsURL,
      };
    });
  const all = new Map([...(status?.history ?? []), ...ended].map((run) => [run.experiment, run]));
  const history = [...all.values()]
    .sort((a, b) => b.scheduledAt.localeCompare(a.scheduledAt))
    .slice(0, spec.historyLimit);
  return history.length > 0 ? history : undefined;
}

/** A record that names leftovers is the only trace of them, so it stays until its own TTL. */
function surplus({ spec, status }: Schedule, runs: Experiment[]): ScheduleAction[] {
  return (
    runs
      .filter(isFinished)
      .slice(spec.historyLimit)
      // Until status has stored a run's time, its record is all that keeps it from being started again.
      .filter((run) => timeOf(run) <= (status?.lastRunAt ?? ''))
      .filter(({ metadata, status }) => !metadata.deletionTimestamp && !status?.cleanup?.leftovers.length)
      .map((child) => ({ type: 'remove', child }))
  );
}

function timeOf({ metadata }: Experiment): string {
  return metadata.annotations?.[scheduleMarks.scheduledAt] ?? metadata.creationTimestamp;
}

function iso(time: number): string {
  return new Date(time).toISOString().replace('.000', '');
}
