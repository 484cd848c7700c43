import { withHub } from '../../client/hub.ts';
import { findExperiment } from '../../client/records.ts';
import { targetAccess } from '../../client/target-access.ts';
import { formatKubeconfig } from '../../kube/kubeconfig.ts';
import { InputError } from '../../system/errors.ts';
import type { Context, HubOptions } from '../context.ts';

export function kubeconfig(
  context: Context,
  name: string | undefined,
  target: string | undefined,
  options: HubOptions,
): Promise<number> {
  return withHub(context, options, async (hub) => {
    const access =
      name === undefined ? undefined : await targetAccess(hub, await findExperiment(hub, name, options), target);
    const credentials = access ? access.credentials : hub.credentials;
    if (!credentials)
      throw new InputError(
        `That is the hub itself, so use your own kubeconfig${access ? `, with the namespace ${access.namespace}` : ''}.`,
      );
    context.stdout.write(formatKubeconfig(access ? `${name}-${access.name}` : 'petri', credentials, access?.namespace));
    return 0;
  });
}
