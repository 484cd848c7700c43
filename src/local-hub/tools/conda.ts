import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execute } from '../../system/process.ts';
import type { LabSettings } from '../settings.ts';
import { fingerprint, type Installer, installOnce, withLock } from './install-once.ts';
import { ensureMicromamba } from './micromamba.ts';

/** Installs conda-forge packages at `prefix`, made to work once they are moved to `finalPrefix`. */
export async function createCondaPrefix(
  installer: Installer,
  specs: readonly string[],
  prefix: string,
  finalPrefix: string,
): Promise<void> {
  const { settings, signal } = installer;
  const micromamba = await ensureMicromamba(installer);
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
  let [planned, linked] = [0, 0];
  function onLine(line: string): void {
    if (/^\s+\+ /.test(line)) planned++;
    const fetched = /^([a-z][-\w.]*)\s+(\d[\d.]*\s?MB) @/.exec(line);
    if (fetched) installer.progress(`Downloaded ${fetched[1]}, ${fetched[2]}`);
    if (line.startsWith('Linking ') && ++linked % 10 === 0)
      installer.progress(`Installed ${linked} of ${planned} packages`);
  }
  // Two micromambas that unpack the same package corrupt each other's copy.
  await withLock(installer, root, () => execute([micromamba, ...args, ...specs], { env, signal, onLine }));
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
    installer.progress(`Installing from conda-forge, once: ${specs.map((spec) => spec.split('=')[0]).join(', ')}`);
    await createCondaPrefix(installer, specs, staged, folder);
  });
}
