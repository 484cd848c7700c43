import { existsSync, utimesSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../test/support/user-files.ts';
import { labSettings } from '../local-hub/settings.ts';
import { argoWorkflowsFolder } from '../local-hub/tools/argo-workflows.ts';
import { imagePackages } from '../local-hub/tools/pins.ts';
import { cacheSize, pruneCache } from './cache.ts';

const layer = (name: string, hex: string, packages = {}) => ({
  [`images/layers/${name}-${hex.repeat(12)}/layer.json`]: JSON.stringify({ packages }),
});

test('pruning removes what no current pin uses, and clearing the rest', async () => {
  const pinned = relative('/', argoWorkflowsFolder(labSettings({ PETRI_CACHE: '/' })));
  const kept = {
    [`${pinned}/argoexec`]: 'x',
    'images/pulled/sha256-a': 'x',
    ...layer('k6', 'a', { k6: imagePackages.k6 }),
    ...layer('nodejs', 'a', { nodejs: '22' }),
    ...layer('base', 'a'),
  };
  const unused = {
    'tools/argo-workflows-000000000000/argoexec': 'x',
    [`${pinned}.partial-x/staged`]: 'x',
    'downloads/sha256-b.partial': 'x',
    ...layer('k6', 'b', { k6: '0.1.0' }),
    ...layer('base', 'b'),
  };
  const root = folderWith({ ...kept, ...unused });
  utimesSync(join(root, `images/layers/base-${'b'.repeat(12)}`), 1, 1);
  const session = { env: { PETRI_CACHE: root, PETRI_HOME: join(root, 'home'), PETRI_OFFLINE: '1' } };
  const left = () => Object.keys({ ...kept, ...unused }).filter((path) => existsSync(join(root, path)));
  const withUnused = () => cacheSize(session).parts.flatMap(({ name, unusedBytes }) => (unusedBytes > 0 ? name : []));

  expect(withUnused()).toEqual(['Programs', 'petri.local images', 'Downloads']);
  await pruneCache(session, { all: false });
  expect([left(), withUnused()]).toEqual([Object.keys(kept), []]);
  await pruneCache(session, { all: true });
  expect(left()).toEqual([]);
});

test('the cache of a running lab is not trimmed', async () => {
  const root = folderWith({ 'home/petri-lab/network.json': '{}' });
  await expect(
    pruneCache({ env: { PETRI_CACHE: root, PETRI_HOME: join(root, 'home') } }, { all: false }),
  ).rejects.toThrow('petri down');
});
