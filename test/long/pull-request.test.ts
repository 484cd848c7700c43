import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { Workspace } from '../support/petri.ts';
import { chartRepository, commitAll, createChart, git } from '../support/repositories.ts';

const workspace = new Workspace();
const root = join(workspace.dir, 'shop');

afterAll(() => workspace.remove());

test('a branch is compared with main, each on the image of its own Dockerfile, and the result runs again', async () => {
  for (const [path, content] of Object.entries(chartRepository)) workspace.write(`shop/${path}`, content);
  await createChart(root, 'deploy/shop', 'example.com/acme/shop');
  const base = commitAll(root);
  git(root, 'switch', '--quiet', '--create', 'feature/<b>_bold_</b>');
  workspace.write('shop/www/index.html', `hello ${'world '.repeat(1000)}\n`);
  git(root, 'commit', '--quiet', '--all', '--message=Say more');
  await workspace.start(['init'], undefined, root).finished;

  const flags = ['--metric', 'data_received', '--lower-is-better', 'data_received', '--time-limit', '1s'];
  const first = await workspace.json(
    'run',
    'shop/petri.yaml',
    '--against',
    'main',
    ...flags,
    '--results',
    'one',
    '--markdown',
    'comment.md',
  );
  expect([first.code, first.json.comparisons[0].change > 10], first.stderr).toEqual([0, true]);
  const head = git(root, 'rev-parse', '--short=8', 'HEAD');
  expect(readFileSync(join(workspace.dir, 'comment.md'), 'utf8')).toContain(
    `Measured feature/\\<b\\>\\_bold\\_\\</b\\> at ${head}, with uncommitted changes, against main at ${base.slice(0, 8)}.`,
  );
  const read = (path: string) => JSON.parse(readFileSync(join(workspace.dir, 'one', path), 'utf8'));
  const ofMain = read('comparison.json').trials.find(({ variant }: { variant: string }) => variant === 'main');
  expect(read(`${ofMain.folder}/result.json`).revision.commit).toBe(base);

  const again = await workspace.json('run', 'one', '--results', 'two');
  expect([again.code, again.json.comparisons[0].change], again.stderr).toEqual([
    0,
    expect.closeTo(first.json.comparisons[0].change, 1),
  ]);
});
