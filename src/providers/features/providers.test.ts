import { describe, expect, it } from 'vitest';
import { gkeConfig, talosConfig } from '../../api/config/providers.ts';
import { operatorConfig } from '../../api/config/config.ts';
import type { ClusterMetadata } from '../driver.ts';
import { crossplaneApis, gkeObjects } from '../gke/objects.ts';
import type { ClusterRequest } from '../provider.ts';
import { talosDriver } from '../talos/driver.ts';
import { vclusterDriver } from '../vcluster.ts';

const clusterMetadata: ClusterMetadata = { name: 'run', namespace: 'run', labels: {}, annotations: {} };
const request: ClusterRequest = {
  owner: { name: 'run', namespace: 'default', uid: 'uid' },
  target: 'app',
  cluster: { type: 'gke' },
  expiresAt: new Date(0),
  namespaces: [],
  images: [],
};

describe('a provider asks for a cluster that enforces NetworkPolicy', () => {
  it('on GKE, with Dataplane V2', () => {
    const [cluster] = gkeObjects(
      request,
      clusterMetadata,
      gkeConfig.parse({ project: 'demo' }),
      crossplaneApis.namespaced,
    );
    expect(cluster?.spec).toMatchObject({ forProvider: { datapathProvider: 'ADVANCED_DATAPATH' } });
  });

  it("on a vcluster, by copying policies to the hub, beside the admin's values", async () => {
    const values = { sync: { toHost: { ingresses: { enabled: true } } } };
    const driver = vclusterDriver(operatorConfig.parse({ providers: { vcluster: { values } } }));
    const [, application] = await driver.objects(request, clusterMetadata);
    expect(application).toHaveProperty('spec.sources.0.helm.valuesObject.sync', {
      toHost: { ingresses: { enabled: true }, networkPolicies: { enabled: true } },
    });
  });

  it.each([
    [{ talosVersion: 'v1.13' }, true],
    [{ talosVersion: 'v1.12' }, false],
    [{ talosVersion: 'v1.13', strategicPatches: ['cluster: {network: {cni: {name: none}}}'] }, false],
  ])('on Talos, only where the field exists and Flannel is used: %j', async (config, asks) => {
    const objects = await talosDriver(talosConfig.parse(config)).objects(request, clusterMetadata);
    expect(JSON.stringify(objects).includes('kubeNetworkPoliciesEnabled')).toBe(asks);
  });
});
