// The programs of the `k6-http` pod that run in the same k6 as the user's script, and record what k6 alone does not.
import { loadMarks } from './run-script.ts';

/**
 * `unanswered.js`. k6 records nothing of a request that is still waiting when its iteration is cut off. So each request
 * adds one to a Counter when it is sent, and takes the one off when it ends. The Counter is chosen by how long k6 will
 * let the request wait, which tells a hung request from one that was sent just before the end.
 */
export const unansweredScript = String.raw`
import http from 'k6/http';
import { Counter, Gauge } from 'k6/metrics';

const waiting = [30, 20, 10, 5, 3, 2, 1].map((seconds) =>
  ({ patience: seconds * 1000, counter: new Counter('petri_unanswered_after_' + seconds + 's') }));
const [timedOut, givenUp] = ['petri_timed_out', 'petri_given_up'].map((name) => new Counter(name));
const [slowestAnswer, lastAnswer, lastSilence] =
  ['petri_slowest_answer_ms', 'petri_last_answer', 'petri_last_silence'].map((name) => new Gauge(name));
// Under faults, these carry a time to the timeline, so that a request without an answer counts when it was sent.
const [sent, ended, givenUpAt] = ['petri_sent', 'petri_ended', 'petri_given_up_at'].map((name) => new Gauge(name));
const { hasFaults } = JSON.parse(open('./settings.json'));
const requestTimeout = 1050;
let [cutOff, slowest, streak, answeredUntil] = [0, 0, 0, 0];

// Called as each iteration starts. Requests of setup and teardown are not watched.
export function watchUntil(time) {
  cutOff = time;
}

// A timeout that the script chose is an ordinary failed request, unless the server has stopped answering for good.
// That is so if several timed out, and nothing was answered from half a timeout before the last of them was sent.
function record(response, elapsed) {
  const now = Date.now();
  if (response.status === 0 && response.error_code === requestTimeout) {
    if (elapsed > 59000) return void timedOut.add(1);
    streak++;
    givenUp.add(1);
    return void lastSilence.add(now - 1.5 * elapsed);
  }
  if (streak) givenUp.add(-streak);
  streak = 0;
  // One sample stands for the next 50 ms, which keeps the cost off a fast load.
  if (now > answeredUntil) lastAnswer.add((answeredUntil = now + 50));
  if (elapsed > slowest && response.status !== 0) slowestAnswer.add((slowest = elapsed));
}

function watched(send, name) {
  return (...args) => {
    if (!cutOff) return send(...args);
    const start = Date.now();
    let index = 0;
    while (index < waiting.length && waiting[index].patience > cutOff - start) index++;
    const counter = waiting[index]?.counter;
    counter?.add(1);
    if (hasFaults && counter) sent.add(start);
    const finish = (responses) => {
      const elapsed = Date.now() - start;
      counter?.add(-1);
      for (const each of responses) record(each, name === 'batch' && each.status === 0 ? each.timings.duration : elapsed);
      if (!hasFaults || !counter) return;
      const silent = elapsed > 1000 ? responses.filter(({ status }) => status === 0).length : 0;
      for (let count = 0; count < silent; count++) givenUpAt.add(start + elapsed);
      if (!silent) ended.add(start);
    };
    let result;
    try {
      result = send(...args);
    } catch (error) {
      finish([]);
      throw error;
    }
    if (name === 'asyncRequest')
      return result.then((response) => (finish([response]), response), (error) => (finish([]), Promise.reject(error)));
    finish(name === 'batch' ? Object.values(result) : [result]);
    return result;
  };
}

for (const name of ['get', 'head', 'post', 'put', 'patch', 'del', 'options', 'request', 'asyncRequest', 'batch'])
  http[name] = watched(http[name], name);
`;

