// Stand-ins for Crossplane, for Cluster API with its Talos and GCP providers, and for Argo CD with vcluster's chart. They
// write the status, Secrets and finalizers that the real ones do, refuse what those refuse, and hand over whatever
// cluster the test's `cloud` gives them.
import { labels } from '../../../src/api/names.ts';
import { applications } from '../../../src/delivery/application.ts';
import { appProjects } from '../../../src/delivery/project.ts';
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
    forProvider?: { deletionProtection?: boolean };
    controlPlaneRef?: { kind: string; name: string };
    controlPlaneConfig?: { controlplane: { strategicPatches?: string[] } };
    template?: { spec: { preemptible?: boolean; provisioningModel?: string } };
    project?: string;
    destination?: { namespace: string };
    sources?: { helm: { releaseName: string; valuesObject: { exportKubeConfig?: { server?: string } } } }[];
    replicas?: number;
  };
  status?: { conditions?: { type: string; status: string }[] };
};

const finalizer = 'stand-in.test/finalizer';
const roots = [kinds.gkeCluster, kinds.unscopedGkeCluster, kinds.cluster, kinds.composite];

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

  /** `playsArgoCd` is false on a hub that has the real one. */
  constructor(hub: Kube, cloud: Cloud, { playsArgoCd = true } = {}) {
    this.#hub = hub;
    this.#cloud = cloud;
    const { signal } = this.#stop;
    const watched = [...roots, kinds.workers, ...(playsArgoCd ? [applications] : [])];
    for (const kind of watched) {
      void watch(hub, kind, { signal }, (event) => {
        if (event.type === 'changed') this.#enqueue(kind === kinds.workers ? kinds.cluster : kind, event.object);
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
    if (cluster.kind === applications.kind) await this.#playVclusterChart(cluster, outcome);
    else if (cluster.kind === kinds.composite.kind) await this.#playComposition(cluster, outcome);
    else if (!cluster.spec.forProvider) await this.#playClusterApi(cluster, outcome);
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
  }

  async #playComposition(composite: Declared, outcome: Credentials | Error | undefined): Promise<void> {
    if (outcome instanceof Error) return this.#status(composite, { phase: 'Broken', message: outcome.message });
    if (outcome)
      await this.#writeKubeconfig(composite.metadata.namespace, `${composite.metadata.name}-admin`, 'admin', outcome);
    await this.#status(composite, { conditions: [condition('Ready', !!outcome, outcome ? 'Available' : 'Creating')] });
  }

  async #playVclusterChart(application: Declared, outcome: Credentials | Error | undefined): Promise<void> {
    const { sources = [], destination, project } = application.spec;
    const { releaseName, valuesObject } = sources[0]!.helm;
    if (!(await this.#sibling(application, appProjects, project))) outcome = new Error('its project does not exist');
    if (!valuesObject.exportKubeConfig?.server) outcome = new Error('the kubeconfig would point at localhost');
    if (outcome && !(outcome instanceof Error))
      await this.#writeKubeconfig(destination?.namespace, `vc-${releaseName}`, 'config', outcome);
    const status = {
      conditions: outcome instanceof Error ? [{ type: 'SyncError', message: outcome.message }] : null,
      sync: { status: 'Synced', comparedTo: { sources, destination } },
      health: { status: outcome ? 'Healthy' : 'Progressing' },
      resources: [{ kind: 'StatefulSet', name: releaseName }],
    };
    await this.#hub.patch(applications, application.metadata, { status });
  }

  async #playClusterApi(cluster: Declared, outcome: Credentials | Error | undefined): Promise<void> {
    const { name, namespace } = cluster.metadata;
    const plane = await this.#sibling(cluster, kinds.controlPlane, cluster.spec.controlPlaneRef?.name);
    if (!plane || !(await this.#sibling(cluster, kinds.workers))) return;
    if (outcome instanceof Error) return this.#status(plane, { failureMessage: outcome.message });
    const obstacle = outcome
      ? await this.#talosObstacle(cluster, plane)
      : '* InfrastructureReady: Waiting for machines';
    if (outcome && !obstacle) {
      await this.#writeKubeconfig(namespace, `${name}-kubeconfig`, 'value', outcome);
      await this.#status(plane, { ready: true, readyReplicas: plane.spec.replicas });
    }
    await this.#status(cluster, {
      phase: 'Provisioned',
      conditions: [condition('Available', !obstacle, 'Available', obstacle)],
    });
  }

  /** What would keep a real Talos cluster on GCP from ever becoming available. */
  async #talosObstacle(cluster: Declared, plane: Declared): Promise<string | undefined> {
    const patches = plane.spec.controlPlaneConfig?.controlplane.strategicPatches?.join() ?? '';
    const machine = (await this.#sibling(cluster, kinds.gcpMachines, `${cluster.metadata.name}-workers`))?.spec.template
      ?.spec;
    const obstacle = [
      !patches.includes('"anonymous-auth":"true"') && "the load balancer's health check gets 401",
      !patches.includes('externalCloudProvider') && 'no Node has a providerID',
      machine?.preemptible && machine.provisioningModel === 'Standard' && 'preemptible contradicts provisioningModel',
    ].find((each) => typeof each === 'string');
    if (obstacle) this.mistakes.push(obstacle);
    return obstacle;
  }

  /** Written once, so that a pass still under way cannot undo a rotation. */
  async #writeKubeconfig(
    namespace: string | undefined,
    name: string,
    key: string,
    credentials: Credentials,
  ): Promise<void> {
    const data = { [key]: encode(formatKubeconfig(name, credentials)) };
    await this.#hub
      .create({ apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace }, data })
      .catch((error: unknown) => {
        if (!hasStatus(error, 409)) throw error;
      });
  }

  async #destroy(cluster: Declared): Promise<void> {
    const { name, namespace } = cluster.metadata;
    const { forProvider, controlPlaneRef, project } = cluster.spec;
    if (forProvider && forProvider.deletionProtection !== false) this.mistakes.push(`${name} is protected`);
    await this.#cloud.destroy(cluster);
    const owned = controlPlaneRef ? [kinds.controlPlane, kinds.gcpCluster] : [];
    if (project && !(await this.#sibling(cluster, appProjects, project)))
      this.mistakes.push(`the project of ${name} went first`);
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
    await this.#hub.patch(kindOf(object), object.metadata, { metadata: { finalizers } });
  }

  async #status(object: KubeObject, status: object): Promise<void> {
    await this.#hub.patch(kindOf(object), object.metadata, { status }, 'status');
  }
}

export function uidOf({ metadata }: KubeObject): string {
  return metadata.labels?.[labels.uid] ?? '';
}

function kindOf(object: KubeObject): Resource {
  return object.kind === kinds.composite.kind ? kinds.composite : resourceOf(object);
}
