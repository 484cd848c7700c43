// Stand-ins for Crossplane's GCP provider and for Cluster API with its Talos and vcluster providers. They write the
// status, Secrets and finalizers that the real ones do, and hand over whatever cluster the test's `cloud` gives them.
import { labels } from '../../../src/api/names.ts';
import type { Kube } from '../../../src/kube/client.ts';
import { hasStatus } from '../../../src/kube/errors.ts';
import { type Credentials, encode, formatKubeconfig } from '../../../src/kube/kubeconfig.ts';
import { type KubeObject, namespaces, type Resource, resourceOf } from '../../../src/kube/objects.ts';
import { watch } from '../../../src/kube/watch.ts';
import { kinds } from './crds.ts';

export type Cloud = {
  /** Rejects to fail the cluster, and answers undefined to stall it. May be asked again. */
  provide(object: KubeObject): Promise<Credentials | undefined>;
  destroy(object: KubeObject): Promise<void>;
};

/** The fields that the stand-ins read. */
type Declared = KubeObject & {
  spec: {
    forProvider?: { deletionProtection?: boolean; clusterRef?: { name: string } };
    infrastructureRef?: { kind: string; name: string };
    controlPlaneRef?: { kind: string; name: string };
    helmRelease?: { chart?: { version?: string } };
    replicas?: number;
  };
  status?: { conditions?: { type: string; status: string }[] };
};

const finalizer = 'stand-in.test/finalizer';
const roots = [kinds.gkeCluster, kinds.unscopedGkeCluster, kinds.cluster];

function condition(type: string, holds: boolean, reason: string, message = '') {
  return { type, status: holds ? 'True' : 'False', reason, message, lastTransitionTime: '2030-01-01T00:00:00Z' };
}

export class StandInControllers {
  /** What would have leaked a real cluster. */
  readonly mistakes: string[] = [];
  /** The clusters that would be billing, by their Experiment's UID. */
  readonly billing = new Set<string>();
  /** Every Cluster that has been acted on, by its Experiment's UID. */
  readonly seen = new Set<string>();
  readonly #hub: Kube;
  readonly #cloud: Cloud;
  readonly #stop = new AbortController();
  readonly #queues = new Map<string, Promise<void>>();

  constructor(hub: Kube, cloud: Cloud) {
    this.#hub = hub;
    this.#cloud = cloud;
    const { signal } = this.#stop;
    const pools = [kinds.gkePool, kinds.unscopedGkePool];
    for (const [index, kind] of [...roots, ...pools, kinds.workers].entries()) {
      void watch(hub, kind, { signal }, (event) => {
        if (event.type === 'changed') this.#enqueue(roots[index % roots.length]!, event.object);
      });
    }
  }

  stop(): void {
    this.#stop.abort();
  }

  #enqueue(kind: Resource, { metadata: { name, namespace } }: KubeObject): void {
    const work = async () => {
      const cluster = await this.#hub.get<Declared>(kind as Resource<Declared>, { name, namespace });
      if (cluster) await this.#reconcile(cluster);
    };
    const queue = (this.#queues.get(name) ?? Promise.resolve()).then(work);
    // A conflict means a newer event, which is queued already.
    this.#queues.set(
      name,
      queue.catch((error) => {
        if (![404, 409].includes(error.status) && !this.#stop.signal.aborted) this.mistakes.push(error.message);
      }),
    );
  }