/** `options.js`: the script's options, with what the step's parameters and Petri's figures need. */
export const optionsScript = String.raw`
import { percentileGrid } from './histogram.js';
import { arrivalsOf, millis } from './schedule.js';
import { withWarmup } from './slices.js';
import { asksForFigure, conditionOf, isUnbreakableShare } from './thresholds.js';

export const k6TrendStats = ['avg', 'min', 'med', 'max', 'p(90)', 'p(95)'];
const k6Metrics = [
  'http_reqs', 'http_req_failed', 'http_req_duration', 'http_req_blocked', 'http_req_connecting',
  'http_req_tls_handshaking', 'http_req_sending', 'http_req_waiting', 'http_req_receiving', 'checks', 'data_sent',
  'data_received', 'ws_sessions', 'ws_connecting', 'ws_msgs_sent', 'ws_msgs_received', 'ws_ping',
  'ws_session_duration', 'grpc_req_duration',
];

export const inLoad = (name) => (name.endsWith('}') ? name.slice(0, -1) + ',' : name + '{') + 'petri_phase:load}';
const testsOf = (list) => (Array.isArray(list) ? list.map((each) => each?.threshold ?? each) : []);

function refuse(message) {
  throw new Error('petri: ' + message);
}

// k6 drops an iteration whenever it has to start another user, so enough users are started beforehand.
function usersFor({ total, peak }, { scripted, latency: probed, runners, step, thresholds }) {
  // A search must not run out of users at a latency that its limits allow.
  const allowed = thresholds.filter(({ metric }) => metric === 'http_req_duration').map(({ test }) => conditionOf(test).bound);
  const latency = step && allowed.length ? Math.max(probed ?? 0, ...allowed) : probed;
  const isKnown = !scripted && latency !== undefined;
  const guess = isKnown ? Math.max(10, peak, (peak * latency * 3) / 1000) : Math.max(100, peak * 10);
  const needed = isKnown || step ? Math.min(2000 * runners, (peak * (latency ?? 0) * 1.5) / 1000) : 0;
  return Math.ceil(Math.min(total + 1, Math.max(needed, Math.min(500 * runners, guess))));
}

function shapeOf(own, settings) {
  const { users, rate, duration, scripted, wait } = settings;
  if (scripted && !(users || rate || duration)) {
    const scenarios = Object.entries(own.scenarios ?? {}).map(([name, { exec, ...scenario }]) => {
      const arrivals = arrivalsOf(scenario);
      if (arrivals && scenario.maxVUs > scenario.preAllocatedVUs)
        scenario.preAllocatedVUs = Math.max(scenario.preAllocatedVUs, Math.min(scenario.maxVUs, usersFor(arrivals, settings)));
      return [name, scenario];
    });
    const functions = Object.entries(own.scenarios ?? {}).map(([name, { exec }]) => [name, exec ?? 'default']);
    return scenarios.length
      ? { options: { ...own, scenarios: Object.fromEntries(scenarios) }, functions }
      : { options: own, functions: [['default', 'default']] };
  }
  const { vus, duration: ownDuration, iterations, stages, scenarios, ...rest } = own;
  const load = { duration: duration || ownDuration || '10s', gracefulStop: Math.max(30000, millis(wait)) };
  if (rate) {
    const pace = rate % 1 ? { rate: Math.round(rate * 10), timeUnit: '10s' } : { rate: Number(rate) };
    Object.assign(load, { executor: 'constant-arrival-rate', ...pace });
    load.preAllocatedVUs = Number(users) || Math.max(vus ?? 0, usersFor(arrivalsOf(load), settings));
    load.maxVUs = Number(users) || Math.max(500 * settings.runners, load.preAllocatedVUs);
  } else Object.assign(load, { executor: 'constant-vus', vus: Number(users || vus || 10) });
  return { options: { ...rest, scenarios: { default: load } }, functions: [['default', 'default']] };
}

// The thresholds that k6 judges: the script's, and those of the parameter that are in k6's words.
function thresholdsOf(own, settings, declared) {
  const thresholds = { ...own.thresholds };
  for (const [name, list] of Object.entries(thresholds))
    if (!list?.length) refuse('the script has an empty list of thresholds for ' + name + ', which sets no limit');
  for (const { metric, test, short } of settings.thresholds)
    if (!short) thresholds[metric] = [...(thresholds[metric] ?? []), test];
  const listed = Object.entries(thresholds).flatMap(([metric, list]) => testsOf(list).map((test) => ({ metric, test })));
  for (const { metric, test } of [...listed, ...settings.thresholds]) {
    const [parent] = metric.split('{');
    const isShare = parent === 'http_req_failed' || parent === 'checks' || declared.get(parent) === 'Rate';
    if (isShare && isUnbreakableShare(test) && !(parent !== metric && asksForFigure(test)))
      refuse('the threshold ' + metric + ' ' + test + ' can never be breached: a share is from 0 to 1, so 5% is 0.05');
  }
  return { thresholds, tests: [...listed, ...settings.thresholds].map(({ test }) => test) };
}

// "declared" has the kind of each metric that the script made. "added" lists the figures that only Petri asked for.
export function planOf(script, settings, declared) {
  const own = script.options ?? {};
  const { options: shaped, functions } = shapeOf(own, settings);
  const { options, warmupMs, plannedMs } = settings.slices ? withWarmup(shaped, settings.slices) : { options: shaped };
  for (const [scenario, name] of functions)
    if (typeof script[name] !== 'function')
      refuse('the script exports no function "' + name + '" for the scenario "' + scenario + '"');
  const { thresholds, tests } = thresholdsOf(own, settings, declared);
  const hasStages = Boolean(script.setup || script.teardown || warmupMs);
  const summed = [...declared].filter(([, kind]) => kind !== 'Gauge').map(([name]) => name);
  const tagged = Object.keys(thresholds).filter((name) => name.endsWith('}'));
  const perScenario = ['dropped_iterations', 'iteration_duration', 'petri_iterations_started'];
  // k6 keeps the figures of a tag only where the thresholds name it, even with an empty list.
  const added = [
    ...(hasStages ? [...k6Metrics, ...summed, ...tagged, ...(warmupMs ? ['iterations'] : [])].map(inLoad) : []),
    ...(functions.length > 1 ? functions.flatMap(([name]) => perScenario.map((each) => each + '{scenario:' + name + '}')) : []),
  ].filter((name) => !(name in thresholds));
  const percentiles = tests.map((test) => conditionOf(test).statistic).filter((name) => /^p\([\d.]+\)/.test(name));
  const stats = [...new Set([...(own.summaryTrendStats ?? []), ...k6TrendStats, 'p(99)', ...percentiles, 'count'])];
  // One of several runners judges no threshold, and gives enough percentiles to make histograms of.
  const isPart = settings.runners > 1;
  const unjudged = [...added, ...(isPart ? Object.keys(thresholds) : [])].map((name) => [name, []]);
  // k6 reads the options once, and then loads the script again for each user.
  const grid = isPart && __VU === 0 ? percentileGrid().map((percent) => 'p(' + percent + ')') : [];
  return {
    stats,
    warmupMs,
    plannedMs,
    functions: new Map(functions.map(([scenario, name]) => [scenario, script[name]])),
    added,
    thresholds,
    options: {
      ...options,
      thresholds: { ...thresholds, ...Object.fromEntries(unjudged) },
      summaryTrendStats: [...new Set([...stats, ...grid])],
      ...(hasStages && { tags: { ...own.tags, petri_phase: 'load' } }),
      ...(own.systemTags && functions.length > 1 && { systemTags: [...new Set([...own.systemTags, 'scenario'])] }),
    },
  };
}
`;

