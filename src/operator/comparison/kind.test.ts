import { describe, expect, test } from 'vitest';
import { startComparison } from '../../../test/support/comparison-world.ts';
import { measured, numberOf, type SpecInput, template, variantOf } from '../../../test/support/comparisons.ts';
import type { Script } from '../../../test/support/scripted-experiment.ts';
import { componentSpec } from '../../api/component.ts';
import { conditionOf } from '../../api/conditions.ts';
import { localDefaults, type OperatorConfigInput } from '../../api/config/config.ts';
import { type Experiment, experimentSpec } from '../../api/experiment/experiment.ts';
import { annotations, finalizer } from '../../api/names.ts';
import { pinsOf } from '../../delivery/pins.ts';
import { ApiError } from '../../kube/errors.ts';
import { isFinished, wasAskedToEnd } from '../../lifecycle/owned.ts';
import { nothingOnHub } from '../../manifests/resolve.ts';
import { desiredObjectsOf } from '../experiment/desired-objects.ts';

const crashed: Script = { verdict: 'failed', message: 'The pod crashed.' };
const priced = { prices: { clusters: { local: 3600 } } };

describe('trials run under equal conditions', () => {
  const recording = (number: number, record: Script['record']) => (child: Experiment) =>
    numberOf(child) === number && { ...measured(child), record };

  test('after one that spoilt the shared cluster, each gets its own, and the shared one goes first', async () => {
    const { world, run } = startComparison();
    const script = recording(2, { tainted: [{ target: 'app', reason: 'Node n was changed' }] });
    await run(script, () => world.created.length === 4);
    expect(world.children[0]?.status?.timeline?.clustersGone).toBeDefined();
    const status = await run(script);
    const borrows = world.created.slice(1).map(({ spec }) => spec.targets[0]?.cluster.borrowFrom !== undefined);
    expect(borrows).toEqual([true, true, false, false, false, false, false, false]);
    expect(status).toMatchObject({ verdict: 'passed', message: expect.stringContaining('Node n was changed') });
  });

  test('or the comparison does not pass, where no new cluster can be had', async () => {
    const targets = template.targets.map((each) => ({ ...each, cluster: { type: 'hub' as const } }));
    const { run } = startComparison({ template: { ...template, targets } }, { policy: { hubTargetNamespaces: ['*'] } });
    const status = await run(recording(1, { tainted: [{ target: 'app', reason: 'Pod db can write to /srv' }] }));
    expect(status).toMatchObject({ verdict: 'inconclusive', reason: 'TrialsNotIsolated' });
  });

  test('each later one deploys the commit that the first did', async () => {
    const { world, run } = startComparison();
    const deliveryOf = (child: Experiment) =>
      desiredObjectsOf(child, localDefaults()).targets[0]!.applications[0]!.delivery;
    await run(
      (child) =>
        numberOf(child) === 1 && { ...measured(child), record: { sources: pinsOf(deliveryOf(child), ['abc123']) } },
    );
    const revisions = world.created.slice(1).map((child) => deliveryOf(child).sources[0]?.targetRevision);
    expect(revisions).toEqual(['HEAD', ...Array.from({ length: 7 }, () => 'abc123')]);
  });

  test('an image that changes, even under the last trial, keeps the comparison from passing', async () => {
    const { run } = startComparison();
    const status = await run((child) => {
      const images = { 'web:latest': numberOf(child) === 8 ? 'sha256:new' : 'sha256:old' };
      return numberOf(child) > 0 && { ...measured(child), record: { images } };
    });
    expect(status).toMatchObject({ verdict: 'inconclusive', reason: 'ImageChanged' });
    expect(status?.message).toContain('web:latest');
  });
});

