import { conditionOf, isTrue } from '../api/conditions.ts';
import { type ExperimentStatus, isSettled, type Verdict } from '../api/status.ts';

export type Notice = { type: 'Normal' | 'Warning'; reason: string; message: string; verdict?: Verdict };

/** The Events for a change of status. Each is a write, so only the turning points get one. */
export function noticesBetween(before: ExperimentStatus | undefined, after: ExperimentStatus): Notice[] {
  const notices: Notice[] = [];
  const expiring = conditionOf(after, 'Expiring');
  const cleanup = conditionOf(after, 'CleanedUp');

  if (expiring?.status === 'True' && !isTrue(before, 'Expiring'))
    notices.push({ type: 'Warning', reason: 'Expiring', message: expiring.message });
  if (after.timeline?.admitted && !before?.timeline?.admitted) {
    notices.push({ type: 'Normal', reason: 'Started', message: `Started, with the namespace ${after.namespace}.` });
  }
  if (after.verdict && !before?.verdict) {
    notices.push({
      type: after.verdict === 'passed' ? 'Normal' : 'Warning',
      reason: after.reason ?? 'Ended',
      message: `Verdict: ${after.verdict}. ${after.message}`,
      verdict: after.verdict,
    });
  }
  if (cleanup && isSettled(after) && cleanup.reason !== conditionOf(before, 'CleanedUp')?.reason) {
    const clean = cleanup.status === 'True';
    notices.push({
      type: clean ? 'Normal' : 'Warning',
      reason: clean ? 'CleanedUp' : 'Leftovers',
      message: cleanup.message,
    });
  }
  return notices;
}
