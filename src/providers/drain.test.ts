import { expect, test } from 'vitest';
import type { Kube } from '../kube/client.ts';
import type { KubeObject, Resource } from '../kube/objects.ts';
import { drain, retainedVolumes } from './drain.ts';

const object = (kind: string, name: string, more: object = {}, namespace = 'default', year = 2030) =>
  ({
    apiVersion: 'v1',
    kind,
    metadata: { name, namespace, creationTimestamp: `${year}-01-01T00:00:00Z` },
    ...more,
  }) as KubeObject;

function clusterWith(objects: KubeObject[]) {
  const removed: string[] = [];
  const cluster = {
    list: async ({ kind }: Resource, { namespace }: { namespace?: string } = {}) =>
      objects.filter((each) => each.kind === kind && (!namespace || each.metadata.namespace === namespace)),
    remove: async (_: Resource, { name }: { name: string }) => void removed.push(name),
  };
  return { cluster: cluster as unknown as Kube, removed };
}

test('deletes load balancers and claims, and waits for the disks behind them', async () => {
  const volume = (name: string, policy: string) =>
    object('PersistentVolume', name, {
      spec: { persistentVolumeReclaimPolicy: policy },
      status: { phase: 'Released' },
    });
  const { cluster, removed } = clusterWith([
    object('Service', 'gateway', { spec: { type: 'LoadBalancer' } }),
    object('Service', 'inner', { spec: { type: 'ClusterIP' } }),
    object('Ingress', 'site'),
    object('Gateway', 'edge'),
    object('PersistentVolumeClaim', 'data-db-0', {}, 'db'),
    volume('disk', 'Delete'),
  ]);
  expect(await drain(cluster)).toEqual(['PersistentVolume disk']);
  expect(removed).toEqual(['gateway', 'site', 'edge', 'data-db-0']);
});

test("on a borrowed cluster, leaves what is older than the trial or outside the trial's namespaces", async () => {
  const claim = (name: string, namespace: string, year: number) =>
    object('PersistentVolumeClaim', name, {}, namespace, year);
  const { cluster, removed } = clusterWith([
    claim('ours', 'default', 2030),
    claim('older', 'default', 2020),
    claim('elsewhere', 'db', 2030),
  ]);
  expect(await drain(cluster, { namespaces: ['default'], since: Date.UTC(2025, 0) })).toEqual([]);
  expect(removed).toEqual(['ours']);
});

test('names the provisioned volumes that are retained, and none that someone brought', async () => {
  const volume = (
    name: string,
    policy: string,
    namespace: string,
    annotations: object = { 'pv.kubernetes.io/provisioned-by': 'csi' },
  ) => ({
    ...object('PersistentVolume', name),
    metadata: { name, annotations },
    spec: { persistentVolumeReclaimPolicy: policy, claimRef: { namespace }, csi: { volumeHandle: `disks/${name}` } },
  });
  const volumes = [
    volume('kept', 'Retain', 'db'),
    volume('theirs', 'Retain', 'other'),
    volume('gone', 'Delete', 'db'),
    volume('brought', 'Retain', 'db', {}),
  ];
  const { cluster, removed } = clusterWith(volumes as KubeObject[]);
  expect(await retainedVolumes(cluster, ['db'])).toEqual([{ name: 'kept', disk: 'disks/kept' }]);
  expect([(await retainedVolumes(cluster)).length, removed]).toEqual([2, []]);
});
