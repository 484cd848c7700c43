// `petri run --markdown FILE`.
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { resultOf as comparisonResultOf } from '../../analysis/result.ts';
import { comparisonMarkdown, runMarkdown } from '../../report/markdown.ts';
import { maskComparison } from '../../results/mask-comparison.ts';
import { resultOf } from '../../results/record.ts';
import { InputError } from '../../system/errors.ts';
import type { FinishedComparison, FinishedExperiment } from '../run/finish.ts';
import { openSaved } from './saved-result.ts';

type Finished = FinishedExperiment | FinishedComparison;

async function markdownOf(finished: Finished): Promise<string> {
  const { folder } = finished.saved;
  const saved = folder === undefined ? undefined : await openSaved(folder).catch(() => undefined);
  if (saved) return saved.kind === 'run' ? runMarkdown(saved.result) : comparisonMarkdown(saved.result);
  // A run that ended before it measured anything has no folder.
  if (finished.kind === 'Experiment') return runMarkdown(resultOf(finished.record));
  return comparisonMarkdown(maskComparison(comparisonResultOf(finished.record), finished.record));
}

/** Writes the file at once, so that a place that cannot be written to costs no run, and no earlier verdict stays there. */
export async function markdownWriter(file: string): Promise<(finished: Finished) => Promise<void>> {
  const write = async (text: string): Promise<void> => {
    await mkdir(dirname(file), { recursive: true })
      .then(() => writeFile(file, text))
      .catch(({ code }: NodeJS.ErrnoException) => {
        throw new InputError(`--markdown: cannot write to ${file} (${code}).`);
      });
  };
  await write('### ⚠️ No result\n\nThe run did not reach its end.\n');
  return async (finished) => write(await markdownOf(finished));
}
