import { clip } from '../api/conditions.ts';
import type { Objects } from '../kube/client.ts';
import { eventAbout } from '../kube/events.ts';
import { keyOf } from '../kube/objects.ts';
import type { Event } from '../lifecycle/events.ts';
import { messageOf } from '../system/errors.ts';
import { within } from '../system/wait.ts';
import type { Log } from '../system/log.ts';
import type { StoredObject } from './caches.ts';

/** Events that nobody waited for would pile up in a burst. One that hangs holds up its run only this long. */
const timeoutMs = 5000;

/** Logs an Event and records it on the hub. Status says the same, so an Event that fails is not sent again. */
export async function recordEvent(
  hub: Objects,
  log: Log,
  { apiVersion, kind, metadata }: StoredObject,
  event: Event,
): Promise<void> {
  log.info({ [kind.toLowerCase()]: keyOf(metadata), uid: metadata.uid, reason: event.reason }, event.message);
  if (event.isOnlyLogged) return;
  try {
    const object = eventAbout({ apiVersion, kind, metadata }, { ...event, message: clip(event.message) });
    await within(timeoutMs, 'the API server', hub.create(object));
  } catch (error) {
    log.warn({ [kind.toLowerCase()]: keyOf(metadata), error: messageOf(error) }, 'could not record an Event');
  }
}
