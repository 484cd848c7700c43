// Runs in the local hub's supervisor: reads a Schedule's run from its branch's newest commit, and builds its images.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { ClusterChoice } from '../../api/experiment/cluster.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { annotations } from '../../api/names.ts';
import type { Revision } from '../../api/revision.ts';
import { runSpecOf } from '../../api/run-manifest.ts';
import { type Schedule, scheduleKeys } from '../../api/schedule.ts';
import type { NewOwned } from '../../lifecycle/owned.ts';
import { workingRevision } from '../../manifests/local/git.ts';
import { hubLookup } from '../../operator/lookup.ts';
import { TerminalError } from '../../providers/provider.ts';
import { saveResult } from '../../results/folder.ts';
import { resultOf } from '../../results/record.ts';
import type { Environment } from '../../system/environment.ts';
import { messageOf } from '../../system/errors.ts';
import { withHub } from '../hub.ts';
import { loadManifests } from '../load.ts';
import { folderWithin } from '../results/destination.ts';
import { writeReport } from '../results/write-report.ts';
import { buildImages, prepareManifest } from '../run/prepare.ts';
import { type Session, settingsFor } from '../session.ts';
import { checkout, withNewest } from './checkout.ts';

/** A commit that cannot be read or built is saved as a failed run, so that the history shows it, and its time is skipped. */
export async function refreshRun(
  env: Environment,
  schedule: Schedule,
  run: NewOwned,
  log: (text: string) => void,
): Promise<NewOwned> {
  const noted = schedule.metadata.annotations?.[scheduleKeys.checkout];
  if (!noted) return run;
  const session: Session = {
    env,
    progress: () => undefined,
    notify: (text) => log(text),
    reportLeftovers: () => undefined,
  };
  const read: { revision?: Revision; folder?: string } = {};
  try {
    const wanted = checkout.parse(JSON.parse(noted));
    return await withNewest(wanted, settingsFor(session).offline, async (clone) => {
      Object.assign(read, { revision: await workingRevision(clone, {}), folder: clone });
      return readRun(session, join(clone, wanted.path), run, wanted.cluster as ClusterChoice | undefined);
    });
  } catch (error) {
    const { revision, folder } = read;
    const cause = folder ? messageOf(error).replaceAll(`${folder}/`, '') : messageOf(error);
    const message = `${revision?.commit ? `Commit ${revision.commit.slice(0, 8)}` : "The branch's newest commit"} cannot be run: ${cause}`;
    await saveFailure(schedule, run, message, revision).catch((unsaved: unknown) => log(messageOf(unsaved)));
    throw new TerminalError(message);
  }
}

async function readRun(
  session: Session,
  path: string,
  run: NewOwned,
  cluster: ClusterChoice | undefined,
): Promise<NewOwned> {
  const { namespace } = run.metadata;
  const project = await loadManifests(session, path, { namespace, cluster });
  if (project.manifest.kind !== 'Schedule' || runSpecOf(project.manifest).kind !== run.kind)
    throw new Error(`${path} no longer holds a Schedule that runs this kind. Run petri run again.`);
  return withHub(session, async (hub) => {
    const config = await hub.config();
    await project.check({ lookup: hubLookup(hub.kube, namespace), config }, session);
    const prepared = await prepareManifest(
      session,
      hub,
      project,
      await buildImages(session, project.builds, config),
      {},
    );
    const fresh = [annotations.revision, annotations.images].map((key) => [key, prepared.metadata.annotations?.[key]]);
    const metadata = { ...run.metadata, annotations: { ...run.metadata.annotations, ...Object.fromEntries(fresh) } };
    return { ...run, metadata, spec: runSpecOf(prepared).spec } as NewOwned;
  });
}

async function saveFailure(
  schedule: Schedule,
  run: NewOwned,
  message: string,
  revision: Revision | undefined,
): Promise<void> {
  const parent = schedule.metadata.annotations?.[scheduleKeys.results];
  if (!parent) return;
  const creationTimestamp = new Date().toISOString().replace(/\.\d+/, '');
  const own = {
    uid: randomUUID(),
    resourceVersion: '',
    generation: 1,
    creationTimestamp,
    annotations: { [annotations.revision]: JSON.stringify(revision ?? {}) },
  };
  const status = { phase: 'Failed', verdict: 'error', reason: 'Invalid', message };
  const failed = {
    ...run,
    kind: 'Experiment',
    metadata: { ...run.metadata, ...own },
    spec: 'template' in run.spec ? run.spec.template : run.spec,
    status,
  } as Experiment;
  const dir = folderWithin(parent, failed.metadata);
  await saveResult(dir, resultOf(failed));
  await writeReport(dir);
}
