import { expect, test } from 'vitest';
import { Dice } from '../../test/support/dice.ts';
import type { TrialStatus } from '../api/comparison/status.ts';
import { notesOf } from '../report/comparison-facts.ts';
import { analyse } from './analyse.ts';
import { criticalT, momentsOf, sequenceInterval, sequenceP } from './confidence-sequence.ts';
import { cpuCosts } from './cpu-cost.ts';
import { parseGate } from './gate-rule.ts';
import { checkGate } from './gate.ts';
import { pairedChange } from './paired.ts';
import { samplesOf } from './samples.ts';

const latency = { name: 'p50', better: 'lower', margin: 0.01 } as const;
const reference = [0.031, 0.012, 0.025, -0.004, 0.019, 0.027, 0.008, 0.022, 0.016, 0.029];

function judged(logs: number[], { margin = 0.01, tests = 1, missing = 0 } = {}) {
  const values = logs.map((log, round): [number, number] => [100 + round, (100 + round) * Math.exp(log)]);
  return pairedChange({ ...latency, margin }, { variant: 'new', values, missing }, tests, 'paired');
}

const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));

/** Looks after every round, and stops at the first verdict. */
function sequentially(draw: (round: number) => number, margin: number) {
  const logs: number[] = [];
  while (logs.length < 60) {
    logs.push(draw(logs.length));
    const [low = -1, high = 1] = sequenceInterval(momentsOf(logs), 0.05) ?? [];
    // Only these looks can give a verdict, and the others would each work out how many more rounds it takes.
    const verdict = low > 0 || high < 0 || high - low < 2 * margin ? judged(logs, { margin }).verdict : 'inconclusive';
    if (verdict !== 'inconclusive') return verdict;
  }
  return 'inconclusive';
}

function shareOf(runs: number, wanted: string[], run: (dice: Dice) => string) {
  return times(runs, (seed) => run(new Dice(seed + 1))).filter((verdict) => wanted.includes(verdict)).length / runs;
}

test('the interval matches its reference to six places', () => {
  const { change, interval, verdict } = judged(reference);
  const actual = [criticalT(10, 0.05), change!, ...interval!];
  for (const [index, value] of [3.869787, 0.018672, 0.005242, 0.032281].entries())
    expect(Math.abs(actual[index]! - value)).toBeLessThan(1e-6);
  expect(verdict).toBe('worse');
});

test('p is the level at which the interval reaches zero', () => {
  const moments = momentsOf(reference);
  expect(sequenceInterval(moments, sequenceP(moments))![0]).toBeCloseTo(0, 12);
});

test('the interval is unbounded for five rounds, and for more where there are more tests', () => {
  const bounded = (rounds: number, tests: number) =>
    judged(
      times(rounds, () => 0.5),
      { tests },
    ).interval !== undefined;
  expect([bounded(5, 1), bounded(6, 1), bounded(6, 2), bounded(7, 2)]).toEqual([false, true, false, true]);
  expect(judged([0.5]).note).toBe('too few rounds: it takes at least 6');
});

test('equivalence takes fourteen rounds', () => {
  const verdicts = [13, 14].map((rounds) => judged(times(rounds, (round) => (round % 2 ? 0.001 : -0.001))).verdict);
  expect(verdicts).toEqual(['inconclusive', 'equivalent']);
});

test('an inconclusive change says how many more rounds would settle it, and they do', () => {
  const logs = (rounds: number) => times(rounds, (round) => 0.02 + (round % 2 ? 0.03 : -0.03));
  const more = Number(
    /^about (\d+) more rounds would settle it, or fewer with method: interleaved/.exec(judged(logs(10)).note!)![1],
  );
  expect([judged(logs(10 + more / 2)).verdict, judged(logs(2 * Math.ceil(5 + more / 2))).verdict]).toEqual([
    'inconclusive',
    'worse',
  ]);
});

test.each([
  ['log-normal', (dice: Dice) => 0.02 * Math.exp(dice.normal())],
  ['Pareto', (dice: Dice) => 0.01 * dice.uniform() ** -0.4],
  ['a tenth of the deployments 20% slower', (dice: Dice) => 0.01 * dice.normal() + (dice.chance(0.1) ? 0.2 : 0)],
])('identical variants, looked at after every round, seldom differ under skewed noise: %s', (name, noise) => {
  const share = shareOf(10_000, ['better', 'worse'], (dice) => sequentially(() => noise(dice) - noise(dice), 0));
  console.log(`identical, ${name}, false better or worse: ${(100 * share).toFixed(2)}% of 10000`);
  expect(share).toBeLessThanOrEqual(0.05);
});

