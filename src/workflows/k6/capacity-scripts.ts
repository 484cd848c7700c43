// The programs that only the `k6-capacity` pod has. Each step of its search is a load as `k6-http` applies and judges it.

/** `search.js`: which rate to try next. */
export const searchScript = String.raw`
const [lowestRate, firstRate, growth] = [1, 10, 4];
const precision = 0.05;
const mostSteps = 40;

const rounded = (rate) => (rate < 20 ? Math.round(rate * 10) / 10 : Math.round(rate));

// "steps" have a rate, a kind, and whether the limits held. A rate's last step stands, so a repeat overrules a first try.
export function boundsOf(steps) {
  const latest = [...new Map(steps.map((step) => [step.rate, step])).values()].sort((a, b) => a.rate - b.rate);
  const upper = latest.find(({ held }) => !held);
  const below = latest.filter(({ rate }) => rate < (upper?.rate ?? Infinity));
  return { lower: below[below.length - 1], upper };
}

// Multiplies the rate until the limits break, and halves the gap until it is small. Then it tries the upper end again,
// since one failure may be noise, and the lower end for longer, since a queue or a burst allowance hides overload.
// Gives undefined when the search is over.
export function nextStep(steps, maxRate) {
  const { lower, upper } = boundsOf(steps);
  const confirm = () => (lower.kind === 'confirm' ? undefined : { rate: lower.rate, kind: 'confirm' });
  if (steps.length >= mostSteps) return undefined;
  if (!lower && !upper) return { rate: Math.min(firstRate, maxRate), kind: 'climb' };
  if (!upper) return lower.rate < maxRate ? { rate: Math.min(maxRate, rounded(lower.rate * growth)), kind: 'climb' } : confirm();
  if (!lower && upper.rate > lowestRate) return { rate: Math.max(lowestRate, rounded(upper.rate / growth)), kind: 'narrow' };
  const middle = lower && rounded(Math.sqrt(lower.rate * upper.rate));
  if (lower && upper.rate > lower.rate * (1 + precision) && middle > lower.rate && middle < upper.rate) return { rate: middle, kind: 'narrow' };
  if (upper.kind === 'climb' || upper.kind === 'narrow') return { rate: upper.rate, kind: 'repeat' };
  return lower && confirm();
}

export function secondsOf({ kind }, stepSeconds) {
  return kind === 'confirm' ? 2 * stepSeconds : kind === 'climb' ? Math.max(3, Math.ceil(stepSeconds * 0.6)) : stepSeconds;
}

// Iterations finished each second, once the first answers have had time to arrive and until the last is sent.
export function reachedRate({ metrics, petri: { timeline } }, seconds) {
  const filling = Math.max(1, Math.ceil((metrics.iteration_duration?.min ?? 0) / 1000 + 0.1));
  const from = Math.min(filling, seconds - 2);
  const counts = (timeline?.iterations ?? []).slice(from, seconds);
  return { reached: counts.reduce((sum, count) => sum + count, 0) / (seconds - from), slack: 1.5 / (seconds - from) };
}

// "before" and "after" are what run.sh noted around a load. The generator was the limit if it used up its CPU quota,
// or if the node was full and the generator a large part of that.
export function isGeneratorBusy(before, after) {
  const [first, last] = [before, after].map((text) => {
    const [node, , children, cores, quota = ''] = text.split('\n');
    const ticks = node.split(/\s+/).slice(1, 9).map(Number);
    const own = [...children.matchAll(/(\d+)m\s*([\d.]+)s/g)].reduce((sum, [, m, s]) => sum + 60 * m + Number(s), 0);
    const [allowed, period] = quota.split(' ').map(Number);
    const all = ticks.reduce((sum, each) => sum + each) / 100;
    return { all, idle: (ticks[3] + ticks[4]) / 100, own, cores: Number(cores), quota: allowed > 0 ? allowed / period : Infinity };
  });
  const [all, idle, own] = ['all', 'idle', 'own'].map((name) => last[name] - first[name]);
  return (idle < 0.2 * all && own > 0.4 * all) || own > (0.8 * last.quota * all) / last.cores;
}
`;

/** `capacity.js` runs after each load. It writes the next step, or else the summary of the whole search. */
export const capacityScript = String.raw`
import { millis } from './schedule.js';
import { boundsOf, isGeneratorBusy, nextStep, reachedRate, secondsOf } from './search.js';

const read = (name, fallback) => {
  try {
    return open('./' + name);
  } catch (error) {
    return fallback;
  }
};
const settings = JSON.parse(read('settings.json'));
const [summary, search] = [read('summary.json', 'null'), read('search.json', '{"steps": [], "summaries": [] }')].map(JSON.parse);
const [failure, before, after] = ['failure', 'cpu-before', 'cpu-after'].map((name) => read(name));

function outcomeOf({ rate, kind, seconds }) {
  const { reached, slack } = reachedRate(summary, seconds);
  const missed = reached < 0.97 * rate - slack ? 'only ' + Number(reached.toPrecision(3)) + ' a second were answered' : '';
  const { http_req_duration: latency = {}, http_req_failed: failed = {} } = summary.metrics;
  const cause = [failure, missed].filter(Boolean).join('; ') || undefined;
  return {
    rate, kind, seconds, reached, held: !cause, cause,
    p50: latency.med, p95: latency['p(95)'], p99: latency['p(99)'], errorRate: failed.value,
    generatorBusy: isGeneratorBusy(before, after) || (Boolean(settings.users) && /^the rate was missed[^;]*$/.test(failure)),
  };
}

// The figures beside the capacity are those of the step that confirmed it.
function conclusion({ steps, summaries }) {
  const { lower, upper } = boundsOf(steps);
  const isFound = lower?.kind === 'confirm' && (!upper || upper.rate <= 1.11 * lower.rate);
  const limit = !upper ? 'maxRate' : upper.generatorBusy ? 'generator' : 'service';
  const shown = isFound ? summaries[steps.lastIndexOf(lower)] : summary;
  const problem = lower
    ? 'the search did not settle in ' + steps.length + ' steps, as one rate held at some times and not at others'
    : 'the limits did not hold even at ' + upper.rate + ' a second: ' + upper.cause;
  shown.petri.failures = isFound ? [] : [problem];
  shown.petri.capacity = { steps, ...(isFound && { rate: lower.rate, limit, upper: limit === 'service' ? upper.rate : undefined }) };
  return { 'summary.json': JSON.stringify(shown), failure: shown.petri.failures.join(''), code: '0' };
}

export default function () {}

export function handleSummary() {
  // A script that cannot run has no capacity to search for.
  if (!summary?.petri.timeline) return {};
  const step = outcomeOf(settings.step);
  search.steps.push(step);
  search.summaries.push(step.kind === 'confirm' ? summary : null);
  search.calm ??= settings.latency;
  const line = 'petri: ' + step.rate + ' a second for ' + step.seconds + ' s: ' + (step.cause ?? 'the limits held') + '\n';
  const next = nextStep(search.steps, Number(settings.maxRate));
  if (!next) return { stdout: line, ...conclusion(search) };
  const seconds = secondsOf(next, millis(settings.stepDuration) / 1000);
  return { stdout: line, more: '', 'search.json': JSON.stringify(search), 'step.json': JSON.stringify({ ...next, seconds, calm: search.calm }) };
}
`;
