// Takes one program out of an image in a registry.
import { chmod, mkdir, rename } from 'node:fs/promises';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { InstallError } from '../../system/programs.ts';
import { architecture } from '../images/assemble.ts';
import { isDigest } from '../lab/registry/content.ts';
import type { Upstream } from '../lab/registry/upstream.ts';
import { download } from './download.ts';
import type { Installer } from './install-once.ts';

type Descriptor = { digest: string; platform?: { os?: string; architecture?: string } };

export type ReleaseImage = { host: string; repository: string; layers: Descriptor[] };

/** `name` is `HOST/PATH`. Rejects where the registry cannot be reached, or has no such image for this machine. */
export async function findImage(upstream: Upstream, name: string, tag: string): Promise<ReleaseImage> {
  const [host = '', ...path] = name.split('/');
  const repository = path.join('/');
  const read = async (reference: string): Promise<{ manifests?: Descriptor[]; layers?: Descriptor[] }> =>
    Object(await json(await upstream.request('GET', { host, repository, kind: 'manifests', reference })));
  const top = await read(tag);
  const own = top.manifests?.find(({ platform }) => platform?.os === 'linux' && platform.architecture === architecture);
  const { layers } = own ? await read(own.digest) : top;
  if (!layers?.every(({ digest }) => isDigest(digest)))
    throw new Error(`${name}:${tag} has no image for linux/${architecture}`);
  return { host, repository, layers };
}

/** Puts the image's `/bin/PROGRAM` into the folder `into`. Layers are fetched from the top, and only until one has it. */
export async function extractProgram(
  installer: Installer,
  upstream: Upstream,
  { host, repository, layers }: ReleaseImage,
  { program, into, scratch }: { program: string; into: string; scratch: string },
): Promise<void> {
  const cwd = join(scratch, program);
  await mkdir(cwd);
  const paths = [`bin/${program}`, `usr/bin/${program}`];
  for (const { digest } of layers.toReversed()) {
    const request = (headers: Record<string, string>): ReturnType<Upstream['request']> =>
      upstream.request('GET', { host, repository, kind: 'blobs', reference: digest }, headers);
    const file = await download(installer, { title: program, digest, request });
    const filter = (path: string, entry: object): boolean =>
      paths.includes(path.replace(/^\.?\//, '')) && 'type' in entry && entry.type === 'File';
    await (await import('tar')).extract({ file, cwd, filter, preserveOwner: false });
    const found = paths.map((path) => join(cwd, path)).find(existsSync);
    if (!found) continue;
    await chmod(found, 0o755);
    return rename(found, join(into, program));
  }
  throw new InstallError(`${host}/${repository} has no program ${program}.`);
}
