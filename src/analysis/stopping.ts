// Whether a paired or interleaved Comparison has its answer.
import * as z from 'zod';
import { type Comparison, comparisonKeys } from '../api/comparison/comparison.ts';
import type { Change, TrialStatus } from '../api/comparison/status.ts';
import { comparedMetrics } from '../api/own-metrics.ts';
import { analyseTrials } from './analyse.ts';
import { type GateRule, parseGate } from './gate-rule.ts';
import { applyGate } from './gate.ts';

/** The command line has checked the rules. Anyone can edit the annotation, so other text says nothing. */
function rulesOf({ metadata, spec }: Comparison): GateRule[] {
  try {
    const texts = z.array(z.string()).parse(JSON.parse(metadata.annotations?.[comparisonKeys.failIf] ?? '[]'));
    return texts.map((text) => parseGate(text, comparedMetrics(spec)));
  } catch {
    return [];
  }
}

/** `trials` are those of whole rounds. It is settled once every metric and every `--fail-if` rule is. */
export function assess(comparison: Comparison, trials: TrialStatus[]): { changes: Change[]; isSettled: boolean } {
  const rules = rulesOf(comparison);
  const settles = (counted: TrialStatus[]): { changes: Change[]; isSettled: boolean } => {
    const analysis = analyseTrials(comparison.spec, counted);
    const { checks } = applyGate({ ...analysis, trials: counted }, rules);
    const changes = analysis.comparisons;
    return { changes, isSettled: [...changes, ...checks].every(({ verdict }) => verdict !== 'inconclusive') };
  };
  const whole = settles(trials);
  const spoilt = new Set(trials.flatMap(({ outcome, round }) => (outcome === 'passed' ? [] : (round ?? []))));
  if (whole.isSettled || spoilt.size === 0) return whole;
  // No number of further rounds makes up for a lost one where the others show no difference.
  const rest = settles(trials.filter(({ round }) => !spoilt.has(round ?? NaN)));
  const isFutile = rest.changes.every(
    ({ verdict }, index) => verdict === 'equivalent' || verdict === whole.changes[index]?.verdict,
  );
  return { ...whole, isSettled: rest.isSettled && isFutile };
}
