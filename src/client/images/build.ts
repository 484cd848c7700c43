// Builds a run's images, before its hub starts, and puts them where its clusters can pull them.
import { join, resolve } from 'node:path';
import type { OperatorConfig } from '../../api/config/config.ts';
import { backendOf, chooseHub } from '../../local-hub/choice.ts';
import { importArchive } from '../../local-hub/images/built/archives.ts';
import { Buildah } from '../../local-hub/images/built/buildah.ts';
import type { Builder } from '../../local-hub/images/built/builder.ts';
import { EngineBuilder } from '../../local-hub/images/built/engine.ts';
import { ImageStore } from '../../local-hub/images/built/store.ts';
import { BadImageName } from '../../local-hub/images/names.ts';
import { kindHost } from '../../local-hub/kind/host.ts';
import { type Installer, withLock } from '../../local-hub/tools/install-once.ts';
import { withCheckout } from '../../manifests/local/git.ts';
import { type BuiltImages, type ImageBuild, missingFileOf } from '../../manifests/local/image-builds.ts';
import { findEngine } from '../../providers/kind/command.ts';
import { inputErrorOf } from '../../system/diagnostics.ts';
import { InputError, messageOf } from '../../system/errors.ts';
import { ProgramFailed } from '../../system/process.ts';
import { isRemote, type Session, settingsFor } from '../session.ts';
import { shortName, withBuildRequest } from './build-request.ts';

const shownLines = 60;

/** A build that fails is an InputError, with the builder's own output. */
export async function buildImages(
  session: Session,
  builds: ImageBuild[],
  { hub }: OperatorConfig,
): Promise<BuiltImages> {
  const settings = settingsFor(session);
  const isShared = isRemote(session);
  if (isShared && !hub.imageRegistry)
    throw new InputError(
      'This hub has no registry for the images that a run builds. Ask its admin to set hub.imageRegistry.',
    );
  let stage = 'Building images';
  const installer = { settings, signal: session.signal, progress: (text: string) => session.progress(stage, text) };
  const store = new ImageStore(settings);
  await store.create();
  const builder = builderFor(installer, store, isShared);

  return withLock(installer, store.folder, async () => {
    if (!backendOf(chooseHub(settings), settings).exists()) await store.prune();
    const built = new Map<ImageBuild, string>();
    for (const build of builds) {
      const name = shortName(build.image.name);
      session.progress((stage = `Building ${build.image.name}`));
      const digest = await buildOne(builder, store, build, isShared ? hub.imagePlatform : undefined).catch(
        (error: unknown) => Promise.reject(failureOf(build, error, settings.offline)),
      );
      built.set(build, await store.use(name, digest));
      if (!isShared) continue;
      const repository = `${hub.imageRegistry?.replace(/\/$/, '')}/${name}`;
      session.progress(`Pushing ${repository}`);
      built.set(build, `${repository}@${await builder.push(name, digest, repository)}`);
    }
    return built;
  });
}

/** The lab uses buildah, and a Kind hub the engine that it runs on. For a shared hub either will do. */
function builderFor(installer: Installer, store: ImageStore, isShared: boolean): Builder {
  const { settings, progress } = installer;
  const engine = isShared || chooseHub(settings) === 'kind' ? findEngine(settings.hostEnv) : undefined;
  if (engine)
    return new EngineBuilder(installer, store, engine, (image) => kindHost(settings, progress).imageArchive(image));
  if (process.platform !== 'linux') throw new InputError('Building an image needs docker or podman on PATH.');
  return new Buildah(installer, store);
}

async function buildOne(builder: Builder, store: ImageStore, build: ImageBuild, platform?: string): Promise<string> {
  const { image, folder, commit, place } = build;
  const refuse = (message: string): never => {
    throw inputErrorOf([{ ...place, message }]);
  };
  if (image.archive !== undefined)
    return importArchive(store, resolve(folder, image.archive)).catch((error: unknown) =>
      refuse(`${image.archive} cannot be used as an image: ${messageOf(error)}`),
    );
  const buildIn = (home: string): Promise<string> => {
    const missing = missingFileOf(image, home);
    if (missing) refuse(`${commit ? `in commit ${commit.commit.slice(0, 8)}, ` : ''}${missing.message}`);
    return withBuildRequest(image, home, (request) => builder.build({ ...request, platform }));
  };
  return commit ? withCheckout(commit, (root) => buildIn(join(root, folder))) : buildIn(folder);
}

function failureOf({ image, place, commit }: ImageBuild, error: unknown, offline: boolean): unknown {
  if (error instanceof BadImageName) return inputErrorOf([{ ...place, message: error.message }]);
  if (!(error instanceof ProgramFailed)) return error;
  const output = error.output.trimEnd().split('\n').slice(-shownLines);
  const advice =
    offline && /image not known/.test(error.output)
      ? ['Offline, a build starts only from petri.local images, and from those that an earlier build has pulled.']
      : [];
  const subject = `the image "${image.name}"${commit ? ` of commit ${commit.commit.slice(0, 8)}` : ''}`;
  const message = [`${subject} could not be built:`, ...output.map((line) => `  ${line}`), ...advice].join('\n');
  return inputErrorOf([{ ...place, message }]);
}
