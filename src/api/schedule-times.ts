import { Cron } from 'croner';
import { minute } from './duration.ts';
import type { Problem } from './problems.ts';
import type { ScheduleSpec } from './schedule.ts';

type Timing = Pick<ScheduleSpec, 'cron' | 'timeZone'>;

type Next = (after: number) => number | undefined;

/** Parsing a pattern and converting time zones cost far more than the rest of a reconcile, so answers are kept. */
function remembered<Key, Answer>(answers: Map<Key, Answer>, key: Key, find: () => Answer): Answer {
  if (answers.size >= 1000) answers.clear();
  if (!answers.has(key)) answers.set(key, find());
  return answers.get(key) as Answer;
}

const parsed = new Map<string, Next>();
const checked = new Map<string, Problem[]>();

/** The first time of the schedule after a given one. Throws where `scheduleProblems` finds something. */
export function timesOf({ cron, timeZone }: Timing): Next {
  return remembered(parsed, JSON.stringify([cron, timeZone]), () => {
    const pattern = new Cron(cron, { timezone: timeZone, mode: '5-part' });
    const byMinute = new Map<number, number | undefined>();
    return (after) =>
      remembered(byMinute, Math.floor(after / minute), () => pattern.nextRun(new Date(after))?.getTime());
  });
}

/** The template needs checking as an Experiment's spec too. */
export function scheduleProblems(timing: Timing): Problem[] {
  return remembered(checked, JSON.stringify([timing.cron, timing.timeZone]), () => timingProblems(timing));
}

function timingProblems({ cron, timeZone }: Timing): Problem[] {
  try {
    new Intl.DateTimeFormat('en', { timeZone });
  } catch {
    return [
      { path: ['spec', 'timeZone'], message: `"${timeZone}" is not a time zone. Use a name such as Europe/Berlin` },
    ];
  }
  const path = ['spec', 'cron'];
  // The library would take a date as a pattern that fires once.
  if (!cron.startsWith('@') && cron.trim().split(/\s+/).length !== 5)
    return [{ path, message: `"${cron}" needs five fields: minute, hour, day of month, month and day of week` }];
  try {
    return timesOf({ cron, timeZone })(0) === undefined
      ? [{ path, message: `"${cron}" names no date that exists` }]
      : [];
  } catch (error) {
    const cause = error instanceof Error ? error.message.replace(/^CronPattern: /, '') : String(error);
    return [{ path, message: `"${cron}" is not a cron pattern: ${cause}` }];
  }
}
