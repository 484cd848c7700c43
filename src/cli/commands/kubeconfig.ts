import type { HubOptions } from '../../client/session.ts';
import { kubeconfigFor } from '../../client/target-access.ts';
import type { Context } from '../context.ts';
import { withSession } from '../session.ts';

export async function kubeconfig(
  context: Context,
  name: string | undefined,
  target: string | undefined,
  options: HubOptions,
): Promise<number> {
  context.stdout.write(await withSession(context, options, (session) => kubeconfigFor(session, name, target)));
  return 0;
}
