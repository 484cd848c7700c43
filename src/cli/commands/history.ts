import { csvHistory, type HistoryOptions, readHistory } from '../../client/history/history.ts';
import type { HubOptions } from '../../client/session.ts';
import { InputError } from '../../system/errors.ts';
import { type Context, exitCodes, printJson } from '../context.ts';
import { oneLine } from '../output/comparison-table.ts';
import { historyJson, historyText } from '../output/history.ts';
import { painter } from '../output/terminal.ts';
import { withSession } from '../session.ts';

export type HistoryFlags = HubOptions & HistoryOptions & { csv?: string; json?: boolean };

export async function history(context: Context, subject: string | undefined, options: HistoryFlags): Promise<number> {
  if (subject !== undefined && options.csv !== undefined)
    throw new InputError('Give a folder or a name, or else --csv FILE, and not both.');
  const { histories, damaged } = await (options.csv === undefined
    ? withSession(context, options, (session) => readHistory(session, subject, options))
    : csvHistory(options.csv, options, () => context.stdin));
  const checks = histories.flatMap(({ name, checks: own }) => own.map((check) => ({ series: name, ...check })));
  const verdict =
    (['failed', 'inconclusive'] as const).find((each) => checks.some((check) => check.verdict === each)) ?? 'passed';
  for (const { message } of damaged)
    context.stderr.write(`warning: left out, as it cannot be read: ${oneLine(message)}\n`);
  if (options.json) {
    const gate = checks.length > 0 ? { verdict, checks } : undefined;
    printJson(context, { ...historyJson(histories), damaged, gate, exitCode: exitCodes[verdict] });
  } else {
    const paint = painter(context.stdout, context.env);
    context.stdout.write(histories.map((each) => historyText(each, paint, context.stdout.columns)).join('\n\n'));
  }
  return exitCodes[verdict];
}
