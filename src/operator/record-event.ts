import { clip } from '../api/conditions.ts';
import type { Objects } from '../kube/client.ts';
import { eventAbout } from '../kube/events.ts';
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
  log.info({ [kind.toLowerCase()]: keyOf(metadata), uid: metadata.uid, reason: event.reason }, event.message);
  try {
    await hub.create(eventAbout({ apiVersion, kind, metadata }, { ...event, message: clip(event.message) }));
  } catch (error) {
    log.warn({ [kind.toLowerCase()]: keyOf(metadata), error: messageOf(error) }, 'could not record an Event');
  }
}
