// The programs with which several `k6-http` pods apply one load. They meet through the hub's API server: each runner
// says in an annotation that it is ready, and leaves its figures in a ConfigMap for the first runner to judge.
import { loadStartName } from '../../api/comparison/slices.ts';
import { loadMarks } from './run-script.ts';

/** `hub.js`: the other runners of this step, and the messages from them and from the operator. */
export const hubScript = String.raw`
import { sha256 } from 'k6/crypto';
import http from 'k6/http';

const token = open('/var/run/secrets/kubernetes.io/serviceaccount/token');
const namespace = open('/var/run/secrets/kubernetes.io/serviceaccount/namespace');
const [podName, workflow, nodeName] = ['pod', 'workflow', 'node'].map((name) => open('../inputs/own-' + name));
const host = __ENV.KUBERNETES_SERVICE_HOST;
const base = 'https://' + (host.includes(':') ? '[' + host + ']' : host) + ':' + __ENV.KUBERNETES_SERVICE_PORT + '/api/v1/namespaces/' + namespace;
const readyKey = 'experiments.illm.io/runner-ready';

// Argo names a step after the one that holds it.
const prefix = nodeName.slice(0, nodeName.lastIndexOf('[0].runner'));
const partName = (number) => 'petri-runner-' + sha256(prefix, 'hex').slice(0, 16) + '-' + number;

function call(method, path, body) {
  const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
  const params = { headers: { authorization: 'Bearer ' + token, 'content-type': type }, timeout: '10s' };
  return http.request(method, base + path, body ? JSON.stringify(body) : null, params);
}

// Undefined while the API server does not answer.
export function runners() {
  const response = call('GET', '/pods?labelSelector=' + encodeURIComponent('workflows.argoproj.io/workflow=' + workflow));
  if (response.status !== 200) return undefined;
  return response.json().items.flatMap(({ metadata: { annotations = {}, deletionTimestamp }, status }) => {
    const [, parent, number] = /^(.*)\[0\]\.runner(?:-1|\(\d+:(\d+)\))(?:\(\d+\))?$/.exec(annotations['workflows.argoproj.io/node-name']) ?? [];
    const main = status.containerStatuses?.find(({ name }) => name === 'main');
    const ended = Boolean(deletionTimestamp || main?.state.terminated || status.phase === 'Failed');
    return parent === prefix ? [{ number: Number(number ?? 1), ended, readyAt: Number(annotations[readyKey]) }] : [];
  });
}

export const sayReady = (key = readyKey) => call('PATCH', '/pods/' + podName, { metadata: { annotations: { [key]: String(Date.now()) } } }).status === 200;

export const mayStartLoad = () => call('GET', '/configmaps/${loadStartName}').status === 200;

export function putPart(number, part) {
  const { status, body } = call('POST', '/configmaps', { metadata: { name: partName(number) }, binaryData: { part } });
  return status === 201 || status === 409 ? undefined : 'the API server answered ' + status + ' ' + body;
}

// Null where there is no such part, and undefined while the API server does not answer.
export function getPart(number) {
  const response = call('GET', '/configmaps/' + partName(number));
  return response.status === 200 ? response.json().binaryData.part : response.status === 404 ? null : undefined;
}
`;

/** `start.js` runs beside the paused load. It has k6 run `setup`, and agrees with the other runners on when to start. */
export const startScript = String.raw`
import { sleep } from 'k6';
import http from 'k6/http';
import { runners, sayReady } from './hub.js';

const count = Number(JSON.parse(open('./settings.json')).runners);
const k6 = 'http://127.0.0.1:6565/v1/';
const patience = 10 * 60000;
const lead = 1500;

export const options = { setupTimeout: '24h' };

function agreeOnStart() {
  const deadline = Date.now() + patience;
  const seen = new Set();
  for (let said = false; Date.now() < deadline; sleep(0.25)) {
    said ||= sayReady();
    const all = runners();
    if (!all) continue;
    for (const { number } of all) seen.add(number);
    const lost = [...seen].find((number) => !all.some((each) => each.number === number && !each.ended));
    if (lost) return { failure: 'runner ' + lost + ' of ' + count + ' ended before the load began' };
    const ready = all.filter(({ readyAt }) => readyAt);
    if (ready.length === count) return { start: Math.max(...ready.map(({ readyAt }) => readyAt)) + lead };
  }
  return { failure: 'not all of the ' + count + ' runners were ready within 10 minutes' };
}

export function setup() {
  const pausedBeforeRun = 4;
  for (let answer; answer?.status !== 200 || answer.json().data.attributes.status < pausedBeforeRun; sleep(0.1)) answer = http.get(k6 + 'status');
  const prepared = http.post(k6 + 'setup', null, { timeout: '24h' });
  const outcome = prepared.status === 200 ? agreeOnStart() : { failure: 'the script threw ' + prepared.json().errors[0].detail.split('\n')[0] };
  const early = outcome.start - Date.now();
  if (early < -1000) outcome.failure = 'a runner began ' + Math.round(-early / 1000) + ' s after the others';
  return outcome;
}

export default function () {}

export function handleSummary({ setup_data: { start, failure } }) {
  return failure ? { unstarted: failure } : { start: String(start) };
}
`;

