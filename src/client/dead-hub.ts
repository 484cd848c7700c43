// What a local hub that died, or was removed in mid-run, has left on `existing` clusters.
import { minute } from '../api/duration.ts';
import type { Removal } from '../local-hub/backend.ts';
import type { LabSettings } from '../local-hub/settings.ts';
import type { Kube } from '../kube/client.ts';
import { secrets } from '../kube/objects.ts';
import { ExistingRecords } from '../providers/existing/records.ts';

/** A namespace waits for its pods, which have 30 seconds of grace by default. */
const removalMs = 2 * minute;

/**
 * `hub` is the local hub that runs now, if one does. Namespaces that an earlier command has already named as left
 * behind are tried again only with `retry`, so that one unreachable cluster does not hold up every command.
 */
export async function clearAfterDeadHub(
  { stateDir, hostEnv }: Pick<LabSettings, 'stateDir' | 'hostEnv'>,
  { hub, retry = false, timeoutMs = removalMs }: { hub?: Pick<Kube, 'get'>; retry?: boolean; timeoutMs?: number },
): Promise<Removal> {
  const records = new ExistingRecords(stateDir);
  const abandoned = [];
  for (const record of await records.list())
    if ((retry || !record.reported) && !(await hub?.get(secrets, record.secret))) abandoned.push(record);
  return records.clear(abandoned, timeoutMs, hostEnv);
}
