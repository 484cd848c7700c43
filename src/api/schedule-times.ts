import { Cron } from 'croner';
import type { Problem } from './problems.ts';
import type { ScheduleSpec } from './schedule.ts';

type Timing = Pick<ScheduleSpec, 'cron' | 'timeZone'>;

/** The first time of the schedule after a given one. Throws where `scheduleProblems` finds something. */
export function timesOf({ cron, timeZone }: Timing): (after: number) => number | undefined {
  const pattern = new Cron(cron, { timezone: timeZone, mode: '5-part' });
  return (after) => pattern.nextRun(new Date(after))?.getTime();
}

/** The template needs checking as an Experiment's spec too. */
export function scheduleProblems({ cron, timeZone }: Timing): Problem[] {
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
