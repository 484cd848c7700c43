// Keeps the expiry that a cluster's objects carry, such as a cloud label, in step with the Experiment's TTL.
import { apiVersion, group } from '../api/names.ts';
import type { Kube } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { eventAbout } from '../kube/events.ts';
import { mergePatch } from '../kube/merge-patch.ts';
import { type KubeObject, resourceOf } from '../kube/objects.ts';
import { type ClusterDriver, type ClusterMetadata, type ClusterObject, nameOf } from './driver.ts';
import { annotate } from './metadata.ts';
import type { ClusterRequest } from './provider.ts';

/** On a cluster's namespace: the expiry that its objects were last given. */
export const expiryAnnotation = `${group}/expires`;

type Cluster = { driver: ClusterDriver; clusterMetadata: ClusterMetadata; home: KubeObject; parts: ClusterObject[] };

/** Patches only the fields that differ between the objects for the old expiry and those for the new. */
export async function followExpiry(hub: Kube, request: ClusterRequest, cluster: Cluster): Promise<void> {
  const { driver, clusterMetadata, home, parts } = cluster;
  const [noted = 0, wanted] = [home.metadata.annotations?.[expiryAnnotation], request.expiresAt.toISOString()];
  if (noted === wanted) return;
  const before = await driver.objects({ ...request, expiresAt: new Date(noted) }, clusterMetadata, hub, parts);
  for (const [index, object] of (await driver.objects(request, clusterMetadata, hub, parts)).entries()) {
    const patch = mergePatch(before[index] ?? {}, object);
    if (!patch) continue;
    await hub
      .patch(driver.resourceOf?.(object) ?? resourceOf(object), object.metadata, patch)
      .catch((error: unknown) => {
        if (!hasStatus(error, 400, 403, 404, 422)) throw error;
        const message = `${nameOf(object)} keeps its old expiry, in place of ${wanted}: ${error.message}`;
        const experiment = { apiVersion, kind: 'Experiment', metadata: request.owner };
        return hub.create(eventAbout(experiment, { type: 'Warning', reason: 'ExpiryNotUpdated', message }));
      });
  }
  await annotate(hub, home, expiryAnnotation, wanted);
}
