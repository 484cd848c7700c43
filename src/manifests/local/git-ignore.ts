// Which files Git ignores, as Git itself says.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, sep } from 'node:path';
import { mebibyte, statOf } from '../files.ts';

/** The paths below a folder that Git tracks or would add, with their folders. Undefined where no rules apply. */
type Visible = Set<string> | undefined;

/** A test for the files and folders in and near `root`. A link to an ignored file counts as ignored too. */
export function gitIgnoreFor(root: string): (path: string) => boolean {
  const top = realpathSync.native(root);
  const listings = new Map<string, Visible>();
  function listingOf(folder: string): Visible {
    if (!listings.has(folder)) {
      const inherits = folder.startsWith(top + sep) && !statOf(join(folder, '.git'));
      listings.set(folder, inherits ? listingOf(dirname(folder)) : visibleBelow(folder));
    }
    return listings.get(folder);
  }
  const isIgnored = (path: string): boolean => listingOf(dirname(path))?.has(path.normalize()) === false;
  return (path) =>
    isIgnored(join(realpathSync.native(dirname(path)), basename(path))) ||
    (statOf(path) !== undefined && isIgnored(realpathSync.native(path)));
}

function visibleBelow(folder: string): Visible {
  const names = gitListing(folder);
  if (names === undefined) return undefined;
  const visible = new Set<string>();
  for (const name of names.split('\0').filter(Boolean)) {
    let path = join(folder, name.replace(/\/$/, '')).normalize();
    for (; path.length > folder.length && !visible.has(path); path = dirname(path)) visible.add(path);
  }
  return visible;
}

function gitListing(folder: string): string | undefined {
  const above = foldersFrom(folder);
  const repository = above.find((each) => statOf(join(each, '.git')));
  const list = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const own = repository && git(folder, list);
  if (own !== undefined) return own;

  // An unpacked archive has no repository, and Git does not open another user's. Their .gitignore files still count.
  const workTree = repository ?? above.findLast((each) => statOf(join(each, '.gitignore')));
  if (!workTree) return undefined;
  const empty = mkdtempSync(join(tmpdir(), 'petri-git-'));
  try {
    git(empty, ['init', '--quiet', '--bare', '--template=', empty]);
    return git(folder, ['--git-dir', empty, '--work-tree', workTree, ...list]);
  } finally {
    rmSync(empty, { recursive: true, force: true });
  }
}

function foldersFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersFrom(dirname(folder))];
}

/** Undefined if Git fails or is not installed. No snapshot can be made without Git. */
function git(cwd: string, args: string[]): string | undefined {
  // Git sets these for its hooks, and they would name the wrong work tree from another folder.
  const env = { ...process.env, GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };
  const options = { cwd, env, encoding: 'utf8', maxBuffer: 256 * mebibyte } as const;
  const { status, stdout } = spawnSync('git', ['-c', 'core.fsmonitor=false', ...args], options);
  return status === 0 ? stdout : undefined;
}
