import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, extname } from 'node:path';
import { comparisonFile } from '../../analysis/result.ts';
import { runCsv, trialsCsv } from '../../report/csv/trials-csv.ts';
import { comparisonJunit, runJunit } from '../../report/junit.ts';
import { comparisonMarkdown, runMarkdown } from '../../report/markdown.ts';
import { resultFile } from '../../results/format.ts';
import { InputError } from '../../system/errors.ts';
import { openSaved, type SavedResult } from './saved-result.ts';
import { pageOf, writeReport } from './write-report.ts';

type Format = 'html' | 'markdown' | 'junit' | 'csv';

export type ReportOptions = { format?: Format; out?: string };

const formatsByExtension: Record<string, Format> = { '.md': 'markdown', '.xml': 'junit', '.csv': 'csv' };

async function render(saved: SavedResult, format: Format): Promise<string> {
  switch (format) {
    case 'html':
      return pageOf(saved);
    case 'markdown':
      return saved.kind === 'run' ? runMarkdown(saved.result) : comparisonMarkdown(saved.result);
    case 'junit':
      return saved.kind === 'run' ? runJunit(saved.result) : comparisonJunit(saved.result);
    case 'csv':
      return saved.kind === 'run' ? runCsv(saved.result) : trialsCsv(saved.result);
  }
}

/** A place that cannot be written to is the user's to change. */
function refusing(place: string): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    if (!error.syscall) throw error;
    throw new InputError(`Cannot write to ${place} (${error.code}). Name another file with --out.`);
  };
}

/** Resolves with the path that it wrote, or with the report itself where that is meant for standard output. */
export async function exportReport(
  dir: string,
  { out, ...options }: ReportOptions,
): Promise<{ path: string } | { text: string }> {
  const format = options.format ?? formatsByExtension[extname(out ?? '').toLowerCase()] ?? 'html';
  if (out && [resultFile, comparisonFile].includes(basename(out)))
    throw new InputError(`--out ${out}: that name is kept for the result itself. Choose another.`);
  if (!out && format === 'html') return { path: await writeReport(dir).catch(refusing(dir)) };
  const text = await render(await openSaved(dir), format);
  if (!out || out === '-') return { text };
  await mkdir(dirname(out), { recursive: true }).catch(refusing(out));
  await writeFile(out, text).catch(refusing(out));
  return { path: out };
}
