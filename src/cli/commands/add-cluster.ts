import { addCluster as add, removeCluster } from '../../client/add-cluster.ts';
import type { HubOptions } from '../../client/session.ts';
import { keyOf } from '../../kube/objects.ts';
import type { Context } from '../context.ts';
import { withSession } from '../session.ts';

export type AddClusterOptions = HubOptions & { from: string; remove?: boolean };

export async function addCluster(context: Context, name: string, options: AddClusterOptions): Promise<number> {
  const { secret, server, account } = await withSession(context, options, (session) =>
    (options.remove ? removeCluster : add)(session, name, options.from),
  );
  const both = `ServiceAccount kube-system/${account} on ${server}, and Secret ${keyOf(secret)} on the hub`;
  context.stdout.write(
    options.remove
      ? `Removed ${both}.\n`
      : `Made ${both}.\nThe account is an admin of that cluster. A target uses it with:\n\n` +
          `  cluster: {type: existing, kubeconfigSecret: {name: ${name}}}\n`,
  );
  return 0;
}
