// `petri.local/...` images on a machine that cannot assemble them itself, such as a Mac.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findEngine } from '../../providers/kind/command.ts';
import { execute } from '../../system/process.ts';
import { InstallError } from '../../system/programs.ts';
import { type Recipe, recipeOf } from '../images/names.ts';
import type { LabSettings } from '../settings.ts';
import { fingerprint, installOnce, type Progress } from '../tools/install-once.ts';

const base = 'docker.io/mambaorg/micromamba:2.3.2-debian12-slim';

/** `recipeOf` lets through only names that are one word to a shell. */
function dockerfileOf({ conda, debian }: Recipe): string {
  const apt = `apt-get update && apt-get install -y --no-install-recommends ${['busybox-static', ...debian].join(' ')}`;
  return [
    `FROM ${base}`,
    'USER root',
    `RUN ${apt} && mkdir /busybox && busybox --install -s /busybox`,
    ...(conda.length > 0
      ? [
          `RUN micromamba install -y -n base --override-channels -c conda-forge ${conda.join(' ')} && micromamba clean -ay`,
        ]
      : []),
    'ENV PATH=/opt/conda/bin:/opt/conda/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/busybox',
    'ENV K6_NO_USAGE_REPORT=true MINIO_UPDATE=off',
    'WORKDIR /',
    'ENTRYPOINT []',
    'CMD ["sleep", "infinity"]\n',
  ].join('\n');
}

export async function buildImageArchive(settings: LabSettings, image: string, progress: Progress): Promise<string> {
  const dockerfile = dockerfileOf(recipeOf(image));
  const folder = join(settings.cacheDir, 'images/archives', fingerprint(image, dockerfile));
  await installOnce({ settings, progress }, folder, async (staged, scratch) => {
    const env = settings.hostEnv;
    const engine = findEngine(env);
    if (!engine) throw new InstallError(`Building ${image} needs docker or podman on PATH.`);
    progress(`Building ${image} with ${engine}, once`);
    await mkdir(staged);
    await writeFile(join(scratch, 'Dockerfile'), dockerfile);
    await execute([engine, 'build', '--tag', image, scratch], { env });
    await execute([engine, 'save', '--output', join(staged, 'image.tar'), image], { env });
    await execute([engine, 'rmi', image], { env });
  });
  return join(folder, 'image.tar');
}
