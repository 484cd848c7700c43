import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commitAll, git } from '../../../test/support/repositories.ts';
import { folderWith } from '../../../test/support/user-files.ts';
import { workingRevision } from '../../manifests/local/git.ts';
import type { LoadedProject } from '../loaded-project.ts';
import { type Checkout, checkoutOf, withNewest } from './checkout.ts';

test("gives the branch's newest commit, from its upstream too, with the Schedule's uncommitted files, and changes no repository", async () => {
  const root = folderWith({ 'origin/app': 'one', 'origin/load.js': 'committed' });
  const [origin, own] = [join(root, 'origin'), join(root, 'own')];
  commitAll(origin);
  git(root, 'clone', '--quiet', 'origin', 'own');
  const write = (folder: string, files: Record<string, string>) =>
    Object.entries(files).forEach(([name, text]) => writeFileSync(join(folder, name), text));
  write(own, { 'nightly.yaml': 'untracked', 'load.js': 'edited' });
  const files = ['nightly.yaml', 'app', 'load.js'].map((name) => join(own, name));
  const project = {
    path: files[0],
    files,
    local: { folder: own },
    revision: await workingRevision(own, {}),
  } as LoadedProject;
  const checkout = (await checkoutOf(project, undefined)) as Checkout;
  const newest = () =>
    withNewest(checkout, true, async (clone) =>
      ['nightly.yaml', 'app', 'load.js'].map((name) => readFileSync(join(clone, name), 'utf8')),
    );

  write(own, { app: 'half done', 'nightly.yaml': 'half done' });
  expect(await newest()).toEqual(['untracked', 'one', 'edited']);
  write(origin, { app: 'two', 'load.js': 'newer' });
  git(origin, 'commit', '--quiet', '--all', '--message', 'Two');
  const refs = git(own, 'show-ref');
  expect(await newest()).toEqual(['untracked', 'two', 'newer']);
  expect(git(own, 'show-ref')).toEqual(refs);
  git(own, 'commit', '--quiet', '--message', 'Never pushed', 'app');
  expect(await newest()).toEqual(['untracked', 'half done', 'edited']);

  expect(await checkoutOf({ ...project, files: [join(origin, 'app')] }, undefined)).toContain('outside the repository');
});
