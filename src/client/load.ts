import type { Context } from '../cli/context.ts';
import { painter, printable } from '../cli/output/terminal.ts';
import type { Kustomize } from '../manifests/local/local-source.ts';
import { loadProject } from '../manifests/project.ts';
import type { Hub, Overrides, Run } from '../manifests/run.ts';
import { type Diagnostic, formatDiagnostic, hasErrors, inOrder, Refusal } from '../system/diagnostics.ts';
import { InputError } from '../system/errors.ts';

export type Project = Pick<Run, 'manifest' | 'images' | 'prepare'> & {
  hubImages?: string[];
  /** Follows every reference. Prints warnings, and throws an InputError with every problem. */
  check(hub: Hub): Promise<void>;
};

/** Prints warnings, and throws an InputError with every problem that shows without a hub. */
export async function loadForRun(context: Context, path: string, options: Overrides): Promise<Project> {
  const { cluster, namespace, trials } = options;
  const kustomize = kustomizeFor(context, { install: true });
  const { run, diagnostics } = await loadProject(path, {
    cluster,
    namespace,
    trials,
    stdin: () => context.stdin,
    kustomize,
  });
  const shown = new Set<string>();
  const paint = painter(context.stderr, context.env);
  const refusal = (found: Diagnostic[]): InputError =>
    new InputError(found.flatMap((each) => (each.warning ? [] : formatDiagnostic(each))).join('\n'));

  function warn(found: Diagnostic[]): void {
    for (const line of found.filter(({ warning }) => warning).map(formatDiagnostic)) {
      if (!shown.has(line)) context.stderr.write(`${paint('yellow', printable(line))}\n`);
      shown.add(line);
    }
  }

  warn(diagnostics);
  if (!run) throw refusal(diagnostics);
  return {
    manifest: run.manifest,
    images: run.images,
    hubImages: run.hubImages,
    prepare: (snapshot) => run.prepare(snapshot),
    async check(hub) {
      const found = inOrder(await run.diagnose(hub));
      warn(found);
      if (hasErrors(found)) throw refusal(found);
    },
  };
}

/** The lab's own Kustomize if it is installed, so that a snapshot is the same everywhere; else the user's. */
export function kustomizeFor(context: Context, { install }: { install: boolean }): Kustomize {
  return async (folder, { needed, usesHelm }) => {
    const [{ labSettings }, { ensureServerTools, pendingInstalls }, programs] = await Promise.all([
      import('../local-hub/settings.ts'),
      import('../local-hub/tools/toolbox.ts'),
      import('../system/programs.ts'),
    ]);
    const settings = labSettings(context.env);
    const find = (name: string): string | undefined => programs.findProgram(name, programs.systemFolders(context.env));
    const isInstalled = !pendingInstalls(settings).some((name) => name.includes('conda'));
    const [ownKustomize, ownHelm] = isInstalled ? [] : [find('kustomize') ?? find('kubectl'), find('helm')];
    const hasOwn = ownKustomize && (ownHelm || !usesHelm);
    if (!hasOwn && !isInstalled && !(install && needed)) return undefined;
    const progress = (text: string): void => void context.stderr.write(`${printable(text)}\n`);
    const tools = hasOwn ? undefined : await ensureServerTools(settings, progress);
    const [program = '', helm = ''] = tools ? [tools.path('kustomize'), tools.path('helm')] : [ownKustomize, ownHelm];
    const withHelm = usesHelm ? ['--enable-helm', '--helm-command', helm] : [];
    const args = [program.endsWith('kubectl') ? 'kustomize' : 'build', ...withHelm, folder];
    return programs.runProgram(program, args, { env: context.env }).catch((error: unknown) => {
      if (!(error instanceof programs.ProgramFailed)) throw error;
      throw new Refusal({ file: folder }, `Kustomize cannot build this: ${error.output.trim()}`);
    });
  };
}
