// `petri history`: the metrics of repeated runs over time, with their changes.
import { existsSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Readable } from 'node:stream';
import { type GateRule, GateError, parseGate } from '../../analysis/gate-rule.ts';
import { checkRecent, gapsIn, historyOf, type MetricSeries } from '../../analysis/history.ts';
import { labelValue } from '../../api/names.ts';
import { didYouMean } from '../../api/problems.ts';
import { scheduleKeys, schedules } from '../../api/schedule.ts';
import { readHistoryCsv } from '../../report/csv/history-csv.ts';
import type { Circumstances, History, HistoryRun } from '../../report/history-facts.ts';
import { InputError } from '../../system/errors.ts';
import { directedMetrics, type MetricOptions } from '../compare/metrics.ts';
import { withCsvFile } from '../csv-file.ts';
import { openHub } from '../hub.ts';
import { resultsFolder } from '../results/destination.ts';
import { isRemote, type Session, settingsFor } from '../session.ts';
import { Catalogue, type Damaged, type Run } from './catalogue.ts';
import { circumstancesBetween } from './circumstances.ts';
import { metricsOf, type RunSeries, seriesAmong } from './series.ts';
import { mirrorStore } from './store-mirror.ts';

export type HistoryOptions = Pick<MetricOptions, 'metric' | 'failIf' | 'higherIsBetter' | 'lowerIsBetter'> & {
  /** How many of the latest runs `failIf` looks at. */
  recent?: number;
  /** Only the experiment or Schedule of this name. */
  name?: string;
};

export type Histories = { histories: History[]; damaged: Damaged[] };

/** Two weeks of nightly runs. */
const defaultRecent = 14;

/** Where results are when no folder is named: the working directory's, and those that the local hub saved by itself. */
export async function usualRoots(session: Session): Promise<string[]> {
  return isRemote(session)
    ? [await mirrorStore(session)]
    : [resultsFolder, join(settingsFor(session).stateDir, resultsFolder)];
}

/** `subject` is a folder of results, or the name of a Schedule or an experiment. */
export async function readHistory(
  session: Session,
  subject: string | undefined,
  options: HistoryOptions,
): Promise<Histories> {
  const { cacheDir } = settingsFor(session);
  const entry = subject === undefined ? undefined : statSync(subject, { throwIfNoEntry: false });
  if (entry?.isFile())
    throw new InputError(`${subject} is a file, not a folder of results. For CSV, write --csv ${subject}.`);
  const inFolder = entry && !isRemote(session) ? await new Catalogue([subject ?? ''], cacheDir).list() : undefined;
  // A Schedule often has the name of the folder that its manifest is in.
  const isFolder = inFolder !== undefined && inFolder.runs.length + inFolder.damaged.length > 0;
  const name = isFolder ? options.name : (subject ?? options.name);
  const { runs, damaged } = isFolder
    ? inFolder
    : await new Catalogue([...(await scheduleFolder(session, name)), ...(await usualRoots(session))], cacheDir).list();
  const all = seriesAmong(runs);
  const prefix = session.namespace && session.namespace !== 'default' ? `${session.namespace}/` : '';
  const chosen =
    name === undefined
      ? all
      : all.filter((each) => [name, labelValue(name)].some((text) => each.name === prefix + text));
  if (chosen.length === 0) throw new InputError(nothingFound(name, all, damaged, entry !== undefined && !isFolder));
  const judged = await Promise.all(chosen.map((series) => seriesHistory(series, options, chosen.length > 1)));
  return { histories: withAllAsked(judged, options), damaged };
}

function nothingFound(name: string | undefined, all: RunSeries[], damaged: Damaged[], isEmptyFolder: boolean): string {
  const names = all.map((each) => each.name);
  const unread = damaged
    .map(({ message }) => `\n${message}`)
    .slice(0, 10)
    .join('');
  if (isEmptyFolder)
    return `${name} has no result folders in it. Name the folder that petri run saved to, such as results.`;
  if (name === undefined)
    return `No run that can be read has been saved there yet. petri run saves each to results.${unread}`;
  const hint = didYouMean(name, names) || (names.length > 0 ? ` There are: ${names.slice(0, 20).join(', ')}.` : '');
  return `"${name}" is no folder, and no saved run belongs to a Schedule or an experiment of that name.${hint}${unread}`;
}

