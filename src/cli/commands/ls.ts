import { comparisonMarks } from '../../api/comparison/comparison.ts';
import { conditionOf, isTrue } from '../../api/conditions.ts';
import { costSoFar, formatCost } from '../../api/cost.ts';
import { formatDuration } from '../../api/duration.ts';
import { type Context, type HubOptions, printJson } from '../context.ts';
import { isRemote, openHub, settingsFor } from '../../client/hub.ts';
import { type Stored, storedKinds } from '../../client/records.ts';
import { table } from '../output/terminal.ts';
import { undownloadedJson, undownloadedText } from '../output/undownloaded.ts';
import { listUndownloaded } from '../../client/results/undownloaded.ts';

type Row = {
  kind: string;
  namespace: string;
  name: string;
  phase: string;
  trials?: string;
  verdict: string | null;
  cleanup: string | null;
  createdAt: string;
  expiresAt: string | null;
  cost: number | null;
  currency?: string;
};

export async function ls(
  context: Context,
  options: HubOptions & { json?: boolean; allNamespaces?: boolean },
): Promise<number> {
  const namespace = options.allNamespaces ? undefined : (options.namespace ?? 'default');
  const hub = await openHub(context, options);
  const now = Date.now();
  const rows: Row[] = [];
  const onHub = new Set<string>();
  try {
    // Only the rows are kept of each page, since a hub may hold many thousands of records.
    for (const kind of hub ? storedKinds : []) {
      for await (const page of hub?.kube.pages(kind, { namespace }) ?? []) {
        rows.push(...page.items.filter(isWorthALine).map((record) => rowOf(record, now)));
        for (const { metadata } of hub?.credentials ? page.items : []) onHub.add(metadata.uid);
      }
    }
  } finally {
    await hub?.close();
  }
  rows.sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  const saved = (isRemote(options) ? [] : await listUndownloaded(settingsFor(context, options).stateDir)).filter(
    (entry) => !onHub.has(entry.uid) && (namespace === undefined || entry.namespace === namespace),
  );

  if (options.json)
    printJson(context, { items: rows, ...(saved.length > 0 && { undownloaded: undownloadedJson(saved) }) });
  else if (rows.length > 0)
    context.stdout.write(
      table([header, ...rows.map((row) => cellsOf(row, now))].map((cells) => cells.slice(namespace ? 1 : 0))),
    );
  else
    context.stderr.write(
      hub
        ? `There is nothing in ${namespace ? `the namespace "${namespace}"` : 'any namespace'}.\n`
        : 'No local hub is running.\n',
    );
  if (!options.json) context.stdout.write(undownloadedText(saved));
  return 0;
}

const header = ['NAMESPACE', 'NAME', 'KIND', 'PHASE', 'VERDICT', 'CLEANUP', 'COST', 'AGE', 'EXPIRES'];

/** A Comparison's line stands for its trials that are over. `petri status` lists them. */
function isWorthALine(record: Stored): boolean {
  return !record.metadata.labels?.[comparisonMarks.trial] || !isTrue(record.status, 'CleanedUp');
}

function rowOf(record: Stored, now: number): Row {
  const { kind, metadata } = record;
  const status = record.kind === 'Schedule' ? undefined : record.status;
  const cost = record.kind === 'Experiment' ? costSoFar(record.status, now) : status?.cost?.total;
  return {
    kind,
    namespace: metadata.namespace,
    name: metadata.name,
    phase: status?.phase ?? (kind === 'Schedule' ? 'Scheduled' : 'Pending'),
    trials: record.kind === 'Comparison' ? record.status?.progress?.summary : undefined,
    verdict: status?.verdict ?? null,
    cleanup: conditionOf(status, 'CleanedUp')?.reason ?? null,
    createdAt: metadata.creationTimestamp,
    expiresAt: status?.expiresAt ?? null,
    cost: cost ?? null,
    currency: status?.cost?.currency,
  };
}

function cellsOf(row: Row, now: number): string[] {
  const roughly = (ms: number): string => /^\d+[a-z](\d+[a-z])?/.exec(formatDuration(ms))?.[0] ?? '';
  const expires = row.expiresAt ? `in ${roughly(Date.parse(row.expiresAt) - now)}` : '-';
  const cost = row.kind === 'Schedule' ? '-' : formatCost(row.cost ?? undefined, row.currency);
  return [
    row.namespace,
    row.name,
    row.kind,
    row.trials ? `${row.phase} ${row.trials}` : row.phase,
    row.verdict ?? '-',
    row.cleanup ?? '-',
    cost,
    roughly(now - Date.parse(row.createdAt)),
    expires,
  ];
}
