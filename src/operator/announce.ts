import { randomBytes } from 'node:crypto';
import { clip } from '../api/conditions.ts';
import type { Experiment } from '../api/experiment.ts';
import type { Objects } from '../kube/client.ts';
import { messageOf } from '../kube/errors.ts';
import { keyOf } from '../kube/objects.ts';
import type { Notice } from '../lifecycle/events.ts';
import type { Log } from '../runtime/log.ts';

/** Logs a notice and records it as an Event. Status says the same, so an Event that fails is not sent again. */
export async function announce(
  hub: Objects,
  log: Log,
  { apiVersion, kind, metadata }: Experiment,
  notice: Notice,
): Promise<void> {
  const { name, namespace, uid } = metadata;
  const now = new Date().toISOString();
  log.info({ experiment: keyOf(metadata), uid, reason: notice.reason }, notice.message);
  try {
    await hub.create({
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { namespace, name: `${name.slice(0, 200).replace(/[-.]+$/, '')}.${randomBytes(8).toString('hex')}` },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      type: notice.type,
      reason: notice.reason,
      message: clip(notice.message),
      source: { component: 'petri' },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    });
  } catch (error) {
    log.warn({ experiment: keyOf(metadata), error: messageOf(error) }, 'could not record an Event');
  }
}
