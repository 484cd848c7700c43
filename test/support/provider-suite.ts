// What the providers' test files share: one bench for each file, and a view of what a run has on it.
import { afterAll, beforeAll, expect } from 'vitest';
import type { ClusterSpec } from '../../src/api/experiment/cluster.ts';
import { labels } from '../../src/api/names.ts';
import { applications } from '../../src/delivery/application.ts';
import { appProjects } from '../../src/delivery/project.ts';
import { namespaces, secrets } from '../../src/kube/objects.ts';
import { clusterRoleBindings } from '../../src/providers/admin-account.ts';
import { type ClusterRequest, type Provider } from '../../src/providers/provider.ts';
import { type Bench, startBench } from './provider-bench.ts';
import { Driver } from './provider-contract.ts';
import { kinds } from './stand-ins/crds.ts';

export let bench: Bench;
const drivers: Driver[] = [];
export const existing = (name = 'staging'): ClusterSpec => ({ type: 'existing', kubeconfigSecret: { name } });

export function useBench(): void {
  beforeAll(async () => void (bench = await startBench()));
  afterAll(async () => {
    for (const driver of drivers) driver.close();
    await bench.stop();
    expect(bench.controllers.mistakes).toEqual([]);
  });
}

export function drive(provider: Provider): Driver {
  return drivers[drivers.push(new Driver(provider)) - 1]!;
}

export async function onHub({ owner, cluster }: ClusterRequest): Promise<string[]> {
  const labelSelector = `${labels.uid}=${owner.uid}`;
  const found = await Promise.all(
    [namespaces, applications, appProjects, ...Object.values(kinds)].map((kind) =>
      bench.kube.list(kind, { labelSelector }),
    ),
  );
  // One server plays every cluster, so an account in a cluster that is gone would still be found.
  if (cluster.type === 'existing') found.push(await bench.kube.list(clusterRoleBindings, { labelSelector }));
  found.push(await bench.kube.list(secrets, { labelSelector, namespace: 'petri-system' }));
  const objects = found.flat().map(({ kind, metadata }) => `${kind} ${metadata.name} ${metadata.uid}`);
  return [...objects, ...(bench.controllers.billing.has(owner.uid) ? ['the cloud cluster'] : [])];
}
