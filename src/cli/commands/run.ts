// `petri run`, `deploy`, `test` and `teardown`.
import { type LoadFlags, loadRunnable } from '../../client/load.ts';
import type { SaveOptions } from '../../client/results/run-saver.ts';
import type { FinishedComparison, FinishedExperiment } from '../../client/run/finish.ts';
import { runProject } from '../../client/run/run.ts';
import { tearDownRun } from '../../client/run/teardown.ts';
import { flagsFor, type HubOptions } from '../../client/session.ts';
import { runWorkflow } from '../../client/run/test.ts';
import { outcomeJson } from '../../client/run/outcome.ts';
import { printable } from '../../system/text.ts';
import { type Context, printJson } from '../context.ts';
import { exitCodeOf } from '../exit-code.ts';
import { comparisonText } from '../output/comparison-summary.ts';
import { unseenByOperator } from '../output/schedule-summary.ts';
import { summaryText } from '../output/summary.ts';
import { withSession } from '../session.ts';

export type RunFlags = HubOptions & SaveOptions & LoadFlags & { json?: boolean; markdown?: string };

const interruptible = { isInterruptible: true };

export async function run(context: Context, path: string, flags: RunFlags, pauseAfter?: 'deploy'): Promise<number> {
  const project = await withSession(context, flags, (session) => loadRunnable(session, path, flags));
  const writeMarkdown =
    flags.markdown === undefined
      ? undefined
      : await (await import('../../client/results/markdown-file.ts')).markdownWriter(flags.markdown);
  const ended = await withSession(
    context,
    flags,
    (session) => runProject(session, project, { ...flags, pauseAfter, updates: pauseAfter !== undefined }),
    interruptible,
  );
  if (ended.kind !== 'Schedule') {
    const exitCode = printFinished(context, flags, ended, { isInterrupted: context.interruption().aborted });
    await writeMarkdown?.(ended);
    return exitCode;
  }
  const { name, namespace, message = unseenByOperator } = ended;
  const same = flagsFor(flags, namespace);
  if (flags.json) printJson(context, { ...ended, message });
  else
    context.stdout.write(
      `Schedule ${name} is on the hub. ${printable(message)}\n  Its runs:  petri status ${name}${same}\n  Remove:    petri teardown ${name}${same}\n`,
    );
  return 0;
}

export async function test(context: Context, name: string, flags: RunFlags): Promise<number> {
  const finished = await withSession(context, flags, (session) => runWorkflow(session, name, flags), interruptible);
  return printFinished(context, flags, finished, { isInterrupted: context.interruption().aborted });
}

export async function teardown(context: Context, name: string, flags: RunFlags): Promise<number> {
  const ended = await withSession(context, flags, (session) => tearDownRun(session, name, flags));
  if (ended.kind !== 'Schedule') return printFinished(context, flags, ended, { isTeardown: true });
  if (flags.json) printJson(context, { kind: ended.kind, name: ended.name, deleted: true });
  else context.stdout.write(`Schedule ${ended.name} is deleted, and its runs go with it.\n${ended.undownloaded}`);
  return 0;
}

function printFinished(
  context: Context,
  flags: RunFlags,
  finished: FinishedExperiment | FinishedComparison,
  how: { isInterrupted?: boolean; isTeardown?: boolean },
): number {
  const exitCode = exitCodeOf(finished, how);
  if (flags.json) printJson(context, { ...outcomeJson(finished), exitCode });
  else if (finished.kind === 'Experiment') context.stdout.write(summaryText(context, flags, finished));
  else context.stdout.write(comparisonText(context, flags, finished));
  return exitCode;
}
