import { expect, it, onTestFinished, vi } from 'vitest';
import { operatorConfig } from '../../src/api/config/config.ts';
import { TerminalError } from '../../src/providers/provider.ts';
import { remoteProviders } from '../../src/providers/registry.ts';
import { namespaces } from '../../src/kube/objects.ts';
import { install } from '../../src/local-hub/install.ts';
import { startApiServer } from '../support/api-server.ts';
import { argoCrds } from '../support/argo-crds.ts';
import { configured } from '../support/provider-bench.ts';
import { Driver, requestFor } from '../support/provider-contract.ts';
import { StandInControllers } from '../support/stand-ins/controllers.ts';
import { providerCrds } from '../support/stand-ins/crds.ts';
import { advertise } from '../support/stand-ins/nodes.ts';

it('is silent on a hub with no provider, says what to install, and needs no restart once that is done', async () => {
  const server = await startApiServer();
  const { kube } = server;
  onTestFinished(() => server.stop());
  const config = operatorConfig.parse({ providers: configured, hub: { address: '192.0.2.7' } });
  const providers = remoteProviders({ hub: kube, config, env: { GCE_METADATA_HOST: '127.0.0.1:1' } });
  const requests = vi.spyOn(kube.transport, 'open');
  const drivers = Object.fromEntries(Object.entries(providers).map(([type, provider]) => [type, new Driver(provider)]));
  onTestFinished(() => Object.values(drivers).forEach((driver) => driver.close()));

  for (const provider of Object.values(providers)) expect(await provider.list()).toEqual([]);
  for (const [type, advice] of [
    ['gke', 'Install Crossplane'],
    ['talos', 'clusterctl init --control-plane talos'],
    ['vcluster', 'Install Argo CD'],
    ['template', 'Install the controller of its kubernetes'],
  ] as const) {
    const request = requestFor('early', { type, ...(type === 'template' && { template: 'composite' }) });
    expect((await providers[type]!.check(request)).join()).toContain(advice);
    await expect(providers[type]!.create(request)).rejects.toThrow(TerminalError);
    await drivers[type]!.remove(request);
  }
  expect(requests.mock.calls.filter(([{ query, method }]) => query?.watch ?? method)).toEqual([]);
  expect(await kube.list(namespaces, { labelSelector: 'experiments.illm.io/uid' })).toEqual([]);

  await kube.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'argocd' } });
  await install(kube, [...providerCrds(false), ...argoCrds], AbortSignal.timeout(60_000));
  await advertise(kube);
  expect(await providers.gke!.check(requestFor('later', { type: 'gke' }))).toEqual([
    expect.stringContaining('no ClusterProviderConfig or ProviderConfig "default"'),
  ]);
  const controllers = new StandInControllers(kube, {
    provide: async () => server.credentials,
    destroy: async () => undefined,
  });
  onTestFinished(() => controllers.stop());
  const request = requestFor('later', { type: 'vcluster' });
  await providers.vcluster!.create(request);
  expect((await drivers.vcluster!.ready(request)).address).toBe('192.0.2.7');
});
