import { describe, expect, test } from 'vitest';
import type { TrialStatus } from '../api/comparison/status.ts';
import { analyse } from './analyse.ts';
import { maxSamples, samplesOf } from './samples.ts';
import { GateError, parseGate } from './gate-rule.ts';
import { checkGate } from './gate.ts';
import { trialOrder } from './order.ts';
import { fisherP } from './outliers.ts';

type Values = (number | undefined)[];

const latency = { name: 'p95', unit: 'ms', better: 'lower' as const };
const around = (middle: number, step = 0.2, n = 10) =>
  Array.from({ length: n }, (_, i) => middle + step * (i - (n - 1) / 2));
const failures = (n: number): Values => Array.from({ length: n }, () => undefined);

const sampled = (variants: Record<string, Values>) =>
  Object.entries(variants).flatMap(([variant, values]) => values.map((value) => ({ variant, metric: 'p95', value })));

function analysed(variants: Record<string, Values>, better: 'lower' | 'higher' = 'lower') {
  return analyse(sampled(variants), [{ ...latency, better }]);
}

function gateOn(variants: Record<string, Values>, rule: string, better: 'lower' | 'higher' = 'lower') {
  return checkGate(analysed(variants, better), sampled(variants), [parseGate(rule, [{ ...latency, better }])]);
}

const judged = (a: Values, b: Values, better?: 'lower' | 'higher') => analysed({ a, b }, better).comparisons[0]!;

describe('verdicts', () => {
  test('a significant change past the margin is worse or better, by the direction of the metric', () => {
    expect(judged(around(100), around(120))).toMatchObject({ verdict: 'worse', change: expect.closeTo(0.2, 3) });
    expect(judged(around(100), around(120), 'higher').verdict).toBe('better');
    expect(judged(around(120), around(100)).verdict).toBe('better');
  });

  test('the change and its interval are ratios of pairs of trials', () => {
    expect(judged([10, 20, 40, 80], [100, 200, 400, 800])).toMatchObject({
      change: 9,
      interval: [0.25, 79],
      differenceInterval: [20, 790],
      p: 2 / 70,
    });
  });

  test('a change whose interval is within the margin is equivalent, even where it is significant', () => {
    expect(judged(around(100), around(102))).toMatchObject({ verdict: 'equivalent', p: expect.closeTo(0, 4) });
    expect(judged(around(100, 0), around(105, 0)).verdict).toBe('equivalent');
  });

  test('noise is inconclusive, never equivalent', () => {
    expect(judged(around(100, 10), around(101, 10)).verdict).toBe('inconclusive');
  });

  test('too few values give no verdict, and the number that it takes', () => {
    const change = judged([1, 2, 3], [100, 200, 300]);
    expect(change).toMatchObject({ verdict: 'inconclusive', interval: undefined });
    expect(change.note).toContain('at least 4');
  });

  test('a finding that is significant alone is not so among several tests', () => {
    const four = (middle: number) => around(middle, 1, 4);
    expect(judged(four(100), four(200)).verdict).toBe('worse');
    const [change] = analysed({ a: four(100), b: four(200), c: four(100) }).comparisons;
    expect(change).toMatchObject({ verdict: 'inconclusive', p: 2 / 70, pAdjusted: 4 / 70 });
  });

  test('values per request are refused', () => {
    expect(() => judged([1], around(1, 0, maxSamples + 1))).toThrow(/one value per trial/);
  });
});

