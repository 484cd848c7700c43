// What the cache holds, and which of it no current pin uses.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { addonNames } from '../providers/features/addons.ts';
import { kindRelease } from '../providers/kind/command.ts';
import { unlessAbsent } from '../system/files.ts';
import type { Contents } from './images/layer.ts';
import type { LabSettings } from './settings.ts';
import { addonFolder } from './tools/addons.ts';
import { condaFolder } from './tools/conda.ts';
import { goProgramFolder } from './tools/go.ts';
import { micromambaFolder } from './tools/micromamba.ts';
import { buildahPackages, imagePackages, k6Module, toxiproxyRelease } from './tools/pins.ts';
import { labToolFolders } from './tools/toolbox.ts';

/** `unused` are those of `paths` that can go without making the next run slower. */
export type CachePart = { name: string; paths: string[]; unused: string[] };

export function cacheParts(settings: LabSettings): CachePart[] {
  const within = (...paths: string[]): string[] =>
    paths.map((path) => join(settings.cacheDir, path)).filter(existsSync);
  const entries = (path: string): string[] =>
    within(path).flatMap((folder) =>
      readdirSync(folder).flatMap((name) => (name.endsWith('.lock') ? [] : join(folder, name))),
    );
  const pinned = [
    ...labToolFolders(settings),
    ...addonNames.map((name) => addonFolder(settings, name)),
    condaFolder(settings, 'buildah', buildahPackages),
    goProgramFolder(settings, kindRelease),
    goProgramFolder(settings, toxiproxyRelease),
    goProgramFolder(settings, { ...k6Module, version: `v${imagePackages.k6}` }),
    micromambaFolder(settings),
  ];
  const [tools, layers] = [entries('tools'), entries('images/layers')];
  const [archives, downloads] = [within('images/archives'), within('downloads', 'conda-packages', 'apt')];
  return [
    { name: 'Programs', paths: tools, unused: tools.filter((folder) => !pinned.includes(folder)) },
    { name: 'petri.local images', paths: [...layers, ...archives], unused: [...outdatedLayers(layers), ...archives] },
    { name: 'Pulled images', paths: within('images/pulled'), unused: [] },
    { name: 'Built images', paths: within('images/built', 'images/buildah'), unused: [] },
    { name: 'Downloads', paths: downloads, unused: downloads },
  ];
}

/** A layer is outdated if a package that it is named after has another pin now, or if a newer layer has its name. */
function outdatedLayers(folders: string[]): string[] {
  const layers = folders.map((folder) => {
    const text = unlessAbsent(() => readFileSync(join(folder, 'layer.json'), 'utf8'));
    const name = folder.replace(/.*\//, '').replace(/-[0-9a-f]{12}$/, '');
    const { packages = {} } = JSON.parse(text ?? '{}') as Contents;
    const isRepinned = name
      .split('+')
      .some((each) => (imagePackages[each] ?? packages[each]) !== packages[each] && packages[each]);
    return { folder, name, madeAt: statSync(folder).mtimeMs, isOutdated: text === undefined || isRepinned };
  });
  const current = layers.filter(({ isOutdated }) => !isOutdated);
  return layers
    .filter(
      ({ name, madeAt, isOutdated }) =>
        isOutdated || current.some((other) => other.name === name && other.madeAt > madeAt),
    )
    .map(({ folder }) => folder);
}
