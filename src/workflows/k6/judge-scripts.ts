// The programs of the `k6-http` pod that read what the load recorded. They run in a k6 of their own, without the script.

/** `figures.js`: the figures of the load alone, in the shape of k6's `--summary-export`. */
export const figuresScript = String.raw`
import { inLoad } from './options.js';
import { millis } from './schedule.js';
import { ownTimeOf } from './slices.js';

export function hasSamples(metric) {
  if (!metric) return false;
  const { count, passes, fails, min, max } = metric.values;
  return Boolean(count || passes || fails || (metric.type === 'gauge' && (min || max)));
}

// In milliseconds since 1970.
export function windowOf({ metrics, end, length, scenarios, isInterleaved }) {
  const delay = Math.min(...Object.values(scenarios).map(({ startTime }) => millis(startTime)));
  const last = metrics.petri_load_end?.values.value ?? end;
  if (isInterleaved) return { start: Math.min(last - 1, metrics.petri_load_start?.values.min ?? last), end: last };
  return { start: Math.min(last - 1, (metrics.petri_load_start?.values.value ?? end - length) + delay), end: last };
}

// A tag, a check or a metric of the script's own that only setup or teardown used keeps those samples.
export function loadValues(run, name) {
  const [whole, part] = [run.metrics[name], run.metrics[inLoad(name)]];
  const isOwn = name.endsWith('}') || name === 'checks' || run.declared.some(([each]) => each === name);
  const metric = part && (hasSamples(part) || !isOwn) ? part : whole;
  if (metric?.type !== 'counter') return metric?.type === 'gauge' || hasSamples(metric) ? metric.values : undefined;
  return { count: metric.values.count, rate: (metric.values.count * 1000) / activeTimeOf(run) };
}

// In milliseconds. An interleaved load has only a part of its window.
export function activeTimeOf(run) {
  const { start, end } = windowOf(run);
  const iterations = (run.metrics[inLoad('iterations')] ?? run.metrics.iterations)?.values.count;
  return run.isInterleaved ? ownTimeOf(run, iterations, end - start) : end - start;
}

export function figuresOf(run) {
  const counters = ['dropped_iterations', ...run.declared.filter(([, kind]) => kind === 'Counter').map(([name]) => name)];
  const figures = Object.fromEntries(counters.map((name) => [name, { count: 0, rate: 0 }]));
  for (const [name, { type, thresholds }] of Object.entries(run.metrics)) {
    const values = name.startsWith('petri_') || run.added.includes(name) ? undefined : loadValues(run, name);
    // A test that speaks one protocol has no figures for the others.
    if (!values || (/^(http|ws)_\w+$/.test(name) && values.count === 0 && !thresholds && !counters.includes(name))) continue;
    const breached = Object.entries(thresholds ?? {}).map(([test, { ok }]) => [test, !ok]);
    figures[name] = {
      ...(type === 'rate' ? { passes: values.passes, fails: values.fails, value: values.rate } : values),
      ...(breached.length && { thresholds: Object.fromEntries(breached) }),
    };
  }
  return figures;
}
`;

/** `recorded.js`: what the load left in this pod's folder, with the parts of any other runners added. */
export const recordedScript = String.raw`
import { mergedGroup, mergedRun } from './merge.js';

export const settings = JSON.parse(open('./settings.json'));

function read(path, fallback) {
  try {
    return open(path);
  } catch (error) {
    return fallback;
  }
}

function exportIn(folder) {
  try {
    return JSON.parse(open(folder + 'export.json'));
  } catch (error) {
    return undefined;
  }
}

const start = Number(read('./start'));
const folders = Array.from({ length: start ? settings.runners : 1 }, (_, index) => (index ? './part-' + (index + 1) + '/' : './'));
const exported = folders.map(exportIn);
const runs = exported.map((each) => each?.petri);

export const code = folders.map((folder) => Number(open(folder + 'code'))).find(Boolean) ?? 0;
export const errors = folders.flatMap((folder) => open(folder + 'errors.log').split('\n').filter(Boolean));
export const timelines = folders.map((folder) => open(folder + 'timeline.txt'));
export const run = runs.every(Boolean) ? (start ? mergedRun(runs, start) : runs[0]) : undefined;
export const rootGroup = run && mergedGroup(exported.map((each) => each.root_group));
`;

