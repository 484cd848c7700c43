import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { dirname, extname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { resultPrefix } from '../api/config/store.ts';
import type { Experiment } from '../api/experiment/experiment.ts';
import { messageOf } from '../system/errors.ts';
import { inParallel } from '../system/parallel.ts';
import { type Room, unpack } from './archive.ts';
import { storedResult } from './collect/collect.ts';
import { isFolderFailure, resultIn, saveResult, writeFolder } from './folder.ts';
import { type Artifact, type Result, ResultError } from './format.ts';
import { capitalised } from './metrics/readings.ts';
import { resultOf, withStatus } from './record.ts';
import type { Store } from './store/store.ts';

export type DownloadOptions = {
  /** Its status is newer than the stored one, and stands in where the store has nothing. */
  experiment?: Experiment;
  signal?: AbortSignal;
  /** How much the archives may unpack to. One that would pass it is kept packed. */
  room?: Room;
  /** Writes the run's local sources into the folder as it is put together. */
  addSources?: (result: Result, stage: string, experiment?: Experiment) => Promise<void>;
};

/** `lost` says why the folder holds less than the store should have given. */
export type Download = { result: Result; lost?: string };

/** With `experiment` it writes a folder whatever the store does, and rejects only where `dir` cannot take one. */
export async function download(
  store: Store | undefined,
  uid: string,
  dir: string,
  options: DownloadOptions = {},
): Promise<Download> {
  const { experiment, signal } = options;
  const previous = await resultIn(dir);
  const known = previous?.uid === uid && previous.collectedAt ? previous : undefined;
  if (experiment && known && [...known.logs, ...known.artifacts].every(({ path }) => existsSync(join(dir, path)))) {
    // An earlier download has brought the files, and only the status can be newer.
    const result = withStatus(known, experiment);
    await saveResult(dir, result);
    return { result };
  }
  const write = (fill: (stage: string) => Promise<Result>): Promise<Result> =>
    writeFolder(dir, async (stage) => {
      const result = await fill(stage);
      await options.addSources?.(result, stage, experiment).catch((error: unknown) => {
        if (isFolderFailure(error) && (error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
        result.missing.push(`The local sources: ${messageOf(error)}`);
      });
      return result;
    });
  let stored: Result | undefined;
  let lost: string | undefined;
  try {
    stored = store && (await storedResult(store, uid, signal));
    if (store && stored) {
      const current = experiment ? withStatus(stored, experiment) : stored;
      return { result: await write((stage) => fetchFiles(store, uid, current, stage, options)) };
    }
    if (!experiment || experiment.status?.resultsURL)
      throw new ResultError(store ? `there is no result at ${store.urlOf(uid)}` : 'the hub has no result store');
  } catch (error) {
    if (!experiment || isFolderFailure(error)) throw error;
    lost = `the results could not be downloaded: ${messageOf(error)}`;
  }
  const bare =
    known ?? (stored ? { ...stored, logs: [], artifacts: [], collectedAt: undefined } : resultOf(experiment));
  const result = withStatus(bare, experiment);
  const note = known ? undefined : (lost ?? (store ? undefined : 'logs and artifacts: the hub has no result store'));
  if (note) result.missing = [...result.missing, capitalised(note)];
  await (known ? saveResult(dir, result) : write(() => Promise.resolve(result)));
  return { result, lost };
}

async function fetchFiles(
  store: Store,
  uid: string,
  stored: Result,
  stage: string,
  options: DownloadOptions,
): Promise<Result> {
  const { signal, room = { bytes: 5 * store.config.maxArtifactsGb * 1e9, entries: 200_000 } } = options;
  const result = structuredClone(stored);
  const open = (path: string): ReturnType<Store['open']> => store.open(resultPrefix(uid) + path, signal);

  async function fetchFile({ path }: { path: string }): Promise<void> {
    await mkdir(dirname(join(stage, path)), { recursive: true });
    await pipeline(await open(path), createWriteStream(join(stage, path)), { signal });
  }

  async function fetchPacked(artifact: Artifact): Promise<void> {
    const scratch = join(stage, `${artifact.path}.unpacking`);
    const before = { ...room };
    const source = await open(artifact.path);
    try {
      const skipped = await unpack(source, scratch, room);
      const some = skipped.slice(0, 3).map((name) => JSON.stringify(name.slice(0, 100)));
      if (skipped.length)
        result.missing.push(
          `${skipped.length} of the entries in the artifact "${artifact.name}", as links or unsafe paths: ${some.join(', ')}`,
        );
      artifact.path = await settle(scratch, stage, artifact.path);
      delete artifact.packed;
    } catch (error) {
      Object.assign(room, before);
      await fetchFile(artifact);
      result.missing.push(`The artifact "${artifact.name}" is left packed: ${messageOf(error)}`);
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }

  const packed = result.artifacts.filter((artifact) => artifact.packed);
  await inParallel([...result.logs, ...result.artifacts.filter((artifact) => !artifact.packed)], 8, fetchFile);
  for (const artifact of packed) await fetchPacked(artifact);
  return result;
}

/** Argo packs one file or folder, under the name that it had in the pod. It takes the artifact's, with its extension. */
async function settle(scratch: string, stage: string, packedPath: string): Promise<string> {
  const [only, ...others] = await readdir(scratch, { withFileTypes: true });
  const single = others.length ? undefined : only;
  const extension = single?.isFile() ? /^\.\w{1,8}$/.exec(extname(single.name))?.[0] : undefined;
  const path = packedPath.replace(/\.tgz$/, '') + (extension ?? '');
  if (existsSync(join(stage, path))) throw new Error(`${path} is taken`);
  await rename(single ? join(scratch, single.name) : scratch, join(stage, path));
  return path;
}
