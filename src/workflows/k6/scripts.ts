// The programs that prepare a k6 step. They are constants: parameters reach them as files.
import { k6EntriesKey, k6FaultsKey, k6SlicesKey, secretTag, storedValuePrefix } from './inputs.ts';

/** `settings.js`: the step's parameters, with the URL built and the secrets filled in. */
export const settingsScript = String.raw`
import { millis } from './schedule.js';
import { nextStep, secondsOf } from './search.js';
import { parseThresholds } from './thresholds.js';

// run.sh takes the text between these marks from k6's log.
export const marked = (message) => 'petri: ' + message + ' :petri';

const input = (name) => open('../inputs/' + name);
function optional(path) {
  try {
    return open(path);
  } catch (error) {
    return undefined;
  }
}
const stored = '${storedValuePrefix}';

function withSecrets(text) {
  return text.replace(${secretTag}, (_, name) => {
    if (__ENV[name] === undefined) throw new Error('the workflow has no secret ' + name);
    return __ENV[name];
  });
}

function pathOf(file) {
  const paths = JSON.parse(optional('../inputs/${k6EntriesKey}') ?? '[]');
  const [, path] = paths.find(([name]) => name === file) ?? [];
  if (!path) throw new Error('the file "' + file + '" was not sent with this run');
  return 'test/' + path;
}

function addressOf({ target, service, port }) {
  const { address, problem } = JSON.parse(input('services.json'))[[target, service, port].join(' ')] ?? {};
  if (!address) throw new Error(problem ?? 'the Service "' + service + '" was not known when the workflow started');
  return address;
}

// A search for capacity gives each of its loads a rate and a duration. capacity.js writes all steps but the first.
function searchStep({ holds, maxRate, stepDuration, warmup }) {
  const later = JSON.parse(optional('./step.json') ?? 'null');
  const first = nextStep([], Number(maxRate));
  const step = later ?? { ...first, seconds: secondsOf(first, millis(stepDuration) / 1000) };
  if (!holds) throw new Error('holds is not set');
  return { step, rate: step.rate, duration: step.seconds + 's', thresholds: holds, warmup: later ? '0s' : warmup };
}

function read() {
  const given = Object.fromEntries(JSON.parse(input('parameters.json')).map(({ name, value }) =>
    [name, value?.startsWith(stored) ? input(value.slice(stored.length)) : value ?? '']));
  if ('holds' in given) Object.assign(given, searchStep(given));
  if (given.script && given.file) throw new Error('script and file are both set');
  const host = JSON.parse(input('addresses.json'))[given.target || 'target'] ?? '';
  if (given.target && !host) throw new Error('"' + given.target + '" is not a target');
  const origin = 'http://' + (given.service ? addressOf(given) : (host.includes(':') ? '[' + host + ']' : host) + ':' + (given.port || 30080));
  const headers = given.headers.split('\n').filter((line) => line.trim()).map((line) =>
    [line.slice(0, line.indexOf(':')).trim(), withSecrets(line.slice(line.indexOf(':') + 1)).trim()]);
  const scripted = Boolean(given.script || given.file);
  return {
    ...given,
    url: withSecrets(given.url || origin + given.path),
    body: withSecrets(given.body),
    headers: Object.fromEntries(headers),
    thresholds: parseThresholds(given.thresholds),
    main: given.file ? pathOf(given.file) : 'test/script.js',
    scripted,
    runners: Number(given.runners || 1),
    hasFaults: optional('../inputs/${k6FaultsKey}') !== undefined,
    slices: JSON.parse(optional('../inputs/${k6SlicesKey}') ?? 'null'),
    // A script need not call any one URL, so the step does not wait for a guess.
    hasUrl: !scripted || Boolean(given.url || given.target || given.service || given.port),
  };
}

export let settings;
try {
  settings = read();
} catch (error) {
  throw new Error(marked(error.message));
}
`;

