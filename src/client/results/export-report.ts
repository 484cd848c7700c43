import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, extname } from 'node:path';
import { comparisonFile, type ComparisonReport } from '../../analysis/result.ts';
import { labSettings } from '../../local-hub/settings.ts';
import { runCsv, trialsCsv } from '../../report/csv/trials-csv.ts';
import { comparisonPage } from '../../report/html/comparison-page.ts';
import { comparisonJunit, runJunit } from '../../report/junit.ts';
import { comparisonMarkdown, runMarkdown } from '../../report/markdown.ts';
import { resultFile } from '../../results/format.ts';
import type { Environment } from '../../system/environment.ts';
import { InputError } from '../../system/errors.ts';
import { folderOf, isResultFolder, openSaved, type SavedResult } from './saved-result.ts';
import { pageOf, writeReport } from './write-report.ts';

export type Format = 'html' | 'markdown' | 'junit' | 'csv';

export type ReportOptions = { format?: Format; out?: string };

const formatsByExtension: Record<string, Format> = { '.md': 'markdown', '.xml': 'junit', '.csv': 'csv' };

/** A saved result, or a comparison that has no folder. */
type Subject = SavedResult | { kind: 'judged'; result: ComparisonReport };

async function render(subject: Subject, format: Format): Promise<string> {
  switch (format) {
    case 'html':
      return subject.kind === 'judged' ? comparisonPage(subject.result) : pageOf(subject);
    case 'markdown':
      return subject.kind === 'run' ? runMarkdown(subject.result) : comparisonMarkdown(subject.result);
    case 'junit':
      return subject.kind === 'run' ? runJunit(subject.result) : comparisonJunit(subject.result);
    case 'csv':
      return subject.kind === 'run' ? runCsv(subject.result) : trialsCsv(subject.result);
  }
}

/** A place that cannot be written to is the user's to change. */
function refusing(place: string): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    if (!error.syscall) throw error;
    throw new InputError(`Cannot write to ${place} (${error.code}). Name another file with --out.`);
  };
}

function formatOf({ out, format }: ReportOptions): Format {
  if (out && [resultFile, comparisonFile].includes(basename(out)))
    throw new InputError(`--out ${out}: that name is kept for the result itself. Choose another.`);
  return format ?? formatsByExtension[extname(out ?? '').toLowerCase()] ?? 'html';
}

/** The path that was written, or the report itself where that is meant for standard output. */
export type Exported = { path: string } | { text: string };

export async function exportSubject(subject: Subject, options: ReportOptions): Promise<Exported> {
  const { out } = options;
  const text = await render(subject, formatOf(options));
  if (!out || out === '-') return { text };
  await mkdir(dirname(out), { recursive: true }).catch(refusing(out));
  await writeFile(out, text).catch(refusing(out));
  return { path: out };
}

export async function exportReport(dir: string, options: ReportOptions, env: Environment): Promise<Exported> {
  if (!isResultFolder(folderOf(dir))) {
    const { exportHistory } = await import('../history/history-report.ts');
    const exported = await exportHistory(dir, options, labSettings(env).cacheDir);
    if (exported) return exported;
  }
  if (formatOf(options) === 'html' && !options.out) return { path: await writeReport(dir).catch(refusing(dir)) };
  return exportSubject(await openSaved(dir), options);
}
