import { setTimeout as sleep } from 'node:timers/promises';
import { parseDuration } from '../api/duration.ts';
import { keyOf } from '../kube/objects.ts';
import { findOrphans, type Orphan, removeOrphans, type Survey } from '../operator/sweep.ts';
import { remoteProviders } from '../providers/registry.ts';
import { backoffMs } from '../runtime/controller.ts';
import { InputError } from '../system/errors.ts';
import { openHub } from './hub.ts';
import type { Session } from './session.ts';

export type SweepOptions = { delete?: boolean; timeout: string };

/** Finds what has Petri's labels and no Experiment and, with `delete`, removes it. `orphans` are those still there. */
export async function sweepHub(session: Session, options: SweepOptions): Promise<Survey & { removed: Orphan[] }> {
  const deadline = Date.now() + parseDuration(options.timeout);
  if (Number.isNaN(deadline)) throw new InputError(`--timeout: "${options.timeout}" is not a duration such as 20m.`);
  const hub = await openHub(session);
  if (!hub) return { orphans: [], errors: [], removed: [] };
  try {
    if (options.delete) hub.snapshots?.use(session.namespace ?? 'default');
    const config = await hub.config();
    const providers = remoteProviders({ hub: hub.kube, config, env: session.env });
    const found = await findOrphans(hub.kube, providers, config.namespaces.argocd);
    let left = found;
    for (let round = 1; options.delete && left.orphans.length > 0 && Date.now() < deadline; round++) {
      const errors = await removeOrphans(left.orphans, Date.now());
      session.progress('Removing', [`${left.orphans.length} to go`, ...errors].join('; '));
      await sleep(Math.min(backoffMs(round), 3000));
      left = await findOrphans(hub.kube, providers, config.namespaces.argocd);
    }
    const idOf = (orphan: Orphan): string => `${orphan.kind} ${keyOf(orphan)} ${keyOf(orphan.owner)}`;
    const remaining = new Set(left.orphans.map(idOf));
    // A search that failed confirms nothing gone.
    return {
      ...left,
      removed: left.errors.length > 0 ? [] : found.orphans.filter((each) => !remaining.has(idOf(each))),
    };
  } finally {
    await hub.close();
  }
}
