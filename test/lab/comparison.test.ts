import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { comparisonResult } from '../../src/analysis/result.ts';
import { packagePath } from '../../src/system/package.ts';
import { readResult } from '../../src/results/format.ts';
import { hostChanges, hostState } from '../support/host-state.ts';
import { Workspace } from '../support/petri.ts';

const workspace = new Workspace();

afterAll(() => workspace.remove());

test('a server with 20 ms of added delay is judged worse, on one cluster, and nothing is left', async () => {
  const before = await hostState(workspace.home);
  const started = workspace.start([
    'run',
    packagePath('test/fixtures/delay'),
    '--results',
    'out',
    '--fail-if',
    'p50 > +5%',
    '--json',
  ]);
  await started.says(/Trials: 1 of 8 done, about \w+ left/);
  expect((await workspace.json('extend', 'delay', '1h')).json.ttl).toBe('2h');
  const { code, stdout, stderr } = await started.finished;

  expect(code, stderr).toBe(1);
  const [change] = JSON.parse(stdout).comparisons;
  expect(change).toMatchObject({ metric: 'p50', variant: 'delayed', verdict: 'worse', p: 2 / 70 });
  expect(change.interval[0]).toBeGreaterThan(0.05);

  const folder = join(workspace.dir, 'out');
  const saved = comparisonResult.parse(JSON.parse(readFileSync(join(folder, 'comparison.json'), 'utf8')));
  expect(saved).toMatchObject({
    verdict: 'passed',
    gate: { verdict: 'failed' },
    receipt: { pending: [], leftovers: [] },
  });
  const kinds = saved.receipt.removed.map(({ kind }) => kind);
  expect(['Trial', 'Cluster'].map((kind) => kinds.filter((each) => each === kind).length)).toEqual([8, 1]);
  for (const trial of saved.trials) {
    const result = await readResult(join(folder, trial.folder!));
    expect(result).toMatchObject({ uid: trial.uid, metrics: trial.values, cleanup: { pending: [], leftovers: [] } });
    // Were a trial answered by the pod of the one before it, a delayed trial would have a quick reply.
    if (trial.variant === 'delayed') expect(result.metrics.min).toBeGreaterThanOrEqual(20);
  }
  expect(readFileSync(join(folder, 'report.html'), 'utf8')).toContain('worse');
  expect(hostChanges(before, await hostState(workspace.home))).toEqual([]);
});