/** `schedule.js`: what follows from the times and rates of k6's scenarios. */
export const scheduleScript = String.raw`
const units = { d: 86400000, h: 3600000, m: 60000, s: 1000, ms: 1, us: 0.001, 'µs': 0.001, ns: 0.000001 };

// k6 takes a duration as text such as "1m30s", or as a number of milliseconds.
export function millis(duration, fallback = 0) {
  if (duration === undefined || duration === null) return fallback;
  if (!Number.isNaN(Number(duration))) return Number(duration);
  return [...duration.matchAll(/([\d.]+)([a-zµ]+)/g)].reduce((sum, [, n, unit]) => sum + n * units[unit], 0);
}

// Each stage with its start, its end, and its number of users or its rate at those times.
function stagesOf(scenario, first) {
  let [end, to] = [0, first];
  return (scenario.stages ?? []).map(({ duration, target }) =>
    ({ start: end, end: (end += millis(duration)), from: to, to: (to = target) }));
}

// How many iterations an arrival-rate scenario is to start, in all and in its busiest second.
export function arrivalsOf(scenario) {
  if (!scenario.executor?.endsWith('arrival-rate')) return undefined;
  const unit = millis(scenario.timeUnit, 1000);
  const stages = scenario.stages
    ? stagesOf(scenario, scenario.startRate ?? 0)
    : [{ start: 0, end: millis(scenario.duration), from: scenario.rate, to: scenario.rate }];
  return {
    total: stages.reduce((sum, { start, end, from, to }) => sum + ((end - start) * (from + to)) / 2 / unit, 0),
    peak: (Math.max(...stages.flatMap(({ from, to }) => [from, to])) * 1000) / unit,
  };
}

// A function from the time at which an iteration starts to the earliest at which k6 may cut it off. Both times count
// from the scenario's start.
export function cutOffOf(scenario) {
  const stages = stagesOf(scenario, scenario.startVUs ?? 1);
  const length = stages.length ? stages[stages.length - 1].end : millis(scenario.duration ?? scenario.maxDuration, 600000);
  const last = length + millis(scenario.gracefulStop, 30000);
  const falling = scenario.executor === 'ramping-vus' ? stages.filter(({ from, to }) => to < from) : [];
  const grace = millis(scenario.gracefulRampDown, 30000);
  return (time) => {
    const next = falling.find(({ end }) => end >= time);
    return next ? Math.min(last, Math.max(next.start, time) + grace) : last;
  };
}
`;

/** `wait.js`: waits for the URL, warms it up, and writes the files that the load starts from. */
export const waitScript = String.raw`
import { sleep } from 'k6';
import exec from 'k6/execution';
import http from 'k6/http';
import { millis } from './schedule.js';
import { marked, settings } from './settings.js';

const { url, method, body, headers, users, warmup, hasUrl, main, runner, runners, step } = settings;
const wait = millis(settings.wait);
const warms = hasUrl && millis(warmup) > 0;

export const options = {
  setupTimeout: 2 * wait + 10000,
  discardResponseBodies: true,
  ...(warms && { vus: Math.ceil((users || 10) / runners), duration: warmup }),
};

export function setup() {
  if (!hasUrl || wait === 0) return void sleep(step && step.kind !== 'climb' ? 1 : 0);
  const deadline = Date.now() + wait;
  // A connection is retried soon, as its first packets may have been lost. A slow answer gets the whole wait.
  for (let timeout = 2000; ; ) {
    const { status, error, error_code, timings } = http.request(method === 'GET' ? 'GET' : 'HEAD', url, null, { headers, timeout });
    const answers = status > 0 && (status < 502 || status > 504);
    // Between the steps of a search, the service gets time to work off its queue.
    const isDraining = (status === 429 || timings.duration > 2 * step?.calm + 20) && step && Date.now() < deadline;
    if (answers && !isDraining) return { latency: timings.duration };
    const retriesSlowly = error_code === 1050 && timeout < wait;
    if (retriesSlowly) timeout = wait;
    else if (Date.now() > deadline)
      exec.test.abort(marked(url + ' did not answer within ' + settings.wait + ': ' + (error || 'HTTP ' + status)));
    sleep(0.1);
  }
}

export default function () {
  if (warms) http.request(method, url, body || null, { headers });
}

function segmentFlags() {
  const ends = Array.from({ length: runners + 1 }, (_, index) => index + '/' + runners);
  return '--execution-segment=' + ends[runner - 1] + ':' + ends[runner] + ' --execution-segment-sequence=' + ends.join(',');
}

// k6 finds some of a test's files from the folder of its first module, so that module goes beside the script.
export function handleSummary({ setup_data }) {
  const folder = main.slice(0, main.lastIndexOf('/') + 1);
  const work = '../'.repeat(folder.split('/').length - 1);
  const script = settings.scripted ? './' + main.slice(folder.length) : work + 'request.js';
  const entry = folder + '.petri-entry.js';
  return {
    stdout: entry,
    url,
    origin: url.replace(/^(\w+:\/\/[^/?#]*).*/, '$1'),
    variables: (settings.urlVariable ?? '') + (hasUrl ? ' BASE_URL' : ''),
    'settings.json': JSON.stringify({ ...settings, script: undefined, latency: setup_data?.latency }),
    ...(step && { searching: 'true' }),
    ...(runners > 1 && { segment: segmentFlags() }),
    ...(settings.script && { [main]: settings.script }),
    [entry]: [
      'import { measured } from "' + work + 'load.js";',
      'import * as script from ' + JSON.stringify(script) + ';',
      'const test = measured(script);',
      'export const { options, setup, teardown, handleSummary } = test;',
      'export default test.iterate;',
    ].join('\n'),
  };
}
`;

/** `request.js`: the test of a step that has no script. */
export const requestScript = String.raw`
import http from 'k6/http';
import { millis } from './schedule.js';

const { url, method, body, headers, wait } = JSON.parse(open('./settings.json'));
const params = { headers, timeout: Math.max(60000, millis(wait)) };

export const options = { discardResponseBodies: true };

export default function () {
  http.request(method, url, body || null, params);
}
`;
