import { keepLocalHub } from '../../client/local-hub.ts';
import type { HubOptions } from '../../client/session.ts';
import type { HubType } from '../../local-hub/backend.ts';
import { type Context, printJson } from '../context.ts';
import { withSession } from '../session.ts';

export async function up(
  context: Context,
  options: Pick<HubOptions, 'offline'> & { hub?: HubType; json?: boolean },
): Promise<number> {
  const server = await withSession(context, options, (session) => keepLocalHub(session, options.hub), {
    isInterruptible: true,
  });
  if (options.json) printJson(context, { server });
  else
    context.stdout.write(
      `The local hub is up at ${server}, and stays until \`petri down\`.\nFor kubectl: petri kubeconfig > hub.kubeconfig\n`,
    );
  return 0;
}
