import { day, formatDuration, parseDuration } from '../api/duration.ts';
import { ttlOf } from '../api/experiment/experiment.ts';
import { hasStatus } from '../kube/errors.ts';
import { resourceOf } from '../kube/objects.ts';
import { InputError } from '../system/errors.ts';
import { withHub } from './hub.ts';
import { findRecord } from './records.ts';
import type { Session } from './session.ts';

/** Adds to the TTL of an Experiment or a Comparison. */
export async function extendTtl(
  session: Session,
  name: string,
  by: string,
): Promise<{ ttl: string; expiresAt: string }> {
  const extra = parseDuration(by);
  if (!(extra > 0)) throw new InputError(`"${by}" is not a duration such as 45m, 2h or 1d.`);
  return withHub(session, async (hub) => {
    const { maxTtl } = (await hub.config()).policy;
    const limit = Math.min(365 * day, maxTtl ? parseDuration(maxTtl) : Infinity);
    for (let attempt = 1; ; attempt++) {
      const record = await findRecord(hub, name, session);
      if (record.kind === 'Schedule') throw new InputError(`${name} is a Schedule, which has no TTL.`);
      const { creationTimestamp, deletionTimestamp, resourceVersion } = record.metadata;
      const ttl = ttlOf(record.spec) + extra;
      if (deletionTimestamp) throw new InputError(`${name} is being deleted, so it is too late to extend it.`);
      if (ttl > limit)
        throw new InputError(
          `That would make a TTL of ${formatDuration(ttl)}, and the limit is ${formatDuration(limit)}.`,
        );
      try {
        await hub.kube.patch(resourceOf(record), record.metadata, {
          metadata: { resourceVersion },
          spec: { ttl: formatDuration(ttl), ttlDays: null },
        });
      } catch (error) {
        if (hasStatus(error, 409) && attempt < 10) continue;
        throw error;
      }
      const expiresAt = new Date(Date.parse(creationTimestamp) + ttl).toISOString().replace('.000', '');
      return { ttl: formatDuration(ttl), expiresAt };
    }
  });
}
