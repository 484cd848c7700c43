import { expect, test } from 'vitest';
import { addressesOf, candidateRanges, hubSlot, lastSlot, overlaps } from './addresses.ts';

test.each([
  ['10.201.0.0/16', true],
  ['10.201.7.0/24', true],
  ['10.201.255.9', true],
  ['10.0.0.0/8', true],
  ['10.200.0.0/15', true],
  ['10.202.0.0/15', false],
  ['10.20.1.0/24', false],
  ['default', false],
  ['0.0.0.0/1', false],
])('a route to %s claims part of 10.201.0.0/16: %s', (destination, claimed) => {
  expect(overlaps('10.201.0.0/16', destination)).toBe(claimed);
});

test('a host that routes all of 10/8 and 172.16/12 still has a range for the lab', () => {
  const free = candidateRanges(7).filter(
    (range) => !overlaps(range, '10.0.0.0/8') && !overlaps(range, '172.16.0.0/12'),
  );
  expect(free[0]).toBe('198.18.0.0/16');
});

test('every seed tries the same ranges, from a start of its own', () => {
  expect(candidateRanges(1)[0]).not.toBe(candidateRanges(2)[0]);
  expect(candidateRanges(1).sort()).toEqual(candidateRanges(2).sort());
});

test('no two things in a lab share an address', () => {
  const addresses = addressesOf('10.201.0.0/16');
  const slots = Array.from({ length: lastSlot }, (_, index) => hubSlot + index);
  const nodes = slots.flatMap((slot) => [addresses.node(slot), ...addresses.loadBalancers(slot)]);
  const all = [addresses.gateway, addresses.host, ...nodes];
  expect(new Set(all).size).toBe(all.length);
  expect(all.filter((address) => Number(address.split('.')[2]) >= 128)).toEqual([]);
});
