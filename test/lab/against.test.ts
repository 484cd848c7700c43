import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { hashingService } from '../support/hashing-service.ts';
import { hostChanges, hostState } from '../support/host-state.ts';
import { Workspace } from '../support/petri.ts';
import { commitAll, git } from '../support/repositories.ts';

const workspace = new Workspace();
const repository = join(workspace.dir, 'repository');

afterAll(() => workspace.remove());

test('the working tree and a revision without the test are interleaved, each from its own files and on the same cores', async () => {
  workspace.write('repository/k8s/web.yaml', hashingService(1000)['k8s/web.yaml']!);
  const base = commitAll(repository);
  for (const [path, text] of Object.entries(hashingService(15_000))) workspace.write(`repository/${path}`, text);
  workspace.write(
    'repository/load.js',
    `import http from 'k6/http';
    import { Gauge } from 'k6/metrics';
    const cores = new Gauge('cores');
    export const options = { vus: 2, duration: '2s' };
    export default () => void cores.add(http.get(__ENV.BASE_URL + '/?cores').headers['X-Cores']);`,
  );
  const [before, status] = [await hostState(workspace.home), git(repository, 'status', '--porcelain')];
  // The time limit leaves one counted round.
  const flags = ['--against', 'main', '--time-limit', '1s', '--results', 'out', '--markdown', 'comment.md'];
  const { code, json, stderr } = await workspace.json('run', 'repository', ...flags);

  expect([code, json.method, json.cpuPerRequest.length], stderr).toEqual([0, 'interleaved', 2]);
  expect(json.comparisons[0]).toMatchObject({ metric: 'rps', variant: 'working-tree', verdict: 'inconclusive' });
  expect(json.comparisons[0].change).toBeLessThan(-0.3);
  expect(readFileSync(join(workspace.dir, 'comment.md'), 'utf8')).toContain(`against main at ${base.slice(0, 8)}`);
  const { json: again } = await workspace.json('compare', 'out', '--metric', 'cores');
  const half = Math.ceil(availableParallelism() / 2);
  expect(again.summaries.map(({ median }: { median: number }) => median)).toEqual([half, half]);
  expect(git(repository, 'status', '--porcelain')).toBe(status);
  expect(hostChanges(before, await hostState(workspace.home))).toEqual([]);
});
