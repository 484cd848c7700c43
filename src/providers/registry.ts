import type { ClusterType } from '../api/experiment/cluster.ts';
import { DeclaredProvider, type ProviderContext } from './declared.ts';
import type { ClusterDriver } from './driver.ts';
import type { ExistingRecords } from './existing/records.ts';
import { ExistingProvider } from './existing/provider.ts';
import { gkeDriver } from './gke/driver.ts';
import { googleIdentity } from './gke/google-identity.ts';
import { type KindHost, KindProvider } from './kind/provider.ts';
import type { Provider } from './provider.ts';
import { talosDriver } from './talos/driver.ts';
import { templateDrivers } from './template.ts';
import { vclusterDriver } from './vcluster.ts';

/** `kind` and `records` are given by an operator that runs on someone's machine. */
export type RegistryOptions = ProviderContext & { kind?: KindHost; records?: ExistingRecords };

/** Every provider but the lab's own and the hub itself. */
export function remoteProviders({
  kind,
  records,
  ...context
}: RegistryOptions): Partial<Record<ClusterType, Provider>> {
  const { config, env } = context;
  const { providers } = config;
  const declared = (driver: ClusterDriver): Provider => new DeclaredProvider(() => driver, context);
  return {
    gke: declared(gkeDriver(providers.gke, env, googleIdentity(env))),
    talos: declared(talosDriver(providers.talos)),
    vcluster: declared(vclusterDriver(config)),
    template: new DeclaredProvider(templateDrivers(providers.templates, env), context),
    kind: new KindProvider(providers.kind, env, kind),
    existing: new ExistingProvider(context, records),
  };
}
