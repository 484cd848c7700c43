// The programs in the `k6-http` pod. They are constants: parameters reach them only as a JSON file.
// Argo would read two opening braces in a row as one of its own tags.

export const k6Folder = '/petri';
export const summaryFile = '/tmp/summary.json';

/** `p95<200`, in the names of Petri's metrics. */
export const shortThreshold =
  /^(p[0-9]{1,2}(?:\.[0-9]+)?|avg|min|max|rps|requests|error_rate|checks)\s*([<>]=?|[=!]=)\s*([0-9]+(?:\.[0-9]+)?)$/;

/** `http_req_waiting: p(95)<200`, in k6's own words. */
export const nativeThreshold =
  /^(\w+(?:\{[^}]*\})?)\s*:\s*((?:avg|min|max|med|count|rate|value|p\([0-9.]+\))\s*(?:[<>]=?|[=!]==?)\s*-?[0-9.]+)$/;

/** A comma between braces belongs to a list of tags. */
export const thresholdSeparator = /[\n;]|,(?![^{]*\})/;

export const settingsScript = String.raw`
const [workflow, inputs] = JSON.parse(open('./parameters.json')).map((list) =>
  Object.fromEntries(list.map(({ name, value }) => [name, value ?? ''])));
const host = workflow[(inputs.target || 'target') + '-address'] ?? '';
const origin = 'http://' + (host.includes(':') ? '[' + host + ']' : host) + ':' + (inputs.port || 30080);
const headers = inputs.headers.split('\n').filter((line) => line.trim()).map((line) =>
  [line.slice(0, line.indexOf(':')).trim(), line.slice(line.indexOf(':') + 1).trim()]);

export const settings = { ...inputs, url: inputs.url || origin + inputs.path, headers: Object.fromEntries(headers) };
// A script of the user's own need not call any one URL, so it is not kept waiting for a guess.
export const hasUrl = !inputs.script || Boolean(inputs.url || inputs.target || inputs.port);
`;

export const waitScript = String.raw`
import { sleep } from 'k6';
import exec from 'k6/execution';
import http from 'k6/http';
import { hasUrl, settings } from './settings.js';

const { url, method, body, headers, users, warmup, wait } = settings;
const seconds = (text) =>
  [...text.matchAll(/(\d+)([dhms])/g)].reduce((sum, [, n, unit]) => sum + n * { d: 86400, h: 3600, m: 60, s: 1 }[unit], 0);
const warms = hasUrl && seconds(warmup) > 0;

export const options = {
  setupTimeout: seconds(wait) + 10 + 's',
  discardResponseBodies: true,
  ...(warms && { vus: Number(users || 10), duration: warmup }),
};

export function setup() {
  if (!hasUrl || seconds(wait) === 0) return;
  const deadline = Date.now() + seconds(wait) * 1000;
  for (;;) {
    const { status, error } = http.request(method === 'GET' ? 'GET' : 'HEAD', url, null, { headers, timeout: '2s' });
    if (status > 0 && (status < 502 || status > 504)) return;
    if (Date.now() > deadline) exec.test.abort(url + ' did not answer within ' + wait + ': ' + (error || 'HTTP ' + status));
    sleep(0.1);
  }
}

export default function () {
  if (warms) http.request(method, url, body || null, { headers });
}

export function handleSummary() {
  return { stdout: url };
}
`;

export const loadScript = String.raw`
import http from 'k6/http';
import { settings } from './settings.js';
import * as own from './own.js';
export * from './own.js';

const { url, method, body, headers, users, rate, duration } = settings;
const { vus, duration: ownDuration, iterations, stages, scenarios, ...rest } = own.options ?? {};
const counters = {
  rps: ['http_reqs', 'rate'],
  requests: ['http_reqs', 'count'],
  error_rate: ['http_req_failed', 'rate'],
  checks: ['checks', 'rate'],
};

function thresholds() {
  const given = { ...rest.thresholds };
  const add = (metric, test) => (given[metric] = [...(given[metric] ?? []), test]);
  for (const text of settings.thresholds.split(${thresholdSeparator}).map((each) => each.trim()).filter(Boolean)) {
    const short = ${shortThreshold}.exec(text);
    const native = ${nativeThreshold}.exec(text);
    if (!short && !native) throw new Error('"' + text + '" is not a threshold');
    const [metric, statistic] = short ? counters[short[1]] ?? ['http_req_duration', short[1].replace(/^p(.+)/, 'p($1)')] : [];
    if (short) add(metric, statistic + short[2] + short[3]);
    else add(native[1], native[2]);
  }
  return { http_req_failed: ['rate==0'], http_reqs: ['count>0'], ...(settings.script && { checks: ['rate==1'] }), ...given };
}

function shape() {
  if ((iterations || stages || scenarios) && !(users || rate || duration)) return { vus, duration: ownDuration, iterations, stages, scenarios };
  const time = duration || ownDuration || '10s';
  const count = Number(users || vus || 10);
  const load = rate
    ? { executor: 'constant-arrival-rate', rate: Number(rate), preAllocatedVUs: count, maxVUs: users ? count : 500 }
    : { executor: 'constant-vus', vus: count };
  return { scenarios: { load: { ...load, duration: time } } };
}

export const options = {
  discardResponseBodies: !settings.script,
  ...rest,
  ...shape(),
  thresholds: thresholds(),
  summaryTrendStats: ['avg', 'min', 'med', 'p(90)', 'p(95)', 'p(99)', 'max'],
};

export default settings.script ? own.default : () => void http.request(method, url, body || null, { headers });
`;

/**
 * k6 only logs an iteration that throws, and still exits 0, so its log is watched for those. Kubernetes puts the
 * termination log in the pod's status, and Argo puts that in the step's message.
 */
export const runScript = String.raw`
run() { k6 run --quiet --no-color --no-usage-report --address= "$@"; }
fail() { printf '%s\n' "$2" | tee /dev/termination-log >&2; exit "$1"; }
url=$(run --log-format=raw ${k6Folder}/wait.js 2>/tmp/wait.log) || fail 1 "$(tail -n 1 /tmp/wait.log)"
{ run --env "URL=$url" --summary-export=${summaryFile} ${k6Folder}/load.js 2>&1; echo $? >/tmp/code; } |
  awk '{ print; fflush() }
    / source=stacktrace$/ && !thrown++ { print >"/tmp/thrown" }
    / level=error / && !errors++ { print >"/tmp/error" }'
message() { sed 's/^[^=]*=[^=]*=[^=]*="//; s/\\n.*//; s/"$//' "$1" | cut -c1-300; }
read -r code </tmp/code || code=1
[ ! -s /tmp/thrown ] || fail 1 "the script threw $(message /tmp/thrown)"
[ "$code" != 99 ] || fail 99 'a k6 threshold was breached'
[ "$code" = 0 ] || [ ! -s /tmp/error ] || fail "$code" "$(message /tmp/error)"
exit "$code"
`;
