// Opens a result folder of either kind.
import { existsSync } from 'node:fs';
import { readFile, realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { analyse } from '../../analysis/analyse.ts';
import { samplesOf } from '../../analysis/samples.ts';
import { comparisonFile, type ComparisonResult, comparisonResult } from '../../analysis/result.ts';
import { formatPath } from '../../api/problems.ts';
import { readResult, type Result, ResultError, resultFile } from '../../results/format.ts';
import { InputError, messageOf } from '../../system/errors.ts';

export type SavedResult =
  | { kind: 'run'; dir: string; result: Result }
  | { kind: 'comparison'; dir: string; result: ComparisonResult; runs: Map<number, Result> };

/** The `reason` of a result that was saved while its run was under way. */
export const unfinished = 'Unfinished';

/** The path of result.json or comparison.json stands for its folder. */
export function folderOf(path: string): string {
  return [resultFile, comparisonFile].includes(basename(path)) ? dirname(path) : path;
}

export function isResultFolder(dir: string): boolean {
  return [resultFile, comparisonFile].some((file) => existsSync(join(dir, file)));
}

export async function readComparison(file: string): Promise<ComparisonResult> {
  let data: { formatVersion?: unknown } | null;
  try {
    data = JSON.parse(await readFile(file, 'utf8')) as typeof data;
  } catch (error) {
    throw new InputError(`${file} cannot be read as JSON: ${messageOf(error)}`);
  }
  const parsed = comparisonResult.safeParse(data);
  if (parsed.success) return parsed.data;
  const version = data?.formatVersion;
  if (typeof version === 'number' && version > comparisonResult.shape.formatVersion.value)
    throw new InputError(`${file} has formatVersion ${version}, which is newer than this Petri. Upgrade Petri.`);
  const [issue] = parsed.error.issues;
  const path = issue?.path.filter((part) => typeof part !== 'symbol') ?? [];
  throw new InputError([file, formatPath(path), issue?.message].filter(Boolean).join(': '));
}

/** A comparison stands without its trials' own folders, so one that is absent, damaged or a link is passed over. */
async function readTrials(dir: string, { trials }: ComparisonResult): Promise<Map<number, Result>> {
  const root = await realpath(dir);
  const runs = new Map<number, Result>();
  for (const { number, folder } of trials) {
    if (!folder) continue;
    const path = join(root, folder);
    const run = (await realpath(path).catch(() => '')) === path && (await readResult(path).catch(() => undefined));
    if (run) runs.set(number, run);
  }
  return runs;
}

/** An unfinished comparison is saved with its trials' values alone. */
function withAnalysis(result: ComparisonResult): ComparisonResult {
  if (result.reason !== unfinished) return result;
  const { trials, metrics, variants, baseline, method } = result;
  return { ...result, ...analyse(samplesOf(trials, metrics), metrics, { variants, baseline, method }) };
}

/** Throws an InputError. */
export async function openSaved(path: string): Promise<SavedResult> {
  const dir = folderOf(path);
  if (!existsSync(dir)) throw new InputError(`${dir} does not exist. Give the result folder that petri run printed.`);
  if (!isResultFolder(dir))
    throw new InputError(`${dir} is not a result folder: it has neither ${resultFile} nor ${comparisonFile}.`);
  if (existsSync(join(dir, comparisonFile))) {
    const result = withAnalysis(await readComparison(join(dir, comparisonFile)));
    return { kind: 'comparison', dir, result, runs: await readTrials(dir, result) };
  }
  try {
    return { kind: 'run', dir, result: await readResult(dir) };
  } catch (error) {
    throw error instanceof ResultError ? new InputError(error.message) : error;
  }
}
