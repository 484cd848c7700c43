// The smallest infrastructure, control-plane and bootstrap provider that Cluster API's contracts allow. Each cluster is a
// lab cluster, whose one node is its one worker machine.
import { labels, ownerOf } from '../../src/api/names.ts';
import { hasStatus } from '../../src/kube/errors.ts';
import { formatKubeconfig } from '../../src/kube/kubeconfig.ts';
import { type KubeObject, type Resource, resource, resourceOf } from '../../src/kube/objects.ts';
import { watch } from '../../src/kube/watch.ts';
import { inside } from '../../src/providers/inside.ts';
import type { ClusterRequest } from '../../src/providers/provider.ts';
import type { OwnLab } from '../support/own-lab.ts';
import { Driver, requestFor } from '../support/provider-contract.ts';
import { kinds, schemaless } from '../support/stand-ins/crds.ts';

const ofGroup = (group: string, kind: string) => resource(`${group}.cluster.x-k8s.io/v1`, kind);
const own = {
  cluster: ofGroup('infrastructure', 'LabCluster'),
  machine: ofGroup('infrastructure', 'LabMachine'),
  controlPlane: ofGroup('controlplane', 'LabControlPlane'),
  bootstrap: ofGroup('bootstrap', 'LabConfig'),
};
const templateOf = ({ apiVersion, kind }: Resource) => resource(apiVersion, `${kind}Template`);
const clusterLabel = 'cluster.x-k8s.io/cluster-name';
const finalizer = 'lab.test/finalizer';

export const labProviderCrds = Object.values(own)
  .flatMap((kind) => [kind, templateOf(kind)])
  .map(schemaless)
  .map((crd) => ({ ...crd, metadata: { ...crd.metadata, labels: { 'cluster.x-k8s.io/v1beta2': 'v1' } } }));

/** The class that deploy/cluster-templates/cluster-class.yaml names, after the templates that it refers to. */
export function clusterClassObjects(): KubeObject[] {
  const metadata = { name: 'standard', namespace: 'cluster-classes' };
  const templates = Object.values(own).map(templateOf);
  const refTo = (kind: Resource) => ({
    templateRef: { apiVersion: kind.apiVersion, kind: templateOf(kind).kind, name: metadata.name },
  });
  const spec = {
    infrastructure: refTo(own.cluster),
    controlPlane: refTo(own.controlPlane),
    workers: {
      machineDeployments: [
        { class: 'default-worker', bootstrap: refTo(own.bootstrap), infrastructure: refTo(own.machine) },
      ],
    },
    variables: [
      { name: 'machineType', required: true, schema: { openAPIV3Schema: { type: 'string', enum: ['m6i.large'] } } },
    ],
  };
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: metadata.namespace } },
    ...templates.map(({ apiVersion, kind }) => ({
      apiVersion,
      kind,
      metadata,
      spec: { template: { spec: { lab: true } } },
    })),
    { apiVersion: kinds.cluster.apiVersion, kind: 'ClusterClass', metadata, spec },
  ];
}

export function startLabProvider(lab: OwnLab) {
  const { kube } = lab;
  const stop = new AbortController();
  const clusters = new Driver(lab.provider);
  /** By Experiment UID, the kinds whose deletion has finished, in order. */
  const deletions = new Map<string, string[]>();
  const errors: string[] = [];
  const status = (object: KubeObject, fields: object) =>
    kube.patch(resourceOf(object), object.metadata, { status: fields }, 'status');
  const patch = (object: KubeObject, fields: object) => kube.patch(resourceOf(object), object.metadata, fields);
  const secret = (object: KubeObject, name: string, value: string) => {
    const metadata = {
      name,
      namespace: object.metadata.namespace,
      labels: { [clusterLabel]: object.metadata.labels![clusterLabel]! },
    };
    return kube.apply({ apiVersion: 'v1', kind: 'Secret', metadata, stringData: { value } });
  };

  async function provide(object: KubeObject, request: ClusterRequest) {
    const { name, labels: ofObject } = object.metadata;
    if (object.kind === own.bootstrap.kind) {
      await secret(object, name, 'nothing to do');
      return status(object, { dataSecretName: name, initialization: { dataSecretCreated: true } });
    }
    await lab.provider.create(request);
    const { credentials } = await clusters.ready(request);
    const condition = (type: string) => [
      { type, status: 'True', reason: type, message: '', lastTransitionTime: '2026-01-01T00:00:00Z' },
    ];
    if (object.kind === own.controlPlane.kind) {
      await secret(object, `${ofObject![clusterLabel]}-kubeconfig`, formatKubeconfig('lab', credentials));
      const { version } = object.spec as { version: string };
      return status(object, {
        version,
        externalManagedControlPlane: true,
        initialization: { controlPlaneInitialized: true },
        conditions: condition('Available'),
      });
    }
    const { hostname: host, port } = new URL(credentials.server);
    const providerID = `lab://${request.owner.uid}`;
    if (object.kind === own.machine.kind) {
      const nodes = resource('v1', 'Node');
      await inside(credentials, async (cluster) =>
        cluster.patch(nodes, (await cluster.list(nodes))[0]!.metadata, { spec: { providerID } }),
      );
    }
    await patch(object, {
      spec: object.kind === own.machine.kind ? { providerID } : { controlPlaneEndpoint: { host, port: Number(port) } },
    });
    return status(object, { initialization: { provisioned: true }, conditions: condition('Ready') });
  }

  async function reconcile(kind: Resource, ref: KubeObject['metadata']) {
    const object = await kube.get(kind, ref);
    const name = object?.metadata.labels?.[clusterLabel];
    const cluster = name && (await kube.get(kinds.cluster, { name, namespace: ref.namespace }));
    if (!cluster && object?.metadata.finalizers) errors.push(`${object.kind} outlived its Cluster`);
    if (!object || !cluster) return;
    const request = { ...requestFor('', { type: 'local' }), owner: ownerOf(cluster.metadata)! };
    if (object.metadata.deletionTimestamp) {
      if (kind === own.cluster) await clusters.remove(request);
      const uid = cluster.metadata.labels![labels.uid]!;
      deletions.set(uid, [...(deletions.get(uid) ?? []), object.kind]);
      return patch(object, { metadata: { finalizers: null } });
    }
    if (kind !== own.bootstrap && !object.metadata.finalizers)
      return patch(object, { metadata: { finalizers: [finalizer] } });
    return object.status || cluster.metadata.deletionTimestamp ? undefined : provide(object, request);
  }

  let queue: Promise<unknown> = Promise.resolve();
  for (const kind of Object.values(own)) {
    void watch(kube, kind, { signal: stop.signal }, (event) => {
      if (event.type !== 'changed') return;
      queue = queue
        .then(() => reconcile(kind, event.object.metadata))
        .catch((error: Error) => hasStatus(error, 404) || stop.signal.aborted || errors.push(error.message));
    });
  }
  return { deletions, errors, stop: () => (stop.abort(), clusters.close()) };
}
