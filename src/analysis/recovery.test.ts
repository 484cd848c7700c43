import { expect, test } from 'vitest';
import { timelineLike } from '../../test/support/timelines.ts';
import { recoveryTimes, troubleOutside } from './recovery.ts';

const kill = (at: number) => ({ start: at, end: at });

test.each([
  ['errors until the service is back', '...xxxx...', [kill(3.2)], [7]],
  ['a relapse', '...xx..x...', [kill(3.2)], [8]],
  ['a slow start after the errors', '...xxss...', [kill(3.2)], [7]],
  ['one slow second, long after', '...xx...s..', [kill(3.2)], [5]],
  ['two slow seconds, long after', '...xx..ss..', [kill(3.2)], [9]],
  ['silence, as every user is stuck', '....   ...', [kill(3.2)], [7]],
  ['a fault that the load did not notice', '..........', [kill(3.2)], [3.2]],
  ['errors to the end', '...xxxxxxx', [kill(3.2)], [Infinity]],
  ['silence to the end', '...xx     ', [kill(3.2)], [Infinity]],
  ['a single healthy second at the end', '...xxxxxx.', [kill(3.2)], [Infinity]],
  ['a fault in the last second', '..........', [kill(9.1)], [Infinity]],
  ['a delay', '...ssss...', [{ start: 3, end: 6.9 }], [7]],
  ['a delay that outlasts the load', '..........', [{ start: 3, end: Infinity }], [Infinity]],
  ['two faults', '..xx...xxx..', [kill(2.5), kill(7.5)], [4, 10]],
  ['a second fault before the first recovery', '..xxxxxx..', [kill(2.5), kill(5.5)], [8, 8]],
  ['a request that timed out long after it was sent', '...ux...g..', [kill(3.2)], [5]],
  ['a load that always had a few errors', 'eeexxxeeee', [kill(3.2)], [6]],
  ['no traffic before the fault', '   xx...', [kill(3.2)], undefined],
])('recovery from %s', (_, seconds, faults, expected) => {
  expect(recoveryTimes(timelineLike(seconds), faults)).toEqual(expected);
});

test('only trouble between a fault and its recovery is accounted for', () => {
  const outage = [{ start: 3.2, end: 5 }];
  expect(troubleOutside(timelineLike('...ux...g..'), 'errors', outage)).toBe(0);
  expect(troubleOutside(timelineLike('..u.x....'), 'unanswered', outage)).toBe(0);
  expect(troubleOutside(timelineLike('e..xx....'), 'errors', outage)).toBe(2);
  expect(troubleOutside(timelineLike('u..xx....'), 'unanswered', outage)).toBe(1);
});
