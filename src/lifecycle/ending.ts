import type { ConditionType, Verdict } from '../api/status.ts';

/** Why a run ends. It has no verdict where that is still to be judged, or where there is nothing to judge. */
export type Ending = {
  verdict?: Exclude<Verdict, 'passed'>;
  reason: string;
  message: string;
  /** The condition that this makes false. */
  condition?: ConditionType;
};

/** Ends a message with a full stop, unless it came with one. */
export function sentence(text: string): string {
  return /[.?!]$/.test(text) ? text : `${text}.`;
}
