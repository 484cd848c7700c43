import { join } from 'node:path';
import { isBuiltImage } from '../../api/revision.ts';
import { kindRelease } from '../../providers/kind/command.ts';
import type { KindHost } from '../../providers/kind/provider.ts';
import { findProgram, pathFolders } from '../../system/programs.ts';
import { saveImageArchive } from '../images/assemble.ts';
import { builtImageArchive } from '../images/built/archives.ts';
import type { LabSettings } from '../settings.ts';
import { hasApt } from '../tools/debian.ts';
import { ensureGoProgram } from '../tools/go.ts';
import type { Progress } from '../tools/install-once.ts';
import { buildImageArchive } from './engine-images.ts';

/**
 * What the `kind` provider needs from this machine. The user's own `kind` is used where there is one. `type` is
 * what manifests call these clusters: on a Kind hub, those of type `local` are Kind's too.
 */
export function kindHost(settings: LabSettings, progress: Progress, type: 'kind' | 'local' = 'kind'): KindHost {
  const folders = pathFolders(settings.hostEnv);
  return {
    // Not in the lab's own folder: Kind's containers outlive a lab that dies, and so must the record of them.
    folder: join(settings.stateDir, 'kind', `${type}-clusters`),
    program: async () => findProgram('kind', folders) ?? ensureGoProgram(settings, kindRelease, progress),
    // Assembling an image takes Debian's programs. Any other system has its container engine build it.
    imageArchive: (image) =>
      isBuiltImage(image)
        ? builtImageArchive({ settings, progress }, image)
        : (hasApt(settings) ? saveImageArchive : buildImageArchive)(settings, image, progress),
  };
}
