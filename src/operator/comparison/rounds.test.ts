// The paired and interleaved methods, on a simulated hub.
import { expect, test } from 'vitest';
import { startComparison } from '../../../test/support/comparison-world.ts';
import { numberOf, type SpecInput, template, variantOf } from '../../../test/support/comparisons.ts';
import { comparisonKeys } from '../../api/comparison/comparison.ts';
import { slicesOf } from '../../api/comparison/slices.ts';
import { type Experiment, ownerFor } from '../../api/experiment/experiment.ts';
import { runNamespace } from '../../api/names.ts';

const interleaved: SpecInput = {
  method: 'interleaved',
  trials: 20,
  template: { ...template, workflow: { template: 'k6-http' } },
};
const same = (trial: Experiment) =>
  variantOf(trial) !== undefined && { metrics: { p95: 100 + (numberOf(trial) % 3) / 100 } };

test('a paired comparison stops at the first round that settles it', async () => {
  const status = await startComparison({ method: 'paired', trials: undefined }).run();
  expect(status).toMatchObject({
    verdict: 'passed',
    message: 'The answer was known after 6 rounds. All 12 trials gave their data.',
    progress: { done: 12, total: 12, rounds: 6, changes: [{ verdict: 'worse' }] },
    results: { method: 'paired', comparisons: [{ verdict: 'worse' }] },
  });
});

test('it goes on while a rule of --fail-if is unsettled', async () => {
  const { world, run } = startComparison({ method: 'paired', trials: 9 });
  world.edit('delay', { metadata: { annotations: { [comparisonKeys.failIf]: '["p95 > +183%"]' } } });
  expect((await run())?.progress?.rounds).toBe(9);
});

test.each(['paired', 'independent'] as const)(
  'the time limit ends a %s comparison after a whole round',
  async (method) => {
    const status = await startComparison({ method, trials: 50, timeLimit: '40s' }).run(same);
    expect(status).toMatchObject({
      verdict: 'passed',
      message: expect.stringMatching(/^The time limit came after 5 rounds/),
    });
    expect(status!.trials!.length % 2).toBe(0);
  },
);

test('a lost round does not keep an equivalent comparison going, and never passes', async () => {
  const script = (trial: Experiment) => (numberOf(trial) === 5 ? { verdict: 'failed' as const } : same(trial));
  const status = await startComparison({ method: 'paired', trials: 40 }).run(script);
  expect(status).toMatchObject({
    verdict: 'inconclusive',
    progress: { rounds: 15 },
    results: { comparisons: [{ verdict: 'inconclusive' }] },
  });
});

test('an interleaved round has a slot for each variant, dealt afresh, and gives one sample', async () => {
  const { world, run } = startComparison(interleaved);
  const status = await run(same);
  const trials = world.created.filter(variantOf);
  const lenders = (variant: string) =>
    new Set(
      trials.filter((each) => variantOf(each) === variant).map(({ spec }) => spec.targets[0]!.cluster.borrowFrom),
    );
  expect([lenders('fast').size, lenders('slow').size]).toEqual([2, 2]);
  for (let first = 0; first < trials.length; first += 2) {
    const [one, other] = trials.slice(first, first + 2).map(({ metadata }) => slicesOf(metadata)!);
    expect(other).toEqual({ ...one, slot: 2 });
  }
  expect(new Set(trials.map(({ metadata }) => slicesOf(metadata)!.seed)).size).toBe(15);
  expect(status?.results).toMatchObject({
    summaries: [{ n: 14 }, { n: 14 }],
    comparisons: [{ verdict: 'equivalent' }],
  });
  expect(status?.cleanup?.removed.filter(({ kind }) => kind === 'Cluster')).toHaveLength(2);
});

test("the counted rounds get the longest slice that the first round's trials needed", async () => {
  const { world, run } = startComparison(interleaved);
  await run((trial) => variantOf(trial) !== undefined && { metrics: { p95: 1, needed_slice: 30 * numberOf(trial) } });
  const slices = world.created.filter(variantOf).map(({ metadata }) => slicesOf(metadata)!);
  expect(slices.slice(0, 6).map(({ sliceMs, isProbe }) => [sliceMs, isProbe])).toEqual([
    [250, true],
    [250, true],
    [60, false],
    [60, false],
    [60, false],
    [60, false],
  ]);
});

test('loads start when all are ready, or when the others have failed', async () => {
  const { world, run } = startComparison(interleaved);
  await run(undefined, () => world.children.filter(variantOf).length === 2);
  const [first, second] = world.children.filter(variantOf).map(({ metadata }) => metadata.name);
  for (const trial of world.children.filter(variantOf))
    world.hub.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: runNamespace(ownerFor(trial)) } });
  const starts = async (name: string, timeline: object) => {
    world.edit(name, { status: { timeline } });
    await world.settle();
    return [...world.hub.objects.values()].filter(({ kind }) => kind === 'ConfigMap').length;
  };
  const at = new Date(world.now).toISOString();
  expect([await starts(first!, { loadReady: at }), await starts(second!, { ended: at })]).toEqual([0, 1]);
});

test.each([
  [{ template }, {}, /this workflow has no k6-http step\. Use method: paired/],
  [{ template: { ...template, workflow: { template: 'k6-http', params: { runners: '2' } } } }, {}, /several runners/],
  [{}, { policy: { maxConcurrent: 1 } }, /runs 2 Experiments at once, and this namespace may run 1/],
  [{ trials: 5 }, {}, /It needs at least 6 trials/],
])('what cannot be interleaved is refused before anything is created', async (changes, config, message) => {
  const { world, run } = startComparison({ ...interleaved, ...changes }, config);
  expect([(await run())?.message, world.created]).toEqual([expect.stringMatching(message), []]);
});
