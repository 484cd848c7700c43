import { chmod, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Kube } from '../../../kube/client.ts';
import { hasStatus } from '../../../kube/errors.ts';
import { keyOf, type KubeObject, resource } from '../../../kube/objects.ts';

type Claim = KubeObject & {
  spec: {
    accessModes: string[];
    resources: { requests: { storage: string } };
    storageClassName?: string;
    volumeName?: string;
    volumeMode?: string;
    selector?: object;
    dataSourceRef?: object;
  };
};

type Volume = KubeObject & {
  spec: {
    storageClassName?: string;
    persistentVolumeReclaimPolicy?: string;
    claimRef?: { namespace: string; name: string; uid?: string };
  };
  status?: { phase?: string };
};

export type Disk = { kube: Kube; nodeName: string; volumesDir: string };

export const claims = resource<Claim>('v1', 'PersistentVolumeClaim');
export const volumes = resource<Volume>('v1', 'PersistentVolume');
const classes = resource<KubeObject & { provisioner: string }>('storage.k8s.io/v1', 'StorageClass');
const drivers = resource('storage.k8s.io/v1', 'CSIDriver');

const provisionerName = 'petri.local/volumes';
const provisionedBy = 'pv.kubernetes.io/provisioned-by';

export const defaultStorageClass: KubeObject = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  // Not `standard`: a chart that brings a class of that name could not change this one's provisioner.
  metadata: { name: 'petri-local', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
  provisioner: provisionerName,
  // With one node there is no placement to wait for, and a claim that no pod uses yet would keep its app from Healthy.
  volumeBindingMode: 'Immediate',
};

/** Gives a waiting claim a fresh folder. The volume names its claim, so it binds whichever cloud's class was asked for. */
export async function provision({ kube, nodeName, volumesDir }: Disk, claim: Claim): Promise<void> {
  if (!(await isOurs(kube, claim))) return;
  const { name, namespace, uid } = claim.metadata;
  const path = join(volumesDir, `pvc-${uid}`);
  await mkdir(path, { recursive: true });
  await chmod(path, 0o777);
  const onNode = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [nodeName] }] };
  const volume = {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: `pvc-${uid}`, annotations: { [provisionedBy]: provisionerName } },
    spec: {
      accessModes: claim.spec.accessModes,
      capacity: { storage: claim.spec.resources.requests.storage },
      claimRef: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace, name, uid },
      storageClassName: claim.spec.storageClassName,
      persistentVolumeReclaimPolicy: 'Delete',
      // Not hostPath, which ignores a pod's fsGroup.
      local: { path },
      nodeAffinity: { required: { nodeSelectorTerms: [onNode] } },
    },
  };
  await kube.create(volume).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw error;
  });
}

/** An empty folder is wrong for a claim that wants particular data, or that the experiment serves in its own way. */
async function isOurs(kube: Kube, { metadata, spec }: Claim): Promise<boolean> {
  const className = spec.storageClassName;
  if (!className || spec.volumeName || metadata.deletionTimestamp) return false;
  if (spec.selector || spec.dataSourceRef || spec.volumeMode === 'Block') return false;
  const provisioner = (await kube.get(classes, { name: className }))?.provisioner;
  if (provisioner === 'kubernetes.io/no-provisioner') return false;
  if (provisioner && !provisioner.includes('/') && (await kube.get(drivers, { name: provisioner }))) return false;
  const served = (await kube.list(volumes)).some(({ spec: { claimRef, storageClassName } }) => {
    if (!claimRef) return storageClassName === className;
    return claimRef.uid ? claimRef.uid === metadata.uid : keyOf(claimRef) === keyOf(metadata);
  });
  return !served;
}

export async function reclaim({ kube, volumesDir }: Disk, { metadata, spec, status }: Volume): Promise<void> {
  if (status?.phase !== 'Released' || spec.persistentVolumeReclaimPolicy !== 'Delete') return;
  if (metadata.annotations?.[provisionedBy] !== provisionerName || !/^pvc-[0-9a-f-]{36}$/.test(metadata.name)) return;
  // By name, never by the volume's own path, which anyone in the cluster can write.
  await rm(join(volumesDir, metadata.name), { recursive: true, force: true });
  if (!metadata.deletionTimestamp) await kube.remove(volumes, metadata, { uid: metadata.uid });
}
