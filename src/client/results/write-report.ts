import { join } from 'node:path';
import { comparisonView, pageFile } from '../../report/html/comparison-page.ts';
import { type Page, renderPage } from '../../report/html/page.ts';
import { runView } from '../../report/html/run-page.ts';
import { trialsCsv } from '../../report/csv/trials-csv.ts';
import { replaceFile } from '../../results/folder-files.ts';
import { readExcerpts } from './log-excerpts.ts';
import { openSaved, type SavedResult } from './saved-result.ts';

export async function pageOf(saved: SavedResult): Promise<string> {
  return renderPage(await viewOf(saved));
}

export async function viewOf(saved: SavedResult): Promise<Page> {
  return saved.kind === 'run'
    ? runView(saved.result, await readExcerpts(saved.dir, saved.result.logs))
    : comparisonView(saved.result, saved.runs);
}

async function write(saved: SavedResult): Promise<string> {
  if (saved.kind === 'comparison') {
    await replaceFile(join(saved.dir, 'trials.csv'), trialsCsv(saved.result));
    for (const { number, folder } of saved.result.trials) {
      const result = saved.runs.get(number);
      if (result && folder) await write({ kind: 'run', dir: join(saved.dir, folder), result });
    }
  }
  const page = join(saved.dir, pageFile);
  await replaceFile(page, await pageOf(saved));
  return page;
}

/**
 * Writes report.html into a result folder of either kind, and returns its path. A comparison also gets trials.csv,
 * and a page in each trial's folder.
 */
export async function writeReport(dir: string): Promise<string> {
  return write(await openSaved(dir));
}
