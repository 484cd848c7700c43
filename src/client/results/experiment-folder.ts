// An Experiment's result folder, from the hub's store to its report.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { comparisonFile } from '../../analysis/result.ts';
import { type Experiment, runIdOf } from '../../api/experiment/experiment.ts';
import { annotations } from '../../api/names.ts';
import { download } from '../../results/download.ts';
import { failureLogs, FolderError, saveResult } from '../../results/folder.ts';
import type { Result } from '../../results/format.ts';
import { resultOf, withStatus } from '../../results/record.ts';
import { messageOf } from '../../system/errors.ts';
import { type Destination, identityOf, saveOrMove, uidIn } from './destination.ts';
import type { ResultSource } from './result-source.ts';
import { unfinished } from './saved-result.ts';
import { writeReport } from './write-report.ts';

/** What a command has of a run's results. `problem` says why that is not all of them. */
export type SavedResults = {
  folder?: string;
  result?: Result;
  report?: string;
  failures?: { name: string; path: string; tail: string }[];
  problem?: string;
};

/** Downloads while the hub is still there. It never rejects, so that cleanup goes on whatever the disk or store does. */
export async function fetchResults(
  { store, stateDir, signal, addSources }: ResultSource,
  experiment: Experiment,
  destination: Destination,
): Promise<SavedResults> {
  const { status } = experiment;
  if (!status?.timeline?.admitted || !status.timeline.collected) return {};
  try {
    const { result, lost } = await saveExperiment(destination, stateDir, experiment, (dir) =>
      download(store, runIdOf(experiment), dir, { experiment, signal, addSources }),
    );
    return { folder: destination.folder, result, problem: lost && `Not all results could be downloaded: ${lost}` };
  } catch (error) {
    return { problem: unsaved(destination, error) };
  }
}

/** A Comparison may have taken the folder since it was checked, and its comparison.json would hide a result.json. */
function saveExperiment<T>(
  destination: Destination,
  stateDir: string,
  experiment: Experiment,
  save: (dir: string) => Promise<T>,
): Promise<T> {
  return saveOrMove(destination, stateDir, identityOf(experiment), async (dir) => {
    if (existsSync(join(dir, comparisonFile))) throw new FolderError('a comparison has taken it');
    return save(dir);
  });
}

export function unsaved({ folder, movedBecause }: Destination, error: unknown): string {
  return `${movedBecause ? `${movedBecause} Nor` : 'The results could not be saved'} to ${folder}: ${messageOf(error)}`;
}

/** Replaces an earlier run's result once this run is under way, so that the earlier verdict is never read as this run's. */
export async function markUnfinished(
  { stateDir }: ResultSource,
  experiment: Experiment,
  destination: Destination,
): Promise<void> {
  const { metadata, spec, status } = experiment;
  const measures = spec.workflow && metadata.annotations?.[annotations.pauseAfter] !== 'deploy';
  if (destination.used || !measures || !status?.timeline?.admitted) return;
  if (((await uidIn(destination.folder)) ?? runIdOf(experiment)) === runIdOf(experiment)) return;
  const message = 'This run is unfinished: it had not ended when it was saved.';
  const result = { ...resultOf(experiment), verdict: undefined, reason: unfinished, message };
  await saveExperiment(destination, stateDir, experiment, (dir) => saveResult(dir, result));
}

/** Completes the folder with the final status, and writes its report. */
export async function completeResults(saved: SavedResults, experiment: Experiment): Promise<SavedResults> {
  const { folder } = saved;
  if (!folder || !saved.result) return saved;
  try {
    const result = withStatus(saved.result, experiment);
    await saveResult(folder, result);
    const failures = experiment.status?.phase === 'Failed' ? await failureLogs(folder) : [];
    return { ...saved, result, failures, report: await writeReport(folder) };
  } catch (error) {
    return { ...saved, problem: `The result folder could not be completed: ${messageOf(error)}` };
  }
}
