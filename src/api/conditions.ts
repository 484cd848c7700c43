import * as z from 'zod';
import type { ConditionReasons, ConditionType } from './reasons.ts';

export const condition = z.strictObject({
  type: z.string().max(63),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z.string().max(63),
  message: z.string(),
  lastTransitionTime: z.string(),
  observedGeneration: z.int().optional(),
});

export type Condition = z.infer<typeof condition>;

export type Conditioned = { conditions?: Condition[] };

const longestMessage = 2000;

export function clip(message: string, longest = longestMessage): string {
  return message.length > longest ? `${message.slice(0, longest - 3)}...` : message;
}

export type ConditionOf<Type extends ConditionType> = Omit<Condition, 'reason'> & { reason: ConditionReasons[Type] };

export function conditionOf<Type extends ConditionType>(
  status: Conditioned | undefined,
  type: Type,
): ConditionOf<Type> | undefined {
  return status?.conditions?.find((each): each is ConditionOf<Type> => each.type === type);
}

export function isTrue(status: Conditioned | undefined, type: ConditionType): boolean {
  return conditionOf(status, type)?.status === 'True';
}

/** The transition time moves only when the truth of the condition does. */
export function withCondition(
  conditions: Condition[],
  next: Omit<Condition, 'lastTransitionTime'>,
  now: number,
): Condition[] {
  const previous = conditions.find((each) => each.type === next.type);
  const { type, status, reason, observedGeneration } = next;
  const message = clip(next.message);
  const same = previous?.status === status && previous.reason === reason && previous.message === message;
  if (same && previous.observedGeneration === observedGeneration) return conditions;
  const lastTransitionTime =
    previous?.status === next.status ? previous.lastTransitionTime : new Date(now).toISOString();
  const updated = { type, status, reason, message, observedGeneration, lastTransitionTime };
  return previous ? conditions.map((each) => (each === previous ? updated : each)) : [...conditions, updated];
}
