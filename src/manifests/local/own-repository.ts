// A source with `repoURL: .`, which is a revision of the repository that its Component lies in.
import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Source } from '../../api/component.ts';
import { placeholderStart } from '../../delivery/placeholders.ts';
import { ManifestError } from '../../system/diagnostics.ts';
import { isFolder } from '../files.ts';
import { type Commit, resolveCommit, withCheckout } from './git.ts';
import { type LocalSource, readLocalSource, type SourceContext } from './local-source.ts';

export function isOwnRepository({ repoURL = '' }: Source): boolean {
  return /^\.\.?(\/|$)/.test(repoURL);
}

/** As in any Git source, `path` starts at the top of the repository. */
export async function readOwnRevision(
  { repoURL = '.', targetRevision = 'HEAD', ...source }: Source,
  context: SourceContext,
): Promise<LocalSource & { commit: Commit }> {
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
    const shown = (file: string): string => file.replace(`${folder}/`, () => `${targetRevision}:`);
    const local = await readLocalSource({ ...source, path }, { ...context, folder }).catch((error: unknown) => {
      if (!(error instanceof ManifestError)) throw error;
      throw new ManifestError({ ...error.diagnostic, file: shown(error.diagnostic.file) }, error.diagnostic.message);
    });
    const warnings = local.warnings.map((each) => ({ ...each, file: shown(each.file) }));
    const lendsOnly = source.path === undefined;
    return { ...local, ...(lendsOnly && { source: { ref: source.ref } }), origins: [], warnings, commit };
  });
}
