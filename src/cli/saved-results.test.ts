import { existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { sampleComparison, sampleRun, sampleTrials, writeFolder } from '../../test/support/report-samples.ts';
import type { Result } from '../results/format.ts';
import { runProgram } from './program.ts';

const root = mkdtempSync(join(tmpdir(), 'petri-saved-'));
const path = (name: string): string => join(root, name);
const contents = (name: string): string => readFileSync(path(name), 'utf8');

/** An argument that starts with `./` is within the test's folder. */
async function petri(...args: string[]) {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const streams = Promise.all([text(stdout), text(stderr)]);
  const stdin = Readable.from([readFileSync(path('noisy.csv'))]);
  const context = { stdin, stdout, stderr, env: {}, interruption: () => new AbortController().signal };
  const code = await runProgram(
    args.map((arg) => (arg.startsWith('./') ? path(arg) : arg)),
    context,
  );
  for (const stream of [stdout, stderr]) stream.end();
  const [out, err] = await streams;
  return { code, out, err, json: () => JSON.parse(out) };
}

function runs(folder: string, p95: number, changes: (index: number) => Partial<Result> = () => ({})) {
  const run = (index: number) =>
    sampleRun({
      uid: `${folder}${index}`,
      metrics: { p95: p95 + index / 100, rps: 100 + index / 10, max: 50 },
      ...changes(index),
    });
  return Object.fromEntries(Array.from({ length: 8 }, (_, index) => [`${folder}/${index}/result.json`, run(index)]));
}

const csv = (values: Record<string, number[]>): string =>
  [
    'variant,metric,value',
    ...Object.entries(values).flatMap(([name, each]) => each.map((value) => `${name},score,${value}`)),
  ].join('\n');

beforeAll(async () => {
  const trials = sampleTrials().map((trial) => ({ ...trial, folder: `trials/${trial.number}` }));
  const broken = trials.map((trial) => (trial.number === 5 ? { ...trial, outcome: 'failed' as const } : trial));
  const doubled = trials.map((trial) => ({ ...trial, values: { ...trial.values, p95: 2 * trial.values!.p95! } }));
  await writeFolder(root, {
    'notes/todo.txt': 'Measure again.',
    ...runs('main', 10),
    ...runs('branch', 12, () => ({ petriVersion: '0.2.0' })),
    ...runs('flaky', 10, (index) => (index ? {} : { verdict: 'failed', message: 'out of memory' })),
    ...runs('copies', 12, () => ({ uid: 'same' })),
    'seconds/result.json': sampleRun({ metricDetails: { p95: { source: 'output', unit: 's' } } }),
    'run/result.json': sampleRun({ verdict: 'failed' }),
    'run/logs/load.log': `first line\n${'filler\n'.repeat(100_000)}last line\n`,
    'proxy/comparison.json': sampleComparison(trials),
    'proxy/trials/3/result.json': sampleRun(),
    'later/comparison.json': sampleComparison(doubled),
    'broken/comparison.json': sampleComparison(broken),
    'future/comparison.json': { formatVersion: 2 },
    'damaged/result.json': '{"formatVersion": 1, "name"',
    'clear.csv': csv({ old: [100, 101, 102, 103, 104], new: [110, 111, 112, 113, 114] }),
    'noisy.csv': csv({ old: [100, 60, 140, 80, 120], new: [105, 65, 145, 85, 125] }),
    'halved.csv': csv({ old: [100, 101, 102, 103, 104], new: [50, 51, 52, 53, 54] }),
    'bad.csv': 'variant,metric,value\na,p95,1\nb,p95,fast\n',
    'lonely.csv': csv({ old: [1, 2] }),
    'requests.csv': csv({ old: Array(2001).fill(1), new: [1] }),
  });
});

afterAll(() => rmSync(root, { recursive: true }));

describe('petri report', () => {
  test("writes the page into the folder, with the end of a long log, whatever the run's verdict", async () => {
    expect(await petri('report', './run')).toMatchObject({ code: 0, out: `${path('run/report.html')}\n` });
    expect(contents('run/report.html')).toContain('last line');
    expect(contents('run/report.html')).not.toContain('first line');
  });

  test('gives a comparison its trials as CSV, and a page for each trial that was saved', async () => {
    await petri('report', './proxy');
    expect(contents('proxy/trials.csv').trim().split('\n')).toHaveLength(45);
    expect(contents('proxy/report.html').match(/href="\.[^"]*"/g)).toEqual(['href="./trials/3/report.html"']);
    expect(existsSync(path('proxy/trials/3/report.html'))).toBe(true);
  });

  test("prints the other formats, or takes one from the file's extension", async () => {
    expect((await petri('report', './run', '--format', 'markdown')).out).toMatch(/^### ❌ Failed: The gateway/);
    expect((await petri('report', './run/result.json', '--format', 'csv')).out).toContain('gateway,p95,7.42,');
    await petri('report', './proxy', '--out', './new/junit.xml');
    expect(contents('new/junit.xml')).toContain('<testsuites');
  });

  test('neither reads nor writes through a link that leaves the folder', async () => {
    await writeFolder(root, { 'linked/result.json': sampleRun(), 'private/load.log': 'not for sharing' });
    symlinkSync(path('private'), path('linked/logs'));
    symlinkSync(path('private/load.log'), path('linked/report.html'));
    await petri('report', './linked');
    expect(contents('linked/report.html')).toContain('not a file within the result folder');
    expect(contents('linked/report.html')).not.toContain('not for sharing');
    expect(contents('private/load.log')).toBe('not for sharing');
  });
});

describe('petri compare', () => {
  test('judges two folders of runs, and lists how their provenance differs', async () => {
    const { code, out } = await petri('compare', './main', './branch');
    expect(code).toBe(0);
    expect(out).toBe(`metric  variant  trials   median         change  95% interval           p  verdict
p95     main          8  10.0 ms  ±0%  baseline
        branch        8  12.0 ms  ±0%    +19.9%  +19.6% to +20.2%  <0.001  worse
rps     main          8    100/s  ±0%  baseline
        branch        8    100/s  ±0%      0.0%  -0.3% to +0.3%     1.000  equivalent
Lower is better for p95; higher for rps. Margin ±5%. p adjusted for 2 tests.

branch is worse than main on p95.

what differs  main   branch
Petri         0.1.0  0.2.0

Not judged, unless named with --metric: max.
Unless these runs took turns, drift in the machines counts as a difference too.
`);
  });

  test.each([
    [1, './main', './branch', '--fail-if', 'p95 > +5%'],
    [0, './main', './branch', '--fail-if', 'p95 > +25%'],
    [1, './main', './branch', '--fail-if', 'p95 > +5%', '--fail-if', 'rps < -5%'],
    [0, './main', './branch', '--fail-if', 'max > +5%'],
    [3, './main/0', './branch/0', '--fail-if', 'p95 > +5%'],
    [3, './main', './copies', '--fail-if', 'p95 > +5%'],
    [3, './main', './flaky'],
    [1, './proxy', '--fail-if', 'p95 > +5%'],
    [1, './proxy', './later', '--fail-if', 'p95 > +50%'],
    [0, './later:direct', './proxy:proxied', '--fail-if', 'p95 > +5%'],
    [1, '--csv', './clear.csv', '--fail-if', 'score > +5%'],
    [3, '--csv', '-', '--fail-if', 'score > +5%'],
    [0, '--csv', './noisy.csv'],
    [0, '--csv', './halved.csv', '--fail-if', 'score > +5%', '--lower-is-better', 'score'],
    [1, '--csv', './halved.csv', '--fail-if', 'score < -5%'],
    [1, './main', './branch', '--fail-if', 'p95 > +500us'],
  ])('exits %d for %s %s %s %s', async (code, ...args) => {
    expect(await petri('compare', ...args)).toMatchObject({ code, err: '' });
  });

  test('says how many runs it takes, and names a run that failed', async () => {
    expect((await petri('compare', './main/0', './branch/0')).out).toMatch(
      /Too few values: it takes at least \d+ of each/,
    );
    expect((await petri('compare', './main', './flaky')).out).toMatch(
      /7 of 8[^]*flaky\/0 gives no value: failed: out of memory/,
    );
  });

  test('prints one JSON document, and follows the margin and the direction given', async () => {
    const first = async (...flags: string[]) =>
      (await petri('compare', '--csv', './clear.csv', '--json', ...flags)).json().comparisons[0];
    expect(await first()).toMatchObject({
      metric: 'score',
      variant: 'new',
      change: expect.closeTo(0.098, 3),
      interval: [expect.closeTo(0.068, 2), expect.closeTo(0.13, 2)],
      p: expect.closeTo(2 / 252, 9),
      pAdjusted: expect.closeTo(2 / 252, 9),
      verdict: 'inconclusive',
    });
    expect((await first('--lower-is-better', 'score')).verdict).toBe('worse');
    expect((await first('--higher-is-better', 'score')).verdict).toBe('better');
    expect((await first('--margin', '20%')).verdict).toBe('equivalent');
  });

  test('a comparison that was cut short passes no gate, however good its trials were', async () => {
    await writeFolder(root, {
      'cut/comparison.json': { ...JSON.parse(contents('proxy/comparison.json')), verdict: 'failed' },
    });
    const exitCodeOf = async (dir: string) =>
      (await petri('compare', dir, '--fail-if', 'p95 > +900%', '--json')).json().exitCode;
    expect([await exitCodeOf('./proxy'), await exitCodeOf('./cut')]).toEqual([0, 3]);
  });

  test('compares two comparisons like for like', async () => {
    const { comparisons } = (await petri('compare', './proxy', './later', '--metric', 'p95', '--json')).json();
    expect(comparisons).toMatchObject([
      { metric: 'direct/p95', variant: 'later', change: 1 },
      { metric: 'proxied/p95', variant: 'later', change: 1 },
    ]);
  });

  test('reads back its own export to the same analysis, failed trials included', async () => {
    await petri('report', './broken', '--out', './export.csv');
    const { metrics, summaries, comparisons } = JSON.parse(contents('broken/comparison.json'));
    for (const source of [['--csv', './export.csv'], ['./broken']])
      expect((await petri('compare', ...source, '--json')).json()).toMatchObject({ metrics, summaries, comparisons });
  });
});

test.each([
  ['does not exist', 'report', './nowhere'],
  ['is not a result folder', 'report', './notes'],
  ['damaged/result.json is not JSON', 'report', './damaged'],
  ['Upgrade Petri', 'report', './future'],
  ['kept for the result itself', 'report', './run', '--out', './run/result.json'],
  ['Cannot write to', 'report', './run', '--out', './main'],
  ['Give either', 'compare'],
  ['Give either', 'compare', './main', '--csv', './clear.csv'],
  ['Give a second folder', 'compare', './main'],
  ['write --csv', 'compare', './clear.csv'],
  ['Choose one', 'compare', './main', './proxy'],
  ['Did you mean "direct"?', 'compare', './main', './proxy:driect'],
  ['in ms in some runs and in s in others', 'compare', './main', './seconds'],
  ['bad.csv:3: the value "fast" is not a number', 'compare', '--csv', './bad.csv'],
  ['nowhere.csv does not exist', 'compare', '--csv', './nowhere.csv'],
  ['only the variant "old"', 'compare', '--csv', './lonely.csv'],
  ['one value per trial', 'compare', '--csv', './requests.csv'],
  ['Did you mean "score"?', 'compare', '--csv', './clear.csv', '--fail-if', 'scroe > +5%'],
  ['Did you mean "score"?', 'compare', '--csv', './clear.csv', '--higher-is-better', 'scroe'],
  ['Say which way is better', 'compare', '--csv', './halved.csv', '--fail-if', 'score > +5%'],
  ['the worst possible is 0', 'compare', './main', './branch', '--fail-if', 'rps < -500'],
  ["write 'rps < -5%'", 'compare', './main', './branch', '--fail-if', 'rps > 5%'],
  ['lower is better for it', 'compare', './main', './branch', '--higher-is-better', 'p95'],
  ['give a percentage', 'compare', '--csv', './clear.csv', '--margin', '0.05'],
])('bad input exits 2, saying "%s"', async (message, ...args) => {
  expect(await petri(...args)).toMatchObject({ code: 2, out: '', err: expect.stringContaining(message) });
});
