// What is on the hub now: the list of its records, and one record's steps, log and timeline.
import type { Comparison } from '../api/comparison/comparison.ts';
import { conditionOf } from '../api/conditions.ts';
import { type Experiment, runIdOf } from '../api/experiment/experiment.ts';
import { isHeld, isTeardownFinished, spansOf, type Verdict } from '../api/experiment/status.ts';
import { runName, type Schedule } from '../api/schedule.ts';
import { idOf } from '../client/history/summary.ts';
import { NotFoundError } from '../client/hub.ts';
import { listRecords } from '../client/list.ts';
import { type LiveState, liveState } from '../client/live.ts';
import type { StoredRecord } from '../client/records.ts';
import { activityOf } from '../client/run/activity.ts';
import { formatTime, formatValue } from '../report/figures.ts';
import { aside, badge, folded, type Page, pageContent, type Section, table } from '../report/html/page.ts';
import { timelineSection } from '../report/html/timeline.ts';
import { type Content, html, type Markup } from '../report/markup.ts';
import { type Judgement, verdictOf } from '../report/run-facts.ts';
import { notice, type Site, titled } from './frame.ts';
import { historyAddress } from './history-views.ts';
import { narrowingSection } from './narrowing.ts';
import { runAddress } from './runs-view.ts';

export type RecordRef = { kind: string; namespace: string; name: string };

export function liveAddress({ base }: Site, { kind, namespace, name }: RecordRef): string {
  return `${base}/live/${[namespace, kind.toLowerCase(), name].map(encodeURIComponent).join('/')}`;
}

function stateOf(verdict: string | null | undefined, phase: string): Judgement {
  return verdict ? verdictOf({ verdict: verdict as Verdict }) : { tone: 'same', word: phase };
}

