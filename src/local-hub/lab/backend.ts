// The lab as a backend. Clients load this file, and none of the code that runs a lab.
import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { minute } from '../../api/duration.ts';
import { snapshot } from '../../packaging/snapshot.ts';
import { allSettledOrThrow } from '../../system/parallel.ts';
import { systemFolders } from '../../system/programs.ts';
import { type Backend, LocalHubError } from '../backend.ts';
import { ensureImage } from '../images/assemble.ts';
import { isLocalImage } from '../images/names.ts';
import { isRoot, rootlessLauncher } from '../rootless.ts';
import type { LabSettings } from '../settings.ts';
import { credentialsIn } from '../state.ts';
import { ensureTools } from '../tools/toolbox.ts';
import { LabFolder } from './folder.ts';
import { prerequisites } from './prerequisites.ts';
import { hubImages, nodeImages } from './registry/containerd.ts';
import { removeLab } from './removal.ts';

export function labBackend(settings: LabSettings): Backend {
  const folder = (): LabFolder => new LabFolder(settings.stateDir);
  return {
    type: 'local',
    removalMs: 10 * minute,
    exists: () => existsSync(settings.stateDir) && existsSync(folder().lab),
    resumable: () => undefined,
    async install(images, { progress, signal }) {
      const problems = prerequisites(settings);
      if (problems.length > 0) throw new LocalHubError(problems.join('\n'));
      const installer = { settings, progress, signal: AbortSignal.any(signal ? [signal] : []) };
      setMaxListeners(0, installer.signal);
      const wanted = [...new Set([...images, ...nodeImages, ...hubImages].filter(isLocalImage))];
      await allSettledOrThrow([
        ensureTools(settings, progress, signal),
        // The executor's image waits for Argo Workflows, and the others need not.
        ...wanted.filter((image) => !hubImages.includes(image)).map((image) => ensureImage(installer, image)),
      ]);
      for (const image of hubImages) await ensureImage(installer, image);
    },
    launcher: () => (isRoot() ? [] : rootlessLauncher()),
    credentialsFor(cluster) {
      const state = folder();
      const slot = state.slots().find((each) => state.cluster(each).read()?.name === cluster);
      return slot === undefined ? undefined : credentialsIn(state.kubeconfig(slot));
    },
    start: async (hooks, events) => new (await import('./lab.ts')).Lab(settings, folder(), hooks, events),
    snapshot: (source) => snapshot(source, folder().snapshots, systemFolders(settings.hostEnv).join(':')),
    remove: () => removeLab(settings, folder()),
  };
}
