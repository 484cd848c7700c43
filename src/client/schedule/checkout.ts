// A Schedule on the local hub follows the Git checkout that it was made from. Each run is read from a temporary clone, so
// that nothing changes in the user's repository and no later uncommitted edit reaches a run.
import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import * as z from 'zod';
import { askGit, git, repositoryRoot } from '../../manifests/local/git.ts';
import type { Overrides } from '../../manifests/run.ts';
import { isInnerPath } from '../../results/format.ts';
import type { LoadedProject } from '../loaded-project.ts';

export const checkout = z.object({
  root: z.string(),
  /** What `petri run` was given, from the top of the repository. */
  path: z.string(),
  /** Absent where no branch was checked out. */
  branch: z.string().optional(),
  commit: z.string(),
  /** Those that sources with `repoURL: .` name. */
  otherBranches: z.array(z.string()),
  /** In base64, the files that the Schedule uses and that differed from `commit`. */
  uncommitted: z.record(z.string().refine(isInnerPath), z.string()),
  cluster: z.string().optional(),
});

export type Checkout = z.infer<typeof checkout>;

/** They travel in an annotation. */
const maxUncommittedBytes = 100_000;

/** Undefined outside a repository. A text says why the repository cannot be followed. */
export async function checkoutOf(
  project: LoadedProject,
  cluster: Overrides['cluster'],
): Promise<Checkout | string | undefined> {
  const { commit, sources = [] } = project.revision ?? {};
  const root = project.local && project.path !== '-' && (await repositoryRoot(project.local.folder));
  if (!root || !commit) return undefined;
  const within = async (file: string): Promise<string> => relative(root, await realpath(file));
  const [path = '', ...files] = await Promise.all([project.path, ...project.files].map(within));
  const outside = [path, ...files].find((file) => file.startsWith('..'));
  if (outside) return `it uses ${outside}, which is outside the repository`;

  const list = async (...args: string[]): Promise<Set<string>> => new Set((await git(root, args)).split('\0'));
  const committed = await list('ls-tree', '-r', '-z', '--name-only', commit);
  const edited = await list('diff', '-z', '--name-only', commit);
  const own = files.filter((file) => edited.has(file) || !committed.has(file));
  const uncommitted = await Promise.all(
    own.map(async (file) => [file, await readFile(join(root, file), 'base64')] as const),
  );
  if (JSON.stringify(uncommitted).length > maxUncommittedBytes) return 'too much of what it uses is not committed';
  const branch = await askGit(root, 'symbolic-ref', '--quiet', '--short', 'HEAD');
  const otherBranches = sources.map(({ targetRevision }) => targetRevision.replace(/^origin\//, ''));
  return { root, path, branch, commit, otherBranches, uncommitted: Object.fromEntries(uncommitted), cluster };
}

/** Gives `use` a clone with the branch's newest commit checked out. Offline, only a remote on this machine is asked. */
export async function withNewest<T>(
  wanted: Checkout,
  offline: boolean,
  use: (clone: string) => Promise<T>,
): Promise<T> {
  const { root, branch, commit, otherBranches, uncommitted } = wanted;
  const clone = await realpath(await mkdtemp(join(tmpdir(), 'petri-schedule-')));
  try {
    await git(clone, ['clone', '--quiet', '--mirror', '--shared', '--', root, '.git']);
    await git(clone, ['config', 'core.bare', 'false']);
    for (const name of new Set([branch ?? [], otherBranches].flat())) await catchUp(root, clone, name, offline);
    await git(clone, [
      '-c',
      'core.hooksPath=/dev/null',
      'checkout',
      '--quiet',
      '--force',
      ...(branch ? [branch] : ['--detach', commit]),
      '--',
    ]);
    // An uncommitted file stands until the branch has a newer version of it.
    const since = new Set(
      (await git(clone, ['diff', '-z', '--name-only', commit, 'HEAD']).catch(() => '')).split('\0'),
    );
    for (const [file, content] of Object.entries(uncommitted).filter(([each]) => !since.has(each))) {
      await mkdir(dirname(join(clone, file)), { recursive: true });
      await writeFile(join(clone, file), content, 'base64');
    }
    return await use(clone);
  } finally {
    await rm(clone, { recursive: true, force: true });
  }
}

/** Moves the clone's branch up to its upstream, unless it has commits that were never pushed. */
async function catchUp(root: string, clone: string, branch: string, offline: boolean): Promise<void> {
  const isLocal = (await askGit(root, 'rev-parse', '--verify', '--quiet', `refs/heads/${branch}`)) !== undefined;
  const isRemoteOnly =
    !isLocal && (await askGit(root, 'rev-parse', '--verify', '--quiet', `refs/remotes/origin/${branch}`));
  const remote = isRemoteOnly ? 'origin' : await askGit(root, 'config', `branch.${branch}.remote`);
  const url = remote && (await askGit(root, 'remote', 'get-url', '--', remote));
  if (!url || (offline && /^(?!file:)[^/]*:/.test(url))) return;
  const upstream = (await askGit(root, 'config', `branch.${branch}.merge`)) ?? `refs/heads/${branch}`;
  // From the user's repository, whose own settings say how to sign in, but into the clone's objects.
  const fetched = `refs/remotes/${remote}/${branch}`;
  const args = [
    '--git-dir',
    join(clone, '.git'),
    '-c',
    `include.path=${await askGit(root, 'rev-parse', '--path-format=absolute', '--git-path', 'config')}`,
  ];
  await git(root, [...args, 'fetch', '--quiet', '--no-tags', '--refmap=', '--', url, `+${upstream}:${fetched}`], {
    GIT_TERMINAL_PROMPT: '0',
  });
  const isBehind = (await askGit(clone, 'merge-base', '--is-ancestor', `refs/heads/${branch}`, fetched)) !== undefined;
  if (isBehind) await git(clone, ['update-ref', `refs/heads/${branch}`, fetched]);
}
