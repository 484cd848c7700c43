// What `petri run` and `petri teardown` do for a Comparison.
import { applyGate, type Gate, GateError, type GateRule, parseGate } from '../analysis/gate.ts';
import { resultOf } from '../analysis/result.ts';
import type { Comparison, ComparisonSpec } from '../api/comparison.ts';
import { isHeld, isVacated, type Verdict } from '../api/status.ts';
import { type Conclusion, exitCodeOf, letGo } from './conclude.ts';
import { exitCodes, InputError, printJson } from './context.ts';
import { followOrEnd } from './follow.ts';
import { completeComparison, fetchComparison } from './run-comparison-folder.ts';
import { comparisonJson, comparisonText } from './run-comparison-summary.ts';

/** Read before anything is created, so that a slip in a rule does not cost a whole run. */
export function gateRules({ metrics }: ComparisonSpec, texts: string[] = []): GateRule[] {
  try {
    return texts.map((text) => parseGate(text, metrics));
  } catch (error) {
    throw error instanceof GateError ? new InputError(error.message) : error;
  }
}

/** Follows a Comparison to its end, keeps its results and reports them. Ctrl-C ends it, and the cleanup is awaited. */
export async function seeComparison(
  conclusion: Conclusion,
  started: Comparison,
  rules: GateRule[] = [],
): Promise<number> {
  const { context, options, progress, interrupted, ignoreVerdict } = conclusion;
  const done = ({ status }: Comparison): boolean =>
    isVacated(status) || (isHeld(status) && !interrupted?.aborted && !ignoreVerdict);

  const seen = await followOrEnd(conclusion, started, done);
  const gate = gateOf(seen, rules);
  if (seen.status?.trials?.length) progress.show('Saving the results');
  const fetched = await fetchComparison(conclusion, seen, gate);
  const comparison = await letGo(conclusion, seen);
  progress.stop();
  const kept = await completeComparison(fetched, comparison);

  const verdict = verdictOf(comparison.status?.verdict, gate);
  const judged = exitCodeOf(conclusion, comparison.status && { ...comparison.status, verdict }, kept);
  // It was deleted, and was gone before we saw how it ended.
  const exitCode = judged === 0 && !verdict && !ignoreVerdict ? exitCodes.error : judged;
  const outcome = { comparison, verdict, gate, kept, exitCode };
  if (options.json) printJson(context, comparisonJson(outcome));
  else context.stdout.write(comparisonText(context, options, outcome));
  return exitCode;
}

function gateOf(comparison: Comparison, rules: GateRule[]): Gate | undefined {
  const { status } = comparison;
  if (rules.length === 0 || !status?.trials?.length) return undefined;
  const gate = applyGate(resultOf(comparison), rules);
  // Whoever stops a comparison when its figures look good has not shown anything.
  return gate.verdict === 'passed' && status.verdict !== 'passed' ? { ...gate, verdict: 'inconclusive' } : gate;
}

/** A shown regression outranks everything, and the gate can pass only what has run in full. */
function verdictOf(own: Verdict | undefined, gate: Gate | undefined): Verdict | undefined {
  return gate && (gate.verdict === 'failed' || own === 'passed') ? gate.verdict : own;
}
