import type { Finding } from '../../client/doctor/finding.ts';
import { examineHub } from '../../client/doctor/hub.ts';
import { examineMachine } from '../../client/doctor/machine.ts';
import { Kube } from '../../kube/client.ts';
import { userConnection } from '../../kube/connect.ts';
import { labSettings } from '../../local-hub/settings.ts';
import { InputError, messageOf } from '../../system/errors.ts';
import { type Context, exitCodes, type HubOptions, printJson } from '../context.ts';
import { painter, printable, table } from '../output/terminal.ts';

const colours = { ok: 'green', note: 'yellow', problem: 'red' } as const;

/** Checks the hub that the flags name, or else this machine. */
export async function doctor(context: Context, options: HubOptions & { json?: boolean }): Promise<number> {
  const remote = options.context !== undefined || options.kubeconfig !== undefined;
  const findings = await (remote ? onHub(options) : examineMachine(labSettings(context.env)));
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

async function onHub(options: HubOptions): Promise<Finding[]> {
  const connection = await userConnection(options).catch((error: unknown) => {
    throw new InputError(`Cannot use that hub: ${messageOf(error)}`);
  });
  const hub = new Kube(connection);
  try {
    return await examineHub(hub, options.namespace ?? 'default');
  } finally {
    hub.close();
  }
}
