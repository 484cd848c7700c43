import { delimiter } from 'node:path';
import { kindRelease } from '../../clusters/kind/command.ts';
import type { KindHost } from '../../clusters/kind/provider.ts';
import { saveImageArchive } from '../images/assemble.ts';
import type { LabSettings } from '../settings.ts';
import { ensureGoProgram } from '../tools/go.ts';
import type { Progress } from '../tools/install-once.ts';
import { findProgram } from '../tools/programs.ts';

/** What the `kind` provider needs from this machine. The user's own `kind` is used where there is one. */
export function kindHost(settings: LabSettings, progress: Progress): KindHost {
  const folders = (settings.hostEnv.PATH ?? '').split(delimiter).filter(Boolean);
  return {
    // Beside the lab's folder and not in it: Kind's containers outlive a lab, and so must the record of them.
    folder: `${settings.stateDir}-kind`,
    program: async () => findProgram('kind', folders) ?? ensureGoProgram(settings, kindRelease, progress),
    imageArchive: (image) => saveImageArchive(settings, image, progress),
  };
}
