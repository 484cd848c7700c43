import { expect, test } from 'vitest';
import { formatAgainst, formatChange, formatElapsed, formatExact, formatValue } from './figures.ts';

test.each([
  [7.4249, 'ms', '7.42 ms'],
  [99.96, 'ms', '100 ms'],
  [999.7, 'ms', '1,000 ms'],
  [-1_234_567.8, undefined, '-1,234,568'],
  [0.07, 'ratio', '7%'],
  [0.000_123_4, undefined, '0.000123'],
  [2e-9, undefined, '2e-9'],
  [1.5e20, undefined, '1.5e+20'],
  [5621.4, '1/s', '5,621/s'],
  [0, 'bytes', '0 B'],
  [1.5 * 2 ** 20, 'bytes', '1.50 MiB'],
])('%d %s reads as %s', (value, unit, text) => {
  expect(formatValue(value, unit)).toBe(text);
});

test('a limit is shown as it was written', () => {
  expect([formatExact(200.125, 'ms'), formatExact(0.07, 'ratio'), formatExact(1000)]).toEqual([
    '200.125 ms',
    '7%',
    '1,000',
  ]);
});

test('rounding never puts a value on the wrong side of its limit', () => {
  expect(formatAgainst(200.04, 200, 'ms')).toBe('200.04 ms');
  expect(formatAgainst(7.4249, 7.421)).toBe('7.425');
  expect(formatAgainst(0.989_999, 0.99, 'ratio')).toBe('98.9999%');
  expect(formatAgainst(0.070_000_1, 0.07, 'ratio')).toBe('7.00001%');
  expect(formatAgainst(0.289_999_9, 0.29, 'ratio')).toBe('28.99999%');
  expect(formatAgainst(150.04, 200, 'ms')).toBe('150 ms');
});

test('changes carry their sign, and times their unit', () => {
  expect([0.05, -0.123, 0, 12.345].map(formatChange)).toEqual(['+5.0%', '-12.3%', '0.0%', '+1,235%']);
  expect([600, 5000, 61_400].map(formatElapsed)).toEqual(['0.6s', '5s', '1m1s']);
});
