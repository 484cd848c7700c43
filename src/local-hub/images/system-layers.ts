import { existsSync, statSync } from 'node:fs';
import { chmod, cp, mkdir, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { execute } from '../../system/process.ts';
import { InstallError } from '../../system/programs.ts';
import type { Installer } from '../tools/install-once.ts';
import { systemCaFile } from '../trust.ts';
import { ensureLayer, type Layer } from './layer.ts';

const etcFiles = {
  passwd: [
    'root:x:0:0:root:/root:/bin/sh',
    'petri:x:1000:1000:petri:/home/petri:/bin/sh',
    'nobody:x:65534:65534:nobody:/tmp:/bin/false',
  ],
  // Programs drop to either name, depending on the distribution that they were built on.
  group: ['root:x:0:', 'petri:x:1000:', 'nobody:x:65534:', 'nogroup:x:65534:'],
  'nsswitch.conf': ['passwd: files', 'group: files', 'hosts: files dns'],
};

const glibcLibraries = [
  'libc.so.6',
  'libm.so.6',
  'libdl.so.2',
  'libpthread.so.0',
  'librt.so.1',
  'libresolv.so.2',
  'libutil.so.1',
];
const glibcExtras = ['libanl.so.1', 'libmvec.so.1', 'libnsl.so.1', 'libnss_dns.so.2', 'libnss_files.so.2'];
const caBundle = '/etc/ssl/certs/ca-certificates.crt';

function identities(files: string[]): unknown {
  return files.map((file) => [file, statSync(file).size, statSync(file).mtimeMs]);
}

/** Busybox, users and the usual folders: the first layer of every image. */
export function baseLayer(installer: Installer, busybox: string): Promise<Layer> {
  return ensureLayer(installer, 'base', identities([busybox]), async (root) => {
    for (const folder of ['bin', 'etc', 'home/petri', 'root', 'run', 'tmp', 'usr/bin', 'var/log', 'var/tmp']) {
      await mkdir(join(root, folder), { recursive: true });
    }
    for (const folder of ['home/petri', 'tmp', 'var/tmp']) await chmod(join(root, folder), 0o1777);
    await cp(busybox, join(root, 'bin/busybox'), { dereference: true });
    const applets = (await execute([busybox, '--list'], { env: {} })).split('\n');
    for (const applet of applets)
      if (applet && applet !== 'busybox') await symlink('busybox', join(root, 'bin', applet));
    await symlink('/bin/busybox', join(root, 'usr/bin/env'));
    await symlink('/run', join(root, 'var/run'));
    for (const [name, lines] of Object.entries(etcFiles))
      await writeFile(join(root, 'etc', name), `${lines.join('\n')}\n`);
    return {};
  });
}

/** The host's C library, locale and CAs. conda-forge has no glibc, and even its Go programs ask for the loader. */
export function runtimeLayer(installer: Installer): Promise<Layer> {
  const arm = process.arch === 'arm64';
  const loader = arm ? '/lib/ld-linux-aarch64.so.1' : '/lib64/ld-linux-x86-64.so.2';
  const folder = [`/lib/${arm ? 'aarch64' : 'x86_64'}-linux-gnu`, '/lib64', '/usr/lib'].find((candidate) =>
    existsSync(join(candidate, 'libc.so.6')),
  );
  if (!folder || !existsSync(loader)) throw new InstallError('petri.local images need a Linux host with glibc.');
  const libraries = [...glibcLibraries, ...glibcExtras].map((name) => join(folder, name));
  const files = [loader, ...libraries, '/usr/lib/locale/C.utf8'].filter(existsSync);
  const cas = systemCaFile(installer.settings.hostEnv);
  return ensureLayer(installer, 'runtime', identities([...files, ...(cas ? [cas] : [])]), async (root) => {
    for (const file of files) await copyInto(root, file, file);
    if (cas) await copyInto(root, cas, caBundle);
    return { env: { LANG: 'C.UTF-8', SSL_CERT_FILE: caBundle } };
  });
}

/** One statically linked program, in /usr/bin. */
export function programLayer(installer: Installer, program: string): Promise<Layer> {
  return ensureLayer(installer, basename(program), identities([program]), async (root) => {
    await copyInto(root, program, `/usr/bin/${basename(program)}`);
    return {};
  });
}

async function copyInto(root: string, source: string, path: string): Promise<void> {
  await mkdir(join(root, dirname(path)), { recursive: true });
  await cp(source, join(root, path), { dereference: true, recursive: true });
}