/** `judge.js`: writes the step's summary, and in `failure` every reason for which the step fails. */
export const judgeScript = String.raw`
import { activeTimeOf, figuresOf, hasSamples, loadValues, windowOf } from './figures.js';
import { code, errors, rootGroup, run, settings, timelines } from './recorded.js';
import { arrivalsOf, millis } from './schedule.js';
import { neededSlice } from './slices.js';
import { asksForFigure, conditionOf, holds } from './thresholds.js';
import { timelineOf } from './timeline.js';

// Under faults, the operator judges these by when they happened. Each names its column of the timeline.
const excusable = [];
function unlessFaulted(column, failures) {
  if (!settings.hasFaults) return failures;
  excusable.push(...failures.map((failure) => ({ column, failure })));
  return [];
}

const ran = run && (code === 0 || code === 99);
const plural = (count, noun) => count + ' ' + noun + (count === 1 ? '' : 's');
const countOf = (name) => run.metrics[name]?.values.count ?? 0;
const maxOf = (name) => run.metrics[name]?.values.max ?? 0;
const breach = (name, test, value) =>
  'the k6 threshold ' + name + ' ' + test + ' was breached' + (Number.isFinite(value) ? ': it was ' + Number(value.toPrecision(4)) : '');
const unjudged = (name, test) => 'the k6 threshold ' + name + ' ' + test + ' had no samples to judge';

// The first line of a logged error, and the place in the script that its stack names first.
function messageOf(line) {
  const [, quoted, plain] = / msg=(?:"((?:[^"\\]|\\.)*)"|(\S*))/.exec(line) ?? [];
  const text = (quoted ?? plain ?? line).replace(/\\(.)/g, (_, letter) => ({ n: '\n', t: ' ' })[letter] ?? letter);
  const [first] = text.replace(/file:\/\/\S*?\/work\/test\//g, '').split('\n');
  const [, place] = /\n.*?file:\/\/\S*?\/work\/test\/(?!\S*\.petri-entry)(\S+?:\d+)/.exec(text) ?? [];
  return first.replace(/^Uncaught \(in promise\) /, '').slice(0, 300) + (place ? ' (' + place + ')' : '');
}

function scriptErrors() {
  const [refusal] = errors.flatMap((line) => /^Error: petri: (.*)/.exec(messageOf(line))?.[1] ?? []);
  if (refusal) return [refusal];
  const thrown = errors.find((line) => /msg="Uncaught|( source=stacktrace| scenario=[-\w]+| hint="script exception")$/.test(line));
  const threw = thrown ? ['the script threw ' + messageOf(thrown)] : [];
  if (ran) return countOf('petri_thrown') ? unlessFaulted('failedChecks', threw) : threw;
  if (thrown) return threw;
  return [errors.length ? messageOf(errors[errors.length - 1]) : 'k6 ended with exit code ' + code + (run ? '' : ' and no summary')];
}

// For an interleaved load: the value that a load of the whole time would have had, where k6's own differs from that.
function asIfAlone(name, statistic) {
  if (!run.isInterleaved) return undefined;
  if (name.startsWith('iteration_duration') && run.metrics.petri_waited_ms) return run.metrics.petri_iteration_ms?.values[statistic];
  const values = run.metrics[name]?.type === 'counter' ? loadValues(run, name) : undefined;
  if (statistic !== 'count' || !values) return values?.[statistic];
  const { start, end } = windowOf(run);
  const isFixedWork = Object.values(run.scenarios).some(({ iterations }) => iterations);
  return isFixedWork ? undefined : Math.round((values.count * (run.plannedMs ?? end - start)) / activeTimeOf(run));
}

function k6Thresholds() {
  return Object.entries(run.metrics).flatMap(([name, metric]) =>
    Object.entries(metric.thresholds ?? {}).flatMap(([test, { ok }]) => {
      // A Counter without samples is zero, and so is a Rate or Gauge that a script only adds to when something goes wrong.
      const { statistic, operator, bound } = conditionOf(test);
      const needsSamples = metric.type === 'trend' || (metric.type === 'rate' && (name.endsWith('}') || !holds(0, operator, bound)));
      if (needsSamples && !hasSamples(metric)) return asksForFigure(test) ? [] : unjudged(name, test);
      const alone = asIfAlone(name, statistic);
      return (alone === undefined ? ok : holds(alone, operator, bound)) ? [] : breach(name, test, alone ?? metric.values[statistic]);
    }),
  );
}

// Those in Petri's names are limits on Petri's figures, which leave out setup and teardown.
function shortThresholds() {
  return settings.thresholds.filter(({ short }) => short).flatMap(({ metric, test }) => {
    const { statistic, operator, bound } = conditionOf(test);
    const value = asIfAlone(metric, statistic) ?? loadValues(run, metric)?.[statistic] ?? (metric === 'http_reqs' ? 0 : undefined);
    if (value === undefined) return asksForFigure(test) ? [] : unjudged(metric, test);
    return holds(value, operator, bound) ? [] : breach(metric, test, value);
  });
}

// A failed request or check fails the step, unless a limit on all of them, or on a tag that it has, allows for it.
function unexcused(name, outcome, valuesOf) {
  const limits = Object.entries(run.metrics)
    .filter(([each, { thresholds = {} }]) => each.split('{')[0] === name && !Object.keys(thresholds).every(asksForFigure))
    .map(([each]) => each);
  if (limits.includes(name) || settings.thresholds.some(({ metric, short }) => short && metric === name)) return false;
  const count = (each) => valuesOf(each)?.[outcome] ?? 0;
  return count(name) > limits.reduce((sum, each) => sum + count(each), 0);
}

function failedChecks({ checks = {}, groups = {} }) {
  const own = Object.values(checks).filter(({ fails }) => fails > 0);
  return [...own.map(({ name }) => '"' + name.slice(0, 80) + '"'), ...Object.values(groups).flatMap(failedChecks)];
}

function defaultThresholds() {
  const failures = [];
  if (unexcused('http_req_failed', 'passes', (name) => loadValues(run, name)))
    failures.push(...unlessFaulted('errors', [breach('http_req_failed', 'rate==0', loadValues(run, 'http_req_failed').rate)]));
  if (unexcused('checks', 'fails', (name) => run.metrics[name]?.values)) {
    const names = [...new Set(failedChecks(rootGroup))].slice(0, 3).join(', ');
    const failure = breach('checks', 'rate==1', run.metrics.checks.values.rate) + (names && ' (' + names + ' failed)');
    failures.push(...unlessFaulted('failedChecks', [failure]));
  }
  return failures;
}

// A request that was cut off counts only if it had waited clearly longer than any that got an answer.
function unanswered() {
  const slowest = maxOf('petri_slowest_answer_ms') / 1000;
  const cut = Object.keys(run.metrics)
    .map((name) => ({ seconds: Number(/^petri_unanswered_after_(\d+)s/.exec(name)?.[1]), count: countOf(name) }))
    .filter(({ seconds, count }) => count > 0 && seconds > slowest * (seconds < 30 ? 2 : 1));
  const left = cut.reduce((sum, { count }) => sum + count, 0);
  const fellSilent = countOf('petri_given_up') > 1 && maxOf('petri_last_silence') > maxOf('petri_last_answer');
  const timedOut = countOf('petri_timed_out') + (fellSilent ? countOf('petri_given_up') : 0);
  const causes = [
    timedOut > 0 && timedOut + ' timed out',
    left > 0 && left + ' had waited ' + Math.min(...cut.map(({ seconds }) => seconds)) + ' s or more when the load ended',
  ].filter(Boolean);
  const total = left + timedOut;
  return causes.length ? [plural(total, 'request') + (total === 1 ? ' was' : ' were') + ' never answered: ' + causes.join(', and ')] : [];
}

function scenarioFailures([name, scenario], _, all) {
  const of = (metric) => (all.length > 1 ? metric + '{scenario:' + name + '}' : metric);
  const where = all.length > 1 ? ' in the scenario "' + name + '"' : '';
  const failures = [];
  const [planned, dropped] = [Math.round(arrivalsOf(scenario)?.total), countOf(of('dropped_iterations'))];
  if (dropped > planned / 100) {
    const users = plural(scenario.preAllocatedVUs, 'user');
    const failure = 'the rate was missed' + where + ': k6 dropped ' + dropped + ' of ' + planned + ' iterations, as ' + users + ' could not keep up';
    failures.push(...unlessFaulted('dropped', [failure]));
  }
  // WebSocket and gRPC calls cannot be watched one by one, so a hung call shows as an iteration that never ends.
  const { count: finished = 0, max = 0 } = run.metrics[of('iteration_duration')]?.values ?? {};
  const stuck = countOf(of('petri_iterations_started')) - finished;
  const grace = Math.min(millis(scenario.gracefulStop, 30000), millis(scenario.gracefulRampDown, Infinity));
  const heard = ['ws_msgs_received', 'grpc_streams_msgs_received', 'http_reqs'].some((each) => loadValues(run, each)?.count);
  const asked = ['ws_msgs_sent', 'grpc_streams_msgs_sent'].some(countOf);
  const streams = ['ws_sessions', 'grpc_req_duration', 'grpc_streams'].some(countOf);
  if (stuck > 0 && streams && grace >= 1000 && (finished ? grace > 2 * max : asked && !heard))
    failures.push('a WebSocket or gRPC call was never answered' + where + ': k6 cut off ' + plural(stuck, 'iteration') + ' after ' + grace / 1000 + ' s or more');
  return failures;
}

function loadFailures() {
  const thresholds = [...k6Thresholds(), ...shortThresholds(), ...defaultThresholds()];
  // A threshold with abortOnFail ends the load early, so that nothing had its time.
  const aborted = errors.some((line) => line.includes('abortOnFail enabled'));
  const unapplied = aborted ? [] : [...unlessFaulted('unanswered', unanswered()), ...Object.entries(run.scenarios).flatMap(scenarioFailures)];
  const sent = ['http_reqs', 'data_sent', 'ws_sessions', 'grpc_req_duration', 'grpc_streams'].some((name) => loadValues(run, name)?.count);
  const silence = countOf('petri_iterations_started') > countOf('iterations') ? 'no request was answered before the load ended' : 'k6 sent no request';
  const failures = [...unapplied, ...(sent || unapplied.length ? [] : [silence]), ...thresholds];
  return code === 99 && !failures.length && (aborted || !run.isInterleaved) ? ['a k6 threshold was breached'] : failures;
}

export default function () {}

export function handleSummary() {
  const failures = [...new Set([...scriptErrors(), ...(ran ? loadFailures() : [])])].slice(0, 20);
  const failure = failures.join('; ').slice(0, 1500);
  if (!run) return { failure };
  const { start, end } = windowOf(run);
  const timeline = timelineOf(timelines, end, settings.hasFaults);
  const slices = run.isInterleaved ? { ...settings.slices, neededMs: neededSlice(run, settings.slices, end - start) } : undefined;
  const summary = {
    metrics: figuresOf(run),
    root_group: rootGroup,
    petri: { load: { start: start / 1000, end: end / 1000 }, failures, excusable, timeline, slices },
  };
  return { failure, 'summary.json': JSON.stringify(summary) };
}
`;
