import { describe, expect, test } from 'vitest';
import { type SpecInput, specWith, template } from '../../../test/support/comparisons.ts';
import { comparisonProblems, trialsNeeded } from './problems.ts';
import { variantSpecs } from './variants.ts';
import { marginOf } from './comparison.ts';
import { formatPath, formatProblem } from '../problems.ts';

const twoTargets = {
  ...template,
  targets: [
    { name: 'front', cluster: { type: 'local' } },
    { name: 'back', cluster: { type: 'local' }, components: [{ app: 'db', params: { size: '1', fsync: 'on' } }] },
  ],
} satisfies SpecInput['template'];

describe('listed variants', () => {
  const spec = specWith({
    template: twoTargets,
    variants: [
      { name: 'plain' },
      {
        name: 'changed',
        components: [{ app: 'db', params: { fsync: 'off' } }, { app: 'cache' }],
        workflowParams: { users: '5' },
      },
      { name: 'placed', target: 'back', components: [{ app: 'cache' }] },
    ],
  });
  const [plain, changed, placed] = variantSpecs(spec);

  test('merge params into the target that has the Component, and add others to the first', () => {
    expect(changed?.spec.targets.map(({ components }) => components)).toEqual([
      [{ app: 'cache' }],
      [{ app: 'db', params: { size: '1', fsync: 'off' } }],
    ]);
    expect(changed?.spec.workflow?.params).toEqual({ users: '5' });
    expect(placed?.spec.targets[1]?.components?.[1]).toEqual({ app: 'cache' });
    expect(plain?.spec).toEqual(specWith({ template: twoTargets }).template);
  });

  test.each([
    [['targets', 0, 'components', 0, 'app'], 'spec.variants[1].components[1].app'],
    [['targets', 1, 'components', 0, 'params', 'fsync'], 'spec.variants[1].components[0].params.fsync'],
    [['targets', 1, 'components', 0, 'params', 'size'], 'spec.template.targets[1].components[0].params.size'],
    [['workflow', 'params', 'users'], 'spec.variants[1].workflowParams.users'],
  ])('lead a mistake at %j back to where it was written', (path, written) => {
    expect(formatPath(changed!.pathOf(['spec', ...path]))).toBe(written);
  });
});

test('a matrix gives every combination, and a param goes to the Component of the apps axis', () => {
  const matrix = [
    { param: 'threads', values: ['1', '4'] },
    { apps: ['redis', 'valkey'] },
    { workflowParam: 'users', values: ['9'] },
  ];
  const variants = variantSpecs(specWith({ template: twoTargets, variants: undefined, matrix }));
  expect(variants.map(({ name }) => name)).toEqual([
    'threads=1/redis/users=9',
    'threads=1/valkey/users=9',
    'threads=4/redis/users=9',
    'threads=4/valkey/users=9',
  ]);
  expect(variants[3]?.spec.targets[0]?.components).toEqual([{ app: 'valkey', params: { threads: '4' } }]);
  expect(formatPath(variants[3]!.pathOf(['spec', 'targets', 0, 'components', 0, 'app']))).toBe(
    'spec.matrix[1].apps[1]',
  );
});

test('more tests need more trials', () => {
  expect([1, 2, 6, 7, 23, 24].map(trialsNeeded)).toEqual([4, 5, 5, 6, 6, 7]);
});

test('a margin is read without rounding', () => {
  expect([undefined, '7%', '0%', '2.9%'].map(marginOf)).toEqual([0.05, 0.07, 0, 0.029]);
});

const matrix = (...axes: NonNullable<SpecInput['matrix']>): SpecInput => ({
  variants: undefined,
  matrix: axes,
  trials: 10,
});
const six = ['1', '2', '3', '4', '5', '6'];

test.each<[SpecInput, string]>([
  [
    { trials: 3 },
    'spec.trials: 3 trials of each variant can never show a difference, however large. It needs at least 4 trials',
  ],
  [{ variants: [{ name: 'a' }, { name: 'b' }, { name: 'c' }] }, 'at least 5 trials'],
  [{ ...matrix({ param: 'n', values: six }), trials: 200 }, '1200 trials in all'],
  [{ baseline: 'fats' }, 'spec.baseline: "fats" is not a variant. Did you mean "fast"?'],
  [{ template: { ...template, ttl: '1h' } }, 'spec.template.ttl: set ttl on the Comparison'],
  [{ template: { ...template, workflow: undefined } }, 'needs a workflow'],
  [{ template: { ...template, workflow: { template: 'noop', completion: { mode: 'manual' } } } }, 'cannot be manual'],
  [
    { variants: [{ name: 'a' }, { name: 'b', target: 'ap', components: [{ app: 'x' }] }] },
    'spec.variants[1].target: "ap" is not a target',
  ],
  [matrix({ apps: ['one'] }), 'this matrix has 1'],
  [matrix({ param: 'a', values: six }, { param: 'b', values: six }), 'this matrix has 36'],
  [matrix({ apps: ['a', 'a'] }), '"a" comes up twice'],
  [matrix({ param: 'n', component: 'wbe', values: six }), 'Did you mean "web"?'],
])('case %# has one problem, and says what it is', (changes, words) => {
  expect(comparisonProblems(specWith(changes)).map(formatProblem)).toEqual([expect.stringContaining(words)]);
});
