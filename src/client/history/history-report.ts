// `petri report` on a folder of results.
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { pageFile } from '../../report/html/comparison-page.ts';
import { historyPage } from '../../report/html/history-page.ts';
import { renderPage } from '../../report/html/page.ts';
import { InputError } from '../../system/errors.ts';
import { Catalogue } from './catalogue.ts';
import { seriesHistory } from './history.ts';
import { seriesAmong } from './series.ts';

/** Undefined where `dir` holds no results. Each run links to its own report, or else to its folder. */
export async function exportHistory(
  dir: string,
  { format = 'html', out }: { format?: string; out?: string },
  cacheDir: string,
): Promise<{ path: string } | { text: string } | undefined> {
  const [series, ...others] = seriesAmong((await new Catalogue([dir], cacheDir).list()).runs);
  if (!series) return undefined;
  if (others.length > 0 || format !== 'html' || /\.(md|xml|csv)$/i.test(out ?? '')) {
    const what =
      others.length > 0 ? `the runs of ${others.length + 1} experiments` : 'many runs, whose report is only in HTML';
    throw new InputError(`${dir} holds ${what}. Name one run's folder, or use petri history or petri ui.`);
  }
  const path = out ?? join(dir, 'history.html');
  const run = (index: number): string => {
    const folder = series.runs[index]?.dir ?? '';
    const target = existsSync(join(folder, pageFile)) ? join(folder, pageFile) : folder;
    return `./${relative(resolve(dirname(path)), target)
      .split(sep)
      .map(encodeURIComponent)
      .join('/')}`;
  };
  const text = renderPage(await historyPage(await seriesHistory(series, {}), { run }));
  if (path === '-') return { text };
  await writeFile(path, text).catch(({ code }: NodeJS.ErrnoException) => {
    throw new InputError(`Cannot write to ${path} (${code}). Name another file with --out.`);
  });
  return { path };
}
