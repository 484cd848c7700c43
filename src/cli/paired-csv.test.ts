import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, petriIn } from '../../test/support/user-files.ts';

const logs = [0.031, 0.012, 0.025, -0.004, 0.019, 0.027, 0.008, 0.022, 0.016, 0.029];
const rows = logs.flatMap((log, index) => [
  `old,p50,${10 * (index + 1)},${index + 1}`,
  `new,p50,${10 * (index + 1) * Math.exp(log)},${index + 1}`,
]);
const csv = (lines: string[]) => ['variant,metric,value,round', ...lines].join('\n');
const compare = (text: string, ...flags: string[]) =>
  petriIn(folderWith({ 'rounds.csv': text }), [
    'compare',
    '--csv',
    '@rounds.csv',
    '--method',
    'paired',
    '--margin',
    '1%',
    ...flags,
  ]);

test('rows are paired by their round, in any order and however the number is written', async () => {
  const [first, ...rest] = rows;
  const { code, out } = await compare(csv([`${first}.0`, ...rest.toReversed()]), '--json');
  expect([code, JSON.parse(out).comparisons]).toMatchObject([
    0,
    [
      {
        change: expect.closeTo(0.018672, 6),
        interval: [expect.closeTo(0.005242, 6), expect.closeTo(0.032281, 6)],
        verdict: 'worse',
      },
    ],
  ]);
});

test.each([
  [csv([...rows, 'new,p50,11,3']), /rounds.csv:22: round 3 has p50 of "new" on line 7 too\. Give one value per round/],
  [csv([...rows, 'new,p50,11,']), /rounds.csv:22: the round is empty/],
  ['variant,metric,value\nold,p50,1\nnew,p50,2', /rounds.csv:1: a paired method needs the column "round"/],
])('rows that cannot be paired are refused: %#', async (text, message) => {
  expect(await compare(text)).toMatchObject({ code: 2, err: expect.stringMatching(message) });
});

test('a round that lacks a variant is never a pass', async () => {
  expect((await compare(csv(rows), '--fail-if', 'p50 > +10%')).code).toBe(0);
  expect((await compare(csv(rows.slice(0, -1)), '--fail-if', 'p50 > +10%')).code).toBe(3);
});

test.each([
  ['markdown', /^### ❌ Gate failed: new is worse than old\n[^]*\+1\.9% \| \+0\.5% to \+3\.2%/],
  ['junit', /<failure type="failed"/],
  ['html', /confidence sequence/],
])('compare writes %s, and keeps its exit code', async (format, content) => {
  expect(await compare(csv(rows), '--format', format, '--fail-if', 'p50 > 0')).toMatchObject({
    code: 1,
    out: expect.stringMatching(content),
  });
});

test('the CSV that compare writes reads back to the same verdicts, with no flag', async () => {
  const root = folderWith({ 'in.csv': csv(rows) });
  const flags = ['--method', 'paired', '--margin', '1%', '--out', '@out.csv', '--markdown', '@comment.md'];
  const first = await petriIn(root, ['compare', '--csv', '@in.csv', ...flags, '--json']);
  const second = await petriIn(root, ['compare', '--csv', '@out.csv', '--json']);
  expect(JSON.parse(second.out).comparisons).toEqual(JSON.parse(first.out).comparisons);
  expect(readFileSync(join(root, 'comment.md'), 'utf8')).toContain('new is worse than old');
});
