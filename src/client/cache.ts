// `petri cache`.
import { lstatSync, readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { cacheParts } from '../local-hub/cache.ts';
import { backendOf, chooseHub } from '../local-hub/choice.ts';
import { removeAsOwner } from '../local-hub/rootless.ts';
import { InputError } from '../system/errors.ts';
import { type Session, settingsFor } from './session.ts';

/** In bytes. A file with several names counts once, and as unused only if it has no name that is in use. */
export type CacheSize = { folder: string; parts: { name: string; bytes: number; unusedBytes: number }[] };

export function cacheSize(session: Pick<Session, 'env'>): CacheSize {
  const settings = settingsFor(session);
  const counted = new Set<number>();
  function sizeOf(path: string): number {
    try {
      const stat = lstatSync(path);
      const own = counted.has(stat.ino) ? 0 : stat.blocks * 512;
      counted.add(stat.ino);
      return stat.isDirectory() ? readdirSync(path).reduce((sum, name) => sum + sizeOf(join(path, name)), own) : own;
    } catch {
      // A folder of a container's user, in the layer cache of a build without root.
      return 0;
    }
  }
  const total = (paths: string[]): number => paths.reduce((sum, path) => sum + sizeOf(path), 0);
  const parts = cacheParts(settings).map(({ name, paths, unused }) => ({
    name,
    unused,
    used: total(paths.filter((path) => !unused.includes(path))),
  }));
  return {
    folder: settings.cacheDir,
    parts: parts.map(({ name, used, unused }) => {
      const unusedBytes = total(unused);
      return { name, bytes: used + unusedBytes, unusedBytes };
    }),
  };
}

/** Removes what no current pin uses, or with `all`, everything. */
export async function pruneCache(session: Pick<Session, 'env'>, { all }: { all: boolean }): Promise<void> {
  const settings = settingsFor(session);
  if (backendOf(chooseHub(settings), settings).exists())
    throw new InputError('The local hub runs programs and images from the cache. Remove it first: petri down');
  for (const path of cacheParts(settings).flatMap(({ paths, unused }) => (all ? paths : unused)))
    await rm(path, { recursive: true, force: true }).catch(() => removeAsOwner(path, session.env));
}