describe('a variant that is far worse in some trials', () => {
  const some = (count: number, value: number, n = 10, usual = 100) => [
    ...around(usual, 2 / n, n - count),
    ...around(value, 0, count),
  ];

  test.each<[string, Values, Values]>([
    ['40 of 100', some(0, 0, 100), some(40, 1000, 100)],
    ['2 of 10', some(0, 0), some(2, 1000)],
    ['3 of 100', some(0, 0, 100), some(3, 300, 100)],
    ['20 of 100, by a fifth', some(0, 0, 100), some(20, 120, 100)],
    ['4 of 20, beside a stray trial of the baseline', some(1, 2000, 20), some(4, 1000, 20)],
    ['5 of 40, where the baseline has as many mild ones', some(5, 140, 40), some(5, 1000, 40)],
    ['2 of 20, and faster in the rest', some(0, 0, 20), some(2, 1000, 20, 50)],
    ['2 of 10, where the baseline is zero', around(0, 0), [...around(0, 0, 8), 0.5, 0.4]],
  ])('is neither equivalent nor better, and passes no gate: %s', (_, a, b) => {
    expect(judged(a, b)).toMatchObject({ verdict: 'inconclusive', note: expect.stringContaining('b is far out in') });
    expect(gateOn({ a, b }, 'p95 > +5%').checks).toMatchObject([
      { verdict: 'inconclusive', message: expect.stringContaining('far out') },
    ]);
  });

  test.each([50, 0])('is seen where higher is better, and some trials fall to %d', (low) => {
    const variants = { a: some(0, 0, 20), b: some(3, low, 20) };
    expect(judged(variants.a, variants.b, 'higher').verdict).toBe('inconclusive');
    expect(gateOn(variants, 'p95 < -5%', 'higher').verdict).toBe('inconclusive');
  });

  test.each<[string, Values, Values]>([
    ['one stray trial', some(0, 0), some(1, 1000)],
    ['one stray trial in 100', some(0, 0, 100), some(1, 1000, 100)],
    ['strays on both sides', some(4, 900, 100), some(6, 1000, 100)],
    ['strays in the baseline alone', some(2, 1000), some(0, 0)],
    ['two trials that are a little slower', some(0, 0), some(2, 112)],
  ])('is not suspected for %s', (_, a, b) => {
    expect(judged(a, b).verdict).toBe('equivalent');
    expect(gateOn({ a, b }, 'p95 > +5%').verdict).toBe('passed');
  });

  test('passes a gate that allows as much', () => {
    expect(gateOn({ a: some(0, 0, 100), b: some(20, 140, 100) }, 'p95 > +50%').verdict).toBe('passed');
  });

  test("Fisher's p-value is the hypergeometric tail", () => {
    expect(fisherP({ variant: 3, baseline: 1 }, 4, 4)).toBeCloseTo(17 / 70, 12);
    expect(fisherP({ variant: 2, baseline: 0 }, 2000, 2000)).toBeCloseTo(1999 / 7998, 12);
  });
});

test('a change in a metric with no known direction is shown, and is neither better nor worse', () => {
  const changeTo = (b: Values) => analyse(sampled({ a: around(100), b }), [{ name: 'p95' }]).comparisons[0];
  expect(changeTo(around(50))).toMatchObject({
    verdict: 'inconclusive',
    change: expect.closeTo(-0.5),
    note: expect.stringContaining('which way is better'),
  });
  expect(changeTo(around(101))!.verdict).toBe('equivalent');
});

describe('zeros and negatives', () => {
  test('errors that stay at zero are equivalent', () => {
    expect(judged(around(0, 0), around(0, 0))).toMatchObject({
      verdict: 'equivalent',
      change: 0,
      interval: [0, 0],
      p: 1,
    });
  });

  test('errors that appear are worse, with a difference and no percentage', () => {
    expect(judged(around(0, 0), around(7, 1))).toMatchObject({ verdict: 'worse', change: undefined, difference: 7 });
  });

  test('errors that vanish are 100% lower', () => {
    expect(judged(around(7, 1), around(0, 0))).toMatchObject({ verdict: 'better', change: -1 });
  });

  test('a rise from a negative baseline is a positive change', () => {
    expect(judged(around(-100), around(-50))).toMatchObject({ verdict: 'worse', change: expect.closeTo(0.5) });
  });
});

describe('failed trials', () => {
  test('are counted, and so are values that are not finite', () => {
    const { summaries } = analysed({ a: [1, 2], b: [3, undefined, NaN, Infinity] });
    expect(summaries[1]).toMatchObject({ variant: 'b', n: 1, missing: 3, median: 3 });
  });

  test('leave a verdict standing only if it would hold wherever they had fallen', () => {
    expect(judged(around(100), [...around(50, 1, 9), undefined]).verdict).toBe('better');
    const survivors = judged(around(100), [...around(50, 1, 6), ...failures(4)]);
    expect(survivors.p).toBeLessThan(0.001);
    expect(survivors).toMatchObject({ verdict: 'inconclusive', note: expect.stringContaining('4 trials') });
    expect(judged(around(100), [...around(100, 0.2, 6), ...failures(4)]).verdict).toBe('inconclusive');
  });

  test('of a whole variant give no verdict', () => {
    expect(judged(around(100), failures(10))).toMatchObject({
      verdict: 'inconclusive',
      p: 1,
      note: 'no trial of b gave a value',
    });
  });

  test('give no value even where they reported one, and warm-up is left out', () => {
    const trial = { number: 1, variant: 'a', experiment: 'x', values: { p95: 5 } };
    const trials: TrialStatus[] = [
      { ...trial, outcome: 'passed', warmup: true },
      { ...trial, outcome: 'passed' },
      { ...trial, outcome: 'failed' },
      { ...trial, outcome: 'cancelled' },
      trial,
    ];
    expect(samplesOf(trials, [latency]).map(({ value }) => value)).toEqual([5, undefined]);
  });
});

