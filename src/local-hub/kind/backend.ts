// A hub in Kind as a backend. Its operator runs in the supervisor, since only the machine can run `kind`.
import { existsSync } from 'node:fs';
import { chmod } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { minute } from '../../api/duration.ts';
import { snapshot } from '../../packaging/snapshot.ts';
import { type Backend, LocalHubError } from '../backend.ts';
import type { LabSettings } from '../settings.ts';
import type { Releases } from './addons.ts';
import { KindFolder } from './folder.ts';

export function kindBackend(settings: LabSettings, releases?: Releases): Backend {
  const folder = new KindFolder(settings);
  return {
    type: 'kind',
    removalMs: 10 * minute,
    exists: () => folder.record.read() !== undefined,
    resumable: () => (folder.record.read()?.addonsInstalled ? `Kind cluster ${folder.name}` : undefined),
    async install() {
      if (settings.offline)
        throw new LocalHubError('A Kind hub cannot be offline. Drop --offline, and unset PETRI_OFFLINE.');
    },
    launcher: () => [],
    credentialsFor: () => undefined,
    start: async (hooks, events) => (await import('./running.ts')).startKindHub(settings, hooks, events, releases),
    async snapshot(source) {
      const made = await snapshot(source, folder.snapshots, settings.hostEnv.PATH);
      // Argo CD reads the snapshot as another user. The folders above it stay private.
      await chmod(join(folder.snapshots, basename(made.repoURL)), 0o755);
      return made;
    },
    async remove() {
      if (!existsSync(folder.root)) return { removed: [], leftovers: [] };
      return new (await import('./hub.ts')).KindHub(settings, () => undefined).remove();
    },
  };
}