/** Where a Schedule on the local hub saves its runs. */
async function scheduleFolder(session: Session, name: string | undefined): Promise<string[]> {
  const hub = name && !name.includes('/') && !isRemote(session) ? await openHub(session) : undefined;
  try {
    const schedule = await hub?.kube.get(schedules, { name: name ?? '', namespace: session.namespace ?? 'default' });
    return [schedule?.metadata.annotations?.[scheduleKeys.results] ?? []].flat().filter((dir) => existsSync(dir));
  } finally {
    await hub?.close();
  }
}

export async function csvHistory(file: string, options: HistoryOptions, stdin: () => Readable): Promise<Histories> {
  const series = await withCsvFile(file, stdin, readHistoryCsv);
  const histories = series.map(({ runs, metrics }) => {
    const history = judged(
      series.length > 1 ? (metrics[0]?.name ?? '') : basename(file),
      runs,
      metrics,
      options,
      series.length > 1,
    );
    for (const { last, first } of history.metrics.flatMap(({ steps }) => steps)) {
      const [from, to] = [runs[last]?.commit, runs[first]?.commit];
      const circumstances = { commits: from && to ? [{ from, to }] : [], machine: [], manifest: [], software: [] };
      history.circumstances.set(`${last} ${first}`, circumstances);
    }
    return history;
  });
  return { histories: withAllAsked(histories, options), damaged: [] };
}

/** With `isOneOfMany`, a metric that the options name need not be among this series'. */
export async function seriesHistory(
  { name, runs }: RunSeries,
  options: HistoryOptions,
  isOneOfMany = false,
): Promise<History> {
  const shown = runs.map(({ name: label, time, commits: [commit], id, dir, verdict, message }: Run): HistoryRun => ({
    label,
    time,
    commit,
    id,
    dir,
    verdict: verdict ?? 'unfinished',
    message,
  }));
  const history = judged(name, shown, metricsOf(runs), options, isOneOfMany);
  for (const { last, first } of history.metrics.flatMap(({ steps }) => steps)) {
    if (history.circumstances.has(`${last} ${first}`)) continue;
    const found = await circumstancesBetween(runs[last]?.dir ?? '', runs[first]?.dir ?? '').catch(() => undefined);
    if (found) history.circumstances.set(`${last} ${first}`, found);
  }
  return history;
}

const listed = (values: string[] = []): string[] =>
  values.flatMap((each) => each.split(',')).map((each) => each.trim());
const metricIn = (rule: string): string => rule.replace(/[<>].*/, '').trim();

function judged(
  name: string,
  runs: HistoryRun[],
  all: MetricSeries[],
  options: HistoryOptions,
  isOneOfMany: boolean,
): History {
  const applies = (metric: string): boolean => !isOneOfMany || all.some((each) => each.name === metric);
  const [asked, higherIsBetter, lowerIsBetter] = [options.metric, options.higherIsBetter, options.lowerIsBetter].map(
    (each) => listed(each).filter(applies),
  );
  const directed = directedMetrics(all, { higherIsBetter, lowerIsBetter }).map((metric, at) => ({
    ...metric,
    values: all[at]?.values ?? [],
  }));
  const rules = (options.failIf ?? []).filter((text) => applies(metricIn(text))).map((text) => ruleOf(text, directed));
  const isWanted = ({ name: metric }: MetricSeries): boolean =>
    !options.metric || asked?.includes(metric) === true || rules.some((rule) => rule.metric === metric);
  const metrics = directed.filter(isWanted).map(historyOf);
  const checks = rules.flatMap((rule) =>
    metrics
      .filter((each) => each.name === rule.metric)
      .map((metric) => checkRecent(metric, rule, options.recent ?? defaultRecent)),
  );
  const times = runs.flatMap(({ time }) => time ?? []);
  return {
    name,
    runs,
    metrics,
    known: all.map((each) => each.name),
    gaps: gapsIn(times),
    circumstances: new Map<string, Circumstances>(),
    checks,
  };
}

function ruleOf(text: string, metrics: MetricSeries[]): GateRule {
  try {
    return parseGate(text, metrics);
  } catch (error) {
    throw error instanceof GateError ? new InputError(error.message) : error;
  }
}

/** A misspelt metric must not pass for a steady one. */
function withAllAsked(histories: History[], { metric, failIf = [] }: HistoryOptions): History[] {
  const known = [...new Set(histories.flatMap((each) => each.known))];
  const unknown = [...listed(metric), ...failIf.map(metricIn)].find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new InputError(
      `"${unknown}" is not a metric here.${didYouMean(unknown, known) || ` There are: ${known.join(', ')}`}`,
    );
  return histories.filter(({ metrics }) => metrics.length > 0 || !metric);
}
