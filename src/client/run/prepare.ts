// From a loaded project to the manifest that the hub gets.
import { comparisonKeys } from '../../api/comparison/comparison.ts';
import type { OperatorConfig } from '../../api/config/config.ts';
import { annotations } from '../../api/names.ts';
import { builtImagesIn, isBuiltImage } from '../../api/revision.ts';
import { experimentSpecOf, type RunManifest } from '../../api/run-manifest.ts';
import type { BuiltImages, ImageBuild } from '../../manifests/local/image-builds.ts';
import type { HubConnection } from '../hub.ts';
import type { LoadedProject } from '../loaded-project.ts';
import { type Session, settingsFor } from '../session.ts';

export async function buildImages(
  session: Session,
  builds: ImageBuild[],
  config: OperatorConfig,
): Promise<BuiltImages> {
  return builds.length > 0 ? (await import('../images/build.ts')).buildImages(session, builds, config) : new Map();
}

/** The manifest to send, once the hub has its local folders and the lab has the add-ons that it needs. */
export async function prepareManifest(
  session: Session,
  hub: HubConnection,
  project: LoadedProject,
  built: BuiltImages,
  { pauseAfter, failIf }: { pauseAfter?: 'deploy'; failIf?: string[] },
): Promise<RunManifest> {
  const { progress, signal } = session;
  const prepared = await project.prepare(hub.snapshot, built);
  const ownImages = builtImagesIn(experimentSpecOf(prepared).bundle).map((each) => each.built);
  const images = [...new Set([...project.images, ...ownImages.filter(isBuiltImage)])];
  if (hub.credentials) {
    const { buildNeededAddons } = await import('./needed-addons.ts');
    await buildNeededAddons({ settings: settingsFor(session), progress, signal }, prepared);
  }
  prepared.metadata.annotations = {
    ...prepared.metadata.annotations,
    ...hub.snapshots?.annotations(),
    ...(images.length > 0 && { [annotations.images]: images.join(',') }),
    ...(project.revision && { [annotations.revision]: JSON.stringify({ ...project.revision, images: undefined }) }),
    ...(pauseAfter && { [annotations.pauseAfter]: pauseAfter }),
    ...(failIf?.length && { [comparisonKeys.failIf]: JSON.stringify(failIf) }),
  };
  return prepared;
}
