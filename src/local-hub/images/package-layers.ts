import { existsSync } from 'node:fs';
import { chmod, mkdir, readdir, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { didYouMean } from '../../api/problems.ts';
import { ProgramFailed } from '../../system/process.ts';
import { createCondaPrefix } from '../tools/conda.ts';
import { unpackDebianPackages } from '../tools/debian.ts';
import type { Installer } from '../tools/install-once.ts';
import { imagePackages } from '../tools/pins.ts';
import { ensureLayer, type Layer } from './layer.ts';
import { BadImageName } from './names.ts';

const condaPrefix = '/opt/conda';
const documentation = ['share/doc', 'share/man', 'share/info', 'share/gtk-doc', 'share/locale', 'share/lintian'];
const forCompilers = [
  'include',
  'lib/pkgconfig',
  'lib/cmake',
  'lib/jvm/include',
  'lib/jvm/jmods',
  'lib/jvm/lib/src.zip',
];

/** Two thirds of Debian's Prometheus with its dependencies, and read by nothing. */
const timeZoneSources = 'share/javascript/moment-timezone/data/unpacked';

/** The runtime layer has glibc, busybox stands in for the shell tools, and no install script will run. */
const assumedInImage = [
  'libc6',
  'libc-bin',
  'adduser',
  'passwd',
  'debconf',
  'dpkg',
  'ucf',
  'init-system-helpers',
  'lsb-base',
  'sysvinit-utils',
  'systemd',
  'ca-certificates',
];

/** Names that people guess, and the package that has the program. */
const knownAs = new Map([
  ['kubectl', 'kubernetes-client'],
  ['helm', 'kubernetes-helm'],
  ['redis', 'redis-server'],
  ['valkey', 'valkey-server'],
  ['postgres', 'postgresql'],
  ['psql', 'postgresql'],
  ['pgbench', 'postgresql'],
  ['haproxy', 'deb-haproxy'],
  ['alertmanager', 'deb-prometheus-alertmanager'],
  ['victoria-metrics', 'deb-victoria-metrics'],
]);

export function condaLayer(installer: Installer, specs: string[]): Promise<Layer> {
  const names = specs.map((spec) => spec.split('=')[0]);
  return ensureLayer(installer, names.join('+'), specs, async (root) => {
    installer.progress(`Assembling an image with ${names.join(', ')} from conda-forge, once`);
    const prefix = join(root, condaPrefix);
    await createCondaPrefix(installer, specs, prefix, condaPrefix).catch((error: unknown) => {
      throw unknownCondaPackage(error) ?? error;
    });
    const packages = await condaVersions(prefix);
    for (const path of [...documentation, ...forCompilers, 'man', 'conda-meta']) await remove(join(prefix, path));
    await openUp(prefix);
    if (existsSync(join(prefix, 'bin/bash'))) {
      await mkdir(join(root, 'bin'));
      await symlink(`${condaPrefix}/bin/bash`, join(root, 'bin/bash'));
    }
    const java = existsSync(join(prefix, 'lib/jvm'));
    return { packages, env: { CONDA_PREFIX: condaPrefix, ...(java && { JAVA_HOME: `${condaPrefix}/lib/jvm` }) } };
  });
}

export function debianLayer(installer: Installer, names: string[]): Promise<Layer> {
  return ensureLayer(installer, `deb-${names.join('+')}`, names, async (root, scratch) => {
    installer.progress(`Assembling an image with ${names.join(', ')} from Debian, once`);
    const assumeInstalled = assumedInImage.filter((name) => !names.includes(name));
    const request = { packages: names, wanted: (): boolean => true, assumeInstalled };
    const versions = await unpackDebianPackages(installer, request, root, scratch).catch((error: unknown) => {
      const unknown = /Unable to locate package (\S+)|Package '(\S+)' has no installation candidate/;
      const match = error instanceof ProgramFailed ? unknown.exec(error.output) : null;
      throw match ? new BadImageName(`Debian has no package named ${match[1] ?? match[2]}`) : error;
    });
    for (const path of [...documentation, 'include', timeZoneSources]) await remove(join(root, 'usr', path));
    return {
      packages: Object.fromEntries(Object.entries(versions).map(([name, version]) => [`deb-${name}`, version])),
    };
  });
}

function unknownCondaPackage(error: unknown): BadImageName | undefined {
  if (!(error instanceof ProgramFailed)) return undefined;
  const [, name, version] = /([\w.-]+)(?: =+([\w.]*\w|\*)\S*)?(?: \*)? does not exist/.exec(error.output) ?? [];
  if (!name) return undefined;
  if (version && version !== '*') return new BadImageName(`conda-forge has no version ${version} of ${name}`);
  const known = knownAs.get(name);
  const guess = known ? ` Did you mean "${known}"?` : didYouMean(name, Object.keys(imagePackages));
  const advice = guess || ` Check its spelling, or try Debian's: deb-${name}`;
  return new BadImageName(`conda-forge has no package named ${name}.${advice}`);
}

async function condaVersions(prefix: string): Promise<Record<string, string>> {
  const records = (await readdir(join(prefix, 'conda-meta'))).map((file) => /^(.+)-([^-]+)-[^-]+\.json$/.exec(file));
  return Object.fromEntries(records.flatMap((match) => (match?.[1] && match[2] ? [[match[1], match[2]]] : [])));
}

/** Drops static libraries, and lets any user write to every folder: servers keep logs and plugins beside themselves. */
async function openUp(folder: string): Promise<void> {
  await chmod(folder, 0o777);
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await openUp(join(folder, entry.name));
    else if (entry.name.endsWith('.a')) await rm(join(folder, entry.name));
  }
}

function remove(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true });
}
