import { parseHTML } from 'linkedom';
import { describe, expect, test } from 'vitest';
import { at, sampleComparison, sampleRun, sampleTrials } from '../../test/support/report-samples.ts';
import { parseGate } from '../analysis/gate-rule.ts';
import { applyGate } from '../analysis/gate.ts';
import type { ComparisonResult } from '../analysis/result.ts';
import { type Points, result } from '../results/format.ts';
import { headlineOf } from './comparison-facts.ts';
import { comparisonPage } from './html/comparison-page.ts';
import { thinned } from './html/load-charts.ts';
import { runPage } from './html/run-page.ts';
import { comparisonJunit, runJunit } from './junit.ts';
import { comparisonMarkdown, escapeMarkdown, runMarkdown } from './markdown.ts';
import { provenanceDifferences } from './provenance.ts';

const textOf = (page: string, selector: string) =>
  [...parseHTML(page).document.querySelectorAll(selector)].map((each) => each.textContent.replace(/\s+/g, ' ').trim());

const gated = (comparison: ComparisonResult, rule: string): ComparisonResult => ({
  ...comparison,
  gate: applyGate(comparison, [parseGate(rule, comparison.metrics)]),
});

const leftover = { removed: [], pending: [], leftovers: [{ kind: 'Cluster', name: 'app-1', reason: 'still there' }] };

const withFailure = sampleTrials().map((trial) =>
  trial.number === 5 ? { ...trial, outcome: 'failed' as const, message: 'out of memory', values: undefined } : trial,
);

describe('a run', () => {
  test('a pass never hides a leftover, in any format', async () => {
    const run = sampleRun({ cleanup: leftover });
    expect(textOf(await runPage(run), '.verdict')[0]).toMatch(/^Passed .* 1 object left behind Cluster app-1/);
    expect(runMarkdown(run)).toContain('❌ 1 object left behind. Cluster app-1.');
    expect(runJunit(run)).toContain('<failure type="leftovers"');
  });

  test.each([
    ['passed', 'failures="0" errors="0"'],
    ['failed', 'failures="1" errors="0"'],
    ['inconclusive', 'failures="0" errors="1"'],
    ['error', 'failures="0" errors="1"'],
    [undefined, 'failures="0" errors="1"'],
  ] as const)('with the verdict %s, JUnit has %s', (verdict, totals) => {
    expect(runJunit(sampleRun({ verdict }))).toContain(`tests="4" ${totals}`);
  });

  test('a criterion without data is shown as such, and is no pass', async () => {
    const run = sampleRun({ criteria: [{ metric: 'p95', operator: 'lt', value: 10 }] });
    expect(textOf(await runPage(run), '#criteria td')).toEqual(['No data', 'p95 < 10 ms', 'missing']);
    expect(runJunit(run)).toContain('<error type="inconclusive" message="No data');
  });

  test('a result with nothing but the required fields has a page', async () => {
    const bare = {
      formatVersion: 1,
      name: 'a',
      namespace: 'b',
      uid: 'c',
      createdAt: '?',
      phase: 'Running',
      manifest: {},
    };
    const page = await runPage(result.parse(bare));
    expect(textOf(page, 'h2')).toEqual(['No verdict', 'Provenance', 'Cleanup']);
    expect(textOf(page, 'body')[0]).not.toMatch(/undefined|NaN|false/);
  });

  test('among thousands of steps, the one that failed is on the timeline', async () => {
    const steps = Array.from({ length: 3000 }, (_, index) => ({
      id: `${index}`,
      name: `step-${index}`,
      depth: 20,
      type: 'Pod',
      phase: index === 2999 ? 'Failed' : 'Succeeded',
      startedAt: at(index),
    }));
    const page = await runPage(sampleRun({ steps }));
    expect(textOf(page, '#timeline .label')).toContain('step-2999 Failed');
    expect(textOf(page, '#timeline .note')[0]).toContain('2,850 more steps');
    expect(page).not.toContain('NaN');
  });

  test('thinning a long series keeps its spikes', () => {
    const points: Points = Array.from({ length: 100_000 }, (_, time) => [
      time,
      time === 777 ? 9 : time === 778 ? -9 : 1,
    ]);
    expect(thinned(points).length).toBeLessThanOrEqual(960);
    expect(thinned(points).filter(([, value]) => value !== 1)).toEqual([points[777], points[778]]);
  });
});

