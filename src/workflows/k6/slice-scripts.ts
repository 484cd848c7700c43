// The programs with which the `k6-http` pods of an interleaved round take turns. Each pod loads one variant, and works
// out from the clock and a shared seed which slices of time are its own.
import { loadMarks, loadReadyAnnotation } from './run-script.ts';

/** `meet.js` runs beside the paused load. It has k6 run `setup`, and starts the load when the operator says so. */
export const meetScript = String.raw`
import { sleep } from 'k6';
import http from 'k6/http';
import { mayStartLoad, sayReady } from './hub.js';

const k6 = 'http://127.0.0.1:6565/v1/';
const pausedBeforeRun = 4;

export const options = { setupTimeout: '24h', throw: true };

function until(condition) {
  for (;; sleep(0.04)) {
    try {
      if (condition()) return;
    } catch (error) {}
  }
}

export function setup() {
  until(() => http.get(k6 + 'status').json().data.attributes.status >= pausedBeforeRun);
  const prepared = http.post(k6 + 'setup', null, { timeout: '24h' });
  if (prepared.status !== 200) return 'the script threw ' + prepared.json().errors[0].detail.split('\n')[0];
  console.log('petri: the load waits for those of the other variants');
  until(() => sayReady('${loadReadyAnnotation}'));
  until(mayStartLoad);
  http.patch(k6 + 'status', JSON.stringify({ data: { type: 'status', id: 'default', attributes: { paused: false } } }));
}

export default function () {}

export const handleSummary = ({ setup_data }) => (setup_data ? { unstarted: setup_data } : { stdout: '' });
`;

/** `slices.js`: which slot owns which time, and what that makes of a load's figures. */
export const slicesScript = String.raw`
import { millis } from './schedule.js';

const warmupMs = 1000;
const probeMs = 1500;
const shortestSliceMs = 20;
// Iterations in a slice. A slice starts and ends with an empty queue, which should be a small part of it.
const sliceLength = 14;

function mixed(value) {
  value = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  value = Math.imul(value ^ (value >>> 13), 0xc2b2ae35);
  return (value ^ (value >>> 16)) >>> 0;
}

// Slices are numbered from 1970. Each group has one for each slot, in an order of its own.
export function owns({ slot, slots, seed }, slice) {
  const group = mixed(seed ^ mixed(Math.floor(slice / slots) | 0));
  const own = mixed(group + slot);
  let place = 0;
  for (let other = 1; other <= slots; other++) if (mixed(group + other) < own) place++;
  return place === slice % slots;
}

// The first stretch of the slot's own time, from "now" on, that is longer than "least".
export function nextTurn(slices, now, least) {
  for (let first = Math.floor(now / slices.sliceMs); ; first++) {
    if (!owns(slices, first)) continue;
    const start = Math.max(now, first * slices.sliceMs);
    const end = (first + (owns(slices, first + 1) ? 2 : 1)) * slices.sliceMs;
    if (end - start > least) return { start, end };
  }
}

// A queue drains between slices, which would hide an overload at a fixed rate. Scenarios have no one length of iteration.
export function canBeSliced(scenarios) {
  const [only, another] = Object.values(scenarios);
  return !another && !only.executor.endsWith('arrival-rate');
}

// A steady load runs a second longer, and its first second is not counted. "plannedMs" is its length as written.
export function withWarmup(options, { isProbe }) {
  const [[name, scenario] = [], another] = Object.entries(options.scenarios ?? {});
  const isSteady = scenario ? !another && /^constant-/.test(scenario.executor) : !options.iterations && !options.stages;
  const plannedMs = isSteady ? millis((scenario ?? options).duration) : 0;
  if (!plannedMs) return { options, warmupMs: 0 };
  const duration = warmupMs + (isProbe ? Math.min(plannedMs, probeMs) : plannedMs) + 'ms';
  const longer = scenario ? { scenarios: { [name]: { ...scenario, duration } } } : { duration };
  return { options: { ...options, ...longer }, warmupMs, plannedMs };
}

// In milliseconds: the time in which the load's users were at work, and not waiting for a slice.
export function ownTimeOf({ metrics, scenarios }, iterations, length) {
  const { avg, count } = metrics.petri_iteration_ms?.values ?? {};
  const waited = metrics.petri_waited_ms?.values.count;
  if (!count || !waited) return length;
  const [{ vus }] = Object.values(scenarios);
  return (avg * iterations) / (vus ?? (avg * iterations + waited) / length);
}

// Zero where the variants are better loaded at once: users who mostly sleep set a pace, much as a fixed rate does.
export function neededSlice({ metrics, scenarios, plannedMs }, { slots }, length) {
  const { avg: iteration, count } = metrics.petri_iteration_ms?.values ?? {};
  if (!count || !canBeSliced(scenarios)) return 0;
  const calls = ['http_req_duration', 'grpc_req_duration'].flatMap((name) => metrics[name]?.values ?? []);
  const busy = calls.reduce((sum, each) => sum + each.avg * each.count, 0) / metrics.iterations.values.count;
  const longest = (plannedMs ?? length) / (3 * slots);
  if (iteration - busy > Math.max(busy, shortestSliceMs) || longest < 2 * iteration) return 0;
  return Math.ceil(Math.max(shortestSliceMs, Math.min(longest, sliceLength * iteration)));
}
`;

/** `turns.js` runs in the load's k6, before each iteration of the user's script. */
export const turnsScript = String.raw`
import { sleep } from 'k6';
import exec from 'k6/execution';
import { Counter, Gauge, Trend } from 'k6/metrics';
import { canBeSliced, nextTurn } from './slices.js';

const loadStart = new Gauge('petri_load_start');
const waited = new Counter('petri_waited_ms');
// k6's own iteration_duration includes the wait for a slice.
const took = new Trend('petri_iteration_ms');

// An iteration belongs to the variant that it started on, however late it ends. One that ends late slows the next
// variant, so a user starts none where a recent slow one, such as one that met a garbage collection, would not fit.
export function turnTaker(slices, warmupMs) {
  let scenario, countedFrom, isSliced, phase, began;
  let [turnEnd, slowest] = [0, 0];
  return () => {
    let now = Date.now();
    if (scenario !== exec.scenario.name) {
      [scenario, countedFrom, phase] = [exec.scenario.name, exec.scenario.startTime + warmupMs, undefined];
      isSliced = slices.sliceMs > 0 && canBeSliced(exec.test.options.scenarios);
      if (exec.scenario.iterationInTest === 0) console.log('${loadMarks.start}' + countedFrom);
    }
    if (phase) slowest = Math.max(now - began, 0.995 * slowest);
    if (phase === 'load') took.add(now - began);
    const least = Math.min(slowest, 0.4 * slices.sliceMs);
    if (isSliced && now + least >= turnEnd) {
      const { start, end } = nextTurn(slices, now, least);
      turnEnd = end;
      if (start > now) {
        const from = Math.max(now, countedFrom);
        sleep((start - now) / 1000);
        now = Date.now();
        if (now > from) waited.add(now - from);
      }
    }
    const next = now < countedFrom ? 'warmup' : 'load';
    if (next !== phase && warmupMs) exec.vu.metrics.tags.petri_phase = next;
    if (next !== phase && next === 'load') loadStart.add(countedFrom);
    [phase, began] = [next, now];
  };
}
`;