describe('trials', () => {
  test('borrow the clusters of a holder that deploys nothing, and are valid Experiments', async () => {
    const { world, run } = startComparison(
      { template: { ...template, targets: [...template.targets, { name: 'load', cluster: { type: 'hub' } }] } },
      { policy: { hubTargetNamespaces: ['*'] } },
    );
    const status = await run();
    const [holder, ...trials] = world.created;
    for (const { spec } of world.created) experimentSpec.parse(spec);
    expect(holder?.spec.targets).toEqual([{ name: 'app', cluster: { type: 'local' }, selfHeal: true }]);
    expect(holder?.spec.workflow).toBeUndefined();
    expect(trials[0]?.spec.targets.map(({ cluster }) => cluster.borrowFrom)).toEqual([
      holder?.metadata.name,
      undefined,
    ]);
    expect(trials.find((trial) => variantOf(trial) === 'slow')?.spec.targets[0]?.components?.[0]?.params).toEqual({
      delay: '20',
    });
    expect(status).toMatchObject({ phase: 'Complete', verdict: 'passed', progress: { summary: '8/8', failed: 0 } });
    expect(status?.cleanup?.removed.map(({ kind }) => kind)).toEqual([
      ...trials.map(() => 'Trial'),
      'Cluster',
      'Namespace',
    ]);
  });

  test('start as soon as the last has vacated, without waiting for its namespace', async () => {
    const { world, run } = startComparison();
    await run(undefined, () => world.created.length === 3);
    expect(isFinished(world.children[1]!)).toBe(false);
    expect(world.owner?.status?.progress?.estimatedEnd).toBeDefined();
  });

  test('with clusters of their own need no holder, and run side by side', async () => {
    const { world, run } = startComparison({ isolation: 'cluster', parallelism: 3 });
    await world.settle();
    expect(world.created.map(numberOf)).toEqual([1, 2, 3]);
    expect(world.created[0]?.spec.targets[0]?.cluster.borrowFrom).toBeUndefined();
    expect((await run())?.verdict).toBe('passed');
  });

  test('all get the Component that was on the hub at the start', async () => {
    const { world, run } = startComparison({ template: { ...template, bundle: undefined } });
    const source = () => ({
      repoURL: 'https://git.example/web',
      path: 'chart',
      helm: {},
      targetRevision: `r${world.created.length}`,
    });
    world.lookup = { ...nothingOnHub, component: async () => componentSpec.parse({ sources: [source()] }) };
    await run();
    const revisions = world.created
      .slice(1)
      .map(({ spec }) => spec.bundle?.components?.[0]?.spec.sources[0]?.targetRevision);
    expect(revisions).toEqual(Array(8).fill('r0'));
  });
});

describe('failures', () => {
  test('one failed trial is shown, and the comparison does not pass', async () => {
    const status = await startComparison().run((child) => numberOf(child) === 3 && crashed);
    expect(status).toMatchObject({ verdict: 'inconclusive', reason: 'TrialsFailed', progress: { done: 8, failed: 1 } });
    expect(status?.message).toMatch(/^1 of 8 trials did not give their data. Trial 3 \(\w+\): The pod crashed.$/);
  });

  test('a failed warm-up does not count', async () => {
    expect((await startComparison({ warmup: 1 }).run((child) => numberOf(child) === 1 && crashed))?.verdict).toBe(
      'passed',
    );
  });

  test('trials that all fail stop it after three', async () => {
    const { world, run, cleanup } = startComparison({ trials: 20 });
    expect(await run((child) => numberOf(child) > 0 && crashed)).toMatchObject({
      verdict: 'failed',
      reason: 'StoppedEarly',
    });
    expect([world.created.length, cleanup()?.status]).toEqual([4, 'True']);
  });

  test('a misspelt metric stops it, with a suggestion', async () => {
    const status = await startComparison({ metrics: [{ name: 'p59', better: 'lower' }] }).run();
    expect(status).toMatchObject({
      verdict: 'inconclusive',
      message: expect.stringContaining('no metric "p59". Did you mean "p95"?'),
    });
  });

  test('a broken variant stops it only where nothing else can be compared', async () => {
    const brokenSlow = (child: Experiment) => variantOf(child) === 'slow' && crashed;
    expect((await startComparison({ trials: 9 }).run(brokenSlow))?.trials?.length).toBeLessThanOrEqual(6);
    const three = await startComparison({ trials: 5, variants: [{ name: 'a' }, { name: 'slow' }, { name: 'c' }] }).run(
      brokenSlow,
    );
    expect(three).toMatchObject({ verdict: 'failed', reason: 'VariantFailed', progress: { done: 15 } });
  });

  test("clusters that cannot be made end it in the provider's words", async () => {
    const { world, run } = startComparison();
    expect(await run(() => ({ verdict: 'error', message: 'Quota exceeded.' }))).toMatchObject({
      verdict: 'error',
      message: 'Quota exceeded.',
    });
    expect(world.created).toHaveLength(1);
  });

  test('losing the holder ends it', async () => {
    const { world, run, cleanup } = startComparison();
    await run(undefined, () => world.created.length === 3);
    world.delete(world.created[0]!.metadata.name);
    expect(await run()).toMatchObject({ verdict: 'error', reason: 'ClusterLost' });
    expect(cleanup()?.status).toBe('True');
  });

  test('keepOnFailure pauses it at the failed trial, until that is ended', async () => {
    const { world, run } = startComparison({ template: { ...template, keepOnFailure: '1h' } });
    const script = (child: Experiment) => numberOf(child) === 2 && crashed;
    const { name } = ((await run(script)) && world.children.at(-1))!.metadata;
    expect(world.owner?.status?.message).toContain(`petri teardown ${name}`);
    world.edit(name, { metadata: { annotations: { [annotations.end]: '' } } });
    expect((await run(script))?.progress?.done).toBe(8);
  });

  test('a refusal that may pass is shown and tried again, and one that cannot ends it', async () => {
    const { world, run } = startComparison();
    world.refusal = new ApiError(403, 'Forbidden', 'exceeded quota');
    expect(await run()).toMatchObject({ phase: 'Provisioning', message: expect.stringContaining('exceeded quota') });
    world.refusal = new ApiError(422, 'Invalid', 'spec is invalid');
    expect(await run()).toMatchObject({ verdict: 'error', reason: 'TrialRefused' });
    expect(world.owner?.metadata.finalizers).toEqual([]);
  });

  test.each<[string, SpecInput, OperatorConfigInput, string]>([
    ['too few trials', { trials: 3 }, {}, 'at least 4 trials'],
    [
      "a variant's unknown Component",
      { variants: [{ name: 'a' }, { name: 'b', components: [{ app: 'wbe' }] }] },
      {},
      'spec.variants[1].components[0].app: there is no Component',
    ],
    ['a forbidden cluster type', {}, { policy: { clusterTypes: ['gke'] } }, 'spec.template.targets[0].cluster.type'],
    ['a forbidden repository', {}, { policy: { repositories: ['https://ours/*'] } }, 'does not allow the repository'],
    ['a budget without prices', { budget: 5 }, {}, 'spec.budget'],
  ])('%s is refused before anything is created', async (_, changes, config, words) => {
    const { world, run } = startComparison(changes, config);
    expect(await run()).toMatchObject({ verdict: 'error', message: expect.stringContaining(words) });
    expect(world.created).toEqual([]);
  });
});

