// Helm and Kustomize, for rendering a user's sources on this machine.
import { labSettings } from '../local-hub/settings.ts';
import type { Kustomize } from '../manifests/local/kustomize-build.ts';
import { ManifestError } from '../system/diagnostics.ts';
import { execute, ProgramFailed } from '../system/process.ts';
import type { Session } from './session.ts';

/** `kustomize` is a command, to which a folder is added. */
export type RenderPrograms = { helm: string; kustomize: string[] };

/**
 * The lab's own programs if they are installed, so that a snapshot is the same everywhere; else the user's. Undefined
 * if there are none, and `install` is false.
 */
export async function renderPrograms(
  session: Pick<Session, 'env' | 'notify'>,
  { install, usesHelm }: { install: boolean; usesHelm: boolean },
): Promise<RenderPrograms | undefined> {
  const [{ ensureServerTools, pendingInstalls }, programs] = await Promise.all([
    import('../local-hub/tools/toolbox.ts'),
    import('../system/programs.ts'),
  ]);
  const settings = labSettings(session.env);
  const find = (name: string): string | undefined => programs.findProgram(name, programs.systemFolders(session.env));
  const isInstalled = !pendingInstalls(settings).some((name) => name.includes('conda'));
  const [ownKustomize, ownHelm] = isInstalled ? [] : [find('kustomize') ?? find('kubectl'), find('helm')];
  const hasOwn = ownKustomize && (ownHelm || !usesHelm);
  if (!hasOwn && !isInstalled && !install) return undefined;
  const tools = hasOwn ? undefined : await ensureServerTools(settings, session.notify);
  const [program = '', helm = ''] = tools ? [tools.path('kustomize'), tools.path('helm')] : [ownKustomize, ownHelm];
  const withHelm = usesHelm ? ['--enable-helm', '--helm-command', helm] : [];
  return { helm, kustomize: [program, program.endsWith('kubectl') ? 'kustomize' : 'build', ...withHelm] };
}

export function kustomizeFor(session: Pick<Session, 'env' | 'notify'>, { install }: { install: boolean }): Kustomize {
  return async (folder, { needed, usesHelm }) => {
    const programs = await renderPrograms(session, { install: install && needed, usesHelm });
    if (!programs) return undefined;
    return execute([...programs.kustomize, folder], { env: session.env }).catch((error: unknown) => {
      if (!(error instanceof ProgramFailed)) throw error;
      throw new ManifestError({ file: folder }, `Kustomize cannot build this: ${error.output.trim()}`);
    });
  };
}
