// Trials first, then the holders of their clusters. Each Experiment removes what it made, and its receipt is read back.
import { conditionOf } from '../../api/conditions.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { isHeld, areTargetsRemoved, type Receipt, type ReceiptItem } from '../../api/experiment/status.ts';
import { isFinished, wasAskedToEnd } from '../owned.ts';
import { describeItems, distinct, isLeftForGood } from '../receipt.ts';
import type { Draft } from './draft.ts';
import { spending } from './lifetime.ts';

/** A cleaned-up trial has one line in the receipt. Its own result lists what that took. */
const trialKind = 'Trial';

/** Unless it is `urgent`, a failed trial keeps the hold that `keepOnFailure` gave it. */
export function tearDown(draft: Draft, urgent: boolean): void {
  const { status, observed, comparison } = draft;
  const open = observed.children.filter((child) => !isFinished(child));
  const holders = open.filter((child) => draft.isHolder(child));
  const trials = open.filter((child) => !holders.includes(child) && !areTargetsRemoved(child.status));
  const ending = trials.length > 0 ? trials.filter((child) => urgent || !child.status?.timeline?.ended) : holders;
  for (const child of ending) {
    if (!wasAskedToEnd(child))
      draft.attempt({ type: 'end', owned: child, why: `Comparison ${comparison.metadata.name} has ended` });
  }

  const { pending, leftovers } = (status.cleanup = receiptOf(draft, open));
  const areRemoved = open.every((child) => areTargetsRemoved(child.status));
  const held = trials.find((child) => isHeld(child.status) && !ending.includes(child) && !wasAskedToEnd(child));
  if (areRemoved && status.cost?.hourly !== undefined)
    status.cost = { ...status.cost, total: status.cost.total ?? spending(draft).total };

  if (areRemoved && leftovers.length > 0) {
    draft.condition('CleanedUp', false, 'Leftovers', `Left behind: ${describeItems(leftovers)}`);
  } else if (open.length === 0) {
    draft.condition('CleanedUp', true, 'Removed', 'Everything that the comparison made is confirmed gone.');
  } else if (held) {
    draft.condition(
      'CleanedUp',
      false,
      'Held',
      `${held.metadata.name}: ${conditionOf(held.status, 'CleanedUp')?.message}`,
    );
  } else {
    draft.condition(
      'CleanedUp',
      false,
      areRemoved ? 'AwaitingNamespace' : 'Removing',
      `Waiting for ${describeItems(pending)}`,
    );
  }
}

function receiptOf(draft: Draft, open: Experiment[]): Receipt {
  const { status, observed, comparison } = draft;
  const { namespace } = comparison.metadata;
  const { removed = [], leftovers = [] } = status.cleanup ?? {};
  const trials = status.trials.filter(({ cleanedUp }) => cleanedUp);
  return {
    removed: distinct([
      ...trials.map(({ experiment }) => ({ kind: trialKind, name: experiment, namespace })),
      ...removed,
      ...draft.holders.flatMap((holder) => draft.childOf(holder)?.status?.cleanup?.removed ?? []),
    ]),
    pending: open.flatMap((child) => pendingOf(child, draft.isHolder(child))),
    // What was abandoned can never be confirmed gone, so it outlives the record of the Experiment that named it.
    leftovers: distinct([
      ...observed.children.flatMap((child) => child.status?.cleanup?.leftovers ?? []),
      ...leftovers.filter(isLeftForGood),
    ]),
  };
}

function pendingOf({ metadata: { name, namespace }, status }: Experiment, isHolder: boolean): ReceiptItem[] {
  const { pending = [], leftovers = [] } = status?.cleanup ?? {};
  if (leftovers.length > 0 || (isHolder && pending.length > 0)) return pending;
  const cleanup = conditionOf(status, 'CleanedUp');
  const reason = isHolder || areTargetsRemoved(status) ? undefined : cleanup?.message.replace(/\.$/, '');
  return [{ kind: isHolder ? 'Experiment' : trialKind, name, namespace, reason }];
}
