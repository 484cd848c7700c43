// Reads what `run`, `deploy` and `plan` are given: manifests, or the folder of an earlier result.
import { type RunManifest, runSpecOf } from '../api/run-manifest.ts';
import { loadProject } from '../manifests/project.ts';
import { type Overrides, type Project, type ValidationContext, withOverrides } from '../manifests/run.ts';
import { type Diagnostic, formatDiagnostic, hasErrors, inOrder, inputErrorOf } from '../system/diagnostics.ts';
import { InputError } from '../system/errors.ts';
import { kustomizeFor } from './kustomize.ts';
import { isResultFolder } from './results/saved-result.ts';
import type { Session } from './session.ts';

export type LoadedProject = Pick<Project, 'manifest' | 'images' | 'prepare'> & {
  /** As the user gave it. */
  path: string;
  hubImages?: string[];
  warnings: Diagnostic[];
  /** Follows every reference. Reports new warnings, and throws an InputError with every error. */
  check(context: ValidationContext, session: Session): Promise<void>;
};

/** Reports warnings, and throws an InputError with every error that shows without a hub. */
export async function loadManifests(session: Session, path: string, overrides: Overrides): Promise<LoadedProject> {
  const { cluster, namespace, trials } = overrides;
  const kustomize = kustomizeFor(session, { install: true });
  const { run: project, diagnostics } = await loadProject(path, {
    cluster,
    namespace,
    trials,
    stdin: session.stdin,
    kustomize,
  });
  const reported = new Set<string>();

  function warn({ notify }: Session, found: Diagnostic[]): void {
    for (const line of found.filter(({ warning }) => warning).map(formatDiagnostic)) {
      if (!reported.has(line)) notify(line, 'warning');
      reported.add(line);
    }
  }

  warn(session, diagnostics);
  if (!project) throw inputErrorOf(diagnostics);
  const { manifest, images, hubImages } = project;
  return {
    path,
    manifest,
    images,
    hubImages,
    warnings: diagnostics,
    prepare: (snapshot) => project.prepare(snapshot),
    async check(context, caller) {
      const found = inOrder(await project.diagnose(context));
      warn(caller, found);
      if (hasErrors(found)) throw inputErrorOf(found);
    },
  };
}

/** A saved run, pinned to what it recorded. */
async function loadResult(session: Session, path: string, overrides: Overrides): Promise<LoadedProject> {
  const rerun = await (await import('./rerun/run-again.ts')).runAgain(session, path);
  for (const each of rerun.unpinned) session.notify(`Not pinned: ${each}`);
  const adapt = (saved: RunManifest): RunManifest => {
    const copy = withOverrides(saved, overrides);
    copy.metadata.namespace = overrides.namespace ?? copy.metadata.namespace;
    return copy;
  };
  return {
    path,
    manifest: adapt(rerun.manifest),
    images: rerun.images,
    warnings: [],
    // A result carries all that it names, and was checked when it first ran.
    check: async () => undefined,
    prepare: async (snapshot) => adapt(await rerun.prepare(snapshot)),
  };
}

export async function loadRunnable(session: Session, path: string, overrides: Overrides): Promise<LoadedProject> {
  const project = await (isResultFolder(path) ? loadResult : loadManifests)(session, path, overrides);
  if (overrides.trials && runSpecOf(project.manifest).kind !== 'Comparison')
    throw new InputError('--trials is for a Comparison.');
  return project;
}
