// Observe, plan, act, store the status. The decisions are all in lifecycle/schedule.ts.
import { type Schedule, scheduleMarks, schedules, type ScheduleStatus } from '../api/schedule.ts';
import { hasStatus } from '../kube/errors.ts';
import { type Ref, refOf } from '../kube/objects.ts';
import { planSchedule, type ScheduleAction } from '../lifecycle/schedule.ts';
import { Cache } from '../runtime/cache.ts';
import { type Outcome, wakeAt } from '../runtime/controller.ts';
import { createChild, endChild, findChild, Refused, removeObject, reread, writeStatus } from './offspring.ts';
import type { Parent, ParentContext } from './parent.ts';

export function scheduleController(context: ParentContext): Parent<Schedule> {
  const { hub, experiments, now } = context;
  const cache = new Cache<Schedule>(schedules);
  /** By the Schedule's UID, a run whose creation may have landed unseen. The next must not overlap it. */
  const inDoubt = new Map<string, Ref>();
  cache.onChange(({ metadata }, gone) => gone && inDoubt.delete(metadata.uid));

  async function reconcile(key: string): Promise<Outcome> {
    const schedule = cache.get(refOf(key));
    if (!schedule) return { kind: 'done' };
    const { uid, namespace } = schedule.metadata;
    const doubted = inDoubt.get(uid);
    if (doubted) await findChild(context, uid, doubted);
    const runs = experiments.indexed(uid).filter(({ metadata }) => metadata.namespace === namespace);
    const plan = planSchedule(schedule, runs, now());
    try {
      for (const action of plan.actions) {
        if (action.type === 'create') inDoubt.set(uid, action.experiment.metadata);
        Object.assign(plan.status, await act(context, schedule, action));
      }
      inDoubt.delete(uid);
      await writeStatus(hub, cache, schedule, plan.status);
      return wakeAt(plan.wakeAt);
    } catch (error) {
      if (hasStatus(error, 404, 409) && (await reread(hub, cache, schedule))) return wakeAt(now());
      throw error;
    }
  }

  // A suspended Schedule is paused, and would be lost if the local hub ended for want of work.
  return { cache, reconcile, live: ({ spec, status }) => spec.suspend || !status || status.nextRunAt !== undefined };
}

/** Gives what status has to say instead, where a run was refused. */
async function act(
  context: ParentContext,
  { status }: Schedule,
  action: ScheduleAction,
): Promise<ScheduleStatus | void> {
  if (action.type === 'end') return endChild(context, action.child, action.why);
  if (action.type === 'remove') return removeObject(context.hub, context.experiments, action.child);
  try {
    await createChild(context, action.experiment);
  } catch (error) {
    if (!(error instanceof Refused) && !hasStatus(error, 403)) throw error;
    const scheduledAt = action.experiment.metadata.annotations[scheduleMarks.scheduledAt] ?? '';
    const reason = `Its Experiment was refused: ${error.message.slice(0, 1000)}`;
    return { lastRunAt: status?.lastRunAt, lastSkipped: { scheduledAt, reason } };
  }
}
