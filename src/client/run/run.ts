import { join } from 'node:path';
import type { Comparison } from '../../api/comparison/comparison.ts';
import { trialsAtOnce } from '../../api/comparison/design.ts';
import { type Experiment, timeoutOf } from '../../api/experiment/experiment.ts';
import { experimentSpecOf, type RunManifest } from '../../api/run-manifest.ts';
import type { Kube } from '../../kube/client.ts';
import { checkWritable } from '../../results/folder.ts';
import { InputError, LeftoverError } from '../../system/errors.ts';
import { startHub, withHubContext } from '../hub.ts';
import type { LoadedProject } from '../loaded-project.ts';
import { resultsFolder } from '../results/destination.ts';
import { checkDestination } from '../results/run-saver.ts';
import { readSecrets, sendSecrets } from '../secrets/workflow-secrets.ts';
import { isRemote, type Session } from '../session.ts';
import { gateRules } from './comparison-gate.ts';
import {
  type FinishedComparison,
  type FinishedExperiment,
  type FinishOptions,
  waitForComparison,
  waitForExperiment,
} from './finish.ts';
import { buildImages, prepareManifest } from './prepare.ts';
import { deploymentOf, updateDeployment } from './rounds.ts';
import { type InstalledSchedule, installSchedule, placeSchedule } from './schedule.ts';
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
  await checkOptions(session, project, options);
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
    const prepared = await prepareManifest(session, hub, project, built, options).catch(unlessInterrupted);
    options.beforeSubmit?.(prepared);
    if (prepared.kind === 'Schedule')
      return await installSchedule(hub, prepared, secrets, await placeSchedule(session, project, options.results));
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

async function checkOptions(
  session: Session,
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
  if (manifest.kind === 'Schedule' && !isRemote(session))
    await checkWritable(join(results ?? resultsFolder, 'NAME-TIME-HASH'));
  if (manifest.kind === 'Comparison') gateRules(manifest.spec, failIf);
}

/** How many clusters of the lab the run needs at its start. */
function localClusters(manifest: RunManifest): number {
  if (manifest.kind === 'Schedule') return 0;
  const own = experimentSpecOf(manifest).targets.filter(
    ({ cluster }) => cluster.type === 'local' && cluster.borrowFrom === undefined,
  );
  return own.length * (manifest.kind === 'Comparison' ? trialsAtOnce(manifest.spec) : 1);
}
