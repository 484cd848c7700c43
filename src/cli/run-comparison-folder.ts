// A Comparison's result folder: comparison.json, and under trials/ a result folder for each trial.
import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Gate } from '../analysis/gate.ts';
import { comparisonFile, resultOf } from '../analysis/result.ts';
import type { TrialStatus } from '../api/comparison-status.ts';
import { type Comparison, comparisonMarks } from '../api/comparison.ts';
import { isTrue, withCondition } from '../api/conditions.ts';
import type { Experiment } from '../api/experiment.ts';
import { labelValue } from '../api/names.ts';
import { redactAll, redactor } from '../api/redact.ts';
import { experiments } from '../api/resources.ts';
import { messageOf } from '../kube/errors.ts';
import { download } from '../results/download.ts';
import { type FailureLog, failureLogs, saveResult } from '../results/folder.ts';
import type { Result } from '../results/format.ts';
import { inParallel } from '../results/parallel.ts';
import { withStatus } from '../results/record.ts';
import { openStoreAsUser } from '../results/store.ts';
import type { Conclusion } from './conclude.ts';
import { InputError } from './context.ts';
import { defaultResultFolder, type Kept } from './keep-results.ts';
import { openSaved } from './saved-result.ts';
import { writeReport } from './write-report.ts';

type SavedTrial = { trial: TrialStatus; folder: string; result: Result; experiment?: Experiment };

export type Fetched = Pick<Kept, 'folder' | 'problem'> & { trials: SavedTrial[]; gate?: Gate };

type Source = Pick<Conclusion, 'context' | 'options' | 'hub' | 'keepSources'>;

const partialPrefix = '.petri-partial-';

/** Throws an InputError unless `dir` is absent, empty or a comparison's, in which case it gives that one's UID. */
export async function checkComparisonDir(dir: string): Promise<string | undefined> {
  const entries = await readdir(dir).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return [];
    throw new InputError(
      `${dir} cannot hold results: ${error.code === 'ENOTDIR' ? 'it is not a folder' : error.message}`,
    );
  });
  if (entries.every((name) => name.startsWith(partialPrefix))) return undefined;
  const saved = existsSync(join(dir, comparisonFile)) ? await openSaved(dir).catch(() => undefined) : undefined;
  if (saved) return saved.result.uid;
  throw new InputError(`${dir} is not empty, and is not a comparison's result folder. Choose another with --results.`);
}

/** Downloads while the hub is still there. It never rejects, so that cleanup goes on whatever the disk or store does. */
export async function fetchComparison(source: Source, comparison: Comparison, gate?: Gate): Promise<Fetched> {
  if (!comparison.status?.trials?.length) return { trials: [] };
  const folder = source.options.results ?? defaultResultFolder(comparison.metadata);
  const fetched: Fetched = { trials: [], gate };
  try {
    if ((await checkComparisonDir(folder)) !== comparison.metadata.uid) {
      for (const name of ['trials', 'trials.csv', 'report.html'])
        await rm(join(folder, name), { recursive: true, force: true });
    }
    // The figures first: they are what matters, and the trials' logs may take long or fail to come.
    await writeComparison(folder, comparison, fetched);
    fetched.folder = folder;
    const [first, ...others] = await fetchTrials(source, comparison, folder, fetched.trials);
    if (first) fetched.problem = others.length > 0 ? `${first} (and likewise for ${others.length} more)` : first;
  } catch (error) {
    fetched.problem = `The results could not be saved to ${folder}: ${messageOf(error)}`;
  }
  return fetched;
}

/** Fills `saved`, and says what could not be had. */
async function fetchTrials(
  { context, hub, keepSources }: Source,
  comparison: Comparison,
  dir: string,
  saved: SavedTrial[],
): Promise<string[]> {
  const { name, namespace } = comparison.metadata;
  const store = openStoreAsUser(hub.kube, await hub.config(), context.env);
  const labelSelector = `${comparisonMarks.comparison}=${labelValue(name)}`;
  const records = await hub.kube.list(experiments, { namespace, labelSelector });
  const problems: string[] = [];
  await inParallel(comparison.status?.trials ?? [], 4, async (trial) => {
    const experiment = records.find(({ metadata }) => metadata.uid === trial.uid);
    const hasResults = experiment ? experiment.status?.timeline?.admitted : store;
    if (!trial.uid || !hasResults) return;
    const folder = folderOf(trial);
    try {
      const { result, lost } = await download(store, trial.uid, join(dir, folder), { experiment, signal: hub.lost });
      await keepSources?.(join(dir, folder));
      saved.push({ trial, folder, result, experiment });
      if (lost) problems.push(`Trial ${trial.number}: ${lost}`);
    } catch (error) {
      problems.push(`Trial ${trial.number}: ${messageOf(error)}`);
    }
  });
  return problems;
}

/** Completes the folder with the final receipt, and writes its report. */
export async function completeComparison(fetched: Fetched, comparison: Comparison): Promise<Kept> {
  const { folder, problem } = fetched;
  if (!folder) return { problem };
  try {
    for (const { experiment, result, folder: own } of isTrue(comparison.status, 'CleanedUp') ? fetched.trials : []) {
      if (experiment && !isTrue(experiment.status, 'CleanedUp'))
        await saveResult(join(folder, own), withStatus(result, cleanedUp(experiment)));
    }
    await writeComparison(folder, comparison, fetched);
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

function folderOf({ number, variant }: TrialStatus): string {
  return `trials/${String(number).padStart(3, '0')}-${variant.replace(/[^\w.]+/g, '-').slice(0, 60)}`;
}

async function writeComparison(dir: string, comparison: Comparison, { trials, gate }: Fetched): Promise<void> {
  const result = { ...resultOf(comparison, new Map(trials.map(({ trial, folder }) => [trial.number, folder]))), gate };
  const text = JSON.stringify(redactAll(result, redactor()), null, 2);
  const partial = join(dir, `${partialPrefix}${process.pid}`);
  await mkdir(dir, { recursive: true });
  await writeFile(partial, `${text}\n`, { flush: true });
  await rename(partial, join(dir, comparisonFile));
}
