import { formatCost } from '../../api/cost.ts';
import { formatDuration } from '../../api/duration.ts';
import { listRecords } from '../../client/list.ts';
import { undownloadedJson, undownloadedText } from '../../client/results/undownloaded-text.ts';
import type { HubOptions } from '../../client/session.ts';
import { table } from '../../system/table.ts';
import type { Row } from '../../client/list.ts';
import { type Context, printJson } from '../context.ts';
import { withSession } from '../session.ts';

export async function ls(
  context: Context,
  options: HubOptions & { json?: boolean; allNamespaces?: boolean },
): Promise<number> {
  const namespace = options.allNamespaces ? undefined : (options.namespace ?? 'default');
  const {
    hasHub,
    rows,
    undownloaded: saved,
  } = await withSession(context, options, (session) => listRecords(session, namespace));
  const now = Date.now();

  if (options.json)
    printJson(context, { items: rows, ...(saved.length > 0 && { undownloaded: undownloadedJson(saved) }) });
  else if (rows.length > 0)
    context.stdout.write(
      table([header, ...rows.map((row) => cellsOf(row, now))].map((cells) => cells.slice(namespace ? 1 : 0))),
    );
  else
    context.stderr.write(
      hasHub
        ? `There is nothing in ${namespace ? `the namespace "${namespace}"` : 'any namespace'}.\n`
        : 'No local hub is running.\n',
    );
  if (!options.json) context.stdout.write(undownloadedText(saved));
  return 0;
}

const header = ['NAMESPACE', 'NAME', 'KIND', 'PHASE', 'VERDICT', 'CLEANUP', 'COST', 'AGE', 'EXPIRES'];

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
