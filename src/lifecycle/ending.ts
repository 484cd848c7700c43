import type { ConditionReasons, ConditionType, VerdictReason } from '../api/reasons.ts';
import type { Verdict } from '../api/experiment/status.ts';

type PhaseCondition = Extract<ConditionType, 'Provisioned' | 'Deployed' | 'WorkflowSucceeded'>;

/** Why an Experiment ends. `verdict` is absent where it is still to be judged, or where there is nothing to judge. */
export type Ending = { verdict?: Exclude<Verdict, 'passed'>; message: string } & (
  | { condition?: undefined; reason: VerdictReason }
  // `condition` becomes False, with the same reason.
  | { [Type in PhaseCondition]: { condition: Type; reason: ConditionReasons[Type] } }[PhaseCondition]
);

/** Ends a message with a full stop, unless it came with one. */
export function sentence(text: string): string {
  return /[.?!]$/.test(text) ? text : `${text}.`;
}