test('a change of 2% is found through 2% of noise a round', () => {
  const share = shareOf(2000, ['worse'], (dice) => sequentially(() => Math.log(1.02) + 0.02 * dice.normal(), 0.01));
  console.log(`a change of 2%, found worse: ${(100 * share).toFixed(2)}% of 2000`);
  expect(share).toBeGreaterThan(0.98);
});

test('a variant that is much slower in a fifth of its deployments is seldom equivalent, as no round is trimmed', () => {
  const share = shareOf(2000, ['equivalent'], (dice) =>
    sequentially(() => 0.002 * dice.normal() + (dice.chance(0.2) ? 0.5 : 0), 0.01),
  );
  console.log(`a fifth slow, equivalent: ${(100 * share).toFixed(2)}% of 2000`);
  expect(share).toBeLessThan(0.06);
  expect(judged([...times(16, () => 0), ...times(4, () => 0.5)]).change).toBeCloseTo(Math.expm1(0.1), 12);
});

test('lost rounds allow no equivalence, and must not be able to overturn a difference', () => {
  expect(
    judged(
      times(30, () => 0),
      { missing: 1 },
    ),
  ).toMatchObject({ verdict: 'inconclusive', note: 'the round without a value could overturn it' });
  expect(
    [1, 8].map(
      (missing) =>
        judged(
          times(20, () => -0.3),
          { missing },
        ).verdict,
    ),
  ).toEqual(['better', 'inconclusive']);
});

function errorRates(baseline: (round: number) => number, other: (round: number) => number) {
  const samples = times(14, (round) => [
    { variant: 'old', metric: 'error_rate', round, value: baseline(round) },
    { variant: 'new', metric: 'error_rate', round, value: other(round) },
  ]).flat();
  const metrics = [{ name: 'error_rate', unit: 'ratio', better: 'lower' as const }];
  const analysis = analyse(samples, metrics, { method: 'paired' });
  return {
    ...analysis.comparisons[0]!,
    gate: checkGate(analysis, samples, [parseGate('error_rate > 0', metrics)]).verdict,
  };
}

test('a metric that can be zero is judged by its difference', () => {
  expect(
    errorRates(
      () => 0,
      () => 0,
    ),
  ).toMatchObject({ change: 0, verdict: 'equivalent', gate: 'passed' });
  const failing = errorRates(
    () => 0,
    (round) => 0.01 + 0.001 * (round % 2),
  );
  expect(failing).toMatchObject({
    change: undefined,
    difference: expect.closeTo(0.0105, 9),
    verdict: 'worse',
    gate: 'failed',
  });
  expect(
    errorRates(
      (round) => 0.02 * (round % 2),
      (round) => 0.02 * (round % 2) + 0.01,
    ).change,
  ).toBeCloseTo(1, 9);
});

function interleaved(rounds: number, of: (variant: string) => { p50: number; cpu: number }) {
  const trials = times(2 * rounds, (index): TrialStatus => {
    const variant = index % 2 ? 'new' : 'old';
    const { p50, cpu } = of(variant);
    const round = 1 + Math.floor(index / 2);
    return {
      number: index + 1,
      variant,
      round,
      experiment: '',
      outcome: 'passed',
      values: { p50 },
      cpuPerRequest: cpu,
    };
  });
  const analysis = analyse(samplesOf(trials, [latency]), [latency], { method: 'interleaved' });
  return { trials, notes: notesOf({ ...analysis, cpuPerRequest: cpuCosts(analysis, trials) }) };
}

test('CPU time stands beside the verdict, and work between slices calls for the paired method', () => {
  const costly = (p50: number) =>
    interleaved(14, (variant) => (variant === 'new' ? { p50, cpu: 1.3 } : { p50: 5, cpu: 1 })).notes;
  expect(costly(6.5)).toEqual(['CPU time per request: old 1 ms; new 1.30 ms (+30.0%, +30.0% to +30.0%).']);
  expect(costly(5)[1]).toMatch(/do not explain the CPU time of new\. .* check with method: paired/);
});

test('a round that was cut short is no lost round', () => {
  const { trials } = interleaved(3, () => ({ p50: 5, cpu: 1 }));
  trials[5]!.outcome = 'cancelled';
  expect(samplesOf(trials, [latency]).map(({ round }) => round)).toEqual([1, 1, 2, 2]);
});
