// The pod's programs that need no k6: the search for capacity, histograms, and the timeline.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { Dice } from '../../../test/support/dice.ts';
import { labSettings } from '../../local-hub/settings.ts';
import { ensureBusybox } from '../../local-hub/tools/toolbox.ts';
import { k6Programs } from './programs.ts';
import { maxTimelinePoints } from './timeline-scripts.ts';

const folder = mkdtempSync(join(tmpdir(), 'petri-programs-'));
for (const [name, text] of Object.entries(k6Programs)) writeFileSync(join(folder, name), text);
afterAll(() => rmSync(folder, { recursive: true }));
const [search, histograms, timelines] = await Promise.all(
  ['search.js', 'histogram.js', 'timeline.js'].map((name) => import(join(folder, name))),
);

function searched(holds: (step: { rate: number; kind: string }, count: number) => boolean, maxRate = 100_000) {
  const steps: object[] = [];
  for (let step; (step = search.nextStep(steps, maxRate));) steps.push({ ...step, held: holds(step, steps.length) });
  return { ...search.boundsOf(steps), count: steps.length };
}

test('the search confirms both sides of any edge, within 5%, even if one step fails by chance', () => {
  const property = fc.property(
    fc.double({ min: 3, max: 50_000, noNaN: true }),
    fc.integer({ min: -1, max: 8 }),
    (edge, unlucky) => {
      const { lower, upper, count } = searched(
        ({ rate, kind }, index) => rate <= edge && (index !== unlucky || !/climb|narrow/.test(kind)),
      );
      expect([lower.kind, upper.kind, lower.rate <= edge, upper.rate > edge]).toEqual([
        'confirm',
        'repeat',
        true,
        true,
      ]);
      expect(upper.rate / lower.rate).toBeLessThanOrEqual(1.06);
      expect(count).toBeLessThanOrEqual(unlucky < 0 ? 16 : 30);
    },
  );
  fc.assert(property, { seed: 17 });
});

test('a rate that holds only for a short time is not the capacity', () => {
  const { lower } = searched(({ rate, kind }) => rate <= (kind === 'confirm' ? 100 : 115));
  expect([lower.kind, lower.rate <= 100, lower.rate >= 95]).toEqual(['confirm', true, true]);
});

test('the search ends at maxRate, and where nothing holds', () => {
  expect(searched(() => true, 300)).toMatchObject({ lower: { rate: 300, kind: 'confirm' }, upper: undefined });
  expect(searched(() => false)).toMatchObject({ lower: undefined, upper: { rate: 1, kind: 'repeat' } });
});

test.each([
  ['a full node, half of it k6', 50, 5, '', true],
  ['a node that the service fills', 50, 1, '', false],
  ['a node with room', 500, 4, '', false],
  ['its own quota', 700, 2.3, '50000 100000', true],
])('whether the generator was the limit, on %s', (_, idle, own, quota, expected) => {
  const noted = (busy: number, free: number, seconds: number) =>
    `cpu  ${busy} 0 0 ${free} 0 0 0 0 0 0\n0m0.01s 0m0.00s\n0m${seconds}s 0m0.000s\n2\n${quota}`;
  expect(search.isGeneratorBusy(noted(0, 0, 0), noted(1000 - idle, idle, own))).toBe(expected);
});

function percentile(sorted: number[], percent: number) {
  const rank = ((sorted.length - 1) * percent) / 100;
  return sorted[Math.floor(rank)]! + (sorted[Math.ceil(rank)]! - sorted[Math.floor(rank)]!) * (rank % 1);
}

test.each([40, 700, 5000, 60_000])(
  "three unlike runners' percentiles of %i samples each merge to within 2 percent",
  (count) => {
    const random = new Dice(count);
    const grid: number[] = histograms.percentileGrid();
    const parts = [5, 12, 80].map((scale) =>
      Array.from({ length: count }, () => scale / random.uniform() ** 0.4).sort((a, b) => a - b),
    );
    const merged = parts
      .map((part) =>
        histograms.histogramOf(
          grid,
          grid.map((percent) => percentile(part, percent)),
          count,
        ),
      )
      .reduce(histograms.addCounts);
    const all = parts.flat().sort((a, b) => a - b);
    for (const percent of [50, 90, 95, 99, 99.9])
      expect(Math.abs(histograms.percentilesOf(merged, [percent])[0] / percentile(all, percent) - 1)).toBeLessThan(
        0.02,
      );
  },
);

test('a load of ten hours has a bounded timeline, which counts every request of the load and no other', async () => {
  const [start, seconds] = [1_700_000_000_250, 36_000];
  const request = (time: number) => `http_req_duration,${time},12.500000,,"a, b"\nhttp_req_failed,${time},1.000000,,\n`;
  const load = Array.from({ length: seconds }, (_, second) => request(start + second * 1000)).join('');
  const end = start + seconds * 1000;
  const input = `${request(start - 9)}petri_load_start,${start},${start}.000000\n${load}petri_load_end,${end},${end}.0\n${request(end)}`;
  const counts = execFileSync(
    await ensureBusybox({ settings: labSettings(process.env), progress: () => undefined }),
    ['awk', '-f', 'timeline.awk'],
    { cwd: folder, input, encoding: 'utf8' },
  );
  const { step, requests, errors, p95 } = timelines.timelineOf([counts], end, false);
  const sum = (values: number[]) => values.reduce((total, value) => total + value);
  expect([step, sum(requests), sum(errors)]).toEqual([32, seconds, seconds]);
  expect(requests.length).toBeLessThanOrEqual(maxTimelinePoints);
  expect(p95[0]).toBeCloseTo(12.5, 0);
});
