import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { commitOf, type Night, writeNights } from '../../test/support/nights.ts';
import { sampleComparison, sampleRun, writeFolder } from '../../test/support/report-samples.ts';
import { folderWith, petriIn } from '../../test/support/user-files.ts';

let root: string;
beforeEach(() => {
  root = folderWith({});
  vi.stubEnv('PETRI_CACHE', join(root, '.cache'));
});

const nights = (count: number, at?: (night: number) => Night) => writeNights(join(root, 'results'), count, at);
const history = (...args: string[]) => petriIn(root, ['history', '@results', ...args]);
const json = async (...args: string[]) => JSON.parse((await history('--json', ...args)).out);
const stepAt = (first: number) => (night: number) => ({ slowdown: night >= first ? 1.3 : 1 });

describe('on result folders', () => {
  test('finds the night, the size and the commits of a step', async () => {
    nights(20, stepAt(13));
    const { changes } = await json('--metric', 'p95');
    const commits = [{ from: commitOf(12), to: commitOf(13) }];
    expect(changes).toMatchObject([
      { series: 'nightly', metric: 'p95', run: 13, change: expect.closeTo(0.3, 1), verdict: 'worse', commits },
    ]);
    const { code, out } = await history();
    expect([code, out]).toEqual([
      0,
      expect.stringMatching(/p95 +9\.\d+ ms +[▁-▃]{12}│[▅-█]{8}\n[^]*Changed at run 13 \(2026-01-13 02:30 UTC\)/),
    ]);
    expect(out).toContain(`between the commits ${commitOf(12).slice(0, 8)} and ${commitOf(13).slice(0, 8)}`);
    expect(out).not.toContain('changed at that same run');
  });

  test('says when the machine or the manifest changed at that same run', async () => {
    const [target] = sampleRun().targets;
    const targets = [{ ...target!, nodes: [{ name: 'node', cpu: '1' }] }];
    nights(20, (night) => ({
      manifest: { spec: { users: night >= 11 ? 20 : 10 } },
      ...(night >= 11 && { slowdown: 1.3, targets }),
    }));
    expect((await history()).out).toMatch(
      /The machine changed at that same run: app nodes from 1 × 2 CPU.* to 1 × 1 CPU.*\n.*The manifest changed at that same run: spec.users from 10 to 20/,
    );
  });

  test('shows failed runs and gaps, counts a run that was too slow, and none that hung', async () => {
    const hung = {
      verdict: 'failed',
      reason: 'WorkflowFailed',
      breaches: ['8 requests got no answer'],
      message: 'Hung\u001b[2J.',
      slowdown: 0.1,
    } as const;
    const tooSlow = {
      verdict: 'failed',
      reason: 'WorkflowFailed',
      breaches: ['the k6 threshold p(95)<8 was breached'],
      slowdown: 1.3,
    } as const;
    nights(
      30,
      (night) =>
        structuredClone(
          night > 24 ? tooSlow : night >= 4 && night <= 7 ? hung : { isSkipped: night === 15 || night === 16 },
        ) as Night,
    );
    expect((await json('--metric', 'p95')).changes).toMatchObject([{ run: 23 }]);
    const { out } = await history('--metric', 'p95');
    expect(out).toMatch(/××××[^]*10 runs did not pass[^]*No run for 3 days after run 14/);
    expect(out).not.toContain('\u001b');
  });

  test.for<[string, number, (night: number) => Night, string[], number]>([
    ['a recent step', 40, stepAt(35), [], 1],
    ['an old step', 40, stepAt(15), [], 0],
    ['an old step, with --recent', 40, stepAt(15), ['--recent', '30'], 1],
    ['a step that was undone', 40, (night) => ({ slowdown: night >= 29 && night < 35 ? 1.4 : 1 }), [], 0],
    ['one slow night', 40, stepAt(40), [], 0],
    ['a latest run with no value', 40, (night) => (night === 40 ? { verdict: 'error' } : {}), [], 3],
    ['too few runs', 5, () => ({}), [], 3],
  ])('--fail-if on %s', async ([, count, at, flags, code]) => {
    nights(count, at);
    expect(await history('--fail-if', 'p95 > +10%', ...flags)).toMatchObject({ code });
  });

  test.for([
    [['--fail-if', 'p955 > +5%'], 'Did you mean "p95"'],
    [['--metric', 'rsp'], 'Did you mean "rps"?'],
    [['--fail-if', 'rps > +5%'], 'higher is better'],
    [['--name', 'nighty'], 'Did you mean "nightly"?'],
  ] as const)('refuses %j', async ([flags, words]) => {
    nights(3);
    expect(await history(...flags)).toMatchObject({ code: 2, err: expect.stringContaining(words) });
  });

  test('names a damaged result, keeps experiments apart, counts a copy once, and follows the folders and not its index', async () => {
    const [first, second, third] = nights(12);
    await writeFolder(join(root, 'results'), { 'team/other/comparison.json': sampleComparison() });
    cpSync(third!, join(root, 'results/copy'), { recursive: true });
    const lengths = async () => (await json()).series.map(({ runs }: { runs: object[] }) => runs.length).sort();
    expect(await lengths()).toEqual([1, 12]);
    writeFileSync(join(first!, 'result.json'), '{"formatVersion": 1, "na');
    rmSync(second!, { recursive: true });
    expect(await history()).toMatchObject({
      code: 0,
      err: expect.stringMatching(/nightly-20260101.*result.json is not JSON/),
    });
    const before = await json();
    const [index] = readdirSync(join(root, '.cache/history'));
    writeFileSync(join(root, '.cache/history', index!), 'damaged');
    expect([await json(), await lengths()]).toEqual([before, [1, 10]]);
  });

  test('is what petri report writes for a folder of results', async () => {
    nights(20, stepAt(13));
    expect(await petriIn(root, ['report', '@results'])).toMatchObject({ code: 0, out: 'results/history.html\n' });
    expect(readFileSync(join(root, 'results/history.html'), 'utf8')).toMatch(/changed by \+\d+\.\d% at run 13/);
  });
});

