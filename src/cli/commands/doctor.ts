import { examineHubOrMachine } from '../../client/doctor/doctor.ts';
import type { HubOptions } from '../../client/session.ts';
import { table } from '../../system/table.ts';
import { printable } from '../../system/text.ts';
import { type Context, exitCodes, printJson } from '../context.ts';
import { painter } from '../output/terminal.ts';
import { withSession } from '../session.ts';

const colours = { ok: 'green', note: 'yellow', problem: 'red' } as const;

export async function doctor(context: Context, options: HubOptions & { json?: boolean }): Promise<number> {
  const findings = await withSession(context, options, examineHubOrMachine);
  const healthy = findings.every(({ status }) => status !== 'problem');
  if (options.json) {
    printJson(context, { healthy, findings });
  } else {
    const paint = painter(context.stdout, context.env);
    const rows = findings.map(({ status, subject, message }) => [
      paint(colours[status], status),
      subject,
      printable(message),
    ]);
    context.stdout.write(table(rows));
  }
  return healthy ? exitCodes.passed : exitCodes.failed;
}
