import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execute } from '../../system/process.ts';
import { fingerprint, type Installer, installOnce } from '../tools/install-once.ts';

/** Raise this when a layer's recipe changes, so that cached layers are made again. */
const layerRevision = 1;

/** What a layer adds to its image's configuration: variables, and the version of each package in it. */
export type Contents = { env?: Record<string, string>; packages?: Record<string, string> };

export type Layer = Contents & { file: string; digest: string; size: number };

/**
 * A cached layer, made from what `fill` puts into `root`. It stays uncompressed: the pull never leaves the machine, and
 * gzip would take most of its time.
 */
export async function ensureLayer(
  installer: Installer,
  name: string,
  inputs: unknown,
  fill: (root: string, scratch: string) => Promise<Contents>,
): Promise<Layer> {
  const { settings, signal } = installer;
  const folder = join(settings.cacheDir, 'images/layers', `${name.slice(0, 60)}-${fingerprint(layerRevision, inputs)}`);
  await installOnce(installer, folder, async (staged, scratch) => {
    const root = join(scratch, 'root');
    await Promise.all([mkdir(root), mkdir(staged)]);
    const contents = await fill(root, scratch);
    const file = join(staged, 'layer.tar');
    // Whatever the user's umask, a pod's user must be able to read it.
    const ownership = ['--owner=0', '--group=0', '--numeric-owner', '--mode=a+rX'];
    const env = { PATH: settings.hostEnv.PATH };
    await execute(['tar', '--create', '--file', file, '--sort=name', ...ownership, '-C', root, '.'], {
      env,
      signal,
    });
    const record = { ...contents, digest: await digestOfFile(file), size: (await stat(file)).size };
    await writeFile(join(staged, 'layer.json'), JSON.stringify(record, null, 2));
  });
  const record = JSON.parse(await readFile(join(folder, 'layer.json'), 'utf8')) as Omit<Layer, 'file'>;
  return { ...record, file: join(folder, 'layer.tar') };
}

export function digestOf(bytes: Buffer): string {
  return `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
}

export async function digestOfFile(file: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(file, { highWaterMark: 2 ** 20 })) hash.update(chunk as Buffer);
  return `sha256:${hash.digest('hex')}`;
}
