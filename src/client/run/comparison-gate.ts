// The rules of `petri run --fail-if`, and what they make of a Comparison's verdict.
import { GateError, type GateRule, parseGate } from '../../analysis/gate-rule.ts';
import { applyGate, type Gate } from '../../analysis/gate.ts';
import { resultOf } from '../../analysis/result.ts';
import type { Comparison, ComparisonSpec } from '../../api/comparison/comparison.ts';
import type { Verdict } from '../../api/experiment/status.ts';
import { comparedMetrics } from '../../api/own-metrics.ts';
import { InputError } from '../../system/errors.ts';

/** Read before anything is created, so that a slip in a rule does not cost a whole run. */
export function gateRules(spec: ComparisonSpec, texts: string[] = []): GateRule[] {
  try {
    return texts.map((text) => parseGate(text, comparedMetrics(spec)));
  } catch (error) {
    throw error instanceof GateError ? new InputError(error.message) : error;
  }
}

/** Undefined until the Comparison has ended. */
export function gateOf(comparison: Comparison, texts: string[] = []): Gate | undefined {
  const { spec, status } = comparison;
  if (texts.length === 0 || !status?.trials?.length || !status.endedAt) return undefined;
  const gate = applyGate(resultOf(comparison), gateRules(spec, texts));
  // Whoever stops a comparison when its figures look good has not shown anything.
  return gate.verdict === 'passed' && status.verdict !== 'passed' ? { ...gate, verdict: 'inconclusive' } : gate;
}

/** A shown regression outranks everything, and the gate can pass only what has run in full. */
export function gatedVerdict(own: Verdict | undefined, gate: Gate | undefined): Verdict | undefined {
  return gate && (gate.verdict === 'failed' || own === 'passed') ? gate.verdict : own;
}