describe('the gate', () => {
  const gated = (rule: string, a: Values, b: Values) =>
    gateOn({ a, b }, rule, rule.includes('<') ? 'higher' : 'lower').verdict;

  test.each<[string, Values, Values, string]>([
    ['p95 > +5%', around(100), around(120), 'failed'],
    ['p95>5%', around(100), around(101), 'passed'],
    ['p95 > +5%', around(100), around(50), 'passed'],
    ['p95 > +5%', around(100, 2), around(105, 2), 'inconclusive'],
    ['p95 > +5%', [1, 2], [1, 2], 'inconclusive'],
    ['p95 > +5%', around(100), [...around(50), undefined], 'inconclusive'],
    ['p95 > +5%', around(100), failures(10), 'inconclusive'],
    ['p95 > +5%', around(100, 0), around(105, 0), 'passed'],
    ['p95 >= +5%', around(100, 0), around(105, 0), 'failed'],
    ['p95 < -5%', around(100), around(80), 'failed'],
    ['p95 > -10%', around(100), around(100), 'failed'],
    ['p95 > +30ms', around(100), around(120), 'passed'],
    ['p95 > +10 ms', around(100), around(120), 'failed'],
    ['p95 > +500us', around(100), around(120), 'failed'],
    ['p95 > +0.03s', around(100), around(120), 'passed'],
    ['p95 < -150ms', around(100), around(1), 'inconclusive'],
    ['p95 > +5%', around(0, 0), around(3, 0), 'failed'],
    ['p95 > 0', around(0, 0), around(0, 0), 'passed'],
  ])('%s, case %#', (rule, a, b, verdict) => {
    expect(gated(rule, a, b)).toBe(verdict);
  });

  test('one regression among several variants fails it, and nothing to compare does not pass it', () => {
    expect(gateOn({ a: around(100), b: around(100, 9), c: around(150) }, 'p95 > +5%').verdict).toBe('failed');
    expect(gateOn({ a: around(100) }, 'p95 > +5%').verdict).toBe('inconclusive');
  });

  test.each([
    ['p59 > +5%', 'Did you mean "p95"?'],
    ['p95 = 5%', "such as 'p95 > +5%'"],
    ['p95 > 200', '+200 or -200'],
    ['rps < 5%', '+5% or -5%'],
    ['p95 > +2MiB', 'in % or in ms'],
    ['p95 < -5%', "write 'p95 > +5%'"],
    ['p95 < +5%', "write 'p95 > +5%'"],
    ['rps > 5%', "write 'rps < -5%'"],
    ['rps < -100%', 'more than 100%'],
    ['rps <= -150%', 'more than 100%'],
    ['error_rate > +1', 'a share from 0 to 1'],
    ['checks < -5', 'a share from 0 to 1'],
  ])('refuses %s', (rule, advice) => {
    const metrics = [
      latency,
      { name: 'rps', unit: '1/s', better: 'higher' as const },
      { name: 'error_rate', unit: 'ratio', better: 'lower' as const },
      { name: 'checks', unit: 'ratio', better: 'higher' as const },
    ];
    expect(() => parseGate(rule, metrics)).toThrow(GateError);
    expect(() => parseGate(rule, metrics)).toThrow(advice);
  });
});

describe('the order of trials', () => {
  const order = (seed: number, warmup = 0) => trialOrder(['a', 'b', 'c'], { trials: 600, warmup, seed });

  test('has each variant once in every round, and each arrangement about equally often', () => {
    const rounds = order(1)
      .map(({ variant }) => variant)
      .join('')
      .match(/.../g)!;
    for (const arrangement of ['abc', 'acb', 'bac', 'bca', 'cab', 'cba'])
      expect(rounds.filter((round) => round === arrangement).length).toBeGreaterThan(70);
    expect(new Set(rounds).size).toBe(6);
  });

  test('depends on the seed alone, and warm-up goes before it', () => {
    expect(order(1, 2).slice(6)).toEqual(order(1));
    expect(order(1, 2).filter(({ warmup }) => warmup)).toEqual(order(1, 2).slice(0, 6));
    expect(order(2)).not.toEqual(order(1));
  });
});
