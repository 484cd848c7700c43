// What a command says of a run whose cleanup it can no longer see.
import { setTimeout as sleep } from 'node:timers/promises';
import { leaseName } from '../../api/config/config.ts';
import { minute } from '../../api/duration.ts';
import { areTargetsRemoved, type ReceiptItem } from '../../api/experiment/status.ts';
import { hasStatus } from '../../kube/errors.ts';
import { leases } from '../../runtime/lease.ts';
import type { HubConnection } from '../hub.ts';
import { type Followed, goesWithHub, targetsOf } from './followed.ts';

/** What the run may still have on each target, going by the last that was seen of it. */
export function unconfirmed(run: Followed, hubGone: boolean): ReceiptItem[] {
  if ((run.status?.phase ?? 'Pending') === 'Pending' || areTargetsRemoved(run.status)) return [];
  const seen = run.kind === 'Experiment' ? run.status?.targets : undefined;
  return targetsOf(run)
    .filter((target) => !(hubGone && goesWithHub(target)))
    .map(({ name: target, cluster: { type } }) => ({
      kind: type === 'hub' || type === 'existing' ? 'Namespaces' : 'Cluster',
      name: seen?.find(({ name }) => name === target)?.clusterName ?? target,
      target,
    }));
}

/**
 * Rejects once two looks in a row find that no operator is at work: the run has no status at all, or neither it nor
 * the lease has changed. Where the lease cannot be read, a run that has a status gets the benefit of the doubt.
 */
export async function missOperator(
  hub: HubConnection,
  latest: () => Followed,
  signal: AbortSignal,
  everyMs = minute,
): Promise<never> {
  async function pulse(): Promise<string | undefined> {
    const selection = {
      namespace: (await hub.config()).namespaces.operator,
      fieldSelector: `metadata.name=${leaseName}`,
    };
    const [lease] = await hub.kube.list(leases, selection).catch((error: unknown) => {
      if (hasStatus(error, 403)) return [];
      throw error;
    });
    const { metadata, status } = latest();
    return status ? lease && `${metadata.resourceVersion} ${lease.metadata.resourceVersion}` : 'unseen';
  }

  let before: string | undefined;
  for (;;) {
    await sleep(everyMs, undefined, { signal });
    // A hub that does not answer is for the watch to give up on.
    const now = await pulse().catch(() => undefined);
    if (now !== undefined && now === before)
      throw new Error(
        `No operator is working on ${latest().metadata.name}, which stays on the hub until one does. petri doctor may say why.`,
      );
    before = now;
  }
}