/** `load.js`: k6 evaluates this module before the user's script, and calls the script's functions through it. */
export const loadScript = String.raw`
import exec from 'k6/execution';
import * as metrics from 'k6/metrics';
import { histogramOf, percentileGrid } from './histogram.js';
import { k6TrendStats, planOf } from './options.js';
import { cutOffOf, millis } from './schedule.js';
import { turnTaker } from './turns.js';
import { watchUntil } from './unanswered.js';

const settings = JSON.parse(open('./settings.json'));
const [loadStart, loadEnd] = ['petri_load_start', 'petri_load_end'].map((name) => new metrics.Gauge(name));
const [started, thrown] = ['petri_iterations_started', 'petri_thrown'].map((name) => new metrics.Counter(name));

// k6 does not list a script's metrics, and leaves those without samples out of its summary. It does assign "add" to
// each new metric, which this setter sees while the script loads.
const names = new Set();
Object.defineProperty(Object.prototype, 'add', {
  configurable: true,
  set(value) {
    Object.defineProperty(this, 'add', { value, writable: true, enumerable: true, configurable: true });
    const name = Object.getOwnPropertyDescriptor(this, 'name');
    if (name?.enumerable && name.writable === false) names.add(name.value);
  },
});

// k6 refuses to declare a metric again as another kind.
function kindOf(name) {
  return ['Counter', 'Trend', 'Rate', 'Gauge'].find((kind) => {
    try {
      return [false, true].some((isTime) => new metrics[kind](name, isTime));
    } catch (error) {
      return false;
    }
  });
}

function iterator({ functions, warmupMs }) {
  const takeTurn = settings.slices && turnTaker(settings.slices, warmupMs);
  const cutOffs = new Map();
  const [only] = functions.size === 1 ? functions.keys() : [];
  return (data) => {
    if (takeTurn) takeTurn();
    const name = only ?? exec.scenario.name;
    if (!cutOffs.has(name)) cutOffs.set(name, [exec.scenario.startTime, cutOffOf(exec.test.options.scenarios[name])]);
    const [start, cutOff] = cutOffs.get(name);
    watchUntil(start + cutOff(Date.now() - start));
    if (settings.scripted) started.add(1);
    return settings.hasFaults ? countingExceptions(functions.get(name), data) : functions.get(name)(data);
  };
}

function countingExceptions(iterate, data) {
  let returned = false;
  try {
    const result = iterate(data);
    returned = true;
    return result instanceof Promise ? result.catch((error) => (thrown.add(1), Promise.reject(error))) : result;
  } finally {
    if (!returned) thrown.add(1);
  }
}

// Replaces the percentiles that only a merge needs by a histogram.
function addHistograms({ metrics }, stats) {
  const grid = percentileGrid();
  for (const metric of Object.values(metrics).filter(({ type }) => type === 'trend')) {
    const { values } = metric;
    metric.histogram = histogramOf(grid, grid.map((percent) => values['p(' + percent + ')']), values.count);
    metric.values = Object.fromEntries(stats.map((name) => [name, values[name]]));
  }
}

// What k6 alone would have given to the script's handleSummary.
function ownSummary(data, script, { added, thresholds }) {
  const stats = script.options?.summaryTrendStats ?? k6TrendStats;
  const isNamed = (name) => Object.keys(thresholds).some((each) => each.split('{')[0] === name);
  const isEmpty = ({ values }) => !(values.count || values.passes || values.fails);
  for (const [name, metric] of Object.entries(data.metrics)) {
    const isForPetri = added.some((each) => each.startsWith(name + '{')) && isEmpty(metric) && !isNamed(name);
    if (name.startsWith('petri_') || added.includes(name) || (isForPetri && !name.startsWith('data_'))) delete data.metrics[name];
    delete metric.histogram;
    if (metric.type === 'trend') metric.values = Object.fromEntries(stats.map((each) => [each, metric.values[each]]));
  }
  data.options.summaryTrendStats = stats;
  return data;
}

export function measured(script) {
  delete Object.prototype.add;
  const declared = new Map([...names].map((name) => [name, kindOf(name)]).filter(([, kind]) => kind));
  const plan = planOf(script, settings, declared);
  return {
    options: plan.options,
    iterate: iterator(plan),
    async setup() {
      if (script.setup) exec.vu.metrics.tags.petri_phase = 'setup';
      const data = await script.setup?.();
      if (settings.slices) return data;
      const now = Date.now();
      loadStart.add(now);
      const delay = Math.min(...Object.values(exec.test.options.scenarios).map(({ startTime }) => millis(startTime)));
      if (settings.runners === 1) console.log('${loadMarks.start}' + (now + delay));
      return data;
    },
    teardown(data) {
      loadEnd.add(Date.now());
      console.log('${loadMarks.end}' + Date.now());
      if (script.teardown) exec.vu.metrics.tags.petri_phase = 'teardown';
      return script.teardown?.(data);
    },
    // k6 exports "data" after this call. The script gets a copy, so nothing that it does reaches Petri's figures.
    handleSummary(data) {
      if (settings.runners > 1) addHistograms(data, plan.stats);
      const text = JSON.stringify(data);
      const { metrics, state } = JSON.parse(text);
      // What setup returned often holds a token.
      delete data.setup_data;
      data.petri = {
        metrics,
        end: Date.now(),
        length: state.testRunDurationMs,
        scenarios: exec.test.options.scenarios,
        thresholds: plan.thresholds,
        added: plan.added,
        isInterleaved: Boolean(settings.slices),
        plannedMs: plan.plannedMs,
        declared: [...declared],
      };
      if (settings.runners > 1 && !script.handleSummary) return { stdout: '' };
      return script.handleSummary?.(ownSummary(JSON.parse(text), script, plan));
    },
  };
}
`;
