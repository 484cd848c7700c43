import { labSettings } from '../local-hub/settings.ts';
import type { Kustomize } from '../manifests/local/kustomize-build.ts';
import { ManifestError } from '../system/diagnostics.ts';
import { execute, ProgramFailed } from '../system/process.ts';
import type { Session } from './session.ts';

/** The lab's own Kustomize if it is installed, so that a snapshot is the same everywhere; else the user's. */
export function kustomizeFor(session: Pick<Session, 'env' | 'notify'>, { install }: { install: boolean }): Kustomize {
  return async (folder, { needed, usesHelm }) => {
    const [{ ensureServerTools, pendingInstalls }, programs] = await Promise.all([
      import('../local-hub/tools/toolbox.ts'),
      import('../system/programs.ts'),
    ]);
    const settings = labSettings(session.env);
    const find = (name: string): string | undefined => programs.findProgram(name, programs.systemFolders(session.env));
    const isInstalled = !pendingInstalls(settings).some((name) => name.includes('conda'));
    const [ownKustomize, ownHelm] = isInstalled ? [] : [find('kustomize') ?? find('kubectl'), find('helm')];
    const hasOwn = ownKustomize && (ownHelm || !usesHelm);
    if (!hasOwn && !isInstalled && !(install && needed)) return undefined;
    const tools = hasOwn ? undefined : await ensureServerTools(settings, session.notify);
    const [program = '', helm = ''] = tools ? [tools.path('kustomize'), tools.path('helm')] : [ownKustomize, ownHelm];
    const withHelm = usesHelm ? ['--enable-helm', '--helm-command', helm] : [];
    const args = [program.endsWith('kubectl') ? 'kustomize' : 'build', ...withHelm, folder];
    return execute([program, ...args], { env: session.env }).catch((error: unknown) => {
      if (!(error instanceof ProgramFailed)) throw error;
      throw new ManifestError({ file: folder }, `Kustomize cannot build this: ${error.output.trim()}`);
    });
  };
}
