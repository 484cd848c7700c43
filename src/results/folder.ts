// A result folder on disk. It is put together out of sight, and result.json appears last.
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, open, readdir, realpath, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { formatResult, readResult, type Result, ResultError, resultFile } from './format.ts';

/** The snapshots of local folders, which `petri run RESULT_DIR` needs. */
export const sourcesFolder = 'sources';

const stagePrefix = '.petri-partial-';

/** Rejects unless `dir` is absent, empty or a result folder, in which case it resolves with that result. */
export async function checkResultDir(dir: string): Promise<Result | undefined> {
  const entries = await readdir(dir).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return [];
    throw new ResultError(
      `${dir} cannot hold results: ${error.code === 'ENOTDIR' ? 'it is not a folder' : error.message}`,
    );
  });
  if (entries.every((name) => name.startsWith(stagePrefix))) return undefined;
  return readResult(dir).catch(() => {
    throw new ResultError(`${dir} is not empty, and is not a result folder. Choose another with --results.`);
  });
}

/** `fill` writes the logs and artifacts into a scratch folder. Files that a user has added to `dir` are left alone. */
export async function writeFolder(dir: string, fill: (stage: string) => Promise<Result>): Promise<Result> {
  const previous = await checkResultDir(dir);
  // A folder that exists may be a mount point or somebody's working directory, so it is filled, not replaced.
  const inPlace = existsSync(dir);
  const parent = inPlace ? dir : dirname(resolve(dir));
  await mkdir(parent, { recursive: true });
  const scratch = await mkdtemp(join(parent, stagePrefix));
  const stage = join(scratch, basename(resolve(dir)) || 'result');
  try {
    await mkdir(stage);
    const result = await fill(stage);
    await writeFile(join(stage, resultFile), formatResult(result), { flush: true });
    if (!inPlace) return await rename(stage, dir).then(() => result);
    const stale = [
      resultFile,
      'logs',
      'artifacts',
      ...(previous?.uid === result.uid ? [] : [sourcesFolder, 'report.html']),
    ];
    const old = await mkdtemp(join(scratch, 'old-'));
    for (const name of stale) if (existsSync(join(dir, name))) await rename(join(dir, name), join(old, name));
    const fresh = (await readdir(stage)).filter((name) => name !== resultFile);
    for (const name of [...fresh, resultFile]) await rename(join(stage, name), join(dir, name));
    return result;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Writes result.json. The logs and artifacts of the same run stay; those of another run go. */
export async function saveResult(dir: string, result: Result): Promise<void> {
  if ((await checkResultDir(dir))?.uid !== result.uid) {
    await writeFolder(dir, () => Promise.resolve(result));
    return;
  }
  const partial = join(dir, `${stagePrefix}${process.pid}`);
  await writeFile(partial, formatResult(result), { flush: true });
  await rename(partial, join(dir, resultFile));
}

export type FailureLog = { name: string; path: string; tail: string };

/** The last lines of each step that failed the run, and of each unhealthy pod. */
export async function failureLogs(dir: string, lines = 20): Promise<FailureLog[]> {
  const { logs } = await readResult(dir);
  const root = await realpath(dir);
  const tails: FailureLog[] = [];
  for (const { name, path: inner } of logs.filter(({ failed }) => failed)) {
    const path = join(dir, inner);
    const real = await realpath(path).catch(() => '');
    if (!real.startsWith(root + sep)) continue;
    const file = await open(real);
    try {
      const { size } = await file.stat();
      const { buffer } = await file.read({
        buffer: Buffer.alloc(Math.min(size, 16_384)),
        position: Math.max(0, size - 16_384),
      });
      tails.push({ name, path, tail: buffer.toString().trimEnd().split('\n').slice(-lines).join('\n') });
    } finally {
      await file.close();
    }
  }
  return tails;
}
