// Each experiment's history, and the comparison of chosen runs.
import { asResult } from '../client/compare/as-result.ts';
import { compareRuns } from '../client/compare/compare.ts';
import { seriesHistory } from '../client/history/history.ts';
import { NotFoundError } from '../client/hub.ts';
import { counted, formatTime } from '../report/figures.ts';
import type { Turn } from '../report/history-facts.ts';
import { comparisonView } from '../report/html/comparison-page.ts';
import { historyPage } from '../report/html/history-page.ts';
import { badge, type Section, table } from '../report/html/page.ts';
import { type Content, html } from '../report/markup.ts';
import { verdictOf } from '../report/run-facts.ts';
import { InputError } from '../system/errors.ts';
import { reportView, type Site, titled, type View, withQuery } from './frame.ts';
import { damagedNote, nothingSaved, runAddress, runsTable } from './runs-view.ts';

const latestRuns = 20;
const runsASide = 10;

export function historyAddress({ base }: Site, name: string): string {
  return `${base}/history/${encodeURIComponent(name.replace(/\p{Cs}/gu, ''))}`;
}

export async function seriesListView(site: Site): Promise<View> {
  const overview = await site.saved.overview();
  const rows = overview.series.map(({ name, runs }): Content[] => [
    badge(verdictOf(runs.at(-1) ?? {})),
    html`<a href="${historyAddress(site, name)}">${name}</a>`,
    formatTime(new Date(runs.at(-1)?.time ?? 0).toISOString()),
    runs.length,
  ]);
  const body =
    rows.length > 0
      ? table(['Latest verdict', 'Experiment', 'Latest run', '>Runs'], rows, 'cards')
      : nothingSaved(overview);
  const note =
    rows.length > 0 && 'Choose an experiment, to see each of its metrics over time and the runs at which it changed.';
  return { title: 'History', tab: 'History', content: titled('History', note, [damagedNote(overview.damaged), body]) };
}

export async function historyView(site: Site, name: string): Promise<View> {
  const series = (await site.saved.overview()).series.find((each) => each.name === name);
  if (!series) throw new NotFoundError(`No saved run belongs to "${name}".`);
  const { runs } = series;
  const history = await seriesHistory(series, {});
  /** The passed runs of the two levels that lie nearest to the change. */
  function compare({ last, first, steps }: Turn): string {
    const starts = steps[0]?.metric.steps.map((step) => step.first) ?? [];
    const passed = (from = 0, to?: number): string[] =>
      runs
        .slice(from, to)
        .filter(({ verdict }) => verdict === 'passed')
        .map(({ id }) => id);
    const count = runs[first]?.kind === 'Comparison' ? 1 : runsASide;
    const before = passed(
      starts.findLast((each) => each < first),
      last + 1,
    ).slice(-count);
    const after = passed(
      first,
      starts.find((each) => each > first),
    ).slice(0, count);
    const side = (key: string, ids: string[], nearest: number): [string, string | undefined][] =>
      (ids.length > 0 ? ids : [runs[nearest]?.id]).map((id) => [key, id]);
    return withQuery(`${site.base}/compare`, [...side('a', before, last), ...side('b', after, first)]);
  }
  const page = await historyPage(history, { run: (index) => runAddress(site, runs[index] ?? {}), compare });
  const all = html`<a href="${withQuery(`${site.base}/`, [['series', name]])}">All ${counted(runs.length, 'run')}</a>`;
  page.sections.push({ title: 'Latest runs', note: all, body: runsTable(site, runs.slice(-latestRuns).reverse()) });
  return reportView(page, 'History');
}

export async function compareView(site: Site, baseline: string[], other: string[]): Promise<View> {
  if (baseline.length === 0 || other.length === 0 || baseline.some((id) => other.includes(id)))
    throw new InputError('Go back, and tick one run at least under Baseline, and other runs under Other.');
  const sides = [
    ['baseline', baseline],
    ['other', other],
  ] as const;
  const folders = sides.map(async ([name, ids]): Promise<[string, string[]]> => [
    name,
    await Promise.all(ids.map((id) => site.saved.folderOf(id))),
  ]);
  const judged = await compareRuns(await Promise.all(folders), {});
  const page = await comparisonView(asResult(judged));
  const listed = sides.map(async ([name, ids]): Promise<Content[]> => {
    const runs = await Promise.all(ids.map((id) => site.saved.find(id)));
    const link = runs.map(
      (run) =>
        run &&
        html`<div>
          <a href="${runAddress(site, run)}">${run.name}</a>, ${formatTime(new Date(run.time).toISOString())}
        </div>`,
    );
    return [name, link];
  });
  const differences = (judged.provenance ?? [])
    .slice(0, 40)
    .map(({ fact, values }): Content[] => [
      fact,
      ...values.map(
        (each) =>
          html`<code>${each.length > 2 ? `${each.length} different values` : each.join(' or ').slice(0, 200)}</code>`,
      ),
    ]);
  const more: Section = {
    title: 'Runs',
    note: judged.notes.join(' '),
    body: [
      table(['Side', 'Runs'], await Promise.all(listed)),
      table(['What differs', ...judged.analysis.variants], differences),
    ],
  };
  const title = `${counted(other.length, 'run')} against ${baseline.length}`;
  return reportView({ ...page, title, facts: [], sections: [...page.sections, more] }, 'Runs');
}
