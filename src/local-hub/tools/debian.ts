import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Environment } from '../../system/environment.ts';
import { execute, ProgramFailed } from '../../system/process.ts';
import { findProgram, InstallError, systemFolders } from '../../system/programs.ts';
import type { LabSettings } from '../settings.ts';
import { fingerprint, type Installer, installOnce, type Progress, withLock } from './install-once.ts';

export type DebianRequest = {
  packages: readonly string[];
  /** Which of the dependencies that are not installed come along. */
  wanted: (dependency: string) => boolean;
  /** Resolve as if just these were installed, rather than what this machine has. */
  assumeInstalled?: readonly string[];
};

export function hasApt({ hostEnv }: LabSettings): boolean {
  return ['apt-get', 'dpkg-deb'].every((name) => findProgram(name, systemFolders(hostEnv)));
}

/** Where programs and libraries lie in a folder of unpacked packages. */
export function debianLayout(root: string): { programs: string[]; libraries: string[] } {
  const triplet = `${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}-linux-gnu`;
  const within = (folders: string[]): string[] => folders.map((folder) => join(root, folder)).filter(existsSync);
  return {
    programs: within(['usr/sbin', 'usr/bin', 'sbin', 'bin']),
    libraries: within([`usr/lib/${triplet}`, `lib/${triplet}`]),
  };
}

export function debianFolder({ cacheDir }: LabSettings, packages: readonly string[]): string {
  return join(cacheDir, 'tools', `debian-${fingerprint(packages.toSorted())}`);
}

/**
 * Unpacks Debian packages, and the libraries that this machine lacks for them, into the cache. Nothing is installed
 * on the machine, and no package's script runs. Returns the folder; see `debianLayout`.
 */
export function ensureDebianPackages(
  settings: LabSettings,
  packages: readonly string[],
  progress: Progress,
  signal?: AbortSignal,
): Promise<string> {
  const installer = { settings, progress, signal };
  return installOnce(installer, debianFolder(settings, packages), async (staged, scratch) => {
    progress(`Unpacking from Debian's packages, once: ${packages.join(', ')}`);
    await unpackDebianPackages(installer, { packages, wanted: (name) => /^z?lib/.test(name) }, staged, scratch);
  });
}

/** Returns the versions that were unpacked into `root`, by package. */
export async function unpackDebianPackages(
  installer: Installer,
  request: DebianRequest,
  root: string,
  scratch: string,
): Promise<Record<string, string>> {
  const { settings, signal } = installer;
  if (!hasApt(settings)) {
    throw new InstallError(
      `Petri needs ${request.packages.join(', ')}, and can fetch them itself only where there is apt. ` +
        "Install them with this system's package manager.",
    );
  }
  const downloads = join(scratch, 'debs');
  await mkdir(downloads, { recursive: true });
  await mkdir(root, { recursive: true });
  const home = join(settings.cacheDir, 'apt');
  await withLock(installer, home, () => downloadWithFreshLists(installer, home, request, downloads));
  const versions: Record<string, string> = {};
  for (const file of (await readdir(downloads)).filter((name) => name.endsWith('.deb')).sort()) {
    await execute(['dpkg-deb', '--extract', join(downloads, file), root], { env: aptEnv(settings), signal });
    const [name = '', version = ''] = file.split('_');
    versions[name] = decodeURIComponent(version);
  }
  return versions;
}

function aptEnv({ hostEnv }: LabSettings): Environment {
  return { ...hostEnv, PATH: systemFolders(hostEnv).join(':'), LC_ALL: 'C' };
}

type Apt = (...args: string[]) => Promise<string>;

async function downloadWithFreshLists(
  installer: Installer,
  home: string,
  request: DebianRequest,
  cwd: string,
): Promise<void> {
  const config = await writeAptConfig(home);
  const options = { env: aptEnv(installer.settings), cwd, signal: installer.signal };
  const apt: Apt = (...args) => execute(['apt-get', '--quiet', '--config-file', config, ...args], options);
  const updated = join(home, 'updated');
  if (existsSync(updated)) {
    try {
      return await download(apt, request, cwd);
    } catch (error) {
      // Old lists name versions that the archive has dropped.
      if (!(error instanceof ProgramFailed)) throw error;
      await rm(updated);
    }
  }
  // One broken third-party source fails the update, but need not fail the download.
  const failure = await apt('update').then(
    () => undefined,
    (error: unknown) => error,
  );
  await writeFile(updated, '');
  await download(apt, request, cwd).catch((error: unknown) => Promise.reject(failure ?? error));
}

async function download(apt: Apt, { packages, wanted, assumeInstalled }: DebianRequest, folder: string): Promise<void> {
  const options = ['--simulate', '--no-install-recommends'];
  if (assumeInstalled) {
    const status = join(folder, 'status');
    const stanza = (name: string): string =>
      `Package: ${name}\nStatus: install ok installed\nArchitecture: all\nMulti-Arch: foreign\nVersion: 99:0\n`;
    await writeFile(status, assumeInstalled.map(stanza).join('\n'));
    options.push('--option', `Dir::State::status=${status}`, '--option', 'Dir::Cache::pkgcache=');
  }
  const plan = await apt('install', ...options, '--', ...packages);
  const dependencies = [...plan.matchAll(/^Inst (\S+)/gm)].map((match) => match[1] ?? '').filter(wanted);
  await apt('download', '--', ...new Set([...packages, ...dependencies]));
}

/** The machine's own sources and proxy, with private lists, and without the hooks that write to the machine. */
async function writeAptConfig(home: string): Promise<string> {
  await mkdir(join(home, 'lists/partial'), { recursive: true });
  await mkdir(join(home, 'cache/archives/partial'), { recursive: true });
  const file = join(home, 'apt.conf');
  const lines = [
    `Dir::State::Lists "${home}/lists";`,
    `Dir::Cache "${home}/cache";`,
    'Dir::Cache::pkgcache "pkgcache.bin";',
    'Dir::Cache::srcpkgcache "srcpkgcache.bin";',
    'Debug::NoLocking "true";',
    // apt's unprivileged user cannot reach a cache under root's home.
    'APT::Sandbox::User "root";',
    // Otherwise a name that is no package is tried as a regular expression.
    'APT::Cmd::Pattern-Only "true";',
    'Acquire::Languages "none";',
    '#clear Acquire::IndexTargets::deb::DEP-11;',
    '#clear APT::Update::Pre-Invoke;',
    '#clear APT::Update::Post-Invoke;',
    '#clear APT::Update::Post-Invoke-Success;',
  ];
  await writeFile(file, `${lines.join('\n')}\n`);
  return file;
}
