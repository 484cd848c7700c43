// The end of a run, for `run`, `deploy`, `test` and `teardown` alike: its results, the hub's release, and the receipt.
import type { Gate } from '../../analysis/gate.ts';
import type { Comparison } from '../../api/comparison/comparison.ts';
import { type Experiment, runIdOf } from '../../api/experiment/experiment.ts';
import { areTargetsRemoved, isHeld, type Verdict } from '../../api/experiment/status.ts';
import { annotations } from '../../api/names.ts';
import type { HubConnection } from '../hub.ts';
import { completeComparison, fetchComparison } from '../results/comparison-folder.ts';
import { completeResults, fetchResults, type SavedResults } from '../results/experiment-folder.ts';
import { RunSaver, type SaveOptions } from '../results/run-saver.ts';
import { type ServiceAddress, serviceAddresses } from '../services.ts';
import { flagsFor, isRemote, type Session, settingsFor } from '../session.ts';
import { gatedVerdict, gateOf } from './comparison-gate.ts';
import { followOrEnd, Superseded } from './follow.ts';
import type { Followed } from './followed.ts';
import { releaseHub } from './receipt.ts';

export type FinishedExperiment = {
  kind: 'Experiment';
  record: Experiment;
  saved: SavedResults;
  services: ServiceAddress[];
};

/** `verdict` takes the gate into account. */
export type FinishedComparison = {
  kind: 'Comparison';
  record: Comparison;
  saved: SavedResults;
  gate?: Gate;
  verdict?: Verdict;
};

/** `isTeardown` is for a run that has been asked to end: it is followed past any hold, and saved wherever that works. */
export type FinishOptions = SaveOptions & {
  isTeardown?: boolean;
  /** Stops the following, and leaves the run as it is. Its reason must be a Superseded. */
  superseded?: AbortSignal;
};

/** Follows an Experiment until its outcome is known, saves its results, and releases the hub. */
export async function waitForExperiment(
  session: Session,
  hub: HubConnection,
  started: Experiment,
  options: FinishOptions,
): Promise<FinishedExperiment> {
  const { saver, seen } = await followAndSave(session, hub, started, options, (latest) => {
    const { metadata, spec, status } = latest;
    if (runIdOf(latest) !== runIdOf(started) && !options.isTeardown)
      throw new Superseded(`Another command has updated or tested ${metadata.name} meanwhile.`);
    const paused = metadata.annotations?.[annotations.pauseAfter] === 'deploy' || !spec.workflow;
    return (
      areTargetsRemoved(status) || (staysUp(session, latest, options) && (paused || status?.verdict !== undefined))
    );
  });
  const fetched = await fetchResults(saver.source, seen, saver.destination);
  const services = isHeld(seen.status)
    ? await serviceAddresses(hub, seen, flagsFor(session, seen.metadata.namespace))
    : [];
  const record = await releaseHub(session, hub, seen);
  const saved = await completeResults(fetched, record);
  await finishSaving(session, saver, saved);
  return { kind: 'Experiment', record, saved, services };
}

/** The same for a Comparison. */
export async function waitForComparison(
  session: Session,
  hub: HubConnection,
  started: Comparison,
  options: FinishOptions,
): Promise<FinishedComparison> {
  const done = (latest: Comparison): boolean => areTargetsRemoved(latest.status) || staysUp(session, latest, options);
  const { saver, seen } = await followAndSave(session, hub, started, options, done);
  const gate = gateOf(seen, saver.failIf);
  if (seen.status?.trials?.length) session.progress('Saving the results');
  const fetched = await fetchComparison(saver.source, seen, saver.destination, gate);
  const record = await releaseHub(session, hub, seen);
  const saved = await completeComparison(fetched, record);
  await finishSaving(session, saver, saved);
  return { kind: 'Comparison', record, saved, gate, verdict: gatedVerdict(record.status?.verdict, gate) };
}

function staysUp({ signal }: Session, { status }: Followed, { isTeardown }: FinishOptions): boolean {
  return isHeld(status) && !signal?.aborted && !isTeardown;
}

/** Follows a run until `done`, and has its results saved as they come. The session's signal ends the run. */
async function followAndSave<T extends Followed>(
  session: Session,
  hub: HubConnection,
  run: T,
  options: FinishOptions,
  done: (latest: T) => boolean,
): Promise<{ saver: RunSaver; seen: T }> {
  const saver = await RunSaver.open(hub, settingsFor(session), run, options);
  if (options.isTeardown) await saver.moveIfUnusable(options.results);
  else saver.askSupervisor();
  const later = `petri results ${run.metadata.name}${flagsFor(session, run.metadata.namespace)}`;
  const sayWhere = (): void =>
    session.progress(
      isRemote(session)
        ? `The hub keeps the results either way. To download them later: ${later}`
        : `The results go to ${saver.destination.folder} either way`,
    );
  try {
    const following = followOrEnd(
      session,
      hub,
      run,
      (latest) => {
        const isDone = done(latest);
        saver.observe(latest);
        return isDone;
      },
      options.superseded,
    );
    session.signal?.addEventListener('abort', sayWhere);
    const seen = await following;
    await saver.catchUp();
    return { saver, seen };
  } catch (error) {
    const folder = await saver.abandon(hub);
    if (folder) session.notify(`What the run had measured is in ${folder}`);
    throw error;
  } finally {
    session.signal?.removeEventListener('abort', sayWhere);
  }
}

async function finishSaving({ notify }: Session, saver: RunSaver, saved: SavedResults): Promise<void> {
  const { movedBecause } = saver.destination;
  if (movedBecause && saved.folder) notify(`${movedBecause} They are in ${saved.folder} instead.`);
  await saver.finish(saved);
}
