// The lab as a backend. Clients load this file, and none of the code that runs a lab.
import { existsSync } from 'node:fs';
import { snapshot } from '../../packaging/snapshot.ts';
import { systemFolders } from '../../system/programs.ts';
import { type Backend, LocalHubError } from '../backend.ts';
import { ensureImage } from '../images/assemble.ts';
import { isLocalImage } from '../images/names.ts';
import type { LabSettings } from '../settings.ts';
import { ensureTools } from '../tools/toolbox.ts';
import { LabFolder } from './folder.ts';
import { prerequisites } from './prerequisites.ts';
import { hubImages, nodeImages } from './registry/containerd.ts';
import { removeLab } from './removal.ts';

export function labBackend(settings: LabSettings): Backend {
  const folder = (): LabFolder => new LabFolder(settings.stateDir);
  return {
    type: 'local',
    removalMs: 90_000,
    exists: () => existsSync(settings.stateDir) && existsSync(folder().lab),
    resumable: () => undefined,
    async install(images, { progress, signal }) {
      const problems = prerequisites(settings);
      if (problems.length > 0) throw new LocalHubError(problems.join('\n'));
      await ensureTools(settings, progress, signal);
      for (const image of new Set([...images, ...nodeImages, ...hubImages].filter(isLocalImage)))
        await ensureImage({ settings, progress, signal }, image);
    },
    start: async (hooks, events) => new (await import('./lab.ts')).Lab(settings, folder(), hooks, events),
    snapshot: (source) => snapshot(source, folder().snapshots, systemFolders(settings.hostEnv).join(':')),
    remove: () => removeLab(settings, folder()),
  };
}