export async function liveList(site: Site): Promise<Content> {
  const { session } = site;
  const { hasHub, rows } = await listRecords(
    session,
    session.namespace ?? ((session.context ?? session.kubeconfig) ? 'default' : undefined),
  );
  const advice = html`Start a run with <code>petri run</code> or <code>petri deploy</code>. It appears here by itself.`;
  if (rows.length === 0)
    return titled('Live', undefined, notice('same', hasHub ? 'Nothing is on the hub' : 'No hub is running', advice));
  const cells = rows
    .toReversed()
    .slice(0, 200)
    .map((row): Content[] => [
      badge(stateOf(row.verdict, row.phase)),
      html`<a id="${row.kind}/${row.namespace}/${row.name}" href="${liveAddress(site, row)}">${row.name}</a
        >${aside([row.kind, row.namespace !== 'default' && ` in ${row.namespace}`, row.trials && `, ${row.trials} trials`])}`,
      formatTime(row.createdAt),
      row.cleanup?.replace(/\B[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`),
    ]);
  return titled('Live', undefined, table(['State', 'Name', 'Started', 'Clusters'], cells, 'cards'));
}

/** The phases that have ended, and the one under way. */
function experimentTimeline({ metadata, status }: Experiment, { steps }: LiveState): Section | undefined {
  const now = new Date().toISOString();
  const reached = status?.timeline ?? {};
  const ends = ['admitted', 'provisioned', 'deployed', 'ended', 'collected', 'cleanedUp'].map((name) => [name, now]);
  const finished = spansOf(metadata.creationTimestamp, reached);
  const [open] = spansOf(metadata.creationTimestamp, { ...Object.fromEntries(ends), ...reached }).slice(
    finished.length,
  );
  const isMoving = open && !isHeld(status) && !isTeardownFinished(status);
  const running = steps.map((step) => ({ ...step, finishedAt: step.finishedAt ?? now }));
  return timelineSection({ timeline: [...finished, ...(isMoving ? [open] : [])], steps: running });
}

function targetsSection({ status }: Experiment): Section | undefined {
  const rows = (status?.targets ?? []).map(({ name, phase, message, components = [] }): Content[] => [
    name,
    [phase, aside(message)],
    components.map((each) => html`<div>${each.name}: ${each.health}</div>`),
  ]);
  return rows.length > 0 ? { title: 'Targets', body: table(['Target', 'State', 'Components'], rows) } : undefined;
}

function logSection({ log, logProblem }: LiveState): Section {
  const note = logProblem ?? (log.length === 0 && "The workflow's steps have printed nothing yet.");
  return {
    title: 'Log',
    note,
    body: log.length > 0 && html`<div class="log" id="log" tabindex="0"><pre>${log.join('\n')}</pre></div>`,
  };
}

function actions(site: Site, { kind, metadata }: StoredRecord): Markup {
  const address = liveAddress(site, { kind, ...metadata });
  const [verb, effect] =
    kind === 'Schedule'
      ? ['Delete', 'This deletes the Schedule, and ends its runs.']
      : ['Tear down', 'This ends the run, and removes all that it made.'];
  const extend = html`<form class="controls" id="extend" method="post" action="${address}/extend">
    ${['1h', '8h', '1d'].map((by) => html`<button name="by" value="${by}">Extend by ${by}</button>`)}
  </form>`;
  const confirm = html`<form class="controls" method="post" action="${address}/teardown">
    <p class="note">${effect} Saved results stay.</p>
    <button class="bad" name="uid" value="${metadata.uid}">${verb} ${metadata.name}</button>
  </form>`;
  return html`${kind !== 'Schedule' && extend} ${folded(`${verb}…`, confirm)}`;
}

async function runPage(
  site: Site,
  state: LiveState,
  record: Experiment | Comparison,
): Promise<Pick<Page, 'verdict' | 'sections'>> {
  const { status } = record;
  const [stage, detail] = activityOf(record, true);
  const isOver = isTeardownFinished(status);
  const saved = status?.verdict && (await site.saved.find(idOf(runIdOf(record))).catch(() => undefined));
  const cause = isOver
    ? [status?.message, ' ', conditionOf(status, 'CleanedUp')?.message]
    : status?.verdict
      ? `${status.message} ${isHeld(status) ? '' : `${stage}.`}`
      : detail;
  const metrics = Object.entries(record.kind === 'Experiment' ? (record.status?.metrics ?? {}) : {}).map(
    ([name, value]) => [name, formatValue(value)],
  );
  return {
    verdict: {
      ...stateOf(status?.verdict, stage),
      cause,
      more: saved && html`<p><a href="${runAddress(site, saved)}">Open its report</a></p>`,
    },
    sections: [
      ...(record.kind === 'Experiment'
        ? [experimentTimeline(record, state), targetsSection(record)]
        : [await narrowingSection(record), timelineSection({ timeline: [], steps: state.steps })]),
      !saved && metrics.length > 0 ? { title: 'Metrics', body: table(['Metric', '>Value'], metrics) } : undefined,
      isOver && state.log.length === 0 ? undefined : logSection(state),
      isOver
        ? undefined
        : {
            title: 'Lifetime',
            note: status?.expiresAt && `It expires at ${formatTime(status.expiresAt)}.`,
            body: actions(site, record),
          },
    ],
  };
}

function schedulePage(site: Site, schedule: Schedule): Pick<Page, 'verdict' | 'sections'> {
  const { metadata, spec, status } = schedule;
  const { namespace } = metadata;
  const link = (name: string): Markup =>
    html`<a href="${liveAddress(site, { kind: spec.comparison ? 'Comparison' : 'Experiment', namespace, name })}"
      >${name}</a
    >`;
  const rows = [
    ...(status?.active ?? []).map((name): Content[] => [badge({ tone: 'same', word: 'Running' }), link(name)]),
    ...(status?.history ?? []).map((run): Content[] => [badge(verdictOf(run)), [runName(run), aside(run.message)]]),
  ];
  const history = html`<a
    href="${historyAddress(site, namespace === 'default' ? metadata.name : `${namespace}/${metadata.name}`)}"
    >Its history</a
  >`;
  return {
    verdict: { tone: 'same', word: conditionOf(status, 'Ready')?.reason ?? 'Pending', cause: status?.message },
    sections: [
      {
        title: 'Runs',
        note: rows.length > 0 ? history : 'It has started none yet.',
        body: table(['State', 'Run'], rows),
      },
      { title: 'Lifetime', body: actions(site, schedule) },
    ],
  };
}

export async function liveRecord(site: Site, { kind, namespace, name }: RecordRef): Promise<Content> {
  const state = await liveState({ ...site.session, namespace }, `${kind}/${name}`).catch((error: unknown) => {
    if (!(error instanceof NotFoundError)) throw error;
  });
  if (!state) {
    const saved = (await site.saved.overview()).runs.findLast(
      (run) => run.name === name && run.namespace === namespace,
    );
    const advice = saved
      ? html`<a href="${runAddress(site, saved)}">Open its report</a>`
      : html`Look for it among <a href="${site.base}/">the saved runs</a>.`;
    return titled(name, undefined, notice('same', 'It is no longer on the hub', advice));
  }
  const { record } = state;
  const own = record.kind === 'Schedule' ? schedulePage(site, record) : await runPage(site, state, record);
  const facts = [`${namespace}/${name}`, formatTime(record.metadata.creationTimestamp)];
  return pageContent({ kind, title: name, facts, ...own }, `Live ${record.kind.toLowerCase()}`);
}
