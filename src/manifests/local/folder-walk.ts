// The files below a folder, through its symbolic links.
import { readFileSync, realpathSync } from 'node:fs';
import { basename, join, sep } from 'node:path';
import { ManifestError } from '../../system/diagnostics.ts';
import { listFolder, refuseBrokenLinks, statOf } from '../files.ts';

const maxSourceFiles = 5000;

/** `name` is the path below the folder of the walk, with forward slashes. */
export type Walked = { path: string; name: string; kind: 'file' | 'folder' | 'broken link' };

export type WalkOptions = {
  /** False to pass over names that start with a dot. */
  hidden?: boolean;
  /** Leaves out a file, or a folder with all that is in it. */
  skip?: (entry: Walked) => boolean;
};

/** What `petri run .` leaves among the files that it ran. It must not change the next run's snapshot. */
export function isSavedResult(folder: string): boolean {
  if (basename(folder).startsWith('.petri-partial-')) return true;
  // A run that was cut off has no report yet.
  return ['result.json', 'comparison.json']
    .map((name) => join(folder, name))
    .some((file) => statOf(file)?.isFile() && (statOf(join(folder, 'report.html')) || isRecordOfRun(file)));
}

function isRecordOfRun(file: string): boolean {
  try {
    const { formatVersion, uid } = JSON.parse(readFileSync(file, 'utf8')) as Record<string, unknown>;
    return formatVersion !== undefined && uid !== undefined;
  } catch {
    return false;
  }
}

/** Whether a file is Git's own, or a link to one. Git's files hold remotes' credentials and every deleted secret. */
export function isInGitFolder(path: string): boolean {
  return realpathSync.native(path).split(sep).includes('.git');
}

/** Refuses a link that leads nowhere, unless `skip` leaves it out. */
export function walk(root: string, { hidden = true, skip = () => false }: WalkOptions = {}): Walked[] {
  const found: Walked[] = [];
  function visit(folder: string, prefix: string, trail: string[]): void {
    const real = realpathSync.native(folder);
    if (trail.includes(real) || isSavedResult(folder)) return;
    const { files, folders, brokenLinks } = listFolder(folder, { hidden });
    const kept = (paths: string[], kind: Walked['kind']): Walked[] =>
      paths
        .filter((path) => kind === 'broken link' || !isInGitFolder(path))
        .map((path) => ({ path, name: prefix + basename(path), kind }))
        .filter((entry) => !skip(entry));
    // Emacs marks a file that it is editing with a link to nowhere, named `.#FILE`.
    const links = brokenLinks.filter((link) => !basename(link).startsWith('.#'));
    refuseBrokenLinks(kept(links, 'broken link').map(({ path }) => path));
    for (const file of kept(files, 'file')) found.push(file);
    if (found.length > maxSourceFiles)
      throw new ManifestError({ file: root }, `a source folder may have at most ${maxSourceFiles} files`);
    for (const { path, name } of kept(folders, 'folder')) visit(path, `${name}/`, [...trail, real]);
  }
  visit(root, '', []);
  return found;
}
