import { checkResultDir } from '../../results/folder.ts';
import type { ConcludeOptions } from '../conclude.ts';
import { type Context, exitCodes, InputError, printJson } from '../context.ts';
import { withHub } from '../hub.ts';
import { completeResults, fetchResults } from '../keep-results.ts';
import { findExperiment } from '../records.ts';
import { printable, table } from '../terminal.ts';

export async function results(context: Context, name: string, options: ConcludeOptions): Promise<number> {
  if (options.results) await checkResultDir(options.results);
  return withHub(context, options, async (hub) => {
    const experiment = await findExperiment(hub, name, options);
    const { folder, report, problem } = await completeResults(
      await fetchResults(context, hub, experiment, options.results),
      experiment,
    );
    if (!folder && !problem) throw new InputError(`${name} has no results. ${experiment.status?.message ?? ''}`);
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
