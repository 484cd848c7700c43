import { chmod, copyFile, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { findProgram, InstallError, isProgram, pathFolders } from '../../system/programs.ts';
import type { LabSettings } from '../settings.ts';
import { download } from './download.ts';
import { fingerprint, type Installer, installOnce } from './install-once.ts';
import { micromambaRelease } from './pins.ts';

export function micromambaFolder({ cacheDir }: LabSettings): string {
  return join(cacheDir, 'tools', `micromamba-${fingerprint(micromambaRelease)}`);
}

/** The user's micromamba, or else the pinned one from its makers' release. */
export async function ensureMicromamba(installer: Installer, release = micromambaRelease): Promise<string> {
  const { hostEnv } = installer.settings;
  const found = findProgram('micromamba', pathFolders(hostEnv)) ?? [hostEnv.MAMBA_EXE ?? ''].find(isProgram);
  if (found) return found;
  const build = release.builds[`${process.platform}-${process.arch}`];
  if (!build) throw new InstallError('Petri installs its programs with micromamba. Install that, and put it on PATH.');
  const folder = await installOnce(installer, micromambaFolder(installer.settings), async (staged) => {
    const upstream = await (await import('../lab/registry/upstream.ts')).upstreamFor(installer);
    const url = new URL(`${release.url}/${build.file}`);
    const file = await download(installer, {
      title: 'micromamba',
      digest: `sha256:${build.sha256}`,
      request: (headers) => upstream.get(url, headers),
    });
    await mkdir(staged);
    await copyFile(file, join(staged, 'micromamba'));
    await chmod(join(staged, 'micromamba'), 0o755);
  });
  return join(folder, 'micromamba');
}
