import type { OperatorConfig } from '../../api/config/config.ts';
import type { Kube } from '../../kube/client.ts';
import { KindFolder } from '../../local-hub/kind/folder.ts';
import { LabFolder } from '../../local-hub/lab/folder.ts';
import type { LabSettings } from '../../local-hub/settings.ts';
import type { DownloadOptions } from '../../results/download.ts';
import { openStoreAsUser, type Store } from '../../results/store/store.ts';
import { sourceSaver } from './save-sources.ts';

/** What it takes to save a hub's results, for a command and for the supervisor alike. */
export type ResultSource = Pick<DownloadOptions, 'signal' | 'addSources'> & {
  kube: Pick<Kube, 'get' | 'list'>;
  store: Store | undefined;
  stateDir: string;
};

export function resultSource(
  kube: Kube,
  config: OperatorConfig,
  settings: LabSettings,
  hub: 'local' | 'shared',
): ResultSource {
  const { stateDir, hostEnv: env } = settings;
  const origin =
    hub === 'local'
      ? { folders: [new LabFolder(stateDir).snapshots, new KindFolder(settings).snapshots] }
      : { remote: config.hub.snapshotRemote };
  // The keys and the proxy in the user's environment are for a shared hub's store.
  const store = openStoreAsUser(kube, config, hub === 'local' ? {} : env);
  return { kube, store, stateDir, addSources: sourceSaver({ env, ...origin }) };
}
