import { type DevEvent, develop } from '../../client/dev/develop.ts';
import type { FinishedExperiment } from '../../client/run/finish.ts';
import { messageOf } from '../../system/errors.ts';
import { printable } from '../../system/text.ts';
import { type Context, exitCodes } from '../context.ts';
import { receiptText, summaryText } from '../output/summary.ts';
import { painter } from '../output/terminal.ts';
import { withSession } from '../session.ts';
import type { RunFlags } from './run.ts';

export async function dev(context: Context, path: string, flags: RunFlags): Promise<number> {
  const { stdout, env } = context;
  const paint = painter(stdout, env);
  const signal = context.interruption();
  let last: FinishedExperiment | undefined;

  const removed = await withSession(context, flags, (session) => {
    function onEvent(event: DevEvent): void {
      if (event.kind === 'saved') return session.notify(`\n${event.file} has changed`);
      if (event.kind === 'unchanged') session.notify('Nothing that is deployed or tested has changed.');
      else if (event.kind === 'error') session.notify(messageOf(event.error), 'warning');
      else {
        session.notify('');
        stdout.write(summaryText(context, flags, event.finished, { last, isBrief: true }).trimStart());
        if (Object.keys(event.finished.record.status?.metrics ?? {}).length > 0) last = event.finished;
      }
      session.notify('\nWatching for changes. Ctrl-C removes the deployment.');
    }
    return develop({ ...session, signal }, path, { ...flags, onEvent });
  });
  const receipt = removed?.record.status?.cleanup;
  if (receipt)
    stdout.write(`\n${paint('bold', printable(removed.record.metadata.name))}\n${receiptText(receipt, paint)}`);
  return receipt?.leftovers.length ? exitCodes.leftovers : exitCodes.interrupted;
}
