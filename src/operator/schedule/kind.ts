// How the reconciler handles a Schedule. The decisions are all in lifecycle/schedule.
import { hour } from '../../api/duration.ts';
import type { Schedule } from '../../api/schedule.ts';
import { TerminalError } from '../../providers/provider.ts';
import { hasStatus } from '../../kube/errors.ts';
import { scheduleEvents } from '../../lifecycle/events.ts';
import type { NewOwned, OwnedAction } from '../../lifecycle/owned.ts';
import { mustWriteFirst, type Observed, planSchedule } from '../../lifecycle/schedule/plan.ts';
import type { ReconcilerContext } from '../context.ts';
import { type Kind, ReconcileState } from '../kind.ts';
import { cachedOwned, cacheOf, executeOnOwned, findOwned } from '../owned.ts';

class ScheduleState extends ReconcileState {
  /** A run whose creation got no reply. It may exist, and the next run must not overlap it. */
  unconfirmedRun: NewOwned | undefined;
}

/** Gives the run as it should be created now. A TerminalError skips its time. */
export type RefreshRun = (schedule: Schedule, run: NewOwned) => Promise<NewOwned>;

export function scheduleKind(
  context: ReconcilerContext,
  refresh?: RefreshRun,
): Kind<Schedule, ScheduleState, Observed, OwnedAction> {
  return {
    cache: context.schedules,
    newState: () => new ScheduleState(),
    observe: (schedule, state) => observe(context, schedule, state),
    plan: planSchedule,
    mustWriteFirst: (_, plan) => mustWriteFirst(plan),
    async execute(schedule, action, state) {
      const isRefreshed = action.type === 'create' && refresh;
      return execute(
        context,
        isRefreshed ? { ...action, owned: await refresh(schedule, action.owned) } : action,
        state,
      );
    },
    events: scheduleEvents,
    // A suspended Schedule is only paused, and would be lost if the local hub ended for want of work.
    needsHub: ({ spec, status }) => spec.suspend || !status || status.nextRunAt !== undefined,
    isFinished: () => false,
  };
}

async function observe(context: ReconcilerContext, schedule: Schedule, state: ScheduleState): Promise<Observed> {
  const { hub, experiments, comparisons, now } = context;
  const { attempts, unconfirmedRun } = state;
  if (unconfirmedRun)
    await findOwned(hub, cacheOf(context, unconfirmedRun.kind), schedule.metadata.uid, unconfirmedRun.metadata);
  // A Schedule can live for years, and each of its runs adds attempts under a new name.
  for (const [key, { notBefore }] of attempts) if (notBefore < now() - hour) attempts.delete(key);
  return { runs: [...cachedOwned(experiments, schedule), ...cachedOwned(comparisons, schedule)], attempts };
}

async function execute(context: ReconcilerContext, action: OwnedAction, state: ScheduleState): Promise<void> {
  if (action.type !== 'create') return executeOnOwned(context, action);
  state.unconfirmedRun = action.owned;
  try {
    await executeOnOwned(context, action);
    state.unconfirmedRun = undefined;
  } catch (error) {
    // A quota or a policy that forbids this run may allow the next, so the time is skipped and not waited for.
    throw hasStatus(error, 403) ? new TerminalError(error.message) : error;
  }
}