describe('on a CSV file', () => {
  const value = (night: number) => (night >= 15 ? 130 : 100) + (night % 4) + 0.5;
  const two = (number: number) => String(number).padStart(2, '0');
  const file = (timeOf: (night: number) => string | number, separator = ',') =>
    [['time', 'metric', 'value'], ...Array.from({ length: 24 }, (_, at) => [timeOf(24 - at), 'p95', value(24 - at)])]
      .map((row) => row.join(separator))
      .join('\n');
  const read = (text: string) => petriIn(root, ['history', '--csv', '-', '--json'], text);

  test.for<[string, string]>([
    ['ISO dates', file((night) => `2026-03-${two(night)}`)],
    ['times with a zone', file((night) => `2026-03-${two(night)}T01:00:00.000+01:00`)],
    ['a database export', file((night) => `2026-03-${two(night)} 00:00:00 UTC`)],
    ['seconds since 1970', file((night) => Date.UTC(2026, 2, night) / 1000)],
    ['milliseconds since 1970', file((night) => Date.UTC(2026, 2, night))],
    ['compact dates', file((night) => `202603${two(night)}`)],
    ["a spreadsheet's day numbers", file((night) => 46_081 + night)],
    ['the month first', file((night) => `3/${night}/26 12:00 AM`)],
    ['the day first', file((night) => `${two(night)}/03/2026`)],
    ['a German spreadsheet', file((night) => `${night}.3.2026`, ';').replaceAll('.5', ',5')],
    ['names of months', file((night) => `"Mar ${night}, 2026"`)],
    ['the output of date', file((night) => `Sun Mar ${night} 00:00:00 UTC 2026`)],
  ])('reads %s', async ([, text]) => {
    const { out, err } = await read(text);
    expect([err, JSON.parse(out).changes]).toMatchObject([
      '',
      [
        {
          metric: 'p95',
          run: 15,
          time: '2026-03-15T00:00:00.000Z',
          change: expect.closeTo(0.294, 2),
          interval: [expect.any(Number), expect.any(Number)],
        },
      ],
    ]);
  });

  test('takes run numbers for times, an empty value for a failed run, and two runs on one day', async () => {
    expect(JSON.parse((await read(file((night) => night).replace(/^3,p95,.*/m, '3,p95,'))).out).changes).toMatchObject([
      { run: 15 },
    ]);
    expect(JSON.parse((await read(file((night) => `2026-03-${two(Math.ceil(night / 2))}`))).out).changes).toMatchObject(
      [{ run: 15 }],
    );
  });

  test.for([
    [
      file((night) => `${1 + (night % 12)}/${1 + Math.floor(night / 12)}/2026`),
      ':2: the time "1/3/2026" could have the day or the month first',
    ],
    [file((night) => `2026-02-${two(night + 6)}`), ':2: the time "2026-02-30" is not a date'],
    [file((night) => (night === 20 ? 'last night' : night)), ':6: the time "last night" is not a date'],
    ['date,metric,value\n1,a,1', ':1: there is no column "time"'],
    ['time,metric,value\n1,a,12 ms', ':2: the value "12 ms" is not a number'],
  ] as const)('names the line and the cause: %#', async ([text, words]) => {
    expect(await read(text)).toMatchObject({
      code: 2,
      out: expect.stringContaining(JSON.stringify(words).slice(1, -1)),
    });
  });
});
