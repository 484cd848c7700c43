// The CRD, the controller and the command line on a real API server. The trials are scripted: see test/lab for real ones.
import { existsSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { comparisonResult } from '../../src/analysis/result.ts';
import { type Comparison, comparisonKeys, comparisons } from '../../src/api/comparison/comparison.ts';
import { isTrue } from '../../src/api/conditions.ts';
import type { Experiment } from '../../src/api/experiment/experiment.ts';
import { experiments } from '../../src/api/resources.ts';
import { waitFor } from '../../src/kube/watch.ts';
import { wasAskedToEnd } from '../../src/lifecycle/owned.ts';
import { hubManifests } from '../../src/operator/installation.ts';
import { type ApiServer, startApiServer } from '../support/api-server.ts';
import { comparisonWith, measured, numberOf, type SpecInput, specWith } from '../support/comparisons.ts';
import { type Owners, startOwners } from '../support/owners-on-server.ts';
import { Workspace } from '../support/petri.ts';
import type { Script } from '../support/scripted-experiment.ts';

let server: ApiServer;
let owners: Owners;
const workspace = new Workspace();
const resumed = new Set<string>();

/** A Comparison's name says what happens to its trials. */
function script(child: Experiment): Script | undefined {
  const name = child.metadata.labels?.[comparisonKeys.comparison] ?? '';
  const third = numberOf(child) === 3;
  if (third && name.startsWith('stalls') && !resumed.has(name) && !wasAskedToEnd(child)) return undefined;
  if (third && name === 'flaky') return { verdict: 'failed', message: 'The pod crashed.' };
  if (third && name === 'leaks') return { ...measured(child), leftovers: [{ kind: 'Application', name: 'stuck' }] };
  return measured(child);
}

beforeAll(async () => {
  server = await startApiServer({ crds: hubManifests().filter(({ kind }) => kind === 'CustomResourceDefinition') });
  owners = await startOwners(server.kube, script);
});

afterAll(async () => {
  await owners.stop();
  await Promise.all([server.stop(), workspace.remove()]);
});

const ref = (name: string) => ({ name, namespace: 'default' });
const until = <T>(name: string, judge: (comparison: Comparison | undefined) => T) =>
  waitFor(
    server.kube,
    comparisons,
    { ...ref(name), signal: AbortSignal.timeout(60_000) },
    (latest) => judge(latest) || undefined,
  );
const stalled = (name: string) => until(name, (latest) => latest?.status?.trials?.[2]?.uid);
const childrenOf = (name: string) =>
  server.kube.list(experiments, { labelSelector: `${comparisonKeys.comparison}=${name}` });
const onHub = (...args: string[]) => [...args, '--kubeconfig', server.kubeconfigPath];

const savedTrials = (dir: string) =>
  readdirSync(join(workspace.dir, dir, 'trials')).filter((name) => !name.startsWith('.'));

/** The script is asked again only when the trial changes. */
async function resume(name: string) {
  resumed.add(name);
  const third = (await childrenOf(name)).find((child) => numberOf(child) === 3);
  await server.kube.patch(experiments, third!.metadata, { metadata: { annotations: { resumed: 'true' } } });
}

function run(name: string, ...flags: string[]): string[] {
  const { bundle, ...template } = specWith().template;
  const component = {
    apiVersion: comparisons.apiVersion,
    kind: 'Component',
    metadata: { name: 'web' },
    spec: bundle?.components?.[0]?.spec,
  };
  const documents = [comparisonWith({ template }, name), component].map((each) => JSON.stringify(each));
  return onHub('run', workspace.write(`${name}/comparison.yaml`, documents.join('\n---\n')), ...flags);
}

describe('the API server', () => {
  test.each<[SpecInput, string]>([
    [{ parallelism: 2 }, 'needs isolation: cluster'],
    [{ variants: undefined }, 'either variants or matrix'],
    [{ variants: undefined, matrix: [{ param: 'n' }] }, 'need values'],
    [{ variants: undefined, matrix: [{ apps: ['a'], param: 'n' }] }, 'exactly one of apps'],
    [{ variants: undefined, matrix: [{ apps: ['a'], component: 'a' }] }, 'only with param'],
    [{ ttl: '1h', ttlDays: 1 }, 'not both'],
  ])('refuses %j, in the words of the command line', async (changes, words) => {
    expect(() => specWith(changes)).toThrow(words);
    const manifest = { ...comparisonWith(), spec: { ...specWith(), ...changes } };
    await expect(server.kube.create(manifest, { dryRun: 'All' })).rejects.toThrow(words);
  });

  test('lets the lifetime change and not the design, and a restart takes up where the last operator was', async () => {
    await server.kube.create(comparisonWith({}, 'stalls-restart'));
    await stalled('stalls-restart');
    const change = (spec: object) => server.kube.patch(comparisons, ref('stalls-restart'), { spec });
    for (const spec of [{ trials: 5 }, { margin: '50%' }, { template: { workflow: { template: 'other' } } }])
      await expect(change(spec)).rejects.toThrow('cannot change after creation');

    await owners.stop();
    await change({ ttl: '3d' });
    resumed.add('stalls-restart');
    owners = await startOwners(server.kube, script);
    const { status } = (await until(
      'stalls-restart',
      (latest) => isTrue(latest?.status, 'CleanedUp') && latest,
    )) as Comparison;
    expect(status?.trials?.map(({ values }) => values!.p95! % 100)).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
    expect(status?.results?.comparisons).toMatchObject([{ variant: 'slow', verdict: 'worse' }]);
    expect((await childrenOf('stalls-restart')).map(({ spec }) => spec.ttl)).toEqual(Array(9).fill('3d20m'));
  });

  test.each(['deletion', 'expiry'])('keeps a Comparison after its %s until its Experiments are gone', async (cause) => {
    const name = `stalls-${cause}`;
    await server.kube.create(comparisonWith({}, name));
    await stalled(name);
    if (cause === 'deletion') await server.kube.remove(comparisons, ref(name));
    else await server.kube.patch(comparisons, ref(name), { spec: { ttlDays: 0 } });
    await until(name, (latest) => !latest);
    expect(await childrenOf(name)).toEqual([]);
  });
});

describe.concurrent('petri run', () => {
  test('prints the table and the receipt, saves every trial, and replaces an earlier folder', async () => {
    const { code, stdout, stderr } = await workspace.petri(...run('plain', '--results', 'out', '--trials', '5'));
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/slow is worse than fast[^]*Trials +10,[^]*Nothing is left behind/),
    ]);
    expect(stderr).toMatch(/Trials: \d+ of 10 done/);

    const { code: gated, json } = await workspace.json(...run('plain', '--results', 'out', '--fail-if', 'p95 > +5%'));
    expect([gated, json.verdict, json.name]).toEqual([1, 'failed', 'plain']);
    expect(json.comparisons).toMatchObject([
      { metric: 'p95', variant: 'slow', p: 2 / 70, pAdjusted: 2 / 70, verdict: 'worse' },
    ]);
    const saved = comparisonResult.parse(JSON.parse(readFileSync(join(workspace.dir, 'out/comparison.json'), 'utf8')));
    expect([saved.uid, saved.gate?.verdict, saved.receipt.pending]).toEqual([json.uid, 'failed', []]);
    expect(
      saved.trials.filter(({ folder }) => existsSync(join(workspace.dir, 'out', folder!, 'result.json'))),
    ).toHaveLength(8);
    expect(readdirSync(join(workspace.dir, 'out/trials'))).toHaveLength(8);

    const again = await workspace.json(...onHub('run', 'out'));
    expect([again.code, again.json.seed]).toEqual([0, json.seed]);
  });

  test('a failed trial is shown, and keeps even a lenient gate from passing', async () => {
    const { code, stdout } = await workspace.petri(...run('flaky', '--fail-if', 'p95 > +9000%'));
    expect([code, stdout]).toEqual([3, expect.stringContaining('The pod crashed.')]);
  });

  test('leftovers exit 5, and are named', async () => {
    const { code, stdout } = await workspace.petri(...run('leaks'));
    expect([code, stdout]).toEqual([5, expect.stringMatching(/LEFT BEHIND\s+Application\s+stuck/)]);
  });

  test('Ctrl-C waits for the cleanup, and keeps the trials so far', async () => {
    const started = workspace.start(run('stalls-interrupted', '--json'));
    await Promise.all([stalled('stalls-interrupted'), started.says(/Trials: /)]);
    started.child.kill('SIGINT');
    const { code, stdout } = await started.finished;
    const { trials, results } = JSON.parse(stdout);
    expect([code, trials.map(({ outcome }: { outcome: string }) => outcome)]).toEqual([
      130,
      ['passed', 'passed', 'cancelled'],
    ]);
    expect(existsSync(join(workspace.dir, results, 'report.html'))).toBe(true);
    expect((await childrenOf('stalls-interrupted')).map(({ status }) => isTrue(status, 'CleanedUp'))).toEqual([
      true,
      true,
      true,
      true,
    ]);
  });

  test('a command that is killed has saved the trials that had ended', async () => {
    const started = workspace.start(run('stalls-killed', '--results', 'killed'));
    await stalled('stalls-killed');
    await expect.poll(() => savedTrials('killed'), { timeout: 60_000 }).toHaveLength(2);
    started.child.kill('SIGKILL');
    await started.finished;
    const { stdout } = await workspace.petri('report', 'killed', '--format', 'csv');
    expect(stdout.match(/\b[13]0[12]\b/g)).toHaveLength(2);
  });

  test('a closed terminal ends nothing, however often it hangs up', async () => {
    const started = workspace.start(run('stalls-hung-up', '--json'));
    await Promise.all([stalled('stalls-hung-up'), started.says(/Trials: /)]);
    for (let count = 0; count < 3; count++) {
      started.child.kill('SIGHUP');
      await childrenOf('stalls-hung-up');
    }
    await resume('stalls-hung-up');
    expect(await started.finished).toMatchObject({ code: 0, stdout: expect.stringContaining('"worse"') });
  });

  test('a folder that fails in mid-run is given up for one in the state folder', async () => {
    const started = workspace.start(run('stalls-moved', '--results', 'broken/out', '--json'));
    await stalled('stalls-moved');
    await expect.poll(() => savedTrials('broken/out'), { timeout: 60_000 }).toHaveLength(2);
    workspace.write('a-file', '');
    renameSync(join(workspace.dir, 'broken'), join(workspace.dir, 'unplugged'));
    renameSync(join(workspace.dir, 'a-file'), join(workspace.dir, 'broken'));
    await resume('stalls-moved');
    const { code, stdout, stderr } = await started.finished;
    const { results } = JSON.parse(stdout);
    expect([code, results, readdirSync(join(results, 'trials')).length]).toEqual([
      0,
      expect.stringContaining(workspace.home),
      8,
    ]);
    expect(stderr).toMatch(/could not be saved to broken\/out: .*not a directory.*\. They are in /);
  });

  test('a bad rule, too few trials or a foreign folder is refused before anything is created', async () => {
    for (const flags of [
      ['--fail-if', 'p59 > +5%'],
      ['--trials', '3'],
      ['--results', 'refused'],
      ['--results', 'refused/comparison.yaml/out'],
    ])
      expect((await workspace.petri(...run('refused', ...flags))).code).toBe(2);
    expect(await server.kube.get(comparisons, ref('refused'))).toBeUndefined();
  });

  test('ls and status show one under way, and teardown ends it', async () => {
    await server.kube.create(comparisonWith({}, 'stalls-steered'));
    await stalled('stalls-steered');
    expect((await workspace.petri(...onHub('ls'))).stdout).toMatch(/stalls-steered +Comparison +Running 2\/8/);
    expect((await workspace.petri(...onHub('status', 'stalls-steered'))).stdout).toMatch(
      /2 of 8 done[^]*passed +\d+ ms[^]*running/,
    );
    const { code, stdout } = await workspace.petri(...onHub('teardown', 'stalls-steered'));
    expect([code, stdout]).toEqual([0, expect.stringContaining('Nothing is left behind.')]);
  });
});