describe('a comparison', () => {
  test('the headline is the answer, after a gate or a run that did not go through', () => {
    const answer = 'proxied is worse than direct on p95';
    const comparison = sampleComparison();
    expect(headlineOf(comparison)).toEqual({ tone: 'bad', word: answer });
    expect(headlineOf(gated(comparison, 'p95 > +50%'))).toEqual({ tone: 'good', word: `Gate passed: ${answer}` });
    expect(headlineOf(gated({ ...comparison, verdict: 'error' }, 'p95 > +50%')).word).toBe(`Error: ${answer}`);
    expect(headlineOf(gated({ ...comparison, verdict: 'error' }, 'p95 > +5%')).word).toBe(`Gate failed: ${answer}`);
    expect(headlineOf(sampleComparison(sampleTrials(['a', 'b', 'c']), { variants: ['b', 'a', 'c'] })).word).toBe(
      'a is better than b; c is worse',
    );
  });

  test('every trial is plotted in running order, and a failed one is marked and explained', async () => {
    const comparison = sampleComparison(withFailure);
    const page = await comparisonPage(comparison);
    const marks = textOf(page, '[aria-label="p95 in running order"] title');
    expect(marks.map((mark) => Number(/\d+/.exec(mark))).sort((a, b) => a - b)).toEqual(
      withFailure.map(({ number }) => number),
    );
    expect(marks).toContain('Trial 5: no value');
    expect(textOf(page, '[aria-label="p95 in every trial, by variant"] title')).toHaveLength(19);
    expect(textOf(page, 'details[open]')[0]).toContain('out of memory');
    expect(comparisonMarkdown(comparison)).toMatch(/\| 9 of 10 \|[^]*- Trial 5 of direct: Failed: out of memory/);
  });

  test.each([
    ['no trials', []],
    ['one trial each', sampleTrials().slice(2, 4)],
    ['only zeros', sampleTrials().map((trial) => ({ ...trial, values: { p95: 0, rps: 0 } }))],
    ['negative values', sampleTrials().map((trial) => ({ ...trial, values: { p95: -trial.number, rps: -1 } }))],
    ['only failures', sampleTrials().map((trial) => ({ ...trial, outcome: 'error' as const }))],
  ])('with %s, every format has only real numbers', async (_, trials) => {
    const comparison = sampleComparison(trials, { variants: ['direct', 'proxied'] });
    const all = [await comparisonPage(comparison), comparisonMarkdown(comparison), comparisonJunit(comparison)];
    expect(all.join()).not.toMatch(/NaN|undefined|Infinity/);
  });

  test('in JUnit, worse fails and inconclusive is an error, unless a gate says what matters', () => {
    const few = sampleComparison(sampleTrials().slice(0, 6));
    expect(comparisonJunit(sampleComparison())).toContain('tests="4" failures="1" errors="0"');
    expect(comparisonJunit(few)).toContain('tests="4" failures="0" errors="2"');
    expect(comparisonJunit(gated(sampleComparison(), 'p95 > +50%'))).toContain('tests="3" failures="0" errors="0"');
    expect(comparisonJunit(gated(few, 'p95 > +50%'))).toContain('tests="3" failures="0" errors="1"');
  });
});

test.each([
  ['a | b\n# c', 'a \\| b \\# c'],
  ['<img src=x> &amp;', '\\<img src=x\\> \\&amp;'],
  ['![a](https://x.test) www.x.test', '!\\[a\\](https\\://x.test) www\\.x.test'],
  ['*a* _b_ `c` ~d~ $e$ \\', '\\*a\\* \\_b\\_ \\`c\\` \\~d\\~ \\$e\\$ \\\\'],
  ['@team fixes #12', '@&#8203;team fixes \\#&#8203;12'],
  ['- a', '\\- a'],
  ['1. a', '1\\. a'],
  ['-1.5%', '-1.5%'],
  ['\u001b[31mred\u0007', 'red'],
])('in Markdown, %j stays text', (text, escaped) => {
  expect(escapeMarkdown(text)).toBe(escaped);
});

test('provenance differs by what was run, not by names, order or titles', () => {
  const run = (title: string, components: object[], kubernetesVersion = 'v1.34.3') =>
    sampleRun({
      uid: title,
      targets: [{ ...sampleRun().targets[0]!, clusterName: title, kubernetesVersion }],
      manifest: { metadata: { name: title }, spec: { title, targets: [{ name: 'app', components }] } },
    });
  const web = (replicas: string) => ({ app: 'web', params: { replicas } });
  const first = run('a', [web('1'), { app: 'db' }]);
  expect(provenanceDifferences([[first], [run('b', [{ app: 'db' }, web('1')])]])).toEqual([]);
  expect(
    provenanceDifferences([
      [first],
      [run('b', [web('2'), { app: 'db' }]), run('c', [web('2'), { app: 'db' }], 'v1.35.0')],
    ]),
  ).toEqual([
    { fact: 'app Kubernetes', values: [['v1.34.3'], ['v1.34.3', 'v1.35.0']] },
    { fact: 'spec.targets[app].components[web].params.replicas', values: [['1'], ['2']] },
  ]);
});
