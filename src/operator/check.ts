// What the admission of Experiments and of Comparisons have in common.
import type { OperatorConfig } from '../api/config/config.ts';
import { parseDuration } from '../api/duration.ts';
import { redactor } from '../api/masking/redact.ts';
import type { Unchecked } from '../lifecycle/admission.ts';
import { messageOf } from '../system/errors.ts';
import { within } from '../system/wait.ts';

const checkTimeoutMs = 20_000;
const redact = redactor();

/** A check that fails or hangs becomes data for the planner, so that the object can still be deleted and expire. */
export function orUnchecked<Admission>(check: Promise<Admission>): Promise<Admission | Unchecked> {
  return within(checkTimeoutMs, 'the check', check).catch((error: unknown) => ({
    kind: 'unchecked' as const,
    message: redact(messageOf(error)),
  }));
}

export function maxTtlOf({ policy }: OperatorConfig): number | undefined {
  return policy.maxTtl === undefined ? undefined : parseDuration(policy.maxTtl);
}
