import type { HubType } from '../../local-hub/choice.ts';
import { type Context, exitCodes, type HubOptions, printJson } from '../context.ts';
import { startHub } from '../../client/hub.ts';
import { Progress } from '../output/progress.ts';

export async function up(
  context: Context,
  options: Pick<HubOptions, 'offline'> & { hub?: HubType; json?: boolean },
): Promise<number> {
  const signal = context.interruption();
  const progress = new Progress(context);
  try {
    const hub = await startHub(context, options, {
      type: options.hub,
      keep: true,
      signal,
      progress: (text) => progress.show(text),
    });
    await hub.close();
    progress.stop();
    if (options.json) printJson(context, { server: hub.credentials?.server });
    else
      context.stdout.write(
        `The local hub is up at ${hub.credentials?.server}, and stays until \`petri down\`.\nFor kubectl: petri kubeconfig > hub.kubeconfig\n`,
      );
    return 0;
  } catch (error) {
    progress.stop();
    if (error === signal.reason) return exitCodes.interrupted;
    throw error;
  }
}
