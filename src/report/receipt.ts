import { counted } from './figures.ts';
import type { Content } from './markup.ts';
import { aside, badge, folded, type Section, table } from './html/page.ts';
import { cleanupOf, type Judgement, type Receipt, type ReceiptItem } from './run-facts.ts';

const headings = ['State', 'Kind', 'Name', 'Target'];

function rows(items: ReceiptItem[], state: Judgement): Content[][] {
  return items.map(({ kind, name, namespace, target, reason }) => [
    badge(state),
    kind,
    [namespace && `${namespace}/`, name, aside(reason)],
    target,
  ]);
}

export function receiptSection(receipt: Receipt | undefined): Section {
  if (!receipt) return { title: 'Cleanup', body: cleanupOf(receipt).detail };
  const remaining = [
    ...rows(receipt.leftovers, { tone: 'bad', word: 'Left behind' }),
    ...rows(receipt.pending, { tone: 'unsure', word: 'Being removed' }),
  ];
  const gone = rows(
    receipt.removed.toSorted((a, b) => Number(a.kind > b.kind) - Number(a.kind < b.kind)),
    { tone: 'good', word: 'Gone' },
  );
  return {
    title: 'Cleanup',
    note: 'An object counts as gone only once it, or the cluster that held it, was looked for and not found.',
    body:
      gone.length > 10
        ? [table(headings, remaining), folded(`${counted(gone.length, 'object')} gone`, table(headings, gone))]
        : table(headings, [...remaining, ...gone]) || 'There was nothing to remove.',
  };
}