describe('cleanup', () => {
  test("a trial's leftovers stop it, are in its receipt, and keep its finalizer, while the clusters still go", async () => {
    const { world, run, cleanup } = startComparison();
    const leftovers = [{ kind: 'Application', name: 'stuck', reason: 'a finalizer holds it' }];
    const script = (child: Experiment) => numberOf(child) === 2 && { ...measured(child), leftovers };
    expect(await run(script)).toMatchObject({ verdict: 'error', reason: 'TrialLeftovers', cleanup: { leftovers } });
    expect([cleanup()?.reason, isFinished(world.children[0]!)]).toEqual(['Leftovers', true]);
    world.delete('delay');
    await run(script);
    expect(world.owner?.metadata.finalizers).toEqual([finalizer]);
    await run();
    expect([world.owner, world.children]).toEqual([undefined, []]);
  });

  test("the holder's abandoned workloads leave the verdict alone, and stay in the receipt without its record", async () => {
    const { world, run, cleanup } = startComparison();
    const leftovers = [{ kind: 'Workloads', name: 'app' }];
    await run((child) => !variantOf(child) && { leftovers });
    world.delete(world.created[0]!.metadata.name);
    expect(await run()).toMatchObject({ verdict: 'passed', cleanup: { leftovers } });
    expect(cleanup()?.reason).toBe('Leftovers');
  });

  test('the budget ends it on the second, with no event to wake it', async () => {
    const { world, run } = startComparison({ budget: 500 }, priced);
    await run(undefined, () => world.created.length === 2);
    world.now = Date.parse(world.children[0]!.status!.timeline!.admitted!) + 499_000;
    await world.settle();
    expect(world.children.some(wasAskedToEnd)).toBe(false);
    world.now += 1000;
    await world.settle();
    expect(world.children.map(wasAskedToEnd)).toEqual([false, true]);
    expect(await run()).toMatchObject({ verdict: 'failed', reason: 'BudgetSpent', trials: [{ outcome: 'cancelled' }] });
    expect(world.owner?.status?.cost?.total).toBeGreaterThan(500);
  });

  test('the budget counts the clusters of trials that are gone', async () => {
    const status = await startComparison({ isolation: 'cluster', budget: 10 }, priced).run();
    expect(status).toMatchObject({ reason: 'BudgetSpent', progress: { done: 4 } });
  });

  test("a longer TTL reaches its Experiments, within the hub's limit", async () => {
    const { world, run } = startComparison({ ttl: '1h' }, { policy: { maxTtl: '5h' } });
    await run(undefined, () => world.created.length === 2);
    expect(world.children.map(({ spec }) => spec.ttl)).toEqual(['1h20m', '1h20m']);
    world.edit('delay', { spec: { ttl: '9h' } });
    await world.settle();
    expect(world.children.map(({ spec }) => spec.ttl)).toEqual(['5h', '5h']);
  });

  test('a pace that cannot meet the TTL is warned of early', async () => {
    const { world, run } = startComparison({ ttl: '5m', trials: 100 });
    await run(undefined, () => world.created.length === 4);
    expect(conditionOf(world.owner?.status, 'Expiring')).toMatchObject({ status: 'True', reason: 'OutOfTime' });
  });
});
