import { type Comparison, comparisonKeys } from '../../api/comparison/comparison.ts';
import { trialsAtOnce } from '../../api/comparison/design.ts';
import type { OperatorConfig } from '../../api/config/config.ts';
import { type Experiment, timeoutOf } from '../../api/experiment/experiment.ts';
import { annotations } from '../../api/names.ts';
import { builtImagesIn, isBuiltImage } from '../../api/revision.ts';
import { experimentSpecOf, type RunManifest } from '../../api/run-manifest.ts';
import { Kube } from '../../kube/client.ts';
import type { BuiltImages, ImageBuild } from '../../manifests/local/image-builds.ts';
import { InputError, LeftoverError } from '../../system/errors.ts';
import { type HubConnection, startHub, withHubContext } from '../hub.ts';
import type { LoadedProject } from '../loaded-project.ts';
import { checkDestination } from '../results/run-saver.ts';
import { readSecrets, sendSecrets } from '../secrets/workflow-secrets.ts';
import { type Session, settingsFor } from '../session.ts';
import { gateRules } from './comparison-gate.ts';
import {
  type FinishedComparison,
  type FinishedExperiment,
  type FinishOptions,
  waitForComparison,
  waitForExperiment,
} from './finish.ts';
import { deploymentOf, updateDeployment } from './rounds.ts';
import { type InstalledSchedule, installSchedule } from './schedule.ts';
import { submit } from './submit.ts';

export type RunOptions = Omit<FinishOptions, 'isTeardown'> & {
  pauseAfter?: 'deploy';
  /** With `pauseAfter`: whether a deployment of the same name is updated. Otherwise the new one gets another name. */
  updates?: boolean;
  /** Sees the manifest that is about to be sent. What it throws stops the run from being created. */
  beforeSubmit?: (manifest: RunManifest) => void;
  onSubmitted?: (experiment: Experiment) => void;
};

/**
 * Creates the run and follows it to its end, or with `pauseAfter` until it is deployed. A Schedule is only put on
 * the hub. Rejects with the signal's reason if the signal fires before anything is created.
 */
export async function runProject(
  session: Session,
  project: LoadedProject,
  options: RunOptions,
): Promise<FinishedExperiment | FinishedComparison | InstalledSchedule> {
  const { manifest } = project;
  const { progress, signal = new AbortController().signal } = session;
  await checkOptions(project, options);
  const deploymentOn = async (kube: Kube | undefined): Promise<Experiment | undefined> =>
    options.updates && manifest.kind === 'Experiment' ? deploymentOf(session, kube, manifest) : undefined;
  const { config, isUpdate } = await withHubContext(
    session,
    manifest.metadata.namespace ?? 'default',
    async (context, kube) => {
      await project.check(context, session);
      return { config: context.config, isUpdate: (await deploymentOn(kube)) !== undefined };
    },
  );
  const secrets = await readSecrets(session, manifest);

  // Ctrl-C also reaches the installers and Git, whose failure is then no error of its own.
  const unlessInterrupted = (error: unknown): never => {
    throw signal.aborted ? signal.reason : error;
  };
  const built = await buildImages(session, project.builds, config).catch(unlessInterrupted);
  const { images } = project;
  const isOnHub = experimentSpecOf(manifest).targets.some(({ cluster }) => cluster.type === 'hub');
  const hubImages = [...(project.hubImages ?? images), ...(isOnHub ? built.values() : [])];
  const start = {
    images,
    hubImages,
    clusters: isUpdate ? 0 : localClusters(manifest),
    timeoutMs: timeoutOf(experimentSpecOf(manifest), 'provision'),
    signal,
    progress,
  };
  signal.throwIfAborted();
  const hub = await startHub(session, start).catch(unlessInterrupted);
  try {
    const deployed = await deploymentOn(hub.kube);
    hub.snapshots?.use(manifest.metadata.namespace ?? 'default', deployed);
    const prepared = await prepare(session, hub, project, built, options).catch(unlessInterrupted);
    options.beforeSubmit?.(prepared);
    if (prepared.kind === 'Schedule') return await installSchedule(hub, prepared, secrets);
    if (prepared.kind === 'Comparison')
      return await waitForComparison(
        session,
        hub,
        await submit<Comparison>(hub, prepared, progress, signal, secrets),
        options,
      );
    if (deployed) {
      progress(`Updating ${deployed.metadata.name}`);
      await sendSecrets(hub.kube, deployed, secrets);
    }
    const started = await (deployed
      ? updateDeployment(session, hub, deployed, prepared)
      : submit<Experiment>(hub, prepared, progress, signal, secrets));
    options.onSubmitted?.(started);
    return await waitForExperiment(session, hub, started, options);
  } catch (error) {
    const isHubsFault = hub.lost.aborted && error !== signal.reason && !(error instanceof LeftoverError);
    throw isHubsFault ? hub.lost.reason : error;
  } finally {
    await hub.close();
  }
}

async function buildImages(session: Session, builds: ImageBuild[], config: OperatorConfig): Promise<BuiltImages> {
  return builds.length > 0 ? (await import('../images/build.ts')).buildImages(session, builds, config) : new Map();
}

async function checkOptions(
  { path, manifest }: LoadedProject,
  { pauseAfter, results, failIf }: RunOptions,
): Promise<void> {
  if (manifest.kind !== 'Experiment' && pauseAfter)
    throw new InputError(`${path} holds a ${manifest.kind}. Use petri run for that.`);
  if (manifest.kind !== 'Comparison' && failIf?.length)
    throw new InputError('--fail-if is for a Comparison. For an Experiment, use spec.hypothesis.');
  const measures = manifest.kind === 'Comparison' || (manifest.kind === 'Experiment' && manifest.spec.workflow);
  if (manifest.kind !== 'Schedule' && (results !== undefined || (measures && !pauseAfter)))
    await checkDestination(manifest.kind, results);
  if (manifest.kind === 'Comparison') gateRules(manifest.spec, failIf);
}

/** The manifest to send, once the hub has its local folders and the lab has the add-ons that it needs. */
async function prepare(
  session: Session,
  hub: HubConnection,
  project: LoadedProject,
  built: BuiltImages,
  { pauseAfter, failIf }: RunOptions,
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

/** How many clusters of the lab the run needs at its start. */
function localClusters(manifest: RunManifest): number {
  if (manifest.kind === 'Schedule') return 0;
  const own = experimentSpecOf(manifest).targets.filter(
    ({ cluster }) => cluster.type === 'local' && cluster.borrowFrom === undefined,
  );
  return own.length * (manifest.kind === 'Comparison' ? trialsAtOnce(manifest.spec) : 1);
}
