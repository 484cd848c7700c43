// Creating a target's Applications, seeing them through to health, and deleting them.
import { second } from '../../api/duration.ts';
import { timeoutOf } from '../../api/experiment/experiment.ts';
import type { Draft } from './draft.ts';
import type { Child, TargetView } from './observed.ts';
import { ensure, type Progress, ready, worstOf } from './progress.ts';

/** A pre-sync hook that takes longer than this may be waiting for another Component. */
const preSyncTimeout = 5 * second;

/** The longest that separate Applications wait for those before them. */
const turnTimeout = 30 * second;

export function deployApplications(draft: Draft, target: TargetView): Progress {
  const all = draft.children('application', target.name);
  const separated = new Map(draft.status.separated?.map(({ application, at }) => [application, Date.parse(at)]));
  return worstOf(
    all
      .filter(({ replaces }) => replaces === undefined)
      .map((child) => {
        const since = separated.get(child.name);
        if (since === undefined) return separateIfBlocked(draft, child) ?? deployOne(draft, child);
        if (child.state === 'absent') {
          const parts = all.filter(({ replaces }) => replaces === child.name);
          return deployInOrder(draft, parts, since);
        }
        undeploy(draft, child, 'workloads');
        draft.attempt({ type: 'shortenGrace', target: target.name });
        return separating;
      }),
  );
}

const separating: Progress = {
  state: 'waiting',
  message: 'a pre-sync hook may need another Component, so they are installed one after the other',
};

/**
 * Components share an Application, so that Argo CD orders all their objects by kind and wave, whatever their order in
 * the list. But it applies none of them before every pre-sync hook has succeeded, and a hook may need an earlier
 * Component. Only Argo CD can tell which sources have hooks, so the decision waits until a hook holds up the sync.
 */
function separateIfBlocked(draft: Draft, { name, state, sync, components = 1 }: Child): Progress | undefined {
  if (state !== 'present' || !sync?.preSync || components < 2 || draft.reached('deployed')) return undefined;
  if (!sync.preSync.failed && !draft.due(sync.preSync.since + preSyncTimeout)) return undefined;
  const at = new Date(draft.now).toISOString();
  draft.status.separated = [...(draft.status.separated ?? []), { application: name, at }];
  return separating;
}

/** An earlier Component may just as well need a later one, so the waiting has an end. */
function deployInOrder(draft: Draft, parts: Child[], since: number): Progress {
  const startAllAt = since + Math.min(turnTimeout, timeoutOf(draft.experiment.spec, 'deploy') / 3);
  const progress: Progress[] = [];
  for (const child of parts) {
    const waits = child.state === 'absent' && worstOf(progress).state !== 'ready' && !draft.due(startAllAt);
    if (!waits) progress.push(deployOne(draft, child));
  }
  return worstOf(progress);
}

function deployOne(draft: Draft, child: Child): Progress {
  if (child.state === 'present' && child.outdated && child.sync?.busy) {
    if (child.sync.running) draft.attempt({ type: 'terminateSync', child });
    return { state: 'waiting', message: 'ending the sync of the last round' };
  }
  if (child.state !== 'present' || child.outdated) return ensure(draft, [child]);
  const { state = 'waiting', message = 'waiting for Argo CD', stall } = child.readiness ?? {};
  if (child.sync?.jobsVersion) draft.accomplish({ type: 'keepJobs', child, cause: child.sync.jobsVersion });
  const isUpdate = draft.reached('restarted') && !draft.reached('deployed');
  if (state === 'ready') return isUpdate ? finishRollout(draft, child) : ready;
  if (state === 'failed') return { state, message };
  if (isUpdate && !stall) draft.attempt({ type: 'replacePods', child, cause: 'rollout' });
  if (!stall || stall.refreshing) return { state: 'waiting', message };

  const refresh = { type: 'refresh', child, cause: stall.cause } as const;
  if ((draft.lastAttempt(refresh)?.count ?? 0) >= (stall.refreshes ?? Infinity))
    return { state: stall.cause === 'source' ? 'unreachable' : 'failed', message };
  draft.attempt(refresh);
  return { state: 'waiting', message };
}

/** To Argo CD an update is done while the last round's pods still run, and a workflow would then measure those too. */
function finishRollout(draft: Draft, child: Child): Progress {
  const action = { type: 'replacePods', child, cause: 'finish' } as const;
  if (draft.accomplish(action)) return ready;
  return { state: 'waiting', message: draft.lastAttempt(action)?.error ?? 'replacing the pods of the last round' };
}

/** Deletes an Application. `awaits` says what Argo CD gets to do first: run its delete hooks too, or not, or nothing. */
export function undeploy(draft: Draft, child: Child, awaits: 'everything' | 'workloads' | 'nothing'): void {
  const { state, sync } = child;
  if (state === 'present') draft.attempt({ type: 'remove', child });
  if (state !== 'deleting') return;
  if (awaits === 'nothing' && sync?.finalized) draft.attempt({ type: 'abandonWorkloads', child });
  else if (awaits === 'workloads' && sync?.deleteHooks) draft.attempt({ type: 'skipDeleteHooks', child });
  else if (sync?.running) draft.attempt({ type: 'terminateSync', child });
}
