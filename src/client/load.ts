// Reads what `run`, `deploy` and `plan` are given: manifests, or the folder of an earlier result.
import { type RunManifest, runSpecOf } from '../api/run-manifest.ts';
import { chooseHub } from '../local-hub/choice.ts';
import { workingRevision } from '../manifests/local/git.ts';
import { filesOf, loadProject } from '../manifests/project.ts';
import { type Overrides, withOverrides } from '../manifests/run.ts';
import { type Diagnostic, formatDiagnostic, hasErrors, inOrder, inputErrorOf } from '../system/diagnostics.ts';
import { InputError } from '../system/errors.ts';
import type { AgainstOptions } from './against/comparison.ts';
import { unknownFaultSubjects } from './fault-subjects.ts';
import { unusedImages } from './images/unused-images.ts';
import type { LoadedProject } from './loaded-project.ts';
import { kustomizeFor } from './render-programs.ts';
import { isResultFolder } from './results/saved-result.ts';
import { isRemote, type Session, settingsFor } from './session.ts';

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
  const { manifest, gathered, builtInImages } = project;
  const unused =
    builtInImages.length > 0 && !isRemote(session) && chooseHub(settingsFor(session)) === 'kind' ? builtInImages : [];
  const [images = [], hubImages] = [project.images, project.hubImages].map((list) =>
    list.filter((image) => !unused.includes(image)),
  );
  const builds = gathered.components.flatMap((each) => each.builds);
  const sources = gathered.components.flatMap(({ entry, commits }) =>
    commits.map((each) => ({ component: entry.name, ...each })),
  );
  const revision = await workingRevision(project.folder, session.env);
  return {
    path,
    cluster,
    manifest,
    images,
    hubImages,
    builds,
    revision: sources.length > 0 ? { ...revision, sources } : revision,
    files: filesOf(project),
    warnings: diagnostics,
    local: { folder: project.folder, components: gathered.components },
    async prepare(snapshot, built) {
      const prepared = await project.prepare(snapshot, built);
      return { ...prepared, metadata: structuredClone(manifest.metadata) };
    },
    async check(context, caller) {
      const found = inOrder(await project.diagnose(context));
      if (!hasErrors(found) && builds.length > 0)
        found.push(...(await unusedImages(caller, project, { install: true })));
      if (!hasErrors(found)) found.push(...(await unknownFaultSubjects(caller, project, { install: true })));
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
    builds: [],
    revision: rerun.revision,
    files: [],
    warnings: [],
    // A result carries all that it names, and was checked when it first ran.
    check: async () => undefined,
    prepare: async (snapshot) => adapt(await rerun.prepare(snapshot)),
  };
}

export type LoadFlags = Overrides & AgainstOptions & { against?: string };

export async function loadRunnable(session: Session, path: string, overrides: LoadFlags): Promise<LoadedProject> {
  if (overrides.against !== undefined) {
    if (isResultFolder(path))
      throw new InputError(`--against takes an Experiment's manifest, and ${path} is a result folder.`);
    const { withBaseline } = await import('./against/baseline.ts');
    return withBaseline(session, await loadManifests(session, path, overrides), overrides.against, overrides);
  }
  const { metric, margin, method, timeLimit, higherIsBetter, lowerIsBetter } = overrides;
  if (metric ?? margin ?? method ?? timeLimit ?? higherIsBetter ?? lowerIsBetter)
    throw new InputError(
      'Metrics, a margin, a method and a time limit go with --against. A Comparison has them in its spec.',
    );
  const project = await (isResultFolder(path) ? loadResult : loadManifests)(session, path, overrides);
  if (overrides.trials && runSpecOf(project.manifest).kind !== 'Comparison')
    throw new InputError('--trials is for a Comparison.');
  return project;
}
