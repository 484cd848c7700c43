// The released version, built from this repository's history, as a baseline.
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { labSettings } from '../src/local-hub/settings.ts';
import { packagePath } from '../src/system/package.ts';
import { execute } from '../src/system/process.ts';

export const releasedCommit = 'f28fb14';

/** Resolves with the package's folder, which stays in the cache. */
export async function buildReleased(): Promise<string> {
  const root = join(labSettings(process.env).cacheDir, `released-${releasedCommit}`);
  if (existsSync(join(root, 'built'))) return root;
  mkdirSync(root, { recursive: true });
  const script = 'git -C "$1" archive "$2" | tar -x -C "$3" && cd "$3" && npm ci && npm run build && touch built';
  await execute(['sh', '-c', script, 'sh', packagePath(), releasedCommit, root], { env: process.env });
  return root;
}
