import { isBuiltImage } from '../../api/revision.ts';
import { kindRelease } from '../../providers/kind/command.ts';
import type { KindHost } from '../../providers/kind/provider.ts';
import { executeBriefly } from '../../system/process.ts';
import { findProgram, pathFolders } from '../../system/programs.ts';
import { saveImageArchive } from '../images/assemble.ts';
import { builtImageArchive } from '../images/built/archives.ts';
import type { LabSettings } from '../settings.ts';
import { hasApt } from '../tools/debian.ts';
import { atLeast, ensureGoProgram } from '../tools/go.ts';
import type { Progress } from '../tools/install-once.ts';
import { buildImageArchive } from './engine-images.ts';
import { KindFolder } from './folder.ts';

/**
 * What the `kind` provider needs from this machine. `type` is what manifests call these clusters: on a Kind hub,
 * those of type `local` are Kind's too.
 */
export function kindHost(settings: LabSettings, progress: Progress, type: 'kind' | 'local' = 'kind'): KindHost {
  return {
    // Not in the lab's own folder: Kind's containers outlive a lab that dies, and so must the record of them.
    folder: new KindFolder(settings).clusters(type),
    program: async () => (await usersKind(settings)) ?? ensureGoProgram(settings, kindRelease, progress),
    // Assembling an image takes Debian's programs. Any other system has its container engine build it.
    imageArchive: (image) =>
      isBuiltImage(image)
        ? builtImageArchive({ settings, progress }, image)
        : (hasApt(settings) ? saveImageArchive : buildImageArchive)(settings, image, progress),
  };
}

/** The user's `kind`, unless it is older than the pinned one, whose Kubernetes is the first to run loaded images untagged. */
export async function usersKind({ hostEnv }: LabSettings): Promise<string | undefined> {
  const program = findProgram('kind', pathFolders(hostEnv));
  const said = program && (await executeBriefly([program, 'version'], { env: hostEnv }).catch(() => ''));
  return atLeast(/v(\d[\d.]*)/.exec(said ?? '')?.[1] ?? '0', kindRelease.version.slice(1)) ? program : undefined;
}
