// All saved runs, with search and filters, and a choice of those to compare.
import type { Damaged, Run } from '../client/history/catalogue.ts';
import { day } from '../api/duration.ts';
import { verdicts } from '../api/experiment/status.ts';
import { counted, formatTime, formatValue } from '../report/figures.ts';
import { aside, badge, folded, table } from '../report/html/page.ts';
import { type Content, html, type Markup } from '../report/markup.ts';
import { verdictOf } from '../report/run-facts.ts';
import { notice, type Site, titled, type View, withQuery } from './frame.ts';
import type { Overview } from './saved-runs.ts';

export type Filters = { q?: string; verdict?: string; series?: string; days?: string; page?: string };

const pageSize = 50;

export function runAddress({ base }: Site, { id }: { id?: string }): string {
  return `${base}/runs/${id}/`;
}

function matches(run: Run, { q = '', verdict, days }: Filters): boolean {
  const text = [run.name, run.namespace, run.title, ...run.commits, run.branch, run.message, ...run.tags]
    .join(' ')
    .toLowerCase();
  return (
    q
      .toLowerCase()
      .split(/\s+/)
      .every((word) => text.includes(word)) &&
    (!verdict || run.verdict === verdict) &&
    !(run.time < Date.now() - (Number(days) || NaN) * day)
  );
}

/** The first two of the run's main figures. */
function figuresOf({ values, facts }: Run): Content {
  const names = [...new Set(['p95', 'rps', ...Object.keys(values)])]
    .filter((name) => Object.hasOwn(values, name))
    .slice(0, 2);
  return names.map((name) => aside(`${name} ${formatValue(values[name] ?? NaN, facts[name]?.unit)}`));
}

/** Newest first, with boxes that choose the two sides of a comparison. */
export function runsTable(site: Site, runs: Run[]): Markup {
  const rows = runs.map((run): Content[] => {
    const when = formatTime(new Date(run.time).toISOString());
    const box = (name: string, side: string): Markup =>
      html`<input type="checkbox" name="${name}" value="${run.id}" aria-label="${side}: ${run.name}, ${when}" />`;
    return [
      badge(verdictOf(run)),
      html`<a href="${runAddress(site, run)}">${run.name}</a
        >${aside(run.verdict === 'passed' ? run.title : run.message)}`,
      when,
      run.commits[0] && html`<code>${run.commits[0].slice(0, 8)}</code>${aside(run.branch)}`,
      figuresOf(run),
      box('a', 'Baseline'),
      box('b', 'Other'),
    ];
  });
  return html`<form action="${site.base}/compare">
    ${table(['Verdict', 'Run', 'Started', 'Commit', 'Figures', 'Baseline', 'Other'], rows, 'runs cards')}
    <div class="controls"><button>Compare the chosen runs</button></div>
  </form>`;
}

export function damagedNote(damaged: Damaged[]): Content {
  const items = damaged.slice(0, 100).map(({ message }) => html`<li>${message}</li>`);
  const summary = badge({ tone: 'unsure', word: `${counted(damaged.length, 'result')} cannot be read` });
  return (
    damaged.length > 0 &&
    folded(
      [summary, aside('Repair or delete each. No other run is affected.')],
      html`<ul class="plain">
        ${items}
      </ul>`,
      damaged.length <= 3,
    )
  );
}

export function nothingSaved({ roots }: Overview): Markup {
  return notice(
    'same',
    'No runs yet',
    html`Nothing is saved in ${roots.join(' or ')}. Run <code>petri run</code>, or name another folder:
      <code>petri ui DIR</code>.`,
  );
}

function filterForm({ base }: Site, { series }: Overview, filters: Filters): Markup {
  const select = (label: string, name: keyof Filters, options: [value: string, text: string][]): Markup => {
    const option = ([value, text]: [string, string]): Markup =>
      value === (filters[name] ?? '')
        ? html`<option value="${value}" selected>${text}</option>`
        : html`<option value="${value}">${text}</option>`;
    return html`<label
      >${label}<select name="${name}" aria-label="${label}">
        ${[['', 'Any'] as [string, string], ...options].map(option)}
      </select></label
    >`;
  };
  return html`<form
    class="controls"
    role="search"
    action="${base}/"
    hx-get="${base}/"
    hx-trigger="input delay:200ms, submit"
    hx-target="#found"
    hx-select="#found"
    hx-swap="outerHTML"
    hx-replace-url="true"
    hx-sync="this:replace"
  >
    <label class="wide"
      >Search<input type="search" name="q" value="${filters.q}" placeholder="Name, commit, branch or tag"
    /></label>
    ${select(
      'Experiment',
      'series',
      series.slice(0, 500).map(({ name }) => [name, name]),
    )}
    ${select(
      'Verdict',
      'verdict',
      verdicts.map((each) => [each, each]),
    )}
    ${select('Started', 'days', [
      ['1', 'In the last day'],
      ['7', 'In the last week'],
      ['30', 'In the last 30 days'],
    ])}
    <button>Filter</button>
  </form>`;
}

export async function runsView(site: Site, filters: Filters): Promise<View> {
  const overview = await site.saved.overview();
  const view = (body: Content): View => ({
    title: 'Runs',
    tab: 'Runs',
    content: titled('Runs', undefined, [damagedNote(overview.damaged), body]),
  });
  if (overview.runs.length === 0) return view(nothingSaved(overview));
  const among = filters.series
    ? (overview.series.find(({ name }) => name === filters.series)?.runs ?? [])
    : overview.runs;
  const found = among.filter((run) => matches(run, filters)).reverse();
  const pages = Math.ceil(found.length / pageSize);
  const page = Math.max(1, Math.min(pages, Math.floor(Number(filters.page)) || 1));
  const { q, series, verdict, days } = filters;
  const turn = (to: number, text: string): Content =>
    to >= 1 &&
    to <= pages &&
    html`<a href="${withQuery(`${site.base}/`, Object.entries({ q, series, verdict, days, page: to }))}">${text}</a>`;
  const list =
    found.length === 0
      ? notice('same', 'No run matches', html`Search for less, or <a href="${site.base}/">show all runs</a>.`)
      : html`<p class="note" role="status">
            ${counted(found.length, 'run')}${pages > 1 && `, page ${page} of ${pages}`}
          </p>
          ${runsTable(site, found.slice((page - 1) * pageSize, page * pageSize))}
          <div class="controls">${turn(page - 1, 'Newer runs')} ${turn(page + 1, 'Older runs')}</div>`;
  return view([filterForm(site, overview, filters), html`<div id="found">${list}</div>`]);
}
