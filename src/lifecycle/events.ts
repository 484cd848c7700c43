// The Events for a change of status. Each Event is a write, so only the turning points get one.
import { type Conditioned, conditionOf, isTrue } from '../api/conditions.ts';
import type { ScheduleStatus } from '../api/schedule.ts';
import { type ExperimentStatus, isTeardownFinished, type Verdict } from '../api/experiment/status.ts';

export type Event = {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  verdict?: Verdict;
  isOnlyLogged?: boolean;
};

/** The part of status that Experiments and Comparisons share. Only an Experiment has a `namespace`. */
type RunStatus = Conditioned & { verdict?: Verdict; reason?: string; message?: string; namespace?: string };

export function runEvents(before: RunStatus | undefined, after: RunStatus): Event[] {
  const events: Event[] = [];
  const expiring = conditionOf(after, 'Expiring');
  const wasExpiring = isTrue(before, 'Expiring') && conditionOf(before, 'Expiring')?.reason === expiring?.reason;
  const cleanup = conditionOf(after, 'CleanedUp');

  if (expiring?.status === 'True' && !wasExpiring)
    events.push({ type: 'Warning', reason: expiring.reason, message: expiring.message });
  if (isTrue(after, 'Admitted') && !isTrue(before, 'Admitted')) {
    const message = after.namespace ? `Started, with the namespace ${after.namespace}.` : 'Started.';
    events.push({ type: 'Normal', reason: 'Started', message });
  }
  if (after.verdict && !before?.verdict) {
    events.push({
      type: after.verdict === 'passed' ? 'Normal' : 'Warning',
      reason: after.reason ?? 'Ended',
      message: `Verdict: ${after.verdict}. ${after.message}`,
      verdict: after.verdict,
    });
  }
  if (cleanup && isTeardownFinished(after) && cleanup.reason !== conditionOf(before, 'CleanedUp')?.reason) {
    const clean = cleanup.status === 'True';
    events.push({
      type: clean ? 'Normal' : 'Warning',
      reason: clean ? 'CleanedUp' : 'Leftovers',
      message: cleanup.message,
    });
  }
  return events;
}

/** A hub runs thousands of Experiments, so one that passes and is removed gets a single Event, which says both. */
export function experimentEvents(before: ExperimentStatus | undefined, after: ExperimentStatus): Event[] {
  return runEvents(before, after).map((event) => {
    if (event.reason === 'CleanedUp' && after.verdict)
      return { ...event, message: `Verdict: ${after.verdict}. ${event.message}` };
    const isToldLater = event.verdict === 'passed' && after.timeline?.teardown !== undefined;
    return { ...event, isOnlyLogged: isToldLater || event.reason === 'Started' };
  });
}

export function scheduleEvents(before: ScheduleStatus | undefined, after: ScheduleStatus): Event[] {
  const events: Event[] = [];
  const { lastRunAt, lastSkipped } = after;
  const ready = conditionOf(after, 'Ready');
  if (lastRunAt !== before?.lastRunAt)
    events.push({ type: 'Normal', reason: 'RunStarted', message: `Started the run for ${lastRunAt}.` });
  if (lastSkipped && lastSkipped.scheduledAt !== before?.lastSkipped?.scheduledAt) {
    const message = `Skipped the run for ${lastSkipped.scheduledAt}. ${lastSkipped.reason}`;
    events.push({ type: 'Warning', reason: 'RunSkipped', message });
  }
  if (ready?.status === 'False' && ready.reason !== conditionOf(before, 'Ready')?.reason) {
    const type = ready.reason === 'Invalid' ? 'Warning' : 'Normal';
    events.push({ type, reason: ready.reason, message: ready.message });
  }
  return events;
}
