// A provider whose clusters are entries in a map, moved along by the test.
import { childName, type Owner } from '../../src/api/names.ts';
import type { ClusterId, ClusterRequest, ClusterState, Provider } from '../../src/providers/provider.ts';

export type FakeCluster = { id: ClusterId; state: 'creating' | 'ready' | 'failed' | 'deleting'; token: string };

export class FakeProvider implements Provider {
  readonly ownsCluster = true;
  isLeaky = false;
  leaksResources = () => this.isLeaky;
  readonly clusters = new Map<string, FakeCluster>();
  /** The name of every cluster ever made, in order. */
  readonly made: string[] = [];
  /** Whether clusters come and go at once. */
  instant = true;
  server = 'https://cluster.invalid:6443';
  /** Where the operator itself connects. By default a closed port, so that a test never looks up a name. */
  reachedAt = 'https://127.0.0.1:1';
  /** Wraps each call, to fail it, lose its reply or hold it up. */
  around: <T>(verb: 'create' | 'observe' | 'delete', id: ClusterId, call: () => T) => Promise<T> = async (
    _verb,
    _id,
    call,
  ) => call();
  #listeners: { changed: (owner: Owner) => void; signal: AbortSignal }[] = [];
  readonly #names = new Map<string, string>();

  clusterName({ owner, target }: ClusterId) {
    const key = `${owner.uid} ${target}`;
    if (!this.#names.has(key)) this.#names.set(key, childName(owner, [target]));
    return this.#names.get(key)!;
  }

  async check(): Promise<string[]> {
    return [];
  }

  async preview() {
    return [];
  }

  create(request: ClusterRequest) {
    return this.around('create', request, () => {
      const name = this.clusterName(request);
      if (this.clusters.has(name)) return;
      this.made.push(name);
      this.clusters.set(name, {
        id: { owner: request.owner, target: request.target },
        state: 'creating',
        token: 'first-secret-token',
      });
      this.move(name, this.instant ? 'ready' : 'creating');
    });
  }

  observe(request: ClusterRequest) {
    return this.around('observe', request, (): ClusterState => {
      const cluster = this.clusters.get(this.clusterName(request));
      if (!cluster) return { kind: 'absent' };
      if (cluster.state === 'failed') return { kind: 'failed', message: 'quota exceeded' };
      if (cluster.state !== 'ready') return { kind: cluster.state, waitingFor: 'its nodes' };
      const credentials = { server: this.server, token: cluster.token };
      return {
        kind: 'ready',
        access: { connection: { server: this.reachedAt }, credentials, address: 'node.invalid' },
      };
    });
  }

  delete(id: ClusterId) {
    return this.around('delete', id, () => {
      const cluster = this.clusters.get(this.clusterName(id));
      if (cluster && cluster.state !== 'deleting') this.move(this.clusterName(id), this.instant ? 'gone' : 'deleting');
    });
  }

  async list() {
    return [...this.clusters.values()].map(({ id }) => id);
  }

  watch(changed: (owner: Owner) => void, signal: AbortSignal) {
    this.#listeners = [...this.#listeners.filter((each) => !each.signal.aborted), { changed, signal }];
  }

  move(name: string, state: FakeCluster['state'] | 'gone') {
    const cluster = this.clusters.get(name)!;
    if (state === 'gone') this.clusters.delete(name);
    else cluster.state = state;
    for (const { changed, signal } of this.#listeners) if (!signal.aborted) changed(cluster.id.owner);
  }
}
