// The Git repository that a user's manifest lies in. Nothing here changes that repository, not even its index.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Revision } from '../../api/revision.ts';
import type { Environment } from '../../system/environment.ts';
import { executeBriefly } from '../../system/process.ts';
import { isSavedResult } from './folder-walk.ts';

/** A commit of the repository whose top folder is `root`. */
export type Commit = { root: string; commit: string };

/** With the name that the user gave it. */
export type NamedCommit = Commit & { name: string };

export function git(cwd: string, args: string[], more: Environment = {}): Promise<string> {
  // Git sets these for its hooks, and they would name the wrong work tree from another folder.
  const env = { ...process.env, GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined, ...more };
  return executeBriefly(['git', '--no-optional-locks', '-c', 'core.fsmonitor=false', ...args], { cwd, env });
}

/** Undefined where Git fails, as it does outside a repository. */
export function askGit(cwd: string, ...args: string[]): Promise<string | undefined> {
  return git(cwd, args).then(
    (answer) => answer.trimEnd(),
    () => undefined,
  );
}

export function repositoryRoot(folder: string): Promise<string | undefined> {
  return askGit(folder, 'rev-parse', '--show-toplevel');
}

/** Undefined outside a repository, and before its first commit. */
export async function workingRevision(folder: string, env: Environment): Promise<Revision | undefined> {
  const [root, commit, name] =
    (await askGit(folder, 'rev-parse', '--show-toplevel', 'HEAD', '--abbrev-ref', 'HEAD'))?.split('\n') ?? [];
  if (!root) return undefined;
  const status = await askGit(root, 'status', '--porcelain', '-z', '--no-renames', '--untracked-files=all');
  const isResult = (path: string): boolean =>
    path !== '.' && (isSavedResult(join(root, path)) || isResult(dirname(path)));
  const dirty = status?.split('\0').some((line) => line && !isResult(dirname(line.slice(3))));
  // CI systems check out a commit, and name its branch in a variable.
  const branch = name === 'HEAD' ? env.GITHUB_HEAD_REF || env.GITHUB_REF_NAME || env.CI_COMMIT_REF_NAME : name;
  return { commit, branch, dirty };
}

/** The commit that `name` stands for, or what to do about its absence. A clone may have a branch only as `origin/NAME`. */
export async function resolveCommit(folder: string, name: string): Promise<Commit | { problem: string }> {
  const root = await repositoryRoot(folder);
  if (!root) return { problem: `${folder} is not in a Git repository that Git will open` };
  for (const candidate of [name, `origin/${name}`]) {
    const commit = await askGit(root, 'rev-parse', '--verify', '--quiet', '--end-of-options', `${candidate}^{commit}`);
    if (commit) return { root, commit };
  }
  const isShallow = (await askGit(root, 'rev-parse', '--is-shallow-repository')) === 'true';
  const advice = isShallow
    ? 'This clone is shallow: run "git fetch --unshallow", or check out with "fetch-depth: 0"'
    : 'Check its name, or run "git fetch"';
  return { problem: `the repository has no revision "${name}". ${advice}` };
}

/** Gives `use` a temporary folder with the commit's files. `git archive` would leave out those marked `export-ignore`. */
export async function withCheckout<T>({ root, commit }: Commit, use: (folder: string) => Promise<T>): Promise<T> {
  const scratch = await mkdtemp(join(tmpdir(), 'petri-revision-'));
  try {
    const [folder, ownIndex] = [join(scratch, 'files'), { GIT_INDEX_FILE: join(scratch, 'index') }];
    await git(root, ['-c', 'core.splitIndex=false', 'read-tree', commit], ownIndex);
    await git(root, ['checkout-index', '--all', `--prefix=${folder}/`], ownIndex);
    return await use(folder);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
