import { expect, test } from 'vitest';
import { boundedMetrics, judge } from './judge.ts';

const fast = [{ metric: 'p95', operator: 'lt' as const, value: 100 }];
const verdictOn = (findings: object, criteria = fast) =>
  judge(criteria, { metrics: { p95: 50 }, breaches: [], gaps: [], ...findings }).verdict;

test.for([
  [{}, 'passed'],
  [{ metrics: { p95: 100 } }, 'failed'],
  [{ metrics: {} }, 'inconclusive'],
  [{ metrics: { p95: NaN } }, 'inconclusive'],
  [{ metrics: { p95: -Infinity } }, 'inconclusive'],
  [{ gaps: ['k6 sent no request'] }, 'inconclusive'],
  [{ breaches: ['a threshold was crossed'], gaps: ['an empty query'] }, 'failed'],
  [{ lost: 'the store is down' }, 'error'],
  [{ lost: 'the store is down', metrics: { p95: 200 } }, 'failed'],
] as const)('findings of %o give %s', ([findings, verdict]) => {
  expect(verdictOn(findings)).toBe(verdict);
});

test('a criterion named like a property of every object has no data', () => {
  expect(verdictOn({}, [{ ...fast[0]!, metric: 'constructor' }])).toBe('inconclusive');
});

test('status keeps a bounded number of metrics, and always those that criteria name', () => {
  const many = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`m${index}`, index]));
  const kept = boundedMetrics({ ...many, p95: 1 }, ['p95']);
  expect([Object.keys(kept).length, kept.p95]).toEqual([200, 1]);
});