/** `release.js`: starts the paused load at the agreed time, or stops it where there is none. */
export const releaseScript = String.raw`
import { sleep } from 'k6';
import http from 'k6/http';

let start;
try {
  start = Number(open('./start'));
} catch (error) {}

export default function () {
  if (start) sleep(Math.max(0, start - Date.now()) / 1000);
  const attributes = start ? { paused: false } : { stopped: true };
  http.patch('http://127.0.0.1:6565/v1/status', JSON.stringify({ data: { type: 'status', id: 'default', attributes } }));
}

export const handleSummary = () => (start ? { stdout: '${loadMarks.start}' + start + '\n' } : {});
`;

/** `share.js`: the first runner fetches the figures of the others, each of which hands in its own. */
export const shareScript = String.raw`
import { sleep } from 'k6';
import { b64encode } from 'k6/encoding';
import { getPart, putPart, runners } from './hub.js';

const settings = JSON.parse(open('./settings.json'));
const [own, count] = [settings.runner, settings.runners].map(Number);
const part = own > 1 ? open('./part.tgz', 'b') : undefined;

export const options = { setupTimeout: '24h' };

function handIn() {
  let problem;
  for (let tries = 0; tries < 30 && (problem = putPart(own, b64encode(part))); tries++) sleep(1);
  return problem ? { lost: 'runner ' + own + ' could not hand in its figures: ' + problem.slice(0, 300) } : {};
}

export function setup() {
  if (own > 1) return handIn();
  const files = {};
  for (let number = 2; number <= count; ) {
    // Asked first, since a runner hands in its figures and then ends.
    const isGone = runners()?.every((each) => each.number !== number || each.ended);
    const found = getPart(number);
    if (found) files['part-' + number++ + '.base64'] = found;
    else if (found === null && isGone) return { lost: 'runner ' + number + ' of ' + count + ' was lost, and its part of the load with it' };
    else sleep(0.25);
  }
  return files;
}

export default function () {}

export const handleSummary = ({ setup_data }) => setup_data;
`;

/** `merge.js`: what one k6 would have recorded of the load that several applied. */
export const mergeScript = String.raw`
import { addCounts, percentilesOf } from './histogram.js';
import { conditionOf, holds } from './thresholds.js';

const sum = (values, name) => values.reduce((total, each) => total + each[name], 0);
const extremes = (values) => ({ min: Math.min(...values.map(({ min }) => min)), max: Math.max(...values.map(({ max }) => max)) });

function mergedTrend(metrics) {
  const sampled = metrics.filter(({ values }) => values.count > 0);
  if (!sampled.length) return metrics[0].values;
  const values = sampled.map((each) => each.values);
  const [count, { min, max }] = [sum(values, 'count'), extremes(values)];
  const names = Object.keys(values[0]).filter((name) => name === 'med' || name.startsWith('p('));
  const histogram = sampled.reduce((all, each) => addCounts(all, each.histogram), {});
  const percentiles = percentilesOf(histogram, names.map((name) => (name === 'med' ? 50 : parseFloat(name.slice(2)))));
  return {
    ...Object.fromEntries(names.map((name, index) => [name, Math.min(max, Math.max(min, percentiles[index]))])),
    avg: values.reduce((total, each) => total + each.avg * each.count, 0) / count,
    min,
    max,
    count,
  };
}

// "metrics" are in the order in which the runners ended.
function mergedValues(name, metrics, seconds) {
  const values = metrics.map((each) => each.values);
  const { type } = metrics[0];
  if (type === 'trend') return mergedTrend(metrics);
  if (type === 'counter') return { count: sum(values, 'count'), rate: sum(values, 'count') / seconds };
  if (type === 'rate') {
    const [passes, fails] = [sum(values, 'passes'), sum(values, 'fails')];
    return { passes, fails, rate: passes / (passes + fails) || 0 };
  }
  if (/^vus(_max)?$/.test(name)) return Object.fromEntries(['value', 'min', 'max'].map((each) => [each, sum(values, each)]));
  return { value: values[values.length - 1].value, ...extremes(values) };
}

export function mergedGroup(groups) {
  const mergedBy = (field, merge) => {
    const all = groups.flatMap((group) => Object.entries(group[field] ?? {}));
    return Object.fromEntries(all.map(([key]) => [key, merge(all.filter(([each]) => each === key).map(([, value]) => value))]));
  };
  const mergedCheck = (checks) => ({ ...checks[0], passes: sum(checks, 'passes'), fails: sum(checks, 'fails') });
  return { ...groups[0], groups: mergedBy('groups', mergedGroup), checks: mergedBy('checks', mergedCheck) };
}

// "start" is the time that the runners agreed on. No runner's k6 has judged a threshold, as each saw only a part.
export function mergedRun(unordered, start) {
  const runs = [...unordered].sort((a, b) => a.end - b.end);
  const end = Math.max(...runs.map((run) => run.metrics.petri_load_end?.values.value ?? run.end));
  const metrics = {};
  for (const name of new Set(runs.flatMap((run) => Object.keys(run.metrics)))) {
    const parts = runs.flatMap((run) => run.metrics[name] ?? []);
    const values = mergedValues(name, parts, (end - start) / 1000);
    const thresholds = (runs[0].thresholds[name] ?? []).map((each) => {
      const test = each?.threshold ?? each;
      const { statistic, operator, bound } = conditionOf(test);
      return [test, { ok: statistic in values && holds(values[statistic], operator, bound) }];
    });
    metrics[name] = { type: parts[0].type, values, ...(thresholds.length && { thresholds: Object.fromEntries(thresholds) }) };
  }
  metrics.petri_load_start = { type: 'gauge', values: { value: start } };
  metrics.petri_load_end = { type: 'gauge', values: { value: end } };
  return { ...runs[0], metrics };
}
`;
