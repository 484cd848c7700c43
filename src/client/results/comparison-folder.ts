// Fills a Comparison's result folder: a trial at a time while it runs, and in full once it has ended.
import { join } from 'node:path';
import type { Gate } from '../../analysis/gate.ts';
import { type Comparison, comparisonKeys } from '../../api/comparison/comparison.ts';
import type { TrialStatus } from '../../api/comparison/status.ts';
import { isTrue, withCondition } from '../../api/conditions.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { labelValue } from '../../api/names.ts';
import { experiments } from '../../api/resources.ts';
import { download } from '../../results/download.ts';
import { type FailureLog, failureLogs, isFolderFailure, saveResult } from '../../results/folder.ts';
import type { Result } from '../../results/format.ts';
import { withStatus } from '../../results/record.ts';
import { messageOf } from '../../system/errors.ts';
import { inParallel } from '../../system/parallel.ts';
import { hasFolder, saveFigures, trialFolder } from './comparison-files.ts';
import { type Destination, saveOrMove, uidIn } from './destination.ts';
import { type SavedResults, unsaved } from './experiment-folder.ts';
import type { ResultSource } from './result-source.ts';
import { writeReport } from './write-report.ts';

type SavedTrial = { trial: TrialStatus; folder: string; result: Result; experiment?: Experiment };

export type Fetched = Pick<SavedResults, 'folder' | 'problem'> & { trials: SavedTrial[]; gate?: Gate };

/**
 * Saves the trials that have ended and that the folder lacks. `ending` is a trial whose results have been collected,
 * although the hub does not show that yet. Rejects where no folder takes them.
 */
export async function saveEndedTrials(
  source: ResultSource,
  comparison: Comparison,
  destination: Destination,
  { gate, ending }: { gate?: Gate; ending?: Experiment } = {},
): Promise<void> {
  const { metadata, status } = comparison;
  if (!status?.trials?.length) return;
  const { trials } = status;
  await saveOrMove(destination, source.stateDir, metadata, async (dir) => {
    await saveFigures(dir, comparison, gate);
    const wanted = trials.filter((trial) =>
      trial.experiment === ending?.metadata.name ? true : trial.outcome && !hasFolder(dir, trial),
    );
    await inParallel(wanted, 4, async (trial) => {
      const ref = { namespace: metadata.namespace, name: trial.experiment };
      const experiment = ref.name === ending?.metadata.name ? ending : await source.kube.get(experiments, ref);
      if (experiment && !experiment.status?.timeline?.collected) return;
      await fetchTrial(source, dir, { ...trial, uid: trial.uid ?? experiment?.metadata.uid }, experiment);
    });
    if (wanted.length > 0) await saveFigures(dir, comparison, gate);
  });
}

/** Downloads while the hub is still there. It never rejects, so that cleanup goes on whatever the disk or store does. */
export async function fetchComparison(
  source: ResultSource,
  comparison: Comparison,
  destination: Destination,
  gate?: Gate,
): Promise<Fetched> {
  const { metadata, status } = comparison;
  if (!status?.trials?.length) return { trials: [] };
  const { trials } = status;
  const labelSelector = `${comparisonKeys.comparison}=${labelValue(metadata.name)}`;
  try {
    return await saveOrMove(destination, source.stateDir, metadata, async (dir) => {
      // The figures first: they are what matters, and the trials' logs may take long or fail to come.
      await saveFigures(dir, comparison, gate);
      const records = await source.kube.list(experiments, { namespace: metadata.namespace, labelSelector });
      const saved: SavedTrial[] = [];
      const problems: string[] = [];
      await inParallel(status.endedAt ? trials : trials.filter(({ outcome }) => outcome), 4, async (trial) => {
        const experiment = records.find((record) => record.metadata.uid === trial.uid);
        const { result, lost } = await fetchTrial(source, dir, trial, experiment);
        if (result) saved.push({ trial, folder: trialFolder(trial), result, experiment });
        if (lost) problems.push(`Trial ${trial.number}: ${lost}`);
      });
      await saveFigures(dir, comparison, gate);
      const [first, ...others] = problems;
      const problem = others.length > 0 ? `${first} (and likewise for ${others.length} more)` : first;
      return { folder: dir, trials: saved, gate, problem };
    });
  } catch (error) {
    const folder = (await uidIn(destination.folder)) === metadata.uid ? destination.folder : undefined;
    return { folder, trials: [], gate, problem: unsaved(destination, error) };
  }
}

/** Rejects only where the folder fails. */
async function fetchTrial(
  { store, signal, addSources }: ResultSource,
  dir: string,
  trial: TrialStatus,
  experiment: Experiment | undefined,
): Promise<{ result?: Result; lost?: string }> {
  if (!trial.uid || !(experiment ? experiment.status?.timeline?.admitted : store)) return {};
  try {
    return await download(store, trial.uid, join(dir, trialFolder(trial)), { experiment, signal, addSources });
  } catch (error) {
    if (isFolderFailure(error)) throw error;
    return { lost: messageOf(error) };
  }
}

/** Completes the folder with the final receipt, and writes its report. */
export async function completeComparison(fetched: Fetched, comparison: Comparison): Promise<SavedResults> {
  const { folder, problem } = fetched;
  if (!folder) return { problem };
  try {
    for (const { experiment, result, folder: own } of isTrue(comparison.status, 'CleanedUp') ? fetched.trials : []) {
      if (experiment && !isTrue(experiment.status, 'CleanedUp'))
        await saveResult(join(folder, own), withStatus(result, cleanedUp(experiment)));
    }
    await saveFigures(folder, comparison, fetched.gate, 'final');
    return { folder, problem, failures: await firstFailure(folder, fetched.trials), report: await writeReport(folder) };
  } catch (error) {
    return { folder, problem: `The result folder could not be completed: ${messageOf(error)}` };
  }
}

/** The last trials were still waiting for their namespaces when they were read. The Comparison has since seen them go. */
function cleanedUp(experiment: Experiment): Experiment {
  const { status } = experiment;
  if (!status?.cleanup) return experiment;
  const { removed, pending, leftovers } = status.cleanup;
  const gone = [...pending, ...leftovers].map((item) => ({ ...item, reason: undefined }));
  const message = 'Everything that the run made is confirmed gone.';
  const conditions = withCondition(
    status.conditions ?? [],
    { type: 'CleanedUp', status: 'True', reason: 'Removed', message },
    Date.now(),
  );
  return {
    ...experiment,
    status: { ...status, conditions, cleanup: { removed: [...removed, ...gone], pending: [], leftovers: [] } },
  };
}

/** Trials mostly fail alike, so one trial's logs are enough for the terminal. */
async function firstFailure(dir: string, trials: SavedTrial[]): Promise<FailureLog[]> {
  const [first] = trials
    .filter(({ trial }) => trial.outcome === 'failed')
    .sort((a, b) => a.trial.number - b.trial.number);
  const logs = first ? await failureLogs(join(dir, first.folder)) : [];
  return logs.map((log) => ({ ...log, name: `${log.name} in trial ${first?.trial.number}` }));
}
