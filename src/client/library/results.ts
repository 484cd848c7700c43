import { InputError } from '../../system/errors.ts';
import { compareFolders } from '../compare/compare.ts';
import { openSaved } from '../results/saved-result.ts';
import type { ComparisonResult, RunResult } from './formats.ts';
import type { Compared, CompareOptions } from './types.ts';

/** The content of a result folder's `result.json`, or of a Comparison's `comparison.json`, which has `trials`. */
export async function readResult(path: string): Promise<RunResult | ComparisonResult> {
  return (await openSaved(path)).result;
}

/** Judges saved results against the first. Each path is one run's folder, a folder of those, or a Comparison's. */
export async function compare(paths: string[], options: CompareOptions = {}): Promise<Compared> {
  if (!Array.isArray(paths) || paths.length === 0) throw new InputError('compare takes a list of result folders.');
  const {
    samples: _samples,
    isWhole: _isWhole,
    revision: _revision,
    ...compared
  } = await compareFolders(paths, options);
  return compared;
}
