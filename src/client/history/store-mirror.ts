// A shared hub's results as folders in the cache. Only each result's JSON file is fetched until someone opens the run.
import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { comparisonFile } from '../../analysis/result.ts';
import { shortHash } from '../../api/names.ts';
import { replaceFile } from '../../results/folder-files.ts';
import { resultFile } from '../../results/format.ts';
import { InputError } from '../../system/errors.ts';
import { inParallel } from '../../system/parallel.ts';
import { withHub } from '../hub.ts';
import { resultsFromStore } from '../results/get-results.ts';
import { type ResultSource, resultSource } from '../results/result-source.ts';
import { type Session, settingsFor } from '../session.ts';
import type { Store } from '../../results/store/store.ts';

const keyPattern = new RegExp(`^results/([-0-9a-f]+)/(${resultFile}|${comparisonFile})$`);

function withStore<T>(
  session: Session,
  work: (source: ResultSource & { store: Store }, root: string) => Promise<T>,
): Promise<T> {
  const settings = settingsFor(session);
  return withHub(session, async (hub) => {
    const { store, ...source } = resultSource(hub.kube, await hub.config(), settings, 'shared');
    if (!store) throw new InputError('This hub has no store, so it keeps no history.');
    const root = join(settings.cacheDir, 'history', shortHash(`${store.config.endpoint}/${store.config.bucket}`));
    await mkdir(join(root, 'runs'), { recursive: true, mode: 0o700 });
    return work({ ...source, store }, root);
  });
}

/** Brings the folders up to date with the store, and gives the folder that holds them. */
export function mirrorStore(session: Session): Promise<string> {
  return withStore(session, async ({ store }, root) => {
    const stored: { key: string; uid: string; file: string; bytes: number }[] = [];
    for await (const { key, bytes } of store.list('results/')) {
      const [, uid, file] = keyPattern.exec(key) ?? [];
      if (uid && file) stored.push({ key, uid, file, bytes });
    }
    const drop = (folder: string, uid: string): Promise<void> =>
      rm(join(root, folder, uid), { recursive: true, force: true });
    await inParallel(stored, 16, async ({ key, uid, file, bytes }) => {
      const path = join(root, 'runs', uid, file);
      // A result is rewritten only to add to it.
      if ((await stat(path).catch(() => undefined))?.size === bytes) return;
      const content = await store.read(key);
      await Promise.all([mkdir(join(root, 'runs', uid), { recursive: true }), drop('whole', uid)]);
      if (content) await replaceFile(path, content.toString());
    });
    const uids = new Set(stored.map(({ uid }) => uid));
    for (const uid of await readdir(join(root, 'runs')))
      if (!uids.has(uid)) await Promise.all([drop('runs', uid), drop('whole', uid)]);
    return join(root, 'runs');
  });
}

/** For one of those folders: another that also has the run's logs, artifacts and trials. */
export function wholeFolder(session: Session, dir: string): Promise<string> {
  return withStore(session, async (source, root) => {
    const results = join(root, 'whole', basename(dir));
    if (!existsSync(join(results, 'report.html'))) await resultsFromStore(source, basename(dir), { results });
    return results;
  });
}
