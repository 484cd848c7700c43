// When a run's faults are prepared, started, ended and undone. Status records each step, so a restart repeats none.
import { faultTime } from '../../api/experiment/faults.ts';
import { type Ending, sentence } from '../ending.ts';
import type { Draft } from './draft.ts';

/** Undoing is tried for as long as the clusters stay up. Only this many failures hold up what comes next. */
const triesToUndo = 3;

/** Before the workflow is submitted. `ready` once every fault can be started. */
export function prepareFaults(draft: Draft, late: boolean): Ending | 'ready' | undefined {
  const { faults = [] } = draft.experiment.spec;
  if (faults.length === 0) return 'ready';
  draft.status.faults ??= faults.map(() => ({}));
  const action = { type: 'prepareFaults' } as const;
  if (draft.accomplish(action)) return 'ready';
  const { error, terminal } = draft.lastAttempt(action) ?? {};
  if (terminal || (late && error !== undefined)) {
    const message = `The faults cannot be injected: ${sentence(error ?? '')}`;
    return { verdict: 'error', reason: 'FaultRefused', message, condition: 'WorkflowSucceeded' };
  }
  draft.waiting('WorkflowSucceeded', 'Submitting', `Preparing the faults${error ? `: ${sentence(error)}` : '.'}`);
  return undefined;
}

/** Starts each fault at its time, and ends it after its length or with the workflow. */
export function injectFaults(draft: Draft): void {
  const { status, experiment, observed } = draft;
  if (!status.faults || draft.reached('collected')) return;
  if (observed.loadStartedAt) status.timeline.loadStarted ??= new Date(observed.loadStartedAt).toISOString();
  const loadStart = Date.parse(status.timeline.loadStarted ?? '');
  const isOver = draft.reached('ended');
  status.faults = status.faults.map((recorded, index) => {
    const fault = experiment.spec.faults?.[index];
    const progress = { ...observed.faults?.get(index), ...recorded };
    if (!fault || Number.isNaN(loadStart)) return progress;
    const stage = String(index);
    if (!progress.startedAt) {
      if (!isOver && draft.due(loadStart + faultTime(fault.at))) draft.attempt({ type: 'startFault', stage });
    } else if (fault.for && !progress.endedAt) {
      if (isOver || draft.due(Date.parse(progress.startedAt) + faultTime(fault.for)))
        draft.attempt({ type: 'endFault', stage });
    }
    return progress;
  });
}

/** Takes the proxies out again. False while that is worth waiting for. */
export function undoFaults(draft: Draft): boolean {
  if (!draft.status.faults || draft.reached('faultsUndone')) return true;
  const action = { type: 'undoFaults' } as const;
  if (!draft.accomplish(action)) return (draft.lastAttempt(action)?.count ?? 0) >= triesToUndo;
  draft.reach('faultsUndone');
  return true;
}
