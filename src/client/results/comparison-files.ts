// The files of a Comparison's result folder: comparison.json, and under trials/ a result folder for each trial.
import { existsSync } from 'node:fs';
import { mkdir, realpath, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { analyseTrials } from '../../analysis/analyse.ts';
import type { Gate } from '../../analysis/gate.ts';
import { comparisonFile, type ComparisonResult, resultOf } from '../../analysis/result.ts';
import type { TrialStatus } from '../../api/comparison/status.ts';
import { variantNames } from '../../api/comparison/variants.ts';
import type { Comparison } from '../../api/comparison/comparison.ts';
import { totalTrials } from '../../api/comparison/design.ts';
import { removeIfEmpty, replaceFile } from '../../results/folder-files.ts';
import { copyResult, FolderError, isUnused, removeResult, removeScratch } from '../../results/folder.ts';
import { readResult, resultFile } from '../../results/format.ts';
import { maskComparison } from '../../results/mask-comparison.ts';
import { uidIn } from './destination.ts';
import { readComparison, unfinished } from './saved-result.ts';

export function trialFolder({ number, variant }: Pick<TrialStatus, 'number' | 'variant'>): string {
  return `trials/${String(number).padStart(3, '0')}-${variant.replace(/[^\w.]+/g, '-').slice(0, 60)}`;
}

/** Rejects unless `dir` is absent, empty or a Comparison's result folder, in which case it resolves with that result. */
export async function checkComparisonDir(dir: string): Promise<ComparisonResult | undefined> {
  if (await isUnused(dir)) return undefined;
  return readComparison(join(dir, comparisonFile)).catch(() => {
    throw new FolderError(
      `${dir} is not empty, and is not a comparison's result folder. Choose another with --results.`,
    );
  });
}

/** Removes what Petri wrote in `dir` for any other Comparison. */
export async function makeRoomFor(uid: string, dir: string): Promise<void> {
  if (![comparisonFile, resultFile].some((file) => existsSync(join(dir, file))) || (await uidIn(dir)) === uid) return;
  const earlier = await checkComparisonDir(dir);
  for (const trial of earlier?.trials ?? []) {
    const folder = await folderHolding(dir, trial);
    if (!folder) continue;
    await removeResult(folder).catch((error: NodeJS.ErrnoException) => {
      // A trial's result.json that has been damaged no longer says which files are Petri's, so they all stay.
      if (error.code) throw error;
    });
    await removeIfEmpty(folder);
  }
  await removeScratch(join(dir, 'trials'));
  await removeIfEmpty(join(dir, 'trials'));
  for (const name of ['trials.csv', 'report.html']) await rm(join(dir, name), { force: true });
}

/** Undefined where the trial's folder is absent, holds another run, or is reached through a link. */
async function folderHolding(dir: string, trial: ComparisonResult['trials'][number]): Promise<string | undefined> {
  const folder = join(await realpath(dir), trial.folder ?? trialFolder(trial));
  const isOwn = (await realpath(folder).catch(() => '')) === folder && (await uidIn(folder)) === trial.uid;
  return isOwn && trial.uid ? folder : undefined;
}

export function hasFolder(dir: string, trial: TrialStatus): boolean {
  return existsSync(join(dir, trialFolder(trial), resultFile));
}

/** Writes comparison.json. Unless the save is `final`, more trials may yet be saved. */
export async function saveFigures(dir: string, comparison: Comparison, gate?: Gate, final?: 'final'): Promise<void> {
  await makeRoomFor(comparison.metadata.uid, dir);
  const saved = (comparison.status?.trials ?? []).filter((trial) => hasFolder(dir, trial));
  const folders = new Map(saved.map((trial) => [trial.number, trialFolder(trial)]));
  const samples = await Promise.all(
    variantNames(comparison.spec).map(async (name) => {
      const own = saved.filter(({ variant }) => variant === name);
      const trial = own.find(({ outcome }) => outcome === 'passed') ?? own[0];
      return trial && readResult(join(dir, trialFolder(trial))).catch(() => undefined);
    }),
  );
  const known = samples.filter((sample) => sample !== undefined);
  const result = maskComparison({ ...resultOf(asSaved(comparison), folders), gate }, comparison, known);
  // Only a variant's saved trial tells which of its parameters are a Secret's values, so the spec waits for those.
  if (!final && known.length < samples.length) {
    const { title, description } = result.manifest.spec;
    result.manifest.spec = { title, description };
  }
  await writeComparison(dir, result);
}

/** One that is still under way says so, and cannot be read as a pass. */
function asSaved(comparison: Comparison): Comparison {
  const { spec, status } = comparison;
  if (!status || status.endedAt) return comparison;
  // The analysis can take seconds, which is too long to repeat after every trial. It is done when the folder is opened.
  const results = { ...analyseTrials(spec, []), summaries: [], comparisons: [] };
  const done = endedTrials(comparison);
  const message = `This comparison is unfinished: ${done} of ${totalTrials(spec)} trials had ended when it was saved.`;
  return { ...comparison, status: { ...status, results, verdict: 'inconclusive', reason: unfinished, message } };
}

export function endedTrials({ status }: Comparison): number {
  return status?.trials?.filter(({ outcome }) => outcome).length ?? 0;
}

export async function writeComparison(dir: string, result: ComparisonResult): Promise<void> {
  await mkdir(dir, { recursive: true });
  await replaceFile(join(dir, comparisonFile), `${JSON.stringify(result, null, 2)}\n`);
}

/** Copies a Comparison's results, without the reports or anything that a user has added. */
export async function copyComparison(from: string, to: string): Promise<void> {
  const result = await readComparison(join(from, comparisonFile));
  await makeRoomFor(result.uid, to);
  await writeComparison(to, result);
  for (const trial of result.trials) {
    const folder = await folderHolding(from, trial);
    if (folder) await copyResult(folder, join(to, trialFolder(trial)));
  }
}
