import fc from 'fast-check';
import { expect, test } from 'vitest';
import { merged } from '../../test/support/simulation/hub.ts';
import { mergePatch } from './merge-patch.ts';

const key = fc.constantFrom('a', 'b', 'c');
const { fields } = fc.letrec<{ value: unknown; fields: Record<string, unknown> }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.nat(2),
    fc.constant(undefined),
    fc.array(fc.nat(2), { maxLength: 2 }),
    tie('fields'),
  ),
  fields: fc.dictionary(key, tie('value')),
}));
const wire = (value: unknown) => JSON.parse(JSON.stringify(value));

test('a patch turns the one into the other, and is absent where they are alike', () => {
  const property = fc.property(fields, fields, (before, after) => {
    expect(merged(wire(before), wire(mergePatch(before, after) ?? {}))).toEqual(wire(after));
    expect(mergePatch(wire(after), after)).toBeUndefined();
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
