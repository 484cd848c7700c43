import type { OperatorConfig } from '../api/config/config.ts';
import type { ClusterType } from '../api/experiment/cluster.ts';
import type { Kube } from '../kube/client.ts';
import type { Environment } from '../system/environment.ts';
import { DeclaredProvider } from './declared.ts';
import { ExistingProvider } from './existing.ts';
import { gkeDriver } from './gke/driver.ts';
import { googleIdentity } from './gke/google-identity.ts';
import { type KindHost, KindProvider } from './kind/provider.ts';
import type { Provider } from './provider.ts';
import { talosDriver } from './talos/driver.ts';
import { vclusterDriver } from './vcluster.ts';

export type RegistryOptions = {
  /** Without one, only `clusterName`, `check` and `preview` work. */
  hub: Kube | undefined;
  config: OperatorConfig;
  env: Environment;
  /** Given by an operator that runs on someone's machine. */
  kind?: KindHost;
};

/** Every provider but the lab's own and the hub itself. */
export function remoteProviders({ hub, config, env, kind }: RegistryOptions): Partial<Record<ClusterType, Provider>> {
  const { providers, namespaces } = config;
  return {
    gke: new DeclaredProvider(gkeDriver(providers.gke, googleIdentity(env)), hub),
    talos: new DeclaredProvider(talosDriver(providers.talos), hub),
    vcluster: new DeclaredProvider(vclusterDriver(config), hub),
    kind: new KindProvider(providers.kind, env, kind),
    existing: new ExistingProvider(hub, namespaces.operator),
  };
}
