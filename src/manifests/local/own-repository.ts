// Sources that are read from a revision of the repository that their Component lies in.
import { cpSync, existsSync, mkdirSync, realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import type { Source } from '../../api/component.ts';
import { placeholderStart } from '../../delivery/placeholders.ts';
import { ManifestError } from '../../system/diagnostics.ts';
import { isFolder } from '../files.ts';
import { type Commit, type NamedCommit, resolveCommit, withCheckout } from './git.ts';
import { type LocalSource, readLocalSource, type SourceContext } from './local-source.ts';

export type CommittedSource = LocalSource & { commit?: NamedCommit };

export function isOwnRepository({ repoURL = '' }: Source): boolean {
  return /^\.\.?(\/|$)/.test(repoURL);
}

/** For `repoURL: .`. As in any Git source, `path` starts at the top of the repository. */
export async function readOwnRevision(
  { repoURL = '.', targetRevision = 'HEAD', ...source }: Source,
  context: SourceContext,
): Promise<CommittedSource> {
  const refuse = (field: string, message: string): never => {
    throw new ManifestError(context.locate([field]), message);
  };
  if (targetRevision.includes(placeholderStart))
    refuse('targetRevision', 'a parameter cannot choose a revision of this repository. Give each revision a Component');
  const repository = resolve(context.folder, repoURL);
  if (!isFolder(repository)) refuse('repoURL', `there is no folder "${repoURL}" beside this file`);
  const commit = await resolveCommit(realpathSync(repository), targetRevision);
  if ('problem' in commit) return refuse('targetRevision', commit.problem);

  return withCheckout(commit, async (folder) => {
    const { path = '.' } = source;
    if (!path.includes(placeholderStart) && !isFolder(resolve(folder, path)))
      refuse('path', `${targetRevision} has no folder "${path}". The path starts at the top of the repository`);
    const local = await readCheckedOut({ ...source, path }, { ...context, folder }, folder, {
      ...commit,
      name: targetRevision,
    });
    const lendsOnly = source.path === undefined;
    return { ...local, ...(lendsOnly && { source: { ref: source.ref } }) };
  });
}

/** The path within the repository, or undefined outside it. */
export function pathIn({ root }: Commit, folder: string, ...parts: string[]): string | undefined {
  const path = relative(root, resolve(realpathSync(folder), ...parts));
  return /^\.\.(\/|$)/.test(path) ? undefined : path;
}

/** A local folder as a revision has it. What was added for the test since then comes from the working tree. */
export async function readFolderAt(
  source: Source,
  context: SourceContext,
  commit: NamedCommit,
): Promise<CommittedSource> {
  const { path = '.' } = source;
  const fixed = path.includes(placeholderStart)
    ? path.slice(0, path.indexOf(placeholderStart)).replace(/[^/]*$/, '')
    : path;
  const [home, inside] = [pathIn(commit, context.folder), pathIn(commit, context.folder, fixed)];
  if (home === undefined || inside === undefined) return readLocalSource(source, context);
  return withCheckout(commit, async (root) => {
    if (!isFolder(join(root, inside))) {
      const local = await readLocalSource(source, context);
      const message = `${commit.name} has no folder "${inside}", so both sides get the working tree's`;
      return { ...local, warnings: [...local.warnings, { ...context.locate(['path']), message, warning: true }] };
    }
    for (const file of [...(source.helm?.valuesFiles ?? []), ...context.lent]) {
      const own = pathIn(commit, context.folder, fixed, file);
      if (own && existsSync(join(commit.root, own))) cpSync(join(commit.root, own), join(root, own), { force: false });
    }
    mkdirSync(join(root, home), { recursive: true });
    return readCheckedOut(source, { ...context, folder: join(root, home) }, root, commit);
  });
}

/** Messages name a file as Git does: `main:chart/values.yaml`. */
async function readCheckedOut(
  source: Source,
  context: SourceContext,
  root: string,
  commit: NamedCommit,
): Promise<CommittedSource> {
  const shown = (file: string): string => file.replace(`${root}/`, () => `${commit.name}:`);
  const local = await readLocalSource(source, context).catch((error: unknown) => {
    if (!(error instanceof ManifestError)) throw error;
    throw new ManifestError({ ...error.diagnostic, file: shown(error.diagnostic.file) }, error.diagnostic.message);
  });
  const warnings = local.warnings.map((each) => ({ ...each, file: shown(each.file) }));
  return { ...local, origins: [], warnings, commit };
}
