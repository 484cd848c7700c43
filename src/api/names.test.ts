import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatDuration, parseDuration } from './duration.ts';
import { childName, ownerMetadata, ownerOf, shortHash } from './names.ts';

const options = { seed: 1, numRuns: 500 };
const owner = fc.record({
  namespace: fc.constant('default'),
  name: fc.stringMatching(/^[a-z0-9][-a-z0-9.]{0,120}[a-z0-9]$/, { size: 'max' }),
  uid: fc.uuid(),
});
const label = fc.stringMatching(/^[a-c]([-a-c]{0,38}[a-c])?$/);

test('a short name reads as experiment, target and hash', () => {
  expect(childName({ namespace: 'default', name: 'gateway', uid: 'u' }, ['app'])).toBe(`gateway-app-${shortHash('u')}`);
});

test("children's names are DNS labels within the limit, keep the hash, and differ by target", () => {
  const property = fc.property(owner, label, label, fc.constantFrom(40, 53, 63), (run, a, b, limit) => {
    const name = childName(run, [a], limit);
    expect(name).toMatch(new RegExp(`^[a-z][-a-z0-9]*-${shortHash(run.uid)}$`));
    expect(name.length).toBeLessThanOrEqual(limit);
    expect(name === childName(run, [b], limit)).toBe(a === b);
    expect(ownerOf(ownerMetadata(run, a))).toEqual(run);
  });
  fc.assert(property, options);
});

test('durations read back as they are written', () => {
  fc.assert(
    fc.property(fc.nat(365 * 86_400), (seconds) => parseDuration(formatDuration(seconds * 1000)) === seconds * 1000),
    options,
  );
  expect(['', '5', '1.5h', '-1m', '1m1h'].map(parseDuration)).toEqual([NaN, NaN, NaN, NaN, NaN]);
});
