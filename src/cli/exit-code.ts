// The exit code of a command that has followed a run.
import { isHeld } from '../api/experiment/status.ts';
import type { FinishedComparison, FinishedExperiment } from '../client/run/finish.ts';
import { isConcluded } from '../client/run/receipt.ts';
import { exitCodes } from './context.ts';

const refusals = ['Invalid', 'Denied', 'ProviderMissing', 'StoreRefused'];

/** The success of `teardown` is the cleanup's, whatever the verdict was. */
export function exitCodeOf(
  finished: FinishedExperiment | FinishedComparison,
  { isInterrupted = false, isTeardown = false } = {},
): number {
  const { status } = finished.record;
  const verdict = finished.kind === 'Comparison' ? finished.verdict : status?.verdict;
  if (status?.cleanup?.leftovers.length) return exitCodes.leftovers;
  if (isInterrupted && status?.reason === 'Interrupted') return exitCodes.interrupted;
  if (isTeardown) return 0;
  // The record was deleted, with no finalizer on it, before the operator had judged the run.
  if (finished.kind === 'Comparison' ? !verdict : !isHeld(status) && !isConcluded(status)) return exitCodes.error;
  if (refusals.includes(status?.reason ?? '')) return exitCodes.badInput;
  const code = verdict ? exitCodes[verdict] : 0;
  return code === 0 && finished.saved.problem ? exitCodes.error : code;
}
