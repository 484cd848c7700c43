import type { Owner } from '../api/names.ts';
import type { Kube, Selection } from '../kube/client.ts';
import type { Resource } from '../kube/objects.ts';
import { watch } from '../kube/watch.ts';
import { idKey } from './metadata.ts';
import type { ClusterId } from './provider.ts';

export type Watched = Selection & { resource: Resource };

/**
 * A provider's side of `Provider.watch`. Watches last only as long as a cluster does, so a hub that lacks a
 * provider's kinds is never asked for them, and one that gains them needs no restart.
 */
export class Changes {
  #listener: { changed: (owner: Owner) => void; signal: AbortSignal } | undefined;
  readonly #watches = new Map<string, AbortController>();
  readonly #timers = new Map<string, NodeJS.Timeout>();

  listen(changed: (owner: Owner) => void, signal: AbortSignal): void {
    this.#stopAll();
    if (signal.aborted) return;
    const listener = (this.#listener = { changed, signal });
    signal.addEventListener('abort', () => this.#listener === listener && this.#stopAll(), { once: true });
  }

  report({ owner }: ClusterId): void {
    this.#listener?.changed(owner);
  }

  /** For a wait on something that the hub cannot see, such as a new API server. */
  reportSoon(id: ClusterId, delayMs = 1000): void {
    const key = idKey(id);
    if (!this.#listener || this.#timers.has(key)) return;
    const fire = (): void => {
      this.#timers.delete(key);
      this.report(id);
    };
    this.#timers.set(key, setTimeout(fire, delayMs).unref());
  }

  /** Reports each change to these objects until `unfollow`. Asking again for the same ones does nothing. */
  follow(kube: Kube, id: ClusterId, watched: Watched[]): void {
    for (const { resource, ...selection } of this.#listener ? watched : []) {
      const key = `${idKey(id)}/${resource.apiVersion}/${resource.kind}/${selection.fieldSelector}`;
      if (this.#watches.has(key)) continue;
      const stop = new AbortController();
      this.#watches.set(key, stop);
      void watch(kube, resource, { ...selection, signal: stop.signal }, ({ type }) => {
        if (type !== 'listing' && type !== 'interrupted') this.report(id);
      });
    }
  }

  unfollow(id: ClusterId): void {
    for (const [key, stop] of this.#watches) {
      if (!key.startsWith(`${idKey(id)}/`)) continue;
      stop.abort();
      this.#watches.delete(key);
    }
  }

  #stopAll(): void {
    this.#listener = undefined;
    for (const stop of this.#watches.values()) stop.abort();
    for (const timer of this.#timers.values()) clearTimeout(timer);
    this.#watches.clear();
    this.#timers.clear();
  }
}
