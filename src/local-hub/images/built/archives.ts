// Image archives, into and out of the store of built images.
import { existsSync } from 'node:fs';
import { link, mkdir, mkdtemp, open, readFile, realpath, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { builtRegistry } from '../../../api/revision.ts';
import { type Installer, installOnce } from '../../tools/install-once.ts';
import { architecture, manifestType } from '../assemble.ts';
import { digestOf, digestOfFile } from '../layer.ts';
import { ImageStore, type Descriptor, type ImageManifest } from './store.ts';

type Index = { manifests: (Descriptor & { platform?: { architecture?: string } })[] };

/** The paths of an image's parts, within an unpacked archive. */
type Parts = { Config: string; Layers: string[] };

const layerType = 'application/vnd.oci.image.layer.v1.tar';

/** Takes in the one image of a file from `docker save`, or of an OCI archive. Gives its manifest's digest. */
export async function importArchive(store: ImageStore, archive: string): Promise<string> {
  const scratch = await realpath(await mkdtemp(join(store.folder, 'unpacking-')));
  async function take(path: string): Promise<Omit<Descriptor, 'mediaType'>> {
    const file = await realpath(join(scratch, path));
    if (!file.startsWith(scratch + sep)) throw new Error(`${path} is outside the archive`);
    const digest = await digestOfFile(file);
    if (!existsSync(store.blob(digest))) await link(file, store.blob(digest));
    return { digest, size: (await stat(file)).size };
  }
  try {
    await (await import('tar')).extract({ file: archive, cwd: scratch, preserveOwner: false });
    const parts = await partsIn(scratch);
    const config = { mediaType: 'application/vnd.oci.image.config.v1+json', ...(await take(parts.Config)) };
    const layers: Descriptor[] = [];
    for (const path of parts.Layers) {
      const layer = await take(path);
      layers.push({ mediaType: layerType + (await compressionOf(store.blob(layer.digest))), ...layer });
    }
    const manifest = Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType: manifestType, config, layers }));
    await writeFile(store.blob(digestOf(manifest)), manifest);
    return digestOf(manifest);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function partsIn(folder: string): Promise<Parts> {
  const read = async <T>(path: string): Promise<T> => JSON.parse(await readFile(join(folder, path), 'utf8')) as T;
  const only = <T>(images: T[]): T => {
    if (images[0] && images.length === 1) return images[0];
    throw new Error(`it holds ${images.length} images for this machine, and must hold one`);
  };
  if (existsSync(join(folder, 'manifest.json'))) return only(await read<Parts[]>('manifest.json'));
  if (!existsSync(join(folder, 'index.json'))) throw new Error('it is neither from "docker save" nor an OCI archive');
  const pathOf = ({ digest }: Descriptor): string => join('blobs', digest.replace(':', '/'));
  let found = await read<Index | ImageManifest>('index.json');
  while ('manifests' in found) {
    const fitting = found.manifests.filter(({ platform }) => (platform?.architecture ?? architecture) === architecture);
    found = await read(pathOf(only(fitting)));
  }
  return { Config: pathOf(found.config), Layers: found.layers.map(pathOf) };
}

/** `docker save` does not say how a layer is compressed. */
async function compressionOf(file: string): Promise<string> {
  const handle = await open(file);
  const { buffer } = await handle.read(Buffer.alloc(4)).finally(() => handle.close());
  const magic = buffer.toString('hex');
  return magic.startsWith('1f8b') ? '+gzip' : magic === '28b52ffd' ? '+zstd' : '';
}

/** A built image as an OCI archive, under which containerd knows the image by its digest. Gives the archive's path. */
export async function builtImageArchive(installer: Installer, image: string): Promise<string> {
  const store = new ImageStore(installer.settings);
  const digest = image.replace(/.*@/, '');
  const folder = join(store.folder, 'archives', image.slice(builtRegistry.length + 1).replace(/\W/g, '-'));
  await installOnce(installer, folder, async (staged, root) => {
    const { config, layers } = await store.manifest(digest);
    for (const each of new Set([digest, ...[config, ...layers].map((part) => part.digest)])) {
      const path = join(root, 'blobs', each.replace(':', '/'));
      await mkdir(dirname(path), { recursive: true });
      await link(store.blob(each), path);
    }
    const { size } = await stat(store.blob(digest));
    const manifests = [{ mediaType: manifestType, digest, size, annotations: { 'io.containerd.image.name': image } }];
    await writeFile(join(root, 'index.json'), JSON.stringify({ schemaVersion: 2, manifests }));
    await writeFile(join(root, 'oci-layout'), JSON.stringify({ imageLayoutVersion: '1.0.0' }));
    await mkdir(staged);
    await (
      await import('tar')
    ).create({ file: join(staged, 'image.tar'), cwd: root }, ['oci-layout', 'index.json', 'blobs']);
  });
  return join(folder, 'image.tar');
}
