import type { Kube } from '../kube/client.ts';
import { keyOf, type KubeObject, type Ref, type Resource } from '../kube/objects.ts';
import { watch, type WatchEvent, type WatchOptions } from '../kube/watch.ts';
import { messageOf } from '../system/errors.ts';
import type { Log } from '../system/log.ts';

export type CacheOptions<T> = {
  labelSelector?: string;
  namespace?: string;
  /** The cache is never started, and knows only what its callers tell it. */
  unwatched?: boolean;
  /** Drops what no reader needs. It may change the object that it is given. */
  trim?: (object: T) => T;
  /** The key under which `indexed` finds an object. */
  index?: (object: T) => string | undefined;
};

/**
 * One kind, kept current by a watch. Callers tell it what their own reads and writes returned, and it never goes
 * back to an older version, so a reconciler always sees at least its own last write.
 */
export class Cache<T extends KubeObject> {
  readonly resource: Resource<T>;
  readonly #options: CacheOptions<T>;
  readonly #objects = new Map<string, T>();
  readonly #index = new Map<string, Set<string>>();
  readonly #listeners: ((object: T, gone: boolean) => void)[] = [];
  /** UIDs known to be gone, whose older events the watch has yet to deliver. */
  readonly #buried = new Set<string | undefined>();
  #listing: Map<string, T> | undefined;
  /** The watch has told everything up to this version. */
  #watermark = 0;

  constructor(resource: Resource<T>, options: CacheOptions<T> = {}) {
    this.resource = resource;
    this.#options = options;
  }

  /** Resolves once the first list is in, or the signal has fired. */
  start(kube: Kube, log: Log, options: WatchOptions): Promise<void> {
    return new Promise((resolve) => {
      const { labelSelector, namespace } = this.#options;
      void watch(kube, this.resource, { labelSelector, namespace, ...options }, (event) => {
        if (event.type === 'interrupted')
          log.warn({ kind: this.resource.kind, error: messageOf(event.error) }, 'watch interrupted');
        this.take(event);
        if (event.type === 'synced') resolve();
      }).then(resolve);
    });
  }

  get(ref: Ref): T | undefined {
    return this.#objects.get(keyOf(ref));
  }

  all(): IterableIterator<T> {
    return this.#objects.values();
  }

  indexed(key: string): T[] {
    return [...(this.#index.get(key) ?? [])].flatMap((name) => this.#objects.get(name) ?? []);
  }

  /** Called for each change, whether the watch or `remember` brought it first. */
  onChange(listener: (object: T, gone: boolean) => void): void {
    this.#listeners.push(listener);
  }

  /** Takes what a write or a live read returned. */
  remember(object: T): void {
    if (versionOf(object) > this.#watermark) this.#offer(this.#trimmed(object));
  }

  /** Takes the news, from a deletion or a live read, that this object is gone. */
  forget(object: T): void {
    const held = this.get(object.metadata);
    if (!held || held.metadata.uid !== object.metadata.uid) return;
    if (!this.#options.unwatched) this.#buried.add(held.metadata.uid);
    this.#drop(held);
  }

  take(event: WatchEvent<T>): void {
    switch (event.type) {
      case 'listing':
        this.#listing = new Map();
        return;
      case 'synced':
        return this.#adoptListing(Number(event.resourceVersion));
      case 'changed': {
        const object = this.#trimmed(event.object);
        if (this.#listing) return void this.#listing.set(keyOf(object.metadata), object);
        this.#watermark = versionOf(object);
        return this.#offer(object);
      }
      case 'deleted': {
        const held = this.get(event.object.metadata);
        this.#watermark = versionOf(event.object);
        this.#buried.delete(event.object.metadata.uid);
        if (held && versionOf(held) <= this.#watermark) this.#drop(held);
        return;
      }
      case 'interrupted':
        return;
    }
  }

  #adoptListing(version: number): void {
    const listing = this.#listing ?? new Map<string, T>();
    // A server restored from a backup has gone back in time, and what it lists replaces all that we hold.
    const restored = version < this.#watermark;
    this.#listing = undefined;
    this.#watermark = version;
    for (const [key, held] of this.#objects) {
      if (restored || (!listing.has(key) && versionOf(held) <= version)) this.#drop(held);
    }
    const listed = new Set([...listing.values()].map(({ metadata }) => metadata.uid));
    for (const uid of this.#buried) if (restored || !listed.has(uid)) this.#buried.delete(uid);
    for (const object of listing.values()) this.#offer(object);
  }

  #offer(object: T): void {
    const key = keyOf(object.metadata);
    const held = this.#objects.get(key);
    if (this.#buried.has(object.metadata.uid) || (held && versionOf(held) >= versionOf(object))) return;
    if (held && held.metadata.uid !== object.metadata.uid) this.#drop(held);
    else if (held) this.#unindex(held);
    this.#objects.set(key, object);
    const indexKey = this.#options.index?.(object);
    if (indexKey !== undefined) this.#index.set(indexKey, (this.#index.get(indexKey) ?? new Set<string>()).add(key));
    for (const listener of this.#listeners) listener(object, false);
  }

  #drop(object: T): void {
    this.#objects.delete(keyOf(object.metadata));
    this.#unindex(object);
    for (const listener of this.#listeners) listener(object, true);
  }

  #unindex(object: T): void {
    const indexKey = this.#options.index?.(object);
    if (indexKey === undefined) return;
    const keys = this.#index.get(indexKey);
    keys?.delete(keyOf(object.metadata));
    if (keys?.size === 0) this.#index.delete(indexKey);
  }

  #trimmed(object: T): T {
    const { managedFields: _, ...metadata } = object.metadata as T['metadata'] & { managedFields?: unknown };
    const lean = { ...object, metadata };
    return this.#options.trim?.(lean) ?? lean;
  }
}

/** Within one kind, the API server's versions are integers that only grow. */
function versionOf({ metadata }: KubeObject): number {
  return Number(metadata.resourceVersion);
}
