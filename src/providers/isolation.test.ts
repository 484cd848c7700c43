import fc from 'fast-check';
import { expect, test } from 'vitest';
import { outside } from './isolation.ts';

type Selector = Parameters<typeof outside>[0][number];

function selects({ matchLabels = {}, matchExpressions = [] }: Selector, labels: Record<string, string>) {
  const holds = matchExpressions.map(({ key, operator, values = [] }) => {
    const isIn = values.includes(labels[key]!);
    return { In: isIn, NotIn: !isIn, Exists: key in labels, DoesNotExist: !(key in labels) }[operator];
  });
  return holds.every(Boolean) && Object.entries(matchLabels).every(([key, value]) => labels[key] === value);
}

test("Petri's policies select exactly the pods that none of the run's own does", () => {
  const [key, value] = [fc.constantFrom('a', 'b', 'c'), fc.constantFrom('x', 'y')];
  const labels = fc.dictionary(key, value);
  const operator = fc.constantFrom('In', 'NotIn', 'Exists', 'DoesNotExist');
  const expressions = fc.array(fc.record({ key, operator, values: fc.array(value, { minLength: 1 }) }), {
    maxLength: 2,
  });
  const selectors = fc.array(fc.record({ matchLabels: labels, matchExpressions: expressions }), { maxLength: 3 });
  fc.assert(
    fc.property(selectors, labels, (own, pod) => {
      expect(outside(own).some((each) => selects(each, pod))).toBe(!own.some((each) => selects(each, pod)));
    }),
    { seed: 19, numRuns: 500 },
  );
});
