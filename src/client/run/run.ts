import type { Comparison } from '../../api/comparison/comparison.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { annotations } from '../../api/names.ts';
import { experimentSpecOf, type RunManifest } from '../../api/run-manifest.ts';
import { InputError, LeftoverError } from '../../system/errors.ts';
import { type HubConnection, startHub, withHubContext } from '../hub.ts';
import type { LoadedProject } from '../load.ts';
import { checkDestination, type SaveOptions } from '../results/run-saver.ts';
import { readSecrets } from '../secrets/workflow-secrets.ts';
import { type Session, settingsFor } from '../session.ts';
import { gateRules } from './comparison-gate.ts';
import { type FinishedComparison, type FinishedExperiment, waitForComparison, waitForExperiment } from './finish.ts';
import { type InstalledSchedule, installSchedule } from './schedule.ts';
import { submit } from './submit.ts';

export type RunOptions = SaveOptions & { pauseAfter?: 'deploy' };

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
  await withHubContext(session, manifest.metadata.namespace ?? 'default', (context) => project.check(context, session));
  const secrets = await readSecrets(session, manifest);

  // Ctrl-C also reaches the installers and Git, whose failure is then no error of its own.
  const unlessInterrupted = (error: unknown): never => {
    throw signal.aborted ? signal.reason : error;
  };
  const { images, hubImages } = project;
  const start = { images, hubImages, clusters: localClusters(manifest), signal, progress };
  signal.throwIfAborted();
  const hub = await startHub(session, start).catch(unlessInterrupted);
  try {
    const prepared = await prepare(session, hub, project, options).catch(unlessInterrupted);
    if (prepared.kind === 'Schedule') return await installSchedule(hub, prepared, secrets);
    if (prepared.kind === 'Comparison')
      return await waitForComparison(
        session,
        hub,
        await submit<Comparison>(hub, prepared, progress, signal, secrets),
        options,
      );
    return await waitForExperiment(
      session,
      hub,
      await submit<Experiment>(hub, prepared, progress, signal, secrets),
      options,
    );
  } catch (error) {
    const isHubsFault = hub.lost.aborted && error !== signal.reason && !(error instanceof LeftoverError);
    throw isHubsFault ? hub.lost.reason : error;
  } finally {
    await hub.close();
  }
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
  { pauseAfter }: RunOptions,
): Promise<RunManifest> {
  const { progress, signal } = session;
  hub.snapshots?.use(project.manifest.metadata.namespace ?? 'default');
  const prepared = await project.prepare(hub.snapshot);
  if (hub.credentials) {
    const { buildNeededAddons } = await import('./needed-addons.ts');
    await buildNeededAddons({ settings: settingsFor(session), progress, signal }, prepared);
  }
  prepared.metadata.annotations = {
    ...prepared.metadata.annotations,
    ...hub.snapshots?.annotations(),
    ...(project.images.length > 0 && { [annotations.images]: project.images.join(',') }),
    ...(pauseAfter && { [annotations.pauseAfter]: pauseAfter }),
  };
  return prepared;
}

/** How many clusters of the lab the run needs at its start. */
function localClusters(manifest: RunManifest): number {
  if (manifest.kind === 'Schedule') return 0;
  const own = experimentSpecOf(manifest).targets.filter(
    ({ cluster }) => cluster.type === 'local' && cluster.borrowFrom === undefined,
  );
  return own.length * (manifest.kind === 'Comparison' ? manifest.spec.parallelism : 1);
}
