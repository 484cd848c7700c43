import { childName, type Owner } from '../../api/names.ts';
import type { KubeObject } from '../../kube/objects.ts';
import {
  type ClusterAccess,
  type ClusterId,
  type ClusterState,
  type Provider,
  TerminalError,
} from '../../providers/provider.ts';
import { messageOf } from '../../system/errors.ts';
import { Cluster, type LabContext } from './cluster/cluster.ts';
import { hubSlot, lastSlot } from './network/addresses.ts';

type Entry = {
  cluster: Cluster;
  /** Absent while it is a spare. */
  id?: ClusterId;
  access?: ClusterAccess;
  failure?: string;
  /** Stays once set, also after a removal that failed. */
  doomed?: { waitingFor: string; removal?: Promise<void> };
};

/** `local` clusters. They end with the supervisor, so unlike other providers this one can trust its memory. */
export class LocalProvider implements Provider {
  readonly ownsCluster = true;
  readonly leaksResources = (): boolean => false;

  readonly #context: LabContext;
  readonly #entries = new Set<Entry>();
  readonly #listeners = new Set<(owner: Owner) => void>();
  #lastSlot = hubSlot;
  #closed = false;

  constructor(context: LabContext) {
    this.#context = context;
  }

  clusterName({ owner, target }: ClusterId): string {
    return childName(owner, [target]);
  }

  async check(): Promise<string[]> {
    return [];
  }

  async preview(): Promise<KubeObject[]> {
    return [];
  }

  async create({ owner, target }: ClusterId): Promise<void> {
    const id = { owner, target };
    if (this.#find(id)) return;
    const record = { id, name: this.clusterName(id) };
    const spare = [...this.#entries].find((entry) => !entry.id && !entry.doomed && !entry.failure);
    if (spare) this.#context.state.cluster(spare.cluster.slot).amend(record);
    const entry = spare ?? this.#boot(record);
    entry.id = id;
    this.#changed(entry);
  }

  async observe(id: ClusterId): Promise<ClusterState> {
    const entry = this.#find(id);
    if (!entry) return { kind: 'absent' };
    const { cluster, access, failure, doomed } = entry;
    if (doomed) return { kind: 'deleting', waitingFor: doomed.waitingFor };
    if (failure) return { kind: 'failed', message: failure };
    if (!access) return { kind: 'creating', waitingFor: cluster.waitingFor };
    return { kind: 'ready', access };
  }

  async delete(id: ClusterId): Promise<void> {
    const entry = this.#find(id);
    if (entry) this.#remove(entry);
  }

  async list(): Promise<ClusterId[]> {
    const { state } = this.#context;
    return state.slots().flatMap((slot) => state.cluster(slot).read()?.id ?? []);
  }

  watch(changed: (owner: Owner) => void, signal: AbortSignal): void {
    if (signal.aborted) return;
    this.#listeners.add(changed);
    signal.addEventListener('abort', () => this.#listeners.delete(changed), { once: true });
  }

  /** Begins clusters for `create` to adopt. The function returned removes those of them that it has not. */
  reserve(count: number): () => void {
    const room = lastSlot - hubSlot - this.#entries.size;
    const spares = Array.from({ length: Math.min(count, room) }, () => this.#boot({ name: 'spare' }));
    return () => {
      for (const spare of spares) if (!spare.id) this.#remove(spare);
    };
  }

  /** Stops all work on clusters, and leaves them for the lab's own removal. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#entries].map(({ cluster, doomed }) => doomed?.removal ?? cluster.halt()));
  }

  #find({ owner, target }: ClusterId): Entry | undefined {
    return [...this.#entries].find(({ id }) => id?.owner.uid === owner.uid && id.target === target);
  }

  #boot(record: { name: string; id?: ClusterId }): Entry {
    if (this.#closed) throw new Error('the lab is being removed');
    const cluster = new Cluster(this.#context, this.#freeSlot(), record);
    const entry: Entry = { cluster };
    this.#entries.add(entry);
    const update = (changes: Partial<Entry>): void => this.#changed(Object.assign(entry, changes));
    void cluster.failure.then((failure) => update({ failure }));
    cluster.serving
      .then(() => update({}))
      .then(() => cluster.ready)
      .then(({ keys, connection }) =>
        update({ access: { connection, credentials: keys.admin, address: cluster.address } }),
      )
      .catch(() => undefined);
    return entry;
  }

  /** In rotation, since Argo CD remembers a cluster by its address for a while after it has gone. */
  #freeSlot(): number {
    const taken = new Set([...this.#entries].map(({ cluster }) => cluster.slot));
    if (taken.size >= lastSlot - hubSlot)
      throw new TerminalError(`the lab has room for ${taken.size} clusters, and all are in use`);
    do this.#lastSlot = this.#lastSlot === lastSlot ? hubSlot + 1 : this.#lastSlot + 1;
    while (taken.has(this.#lastSlot));
    return this.#lastSlot;
  }

  #remove(entry: Entry): void {
    if (this.#closed || entry.doomed?.removal || !this.#entries.has(entry)) return;
    const removal = entry.cluster.remove().then(
      () => {
        this.#entries.delete(entry);
        this.#changed(entry);
      },
      (error: unknown) => {
        entry.doomed = { waitingFor: `its removal, which failed: ${messageOf(error)}` };
        // The operator answers a change by asking again.
        setTimeout(() => this.#changed(entry), 2000).unref();
      },
    );
    entry.doomed = { waitingFor: entry.doomed?.waitingFor ?? 'its processes to end', removal };
  }

  #changed({ id }: Entry): void {
    if (id) for (const listener of this.#listeners) listener(id.owner);
  }
}
