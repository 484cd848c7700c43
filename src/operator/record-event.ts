import { randomBytes } from 'node:crypto';
import { clip } from '../api/conditions.ts';
import type { Objects } from '../kube/client.ts';
import { keyOf } from '../kube/objects.ts';
import type { Event } from '../lifecycle/events.ts';
import { messageOf } from '../system/errors.ts';
import type { Log } from '../system/log.ts';
import type { StoredObject } from './caches.ts';

/** Logs an Event and records it on the hub. Status says the same, so an Event that fails is not sent again. */
export async function recordEvent(
  hub: Objects,
  log: Log,
  { apiVersion, kind, metadata }: StoredObject,
  event: Event,
): Promise<void> {
  const { name, namespace, uid } = metadata;
  const now = new Date().toISOString();
  log.info({ [kind.toLowerCase()]: keyOf(metadata), uid, reason: event.reason }, event.message);
  try {
    await hub.create({
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { namespace, name: `${name.slice(0, 200).replace(/[-.]+$/, '')}.${randomBytes(8).toString('hex')}` },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      type: event.type,
      reason: event.reason,
      message: clip(event.message),
      source: { component: 'petri' },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    });
  } catch (error) {
    log.warn({ [kind.toLowerCase()]: keyOf(metadata), error: messageOf(error) }, 'could not record an Event');
  }
}
