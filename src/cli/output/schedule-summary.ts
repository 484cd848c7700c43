import { runName, type Schedule } from '../../api/schedule.ts';
import { table } from '../../system/table.ts';
import { printable } from '../../system/text.ts';
import type { Context } from '../context.ts';
import { indented } from './summary.ts';
import { painter } from './terminal.ts';

export const unseenByOperator = 'The operator has not seen it yet. If that lasts, run `petri doctor`.';

/** For `petri status`. */
export function scheduleState({ stdout, env }: Context, { metadata, spec, status }: Schedule): string {
  const paint = painter(stdout, env);
  const runs = [
    ...(status?.active ?? [])
      .filter((name) => !status?.history?.some((run) => runName(run) === name))
      .map((name) => [name, 'live', '']),
    ...(status?.history ?? []).map((run) => [
      runName(run),
      run.verdict ?? '-',
      printable(run.message ?? '').replaceAll('\n', ' '),
    ]),
  ];
  const head = `${paint('bold', metadata.name)}: ${printable(`${spec.cron} (${spec.timeZone})`)}\n`;
  const state = indented(status?.message ?? unseenByOperator);
  return head + state + (runs.length > 0 ? `\n${paint('bold', 'Runs')}\n${table(runs, '  ')}` : '');
}
