import { link, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execute } from '../../system/process.ts';
import type { LabSettings } from '../settings.ts';
import { ensureArgoWorkflows } from '../tools/argo-workflows.ts';
import { ensureGoProgram } from '../tools/go.ts';
import { fingerprint, type Installer, installOnce, type Progress } from '../tools/install-once.ts';
import { k6Module, toxiproxyRelease } from '../tools/pins.ts';
import { ensureBusybox } from '../tools/toolbox.ts';
import { digestOf, type Layer } from './layer.ts';
import { recipeOf } from './names.ts';
import { condaLayer, debianLayer } from './package-layers.ts';
import { baseLayer, programLayer, runtimeLayer } from './system-layers.ts';

export const manifestType = 'application/vnd.oci.image.manifest.v1+json';

export const architecture = process.arch === 'arm64' ? 'arm64' : 'amd64';

export type Image = { manifest: Buffer; config: Buffer; layers: Layer[] };

// Waits, reaps orphans and ends on a signal, which is all that a pod's sandbox has to do.
const idleCommand = ['/bin/sh', '-c', 'trap exit TERM INT; while :; do sleep 86400 & wait; done'];
const imagePath = '/opt/conda/bin:/opt/conda/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** The image with this `petri.local/...` name. Its layers are made on first use, and cached. */
export async function ensureImage(installer: Installer, name: string): Promise<Image> {
  const { conda: packages, debian, argoexec, toxiproxy } = recipeOf(name);
  const k6 = architecture === 'arm64' ? packages.find((spec) => spec.startsWith('k6=')) : undefined;
  const conda = packages.filter((spec) => spec !== k6);
  const layers = [await baseLayer(installer, await ensureBusybox(installer))];
  if (packages.length > 0 || debian.length > 0 || argoexec) layers.push(await runtimeLayer(installer));
  if (argoexec) layers.push(await programLayer(installer, join(await ensureArgoWorkflows(installer), 'argoexec')));
  const { settings, progress, signal } = installer;
  if (toxiproxy)
    layers.push(await programLayer(installer, await ensureGoProgram(settings, toxiproxyRelease, progress, signal)));
  if (k6) {
    const module = { ...k6Module, version: k6.replace('k6=', 'v') };
    layers.push(await programLayer(installer, await ensureGoProgram(settings, module, progress, signal)));
  }
  if (debian.length > 0) layers.push(await debianLayer(installer, debian));
  if (conda.length > 0) layers.push(await condaLayer(installer, conda));
  const config = configOf(layers);
  const manifest = json({
    schemaVersion: 2,
    mediaType: manifestType,
    config: { mediaType: 'application/vnd.oci.image.config.v1+json', digest: digestOf(config), size: config.length },
    layers: layers.map(({ digest, size }) => ({ mediaType: 'application/vnd.oci.image.layer.v1.tar', digest, size })),
  });
  return { manifest, config, layers };
}

function configOf(layers: Layer[]): Buffer {
  const env = [
    ['PATH', imagePath],
    ['K6_NO_USAGE_REPORT', 'true'],
    ['MINIO_UPDATE', 'off'],
    ...layers.flatMap((layer) => Object.entries(layer.env ?? {})),
  ];
  const packages = layers.flatMap((layer) => Object.entries(layer.packages ?? {}));
  return json({
    architecture,
    os: 'linux',
    config: {
      Env: env.map((pair) => pair.join('=')),
      Cmd: idleCommand,
      Labels: Object.fromEntries(packages.map(([name, version]) => [`local.petri.package.${name}`, version])),
    },
    // buildah caches no step on top of an image without a history.
    history: layers.map(() => ({ created: '2000-01-01T00:00:00Z', created_by: 'petri' })),
    rootfs: { type: 'layers', diff_ids: layers.map(({ digest }) => digest) },
  });
}

function json(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value));
}

/** Writes the image as a cached archive for `kind load image-archive` or `docker load`, and returns its path. */
export async function saveImageArchive(
  settings: LabSettings,
  name: string,
  progress: Progress,
  signal?: AbortSignal,
): Promise<string> {
  const installer = { settings, progress, signal };
  const { config, layers } = await ensureImage(installer, name);
  const tagged = name.includes(':') ? name : `${name}:latest`;
  const folder = join(settings.cacheDir, 'images/archives', fingerprint(tagged, digestOf(config)));
  await installOnce(installer, folder, async (staged, scratch) => {
    const root = join(scratch, 'root');
    await Promise.all([mkdir(root), mkdir(staged)]);
    await Promise.all(layers.map(({ file }, index) => link(file, join(root, `${index}.tar`))));
    const entry = { Config: 'config.json', RepoTags: [tagged], Layers: layers.map((_, index) => `${index}.tar`) };
    await writeFile(join(root, entry.Config), config);
    await writeFile(join(root, 'manifest.json'), json([entry]));
    const args = [
      '--create',
      '--file',
      join(staged, 'image.tar'),
      '-C',
      root,
      'manifest.json',
      entry.Config,
      ...entry.Layers,
    ];
    await execute(['tar', ...args], { env: { PATH: settings.hostEnv.PATH }, signal });
  });
  return join(folder, 'image.tar');
}
