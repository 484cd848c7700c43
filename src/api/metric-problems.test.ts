import { describe, expect, test } from 'vitest';
import { type SpecInput, specWith, template } from '../../test/support/comparisons.ts';
import { comparisonProblems } from './comparison/problems.ts';
import type { Criterion } from './experiment/measurements.ts';
import { criteriaGaps, criteriaProblems } from './metric-problems.ts';
import { comparedMetrics } from './own-metrics.ts';
import { formatProblem } from './problems.ts';

type Template = NonNullable<SpecInput['template']>;
type Metric = NonNullable<SpecInput['metrics']>[number];

const k6: Template = {
  ...template,
  targets: template.targets.map((target) => ({ ...target, observability: { enabled: true } })),
  workflow: { template: 'k6-http' },
  metrics: [{ name: 'heap', query: 'heap_bytes', unit: 'bytes' }],
};

const step = { templateRef: { name: 'k6-http' }, arguments: { parameters: [{ name: 'output', value: 'a-summary' }] } };
const nested: Template = {
  ...template,
  workflow: { template: 'mine' },
  bundle: { ...template.bundle, workflowTemplates: [{ name: 'mine', spec: { templates: [{ steps: [[step]] }] } }] },
};

const problemsOf = (metric: Metric, within = k6) =>
  comparisonProblems(specWith({ template: within, metrics: [metric] })).map(formatProblem);

describe("a Comparison's metric", () => {
  test.each<[Metric, string | undefined, string]>([
    [{ name: 'p50' }, 'ms', 'lower'],
    [{ name: 'rps', unit: 'req/s', better: 'higher' }, '1/s', 'higher'],
    [{ name: 'endpoint.cart.error_rate' }, 'ratio', 'lower'],
    [{ name: 'app.web.cpu' }, 'cores', 'lower'],
    [{ name: 'requests', unit: 'requests' }, 'requests', 'higher'],
    [{ name: 'heap', better: 'lower' }, 'bytes', 'lower'],
    [{ name: 'score.p95', unit: 'points', better: 'higher' }, 'points', 'higher'],
  ])('%o is in %s, and better %s', (metric, unit, better) => {
    expect(problemsOf(metric)).toEqual([]);
    expect(comparedMetrics(specWith({ template: k6, metrics: [metric] }))).toEqual([
      { name: metric.name, unit, better },
    ]);
  });

  test.each<[Metric, string]>([
    [{ name: 'p50', unit: 'us' }, 'unit: p50 is measured in ms'],
    [{ name: 'error_rate', unit: '%' }, 'measured in ratio'],
    [{ name: 'app.web.memory', unit: 'MiB' }, 'measured in bytes'],
    [{ name: 'requests', unit: '1/s' }, 'is a count'],
    [{ name: 'heap', unit: 'MB', better: 'lower' }, 'measured in bytes'],
    [{ name: 'rps', better: 'lower' }, 'better: higher is better for rps'],
    [{ name: 'throughput' }, 'say which way is better'],
    [{ name: 'score.p95' }, 'say which way is better'],
    [{ name: 'data_received' }, 'say which way is better'],
  ])('%o is refused', (metric, words) => {
    expect(problemsOf(metric)).toEqual([expect.stringContaining(words)]);
  });

  test("is k6's only under the label that a step gives its summary", () => {
    expect(problemsOf({ name: 'a.p50', unit: 'us' }, nested)).toHaveLength(1);
    expect(problemsOf({ name: 'p50', unit: 'us', better: 'higher' }, nested)).toEqual([]);
  });
});

describe('a criterion', () => {
  const specOf = (metric: string, operator: Criterion['operator'], value: number, within = k6) =>
    specWith({ template: { ...within, hypothesis: { successCriteria: [{ metric, operator, value }] } } }).template;

  test.each([
    ['error_rate', 'lt', 5, 1],
    ['error_rate', 'lte', 1, 1],
    ['endpoint.cart.error_rate', 'gt', -1, 1],
    ['checks', 'gte', 0, 1],
    ['error_rate', 'lt', 1, 0],
    ['error_rate', 'gte', 0, 0],
    ['checks', 'gte', 1, 0],
    ['p95', 'gte', 0, 0],
    ['p95', 'lt', 5, 0],
  ] as const)('%s %s %d has %d problems', (metric, operator, value, count) => {
    expect(criteriaProblems(specOf(metric, operator, value))).toHaveLength(count);
  });

  test("on a workflow's own output is not taken for one on a share", () => {
    expect(criteriaProblems(specOf('error_rate', 'lt', 5, template))).toEqual([]);
  });

  test('that the run shows to be on a share, which cannot break it, leaves a gap', () => {
    const reported = [{ name: 'timeouts', detail: { source: 'k6', unit: 'ratio' } }];
    expect(criteriaGaps(specOf('timeouts', 'lt', 5), reported)).toEqual([expect.stringContaining('write 0.05')]);
    expect(criteriaGaps(specOf('timeouts', 'lt', 0.05), reported)).toEqual([]);
  });
});
