// Reads what `run`, `deploy` and `plan` are given: manifests, or the folder of an earlier result.
import type { Revision } from '../api/revision.ts';
import { type RunManifest, runSpecOf } from '../api/run-manifest.ts';
import { chooseHub } from '../local-hub/choice.ts';
import { workingRevision } from '../manifests/local/git.ts';
import type { ImageBuild } from '../manifests/local/image-builds.ts';
import { filesOf, loadProject } from '../manifests/project.ts';
import { type Overrides, type Project, type ValidationContext, withOverrides } from '../manifests/run.ts';
import { type Diagnostic, formatDiagnostic, hasErrors, inOrder, inputErrorOf } from '../system/diagnostics.ts';
import { InputError } from '../system/errors.ts';
import { unknownFaultSubjects } from './fault-subjects.ts';
import { unusedImages } from './images/unused-images.ts';
import { kustomizeFor } from './render-programs.ts';
import { isResultFolder } from './results/saved-result.ts';
import { isRemote, type Session, settingsFor } from './session.ts';

export type LoadedProject = Pick<Project, 'manifest' | 'images' | 'prepare'> & {
  /** As the user gave it. */
  path: string;
  hubImages?: string[];
  builds: ImageBuild[];
  /** The state of the repository that the files were read from. */
  revision?: Revision;
  /** The user's files that the run is made of, without those of build contexts. */
  files: string[];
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
    manifest,
    images,
    hubImages,
    builds,
    revision: sources.length > 0 ? { ...revision, sources } : revision,
    files: filesOf(project),
    warnings: diagnostics,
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

export async function loadRunnable(session: Session, path: string, overrides: Overrides): Promise<LoadedProject> {
  const project = await (isResultFolder(path) ? loadResult : loadManifests)(session, path, overrides);
  if (overrides.trials && runSpecOf(project.manifest).kind !== 'Comparison')
    throw new InputError('--trials is for a Comparison.');
  return project;
}
