// Summaries that k6 itself wrote: in a user's own step, or under a `k6-http` that an earlier release froze into a run.
import { expect, test } from 'vitest';
import { k6Readings } from './k6-summary.ts';
import { k6LoadsIn } from './k6-loads.ts';

const trend = (value: number) => ({ avg: value, med: value, max: value, 'p(95)': value });

function read(metrics: object) {
  const readings = k6Readings('k6-summary', {
    root_group: {},
    metrics: { http_reqs: { count: 4, rate: 2 }, ...metrics },
  })!;
  const values = readings.metrics.filter(({ value }) => Number.isFinite(value)).map(({ name, value }) => [name, value]);
  return { ...readings, values: Object.fromEntries(values) };
}

test('thresholds that held, on metrics that were never used, are no breach', () => {
  const { values, breaches, gaps } = read({
    http_req_duration: trend(7),
    'http_req_duration{expected_response:true}': trend(7),
    checks: { passes: 0, fails: 0, value: 0, thresholds: { 'rate==1': false } },
    'http_reqs{status:500}': { count: 0, rate: 0, thresholds: { 'count==0': false } },
    'http_req_duration{page:unvisited}': { ...trend(0), thresholds: { 'max>=0': false } },
  });
  expect({ breaches, gaps }).toEqual({ breaches: [], gaps: [] });
  expect(values).toEqual({
    requests: 4,
    rps: 2,
    p50: 7,
    p95: 7,
    avg: 7,
    max: 7,
    'status.500.requests': 0,
    'status.500.rps': 0,
  });
});

test('a threshold on a tag without samples is a breach, and gives no figure', () => {
  const { values, breaches } = read({
    'http_req_duration{page:chekout}': { ...trend(0), thresholds: { 'p(95)<9': false } },
  });
  expect(breaches).toEqual(['the k6 threshold http_req_duration{page:chekout} p(95)<9 had no samples to judge']);
  expect(Object.keys(values)).toEqual(['requests', 'rps']);
});

test('tags that would give one name stay apart', () => {
  const { values } = read({ 'http_reqs{page:a b}': { count: 1 }, 'http_reqs{page:a/b}': { count: 3 } });
  expect(Object.keys(values).filter((name) => /^page\.a_b-\w{4}\.requests$/.test(name))).toHaveLength(2);
});

test('only the summaries of k6-http say when the load ran', () => {
  const summary = (start: number) => JSON.stringify({ metrics: {}, petri: { load: { start, end: start + 1 } } });
  expect(k6LoadsIn({ b: summary(5), a: summary(1), own: '{"metrics": {}}', text: 'ok' })).toMatchObject([
    { start: 1, end: 2 },
    { start: 5, end: 6 },
  ]);
});
