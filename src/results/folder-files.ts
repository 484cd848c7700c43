// Which files in a result folder Petri wrote. No other file is ever removed or replaced.
import type { Stats } from 'node:fs';
import { lstat, readdir, readFile, rename, rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { type Result, resultFile } from './format.ts';

/** The snapshots of local folders, which `petri run RESULT_DIR` needs. */
export const sourcesFolder = 'sources';

/** Lists the logs, artifacts and sources that Petri wrote. */
export const fileListName = '.petri-files.json';

const fileList = z.object({ uid: z.string(), files: z.array(z.string()) });

/** Never leaves the file half written. A symbolic link in its place is replaced, and not followed. */
export async function replaceFile(file: string, text: string): Promise<void> {
  if ((await statOf(file))?.isSymbolicLink()) await rm(file);
  await writeFileAtomic(file, text);
}

/** Every file, link and empty folder under logs/, artifacts/ and sources/. An empty folder's path ends in a slash. */
export async function filesIn(dir: string): Promise<string[]> {
  const files: string[] = [];
  async function visit(path: string, isFolder: boolean): Promise<void> {
    const entries = isFolder ? await readdir(join(dir, path), { withFileTypes: true }) : [];
    if (entries.length === 0) files.push(isFolder ? `${path}/` : path);
    for (const entry of entries) await visit(`${path}/${entry.name}`, entry.isDirectory());
  }
  for (const name of ['logs', 'artifacts', sourcesFolder]) {
    const stats = await statOf(join(dir, name));
    if (stats) await visit(name, stats.isDirectory());
  }
  return files;
}

/** Those of `filesIn(dir)` that Petri wrote. `result` is the folder's result.json. */
export async function ownFiles(dir: string, result: Result | undefined): Promise<string[]> {
  const list = await readFile(join(dir, fileListName), 'utf8')
    .then((text) => fileList.parse(JSON.parse(text)))
    .catch(() => undefined);
  const listed = new Set(list?.files);
  const isNamed = result && list?.uid !== result.uid ? await namedBy(dir, result) : undefined;
  const own: string[] = [];
  for (const path of await filesIn(dir)) if (listed.has(path) || (await isNamed?.(path))) own.push(path);
  return own;
}

/**
 * For a folder with no file list. result.json names each log and artifact, and the commits under sources/. It was
 * written after them all, so a newer file inside a folder that it names is the user's.
 */
async function namedBy(dir: string, result: Result): Promise<(path: string) => Promise<boolean>> {
  const commits = JSON.stringify(result.manifest).match(/\b[0-9a-f]{40}\b/g) ?? [];
  const named = new Set([
    ...[...result.logs, ...result.artifacts].map(({ path }) => path),
    ...commits.map((commit) => `${sourcesFolder}/${commit}`),
  ]);
  const written = await lstat(join(dir, resultFile));
  return async (path) => {
    if (named.has(path)) return true;
    if (!parentsOf(path).some((parent) => named.has(parent))) return false;
    const { ctimeMs } = await lstat(join(dir, path));
    return ctimeMs <= written.ctimeMs;
  };
}

export async function writeFileList(dir: string, uid: string, files: string[]): Promise<void> {
  const file = join(dir, fileListName);
  await (files.length > 0 ? replaceFile(file, JSON.stringify({ uid, files })) : rm(file, { force: true }));
}

/** Also removes the folders that this leaves empty. */
export async function removeFiles(dir: string, files: string[]): Promise<void> {
  for (const path of files) if (!path.endsWith('/')) await rm(join(dir, path), { force: true });
  const deepestFirst = [...new Set(files.flatMap(parentsOf))].sort().reverse();
  for (const folder of deepestFirst) await removeIfEmpty(join(dir, folder));
}

export function removeIfEmpty(folder: string): Promise<void> {
  return rmdir(folder).catch(() => undefined);
}

/** The first of `present` that has to go before all of `wanted` can be written. */
export function firstInTheWay(present: string[], wanted: string[]): string | undefined {
  const files = new Set(wanted.filter((path) => !path.endsWith('/')));
  const folders = new Set(wanted.flatMap(parentsOf));
  return present.find((path) => files.has(path) || folders.has(path) || parentsOf(path).some((up) => files.has(up)));
}

/** Moves a file or folder, merging it with a folder that is already there. */
export async function moveInto(from: string, to: string): Promise<void> {
  if (!(await statOf(to))?.isDirectory()) return rename(from, to);
  for (const name of await readdir(from)) await moveInto(join(from, name), join(to, name));
}

/** `a/b/c` gives `a/b` and `a`, as does `a/b/`. */
function parentsOf(path: string): string[] {
  const parent = path.endsWith('/') ? path.slice(0, -1) : dirname(path);
  return parent === '.' ? [] : [parent, ...parentsOf(parent)];
}

function statOf(path: string): Promise<Stats | undefined> {
  return lstat(path).catch(() => undefined);
}
