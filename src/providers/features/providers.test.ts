import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { gkeConfig, talosConfig } from '../../api/config/providers.ts';
import { operatorConfig } from '../../api/config/config.ts';
import type { Site } from '../driver.ts';
import { crossplaneApis, gkeObjects } from '../gke/objects.ts';
import type { ClusterRequest } from '../provider.ts';
import { talosBlueprint } from '../talos/driver.ts';
import { vclusterBlueprint } from '../vcluster.ts';

const site: Site = { name: 'run', namespace: 'run', labels: {}, annotations: {} };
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
    const [cluster] = gkeObjects(request, site, gkeConfig.parse({ project: 'demo' }), crossplaneApis.namespaced);
    expect(cluster?.spec).toMatchObject({ forProvider: { datapathProvider: 'ADVANCED_DATAPATH' } });
  });

  it("on a vcluster, by copying policies to the hub, beside the admin's values", async () => {
    const values = { sync: { toHost: { ingresses: { enabled: true } } } };
    const blueprint = vclusterBlueprint(operatorConfig.parse({ providers: { vcluster: { values } } }));
    const [vcluster] = await blueprint.objects(request, site);
    expect(parse((vcluster!.spec as { helmRelease: { values: string } }).helmRelease.values)).toEqual({
      sync: { toHost: { ingresses: { enabled: true }, networkPolicies: { enabled: true } } },
    });
  });

  it.each([
    [{ talosVersion: 'v1.13' }, true],
    [{ talosVersion: 'v1.12' }, false],
    [{ talosVersion: 'v1.13', strategicPatches: ['cluster: {network: {cni: {name: none}}}'] }, false],
  ])('on Talos, only where the field exists and Flannel is used: %j', async (config, asks) => {
    const objects = await talosBlueprint(talosConfig.parse(config)).objects(request, site);
    expect(JSON.stringify(objects).includes('kubeNetworkPoliciesEnabled')).toBe(asks);
  });
});
