import type { ClusterType } from '../api/experiment/cluster.ts';
import type { OperatorConfig } from '../api/config/config.ts';
import type { Kube } from '../kube/client.ts';
import { DeclaredProvider } from './declared.ts';
import { ExistingProvider } from './existing.ts';
import { gkeBlueprint } from './gke/driver.ts';
import { googleIdentity } from './gke/google-identity.ts';
import { type KindHost, KindProvider } from './kind/provider.ts';
import type { Environment, Provider } from './provider.ts';
import { talosBlueprint } from './talos/driver.ts';
import { vclusterBlueprint } from './vcluster.ts';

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
    gke: new DeclaredProvider(gkeBlueprint(providers.gke, googleIdentity(env)), hub),
    talos: new DeclaredProvider(talosBlueprint(providers.talos), hub),
    vcluster: new DeclaredProvider(vclusterBlueprint(config), hub),
    kind: new KindProvider(providers.kind, env, kind),
    existing: new ExistingProvider(hub, namespaces.operator),
  };
}
