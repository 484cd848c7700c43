import { getResults } from '../../client/results/get-results.ts';
import type { SaveOptions } from '../../client/results/run-saver.ts';
import { undownloadedText } from '../../client/results/undownloaded-text.ts';
import type { HubOptions } from '../../client/session.ts';
import { table } from '../../system/table.ts';
import { printable } from '../../system/text.ts';
import { type Context, exitCodes, printJson } from '../context.ts';
import { withSession } from '../session.ts';

export async function results(
  context: Context,
  name: string,
  options: HubOptions & SaveOptions & { json?: boolean },
): Promise<number> {
  const { folder, report, problem, isUnfinished, movedBecause, older } = await withSession(
    context,
    options,
    (session) => getResults(session, name, options),
  );
  if (isUnfinished) context.stderr.write(`${name} is unfinished, so these are the trials that have ended so far.\n`);
  if (older?.length) context.stderr.write(`That is the newest run of that name. ${undownloadedText(older)}`);
  for (const line of [movedBecause, problem]) if (line) context.stderr.write(`${printable(line)}\n`);
  if (options.json) printJson(context, { results: folder, report, resultsProblem: problem });
  else if (folder)
    context.stdout.write(
      table([
        ['Results', folder],
        ['Report', report ?? ''],
      ]),
    );
  return problem ? exitCodes.error : 0;
}
