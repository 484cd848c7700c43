// What `petri run` and `petri teardown` do for a Comparison.
import type { Comparison } from '../../api/comparison/comparison.ts';
import { isHeld, isVacated } from '../../api/experiment/status.ts';
import { gatedVerdict, gateOf } from './comparison-gate.ts';
import { type Conclusion, exitCodeOf, finishSaving, followAndSave, letGo } from './finish.ts';
import { exitCodes, printJson } from '../../cli/context.ts';
import { completeComparison, fetchComparison } from '../results/comparison-folder.ts';
import { comparisonJson, comparisonText } from '../../cli/output/comparison-summary.ts';

/** Follows a Comparison to its end, keeps its results and reports them. Ctrl-C ends it, and the cleanup is awaited. */
export async function seeComparison(conclusion: Conclusion, started: Comparison): Promise<number> {
  const { context, options, progress, interrupted, ignoreVerdict } = conclusion;
  const done = ({ status }: Comparison): boolean =>
    isVacated(status) || (isHeld(status) && !interrupted?.aborted && !ignoreVerdict);

  const { saver, seen } = await followAndSave(conclusion, started, done);
  const gate = gateOf(seen, saver.failIf);
  if (seen.status?.trials?.length) progress.show('Saving the results');
  await saver.catchUp();
  const fetched = await fetchComparison(saver.source, seen, saver.destination, gate);
  const comparison = await letGo(conclusion, seen);
  progress.stop();
  const kept = await completeComparison(fetched, comparison);
  await finishSaving(context, saver, kept);

  const verdict = gatedVerdict(comparison.status?.verdict, gate);
  const judged = exitCodeOf(conclusion, comparison.status && { ...comparison.status, verdict }, kept);
  // It was deleted, and was gone before we saw how it ended.
  const exitCode = judged === 0 && !verdict && !ignoreVerdict ? exitCodes.error : judged;
  const outcome = { comparison, verdict, gate, kept, exitCode };
  if (options.json) printJson(context, comparisonJson(outcome));
  else context.stdout.write(comparisonText(context, options, outcome));
  return exitCode;
}
