// A result folder on disk. It is put together out of sight, and result.json appears last.
import { existsSync, lstatSync } from 'node:fs';
import { cp, mkdir, mkdtemp, open, readdir, realpath, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve, sep } from 'node:path';
import {
  fileListName,
  filesIn,
  firstInTheWay,
  moveInto,
  ownFiles,
  removeFiles,
  replaceFile,
  sourcesFolder,
  writeFileList,
} from './folder-files.ts';
import { formatResult, readResult, type Result, ResultError, resultFile } from './format.ts';

const stagePrefix = '.petri-partial-';
const reportFile = 'report.html';

/** The folder cannot take a result. */
export class FolderError extends ResultError {}

const diskErrors = /^E(ACCES|DQUOT|EXIST|FBIG|IO|ISDIR|LOOP|NAMETOOLONG|NOENT|NOSPC|NOTDIR|NOTEMPTY|PERM|ROFS|STALE)$/;

/** Whether a save failed because of the folder, and not of the store, so that another folder may do. */
export function isFolderFailure(error: unknown): boolean {
  return error instanceof FolderError || diskErrors.test((error as NodeJS.ErrnoException).code ?? '');
}

/** Whether `dir` is absent, or holds only what an interrupted save left. Rejects where it is not a folder. */
export async function isUnused(dir: string): Promise<boolean> {
  const entries = await readdir(dir).catch((error: NodeJS.ErrnoException): string[] => {
    if (error.code === 'ENOENT') return [];
    throw new FolderError(`${dir} cannot hold results: ${causeOf(error, dir)}`);
  });
  const cutOff = entries.includes(fileListName) && !entries.includes(resultFile);
  return cutOff || entries.every((name) => name.startsWith(stagePrefix));
}

/** Rejects unless `dir` is absent, empty or a result folder, in which case it resolves with that result. */
export async function checkResultDir(dir: string): Promise<Result | undefined> {
  if (await isUnused(dir)) return undefined;
  return readResult(dir).catch(() => {
    throw new FolderError(`${dir} is not empty, and is not a result folder. Choose another with --results.`);
  });
}

/** The result in `dir`, if it has one. Rejects where its result.json is some other program's. */
export async function resultIn(dir: string): Promise<Result | undefined> {
  return (await isUnused(dir)) || !existsSync(join(dir, resultFile)) ? undefined : checkResultDir(dir);
}

/** Rejects unless a file can be written in `dir`, once that has been created. It leaves nothing behind. */
export async function checkWritable(dir: string): Promise<void> {
  let probe: string | undefined;
  try {
    const nearest = nearestExisting(resolve(dir));
    probe = await mkdtemp(join(nearest, stagePrefix));
    // The missing folders are made under the probe, so that a name that is too long shows too.
    const created = join(probe, resolve(dir).slice(nearest.length));
    await mkdir(created, { recursive: true });
    await writeFile(join(created, resultFile), Buffer.alloc(65_536), { flush: true });
  } catch (error) {
    const cause = causeOf(error as NodeJS.ErrnoException, dir);
    throw new FolderError(`${dir} cannot hold results: ${cause}. Choose another folder with --results.`);
  } finally {
    if (probe) await rm(probe, { recursive: true, force: true });
  }
}

/** A link that leads nowhere counts as existing, since no folder can be made in its place. */
function nearestExisting(path: string): string {
  try {
    lstatSync(path);
    return path;
  } catch {
    return nearestExisting(dirname(path));
  }
}

function causeOf({ code = '', message }: NodeJS.ErrnoException, dir: string): string {
  const nearest = nearestExisting(resolve(dir));
  const subject = nearest === resolve(dir) ? 'it' : nearest;
  const causes: Record<string, string> = {
    ENOTDIR: `${subject} is not a folder`,
    EROFS: `${subject} is read-only`,
    EACCES: `${subject} may not be written to`,
    EPERM: `${subject} may not be written to`,
    ENOSPC: 'its disk is full',
    EDQUOT: 'its disk quota is used up',
  };
  return causes[code] ?? message;
}

/** `fill` writes the logs, artifacts and sources into a scratch folder. Files that a user has added to `dir` stay. */
export async function writeFolder(dir: string, fill: (stage: string) => Promise<Result>): Promise<Result> {
  const previous = await resultIn(dir);
  // A folder that exists may be a mount point or somebody's working directory, so it is filled, not replaced.
  const parent = existsSync(dir) ? dir : dirname(resolve(dir));
  await mkdir(parent, { recursive: true });
  const scratch = await mkdtemp(join(parent, stagePrefix));
  const stage = join(scratch, 'result');
  try {
    await mkdir(stage);
    const result = await fill(stage);
    const fresh = await filesIn(stage);
    await writeFile(join(stage, resultFile), formatResult(result), { flush: true });
    if (existsSync(dir)) {
      await replaceContent(dir, previous, stage, result.uid, fresh);
    } else {
      await writeFileList(stage, result.uid, fresh);
      await rename(stage, dir);
    }
    return result;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function replaceContent(
  dir: string,
  previous: Result | undefined,
  stage: string,
  uid: string,
  fresh: string[],
): Promise<void> {
  const own = await ownFiles(dir, previous);
  const isOwn = new Set(own);
  const obstacle = firstInTheWay(
    (await filesIn(dir)).filter((path) => !isOwn.has(path)),
    fresh,
  );
  if (obstacle) throw new FolderError(`${join(dir, obstacle)} is in the way, and Petri did not write it`);

  const isSource = (path: string): boolean => path.startsWith(`${sourcesFolder}/`);
  const keepsSources = previous?.uid === uid && !fresh.some(isSource);
  const kept = keepsSources ? own.filter(isSource) : [];
  // Listed before they move, so that a save that is cut off leaves no file that looks like the user's.
  await writeFileList(dir, uid, [...new Set([...own, ...fresh])]);
  await removeFiles(dir, keepsSources ? own.filter((path) => !isSource(path)) : own);
  if (previous && previous.uid !== uid) await rm(join(dir, reportFile), { force: true });
  const names = (await readdir(stage)).filter((name) => name !== resultFile);
  for (const name of [...names, resultFile]) await moveInto(join(stage, name), join(dir, name));
  await writeFileList(dir, uid, [...kept, ...fresh]);
}

/** Writes result.json. The logs and artifacts of the same run stay; those of another run go. */
export async function saveResult(dir: string, result: Result): Promise<void> {
  if ((await resultIn(dir))?.uid === result.uid) await replaceFile(join(dir, resultFile), formatResult(result));
  else await writeFolder(dir, () => Promise.resolve(result));
}

/** Removes the result in `dir`, and leaves the folder with whatever else it holds. */
export async function removeResult(dir: string): Promise<void> {
  const result = await readResult(dir);
  await removeFiles(dir, await ownFiles(dir, result));
  for (const name of [reportFile, fileListName, resultFile]) await rm(join(dir, name), { force: true });
}

/** Removes the scratch folders that saves left in `dir` when they were cut off. */
export async function removeScratch(dir: string): Promise<void> {
  for (const name of await readdir(dir).catch(() => []))
    if (name.startsWith(stagePrefix)) await rm(join(dir, name), { recursive: true, force: true });
}

/** Copies a result, without the report or anything that a user has added. */
export async function copyResult(from: string, to: string): Promise<Result> {
  const result = await readResult(from);
  return writeFolder(to, async (stage) => {
    for (const path of await ownFiles(from, result)) {
      if (path.endsWith('/')) await mkdir(join(stage, path), { recursive: true });
      else await cp(join(from, path), join(stage, path), { verbatimSymlinks: true });
    }
    return result;
  });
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
