import { checkResultDir } from '../../results/folder.ts';
import type { ConcludeOptions } from '../conclude.ts';
import { type Context, exitCodes, InputError, printJson } from '../context.ts';
import { type Hub, withHub } from '../hub.ts';
import { completeResults, fetchResults, type Kept } from '../keep-results.ts';
import { findRecord, type Stored } from '../records.ts';
import { checkComparisonDir, completeComparison, fetchComparison } from '../run-comparison-folder.ts';
import { printable, table } from '../terminal.ts';

export async function results(context: Context, name: string, options: ConcludeOptions): Promise<number> {
  return withHub(context, options, async (hub) => {
    const record = await findRecord(hub, name, options);
    const { folder, report, problem } = await keep(context, hub, record, options);
    if (!folder && !problem) throw new InputError(`${name} has no results. ${record.status?.message ?? ''}`);
    if (problem) context.stderr.write(`${printable(problem)}\n`);
    if (options.json) printJson(context, { results: folder, report, resultsProblem: problem });
    else if (folder)
      context.stdout.write(
        table([
          ['Results', folder],
          ['Report', report ?? ''],
        ]),
      );
    return problem ? exitCodes.error : 0;
  });
}

async function keep(context: Context, hub: Hub, record: Stored, options: ConcludeOptions): Promise<Kept> {
  const { name } = record.metadata;
  switch (record.kind) {
    case 'Experiment':
      if (options.results) await checkResultDir(options.results);
      return completeResults(await fetchResults(context, hub, record, options.results), record);
    case 'Comparison':
      if (options.results) await checkComparisonDir(options.results);
      return record.status?.endedAt
        ? completeComparison(await fetchComparison({ context, hub, options }, record), record)
        : {};
    case 'Schedule':
      throw new InputError(`"${name}" is a Schedule. Name one of its runs; \`petri status ${name}\` shows them.`);
  }
}
