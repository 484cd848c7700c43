import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execute } from '../../system/process.ts';
import { findProgram, InstallError, isProgram, systemFolders } from '../../system/programs.ts';
import type { LabSettings } from '../settings.ts';
import { fingerprint, type Installer, installOnce, withLock } from './install-once.ts';

export function requireMicromamba({ hostEnv }: LabSettings): string {
  const own = hostEnv.MAMBA_EXE;
  const found = findProgram('micromamba', systemFolders(hostEnv)) ?? (own && isProgram(own) ? own : undefined);
  if (found) return found;
  throw new InstallError(
    'Petri installs its programs with micromamba, which is not on PATH. Install it ' +
      '(https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html) and run this again.',
  );
}

/** Installs conda-forge packages at `prefix`, made to work once they are moved to `finalPrefix`. */
export async function createCondaPrefix(
  installer: Installer,
  specs: readonly string[],
  prefix: string,
  finalPrefix: string,
): Promise<void> {
  const { settings, signal } = installer;
  const micromamba = requireMicromamba(settings);
  const root = join(settings.cacheDir, 'conda-packages');
  const env = {
    ...settings.hostEnv,
    MAMBA_ROOT_PREFIX: root,
    CONDA_PKGS_DIRS: join(root, 'pkgs'),
    // micromamba lists every prefix that it makes in ~/.conda. So it gets a home of its own, and the user's settings.
    HOME: root,
    MAMBARC: settings.hostEnv.MAMBARC ?? userFile(settings, '.mambarc'),
    CONDARC: settings.hostEnv.CONDARC ?? userFile(settings, '.condarc'),
  };
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  const args = ['create', '--yes', ...channel, '--prefix', prefix, '--relocate-prefix', finalPrefix];
  // Two micromambas that unpack the same package corrupt each other's copy.
  await withLock(installer, root, () => execute([micromamba, ...args, ...specs], { env, signal }));
}

function userFile({ hostEnv }: LabSettings, name: string): string | undefined {
  const file = join(hostEnv.HOME ?? '/', name);
  return existsSync(file) ? file : undefined;
}

export function condaFolder(settings: LabSettings, name: string, specs: readonly string[]): string {
  return join(settings.cacheDir, 'tools', `${name}-${fingerprint(specs)}`);
}

/** A cached conda prefix with these `package=version` specs. Its programs are in `bin/`. */
export function ensureCondaPackages(installer: Installer, name: string, specs: readonly string[]): Promise<string> {
  const folder = condaFolder(installer.settings, name, specs);
  return installOnce(installer, folder, async (staged) => {
    requireMicromamba(installer.settings);
    installer.progress(`Installing from conda-forge, once: ${specs.map((spec) => spec.split('=')[0]).join(', ')}`);
    await createCondaPrefix(installer, specs, staged, folder);
  });
}
