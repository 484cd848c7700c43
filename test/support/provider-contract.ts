// What every provider must do. It is driven as the operator drives it: by `watch`, and never by a timer.
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { afterAll, describe, expect, it } from 'vitest';
import type { ClusterSpec } from '../../src/api/experiment/cluster.ts';
import { inside, isLoopback } from '../../src/providers/inside.ts';
import { type ClusterRequest, type ClusterState, type Provider, TerminalError } from '../../src/providers/provider.ts';
import type { Credentials } from '../../src/kube/kubeconfig.ts';
import { namespaces, resource } from '../../src/kube/objects.ts';

export type Subject = {
  provider: Provider;
  cluster: ClusterSpec;
  /** Runs `create` so that the system behind the provider fails, and resolves with the words that it fails in. */
  breaking(request: ClusterRequest, create: () => Promise<void>): Promise<string>;
  /** Runs `create` so that the system behind the provider never finishes. */
  stalling(request: ClusterRequest, create: () => Promise<void>): Promise<void>;
  /** What exists of the cluster, found without the provider. */
  remains(request: ClusterRequest): Promise<string[]>;
  /** How the test reaches the address that is meant for the hub's pods. */
  route?(credentials: Credentials): Credentials;
};

export function requestFor(name: string, cluster: ClusterSpec): ClusterRequest {
  const uid = randomUUID();
  const owner = { namespace: 'default', name, uid };
  const own = ['web', 'db'].map((each) => `${each}-${uid.slice(0, 8)}`);
  return {
    owner,
    target: 'app',
    cluster,
    expiresAt: new Date(Date.now() + 24 * 3600_000),
    namespaces: own,
    images: [],
  };
}

export class Driver {
  readonly #provider: Provider;
  readonly #changes = new EventEmitter().setMaxListeners(0);
  readonly #stop = new AbortController();

  constructor(provider: Provider) {
    this.#provider = provider;
    provider.watch(({ uid }) => this.#changes.emit(uid), this.#stop.signal);
  }

  /** Looks after each reported change, until the state is the one wanted. */
  async until<S extends ClusterState>(
    request: ClusterRequest,
    wanted: (state: ClusterState) => state is S,
    act?: (state: ClusterState) => Promise<void>,
  ): Promise<S> {
    const signal = AbortSignal.timeout(120_000);
    for (;;) {
      const changed = once(this.#changes, request.owner.uid, { signal }).catch(() => undefined);
      const state = await this.#provider.observe(request);
      if (wanted(state)) return state;
      if (signal.aborted || (state.kind === 'failed' && !act)) throw new Error(`stuck at ${JSON.stringify(state)}`);
      if (act) await act(state);
      else if (state.kind === 'creating' && state.incomplete) await this.#provider.create(request);
      await changed;
    }
  }

  async ready(request: ClusterRequest) {
    return (await this.until(request, (state) => state.kind === 'ready')).access;
  }

  /** With the id alone, as the sweeper does. */
  async remove(request: ClusterRequest): Promise<void> {
    const remove = () => this.#provider.delete({ owner: request.owner, target: request.target });
    await remove();
    await this.until(
      request,
      (state) => state.kind === 'absent',
      (state) => {
        expect(state.kind).toBe('deleting');
        return remove();
      },
    );
  }

  close(): void {
    this.#stop.abort();
  }
}

export function providerContract(name: string, subject: () => Subject, { concurrent = true } = {}): void {
  let shared: Driver | undefined;

  function begin(experiment: string) {
    const { provider, cluster, ...rest } = subject();
    const driver = (shared ??= new Driver(provider));
    const request = requestFor(experiment, cluster);
    const listed = async () => (await provider.list()).filter(({ owner }) => owner.uid === request.owner.uid);
    async function removeAll() {
      await driver.remove(request);
      expect(await rest.remains(request)).toEqual([]);
      expect(await listed()).toEqual([]);
    }
    return { ...rest, provider, driver, request, listed, removeAll, create: () => provider.create(request) };
  }

  describe(`the ${name} provider`, { concurrent }, () => {
    afterAll(() => shared?.close());

    it('makes one cluster however often it is asked, opens it, lists it, and deletes it twice', async () => {
      const { provider, driver, request, listed, removeAll, create, remains, route } = begin(`long.${'x'.repeat(90)}`);
      expect(await provider.check(request)).toEqual([]);
      expect(provider.clusterName(request)).toMatch(/^[a-z][-a-z0-9]{0,61}[a-z0-9]$/);
      expect(await provider.observe(request)).toEqual({ kind: 'absent' });
      await create();
      await create();
      const { connection, credentials, address } = await driver.ready(request);
      const made = await remains(request);
      await create();
      expect(made).not.toEqual([]);
      expect(await remains(request)).toEqual(made);
      expect(await listed()).toEqual([{ owner: request.owner, target: 'app' }]);

      expect(address).not.toBe('');
      expect(isLoopback(credentials.server)).toBe(false);
      expect(await inside(connection, (kube) => kube.get(namespaces, { name: 'default' }))).toBeDefined();
      const namespace = provider.ownsCluster ? 'default' : request.namespaces[1];
      const note = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: request.owner.uid, namespace } };
      await inside(route?.(credentials) ?? credentials, async (kube) => {
        await kube.create(note);
        await kube.remove(resource('v1', 'ConfigMap'), note.metadata);
      });

      await removeAll();
      await removeAll();
    });

    it('leaves nothing when it is deleted in mid-creation', async () => {
      const { create, removeAll } = begin('hasty');
      await create();
      await removeAll();
    });

    it("fails in the system's own words, and still cleans up", async () => {
      const { driver, request, create, breaking, removeAll } = begin('broken');
      let refusal: string | undefined;
      const words = await breaking(request, () =>
        create().catch((error: unknown) => {
          if (!(error instanceof TerminalError)) throw error;
          refusal = error.message;
        }),
      );
      expect(refusal ?? (await driver.until(request, (state) => state.kind === 'failed')).message).toContain(words);
      await removeAll();
    });

    it('says what it waits for where creation never ends, and still cleans up', async () => {
      const { provider, request, create, stalling, listed, removeAll } = begin('stuck');
      await stalling(request, create);
      expect(await provider.observe(request)).toMatchObject({
        kind: 'creating',
        waitingFor: expect.stringMatching(/\w/),
      });
      expect(await listed()).toHaveLength(1);
      await removeAll();
    });
  });
}