  async #reconcile(cluster: Declared): Promise<void> {
    const { deletionTimestamp, finalizers, name } = cluster.metadata;
    if (deletionTimestamp) return finalizers?.length ? this.#destroy(cluster) : undefined;
    if (!finalizers?.length) return this.#setFinalizers(cluster, [finalizer]);
    this.billing.add(uidOf(cluster));
    const outcome = await this.#cloud.provide(cluster).catch((error: Error) => error);
    if (!cluster.spec.forProvider) await this.#playClusterApi(cluster, outcome);
    else await this.#playCrossplane(cluster, name.length > 40 ? new Error('the name is too long') : outcome);
    this.seen.add(uidOf(cluster));
  }

  async #playCrossplane(cluster: Declared, outcome: Credentials | Error | undefined): Promise<void> {
    if (!outcome) return this.#status(cluster, { conditions: [condition('Ready', false, 'Creating')] });
    if (outcome instanceof Error) {
      const failure = condition('LastAsyncOperation', false, 'AsyncCreateFailure', outcome.message);
      return this.#status(cluster, { conditions: [condition('Ready', false, 'Creating'), failure] });
    }
    const conditions = [condition('Ready', true, 'Available'), condition('Synced', true, 'ReconcileSuccess')];
    const atProvider = {
      endpoint: new URL(outcome.server).host,
      masterAuth: { clusterCaCertificate: encode(outcome.ca) },
    };
    await this.#status(cluster, { conditions, atProvider });
    const pool = await this.#sibling(cluster, resourceOf({ ...cluster, kind: 'NodePool' }));
    if (pool?.spec.forProvider?.clusterRef?.name === cluster.metadata.name) await this.#status(pool, { conditions });
  }

  async #playClusterApi(cluster: Declared, outcome: Credentials | Error | undefined): Promise<void> {
    const virtual = cluster.spec.controlPlaneRef?.kind === 'VCluster';
    const plane = await this.#sibling(
      cluster,
      virtual ? kinds.vcluster : kinds.controlPlane,
      cluster.spec.controlPlaneRef?.name,
    );
    if (!plane || !(virtual || (await this.#sibling(cluster, kinds.workers)))) return;
    if (virtual && !plane.spec.helmRelease?.chart?.version) outcome = new Error('empty value of the chart version');
    if (outcome instanceof Error) {
      const { message } = outcome;
      return this.#status(plane, virtual ? { phase: 'Failed', message } : { failureMessage: message });
    }
    const message = outcome ? '' : '* InfrastructureReady: Waiting for machines';
    if (outcome) {
      const { name, namespace } = cluster.metadata;
      const data = { value: encode(formatKubeconfig(name, outcome)) };
      const metadata = { name: `${name}-kubeconfig`, namespace };
      // Written once, so that a pass still under way cannot undo a rotation.
      await this.#hub.create({ apiVersion: 'v1', kind: 'Secret', metadata, data }).catch((error: unknown) => {
        if (!hasStatus(error, 409)) throw error;
      });
      await this.#status(plane, {
        ready: true,
        ...(virtual ? { phase: 'Deployed' } : { readyReplicas: plane.spec.replicas }),
      });
    }
    await this.#status(cluster, {
      phase: 'Provisioned',
      conditions: [condition('Available', !!outcome, 'Available', message)],
    });
  }

  async #destroy(cluster: Declared): Promise<void> {
    const { name, namespace } = cluster.metadata;
    const { forProvider, controlPlaneRef } = cluster.spec;
    if (forProvider && forProvider.deletionProtection !== false) this.mistakes.push(`${name} is protected`);
    await this.#cloud.destroy(cluster);
    const virtual = controlPlaneRef?.kind === 'VCluster';
    const owned = forProvider ? [] : virtual ? [kinds.vcluster] : [kinds.controlPlane, kinds.gcpCluster];
    for (const kind of owned) {
      if (!(await this.#sibling(cluster, kind))) this.mistakes.push(`${kind.kind} ${name} went before its Cluster`);
    }
    const home = namespace && (await this.#hub.get(namespaces, { name: namespace }));
    if (home && home.metadata.deletionTimestamp) this.mistakes.push(`namespace ${namespace} went before its Cluster`);
    this.billing.delete(uidOf(cluster));
    await this.#setFinalizers(cluster, []);
    for (const kind of owned) await this.#hub.remove(kind, { name, namespace });
  }

  #sibling({ metadata }: KubeObject, kind: Resource, name = metadata.name): Promise<Declared | undefined> {
    return this.#hub.get(kind as Resource<Declared>, { name, namespace: metadata.namespace });
  }

  async #setFinalizers(object: KubeObject, finalizers: string[]): Promise<void> {
    await this.#hub.patch(resourceOf(object), object.metadata, { metadata: { finalizers } });
  }

  async #status(object: KubeObject, status: object): Promise<void> {
    await this.#hub.patch(resourceOf(object), object.metadata, { status }, 'status');
  }
}

export function uidOf({ metadata }: KubeObject): string {
  return metadata.labels?.[labels.uid] ?? '';
}
