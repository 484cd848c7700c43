// A Component from the user's files, with its local folders gathered into one snapshot.
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { ComponentSpec, Source } from '../../api/component.ts';
import { secretParametersOf } from '../../api/masking/secret-files.ts';
import { type Params, valuesOf } from '../../delivery/parameters.ts';
import { refOf, withImpliedRef } from '../../delivery/sources.ts';
import { type Diagnostic, diagnosticOf } from '../../system/diagnostics.ts';
import type { ComponentCharts } from '../charts/chart-parameters.ts';
import { nullDefaults } from '../charts/null-parameters.ts';
import { type Entry, placed } from '../objects.ts';
import type { NamedCommit } from './git.ts';
import { type BuiltImages, type ImageBuild, imageBuildsOf } from './image-builds.ts';
import { withBuiltImages } from './image-replacement.ts';
import type { Kustomize } from './kustomize-build.ts';
import { type LocalSource, readLocalSource, type SourceContext } from './local-source.ts';
import { type CommittedSource, isOwnRepository, pathIn, readFolderAt, readOwnRevision } from './own-repository.ts';
import { type SnapshotFile, withFiles } from './snapshot-files.ts';

/** Commits all that is in a folder to a repository that Argo CD can read. The folder is gone afterwards. */
export type Snapshot = (folder: string) => Promise<{ repoURL: string; revision: string }>;

export type LocalComponent = {
  entry: Entry;
  /** Local folders have `pendingRepository` for a repoURL, and a digest of the files for a revision. */
  spec: ComponentSpec;
  files: Map<string, SnapshotFile>;
  /** The user's files that the snapshot is made of. */
  origins: string[];
  /** The lines of those files that name a `petri.local` image. */
  imageLines: string;
  /** One for each of `spec.images`. */
  builds: ImageBuild[];
  /** What its sources with `repoURL: .` resolved to. */
  commits: { targetRevision: string; commit: string }[];
  diagnostics: Diagnostic[];
  /** Present if a local source is a chart. */
  charts?: ComponentCharts;
  /** Whether the files depend on the values of the parameters, so that each run has to read them again. */
  dependsOnValues?: boolean;
  /** What is wrong with one use, where only a build with its values can tell. */
  check?: (given: Params) => Promise<Diagnostic[]>;
};

export const pendingRepository = 'snapshot://local';

/** Stands for an image until it is built. */
export function pendingImage(index: number): string {
  return `pending.petri.local/image-${index + 1}@sha256:${'0'.repeat(64)}`;
}

function isLocal({ repoURL }: Source): boolean {
  return repoURL === pendingRepository;
}

/** Stands in for a Component whose own errors are reported. It takes any parameter, so that no others follow from them. */
function permissive(name: string): ComponentSpec {
  return { type: 'app', sources: [{ repoURL: pendingRepository, path: name, helm: {} }] };
}

type Read = { locals: Map<number, CommittedSource>; builds: ImageBuild[]; errors: Diagnostic[] };

/** `revision` takes the place of the working tree, and of `HEAD`. */
function readSource(source: Source, context: SourceContext, revision?: NamedCommit): Promise<CommittedSource> {
  if (!isOwnRepository(source))
    return revision ? readFolderAt(source, context, revision) : readLocalSource(source, context);
  const followsHead = (source.targetRevision ?? 'HEAD') === 'HEAD';
  return readOwnRevision(revision && followsHead ? { ...source, targetRevision: revision.commit } : source, context);
}

/** Reads the sources that are on this machine, by their positions, and finds what the images are built from. */
async function readFiles(
  entry: Entry,
  spec: ComponentSpec,
  uses: Params[],
  kustomize?: Kustomize,
  revision?: NamedCommit,
): Promise<Read> {
  const sources = withImpliedRef(spec.sources);
  const valuesFiles = sources.flatMap(({ helm }) => helm?.valuesFiles ?? []);
  const defaults = (spec.parameters ?? []).flatMap((parameter) => parameter.default ?? []);
  const values = [...new Set([...defaults, ...uses.flatMap((use) => Object.values(use))])];
  const read: Read = { locals: new Map(), builds: [], errors: [] };
  for (const [index, source] of sources.entries()) {
    // A source that is neither remote nor a well-formed folder is left for the Component's checks to explain.
    const isFolder = source.repoURL === undefined && source.path && !source.targetRevision;
    if (source.chart || !(isFolder || isOwnRepository(source))) continue;
    const context: SourceContext = {
      folder: entry.folder,
      parameters: spec.parameters ?? [],
      values,
      lent: valuesFiles.filter((file) => source.ref && refOf(file) === source.ref).map(withoutRef),
      locate: (path) => entry.document.locate(['spec', 'sources', index, ...path]),
      kustomize,
    };
    await readSource(source, context, revision).then(
      (local) => read.locals.set(index, local),
      (error: unknown) => read.errors.push(diagnosticOf(error)),
    );
  }
  try {
    const ofSources = [...read.locals.values()].find(({ commit }) => commit)?.commit;
    const isInRepository = revision && pathIn(revision, entry.folder) !== undefined;
    read.builds = imageBuildsOf(entry, spec.images ?? [], ofSources ?? (isInRepository ? revision : undefined));
  } catch (error) {
    if (read.errors.length === 0) read.errors.push(diagnosticOf(error));
  }
  return read;
}

/** `uses` are the parameters that a run gives the Component. With `revision`, its folders and images are that one's. */
export async function readComponent(
  entry: Entry,
  kustomize?: Kustomize,
  uses: Params[] = [],
  revision?: NamedCommit,
): Promise<LocalComponent> {
  const empty = { entry, files: new Map(), origins: [], imageLines: '', builds: [], commits: [] };
  if (entry.manifest?.kind !== 'Component') return { ...empty, spec: permissive(entry.name), diagnostics: [] };
  const images = entry.manifest.spec.images?.map((image, index) => ({ ...image, built: pendingImage(index) }));
  const spec = { ...entry.manifest.spec, ...(images && { images }) };
  const sources = withImpliedRef(spec.sources);
  const { locals, builds, errors } = await readFiles(entry, spec, uses, kustomize, revision);
  if (errors.length) return { ...empty, spec: permissive(entry.name), diagnostics: errors };
  const nullsIn = (each: ComponentSpec): Diagnostic[] =>
    nullDefaults(each, entry).map((problem) => placed(entry.document, problem));
  if (!locals.size) return { ...empty, spec, builds, diagnostics: nullsIn(spec) };

  const files = new Map<string, SnapshotFile>();
  for (const [index, local] of locals)
    for (const [path, file] of local.files) files.set(`${sourceFolder(index)}/${path}`, file);
  const origins = [...locals.values()].flatMap((local) => local.origins);
  const secretParameters = [...new Set([...(spec.secretParameters ?? []), ...secretParametersOf(files)])].slice(0, 500);
  const relocated = {
    ...spec,
    ...(secretParameters.length > 0 && { secretParameters }),
    sources: relocate(sources, locals, digestOf(files)),
  };
  return {
    entry,
    spec: relocated,
    files,
    origins,
    imageLines: [...locals.values()].map((local) => local.imageLines).join('\n'),
    builds,
    commits: [...locals.values()].flatMap(({ commit }) =>
      commit ? { targetRevision: commit.name, commit: commit.commit } : [],
    ),
    diagnostics: [...nullsIn(relocated), ...[...locals.values()].flatMap(({ warnings }) => warnings)],
    charts: await chartsOf(relocated, files),
    dependsOnValues: [...locals.values()].some((local) => local.dependsOnValues),
    async check(given) {
      const checks = [...locals.values()].map(
        async ({ check }) => check?.(valuesOf(spec, given)).catch((error: unknown) => [diagnosticOf(error)]) ?? [],
      );
      return (await Promise.all(checks)).flat();
    },
  };
}

async function chartsOf(spec: ComponentSpec, files: Map<string, SnapshotFile>): Promise<ComponentCharts | undefined> {
  if (!spec.sources.some((source) => source.helm && isLocal(source))) return undefined;
  const { ComponentCharts: Charts } = await import('../charts/chart-parameters.ts');
  return Charts.of(spec, new Map([...files].map(([path, { content }]) => [path, content])), isLocal);
}

function withoutRef(valuesFile: string): string {
  return valuesFile.slice(valuesFile.indexOf('/') + 1);
}

/** One commit holds all of a Component's folders, since Argo CD lends files only within one revision of a repository. */
function sourceFolder(index: number): string {
  return `source-${index + 1}`;
}

function relocate(sources: Source[], locals: Map<number, LocalSource>, targetRevision: string): Source[] {
  const lenders = new Map(
    [...locals].map(([index, { source, home }]) => [source.ref, posix.join(sourceFolder(index), home)]),
  );
  const moved = (file: string): string => {
    const ref = refOf(file);
    const home = ref && lenders.get(ref);
    return home ? `$${ref}/${posix.join(home, withoutRef(file))}` : file;
  };
  return sources.map((original, index) => {
    const local = locals.get(index)?.source;
    const source = local
      ? {
          ...local,
          repoURL: pendingRepository,
          targetRevision,
          path: local.path && posix.join(sourceFolder(index), local.path),
        }
      : original;
    const valuesFiles = source.helm?.valuesFiles?.map(moved);
    return valuesFiles ? { ...source, helm: { ...source.helm, valuesFiles } } : source;
  });
}

function digestOf(files: Map<string, SnapshotFile>): string {
  const hash = createHash('sha256');
  for (const [path, { content }] of files) hash.update(`${path}\0${Buffer.byteLength(content)}\0`).update(content);
  return hash.digest('hex').slice(0, 12);
}

/** The spec and the files, with the images in place. Without `built`, each image is its `pendingImage`. */
export function withImages(
  { spec, files, builds }: LocalComponent,
  built: BuiltImages = new Map(),
): Pick<LocalComponent, 'spec' | 'files'> {
  const images = builds.map((build, index) => ({ ...build.image, built: built.get(build) ?? pendingImage(index) }));
  return withBuiltImages({ ...spec, ...(images.length > 0 && { images }) }, files, isLocal);
}

/** The spec as a hub can use it. */
export async function publish(
  component: LocalComponent,
  snapshot: Snapshot,
  built?: BuiltImages,
): Promise<ComponentSpec> {
  const { spec, files } = withImages(component, built);
  if (!files.size) return spec;
  const { repoURL, revision } = await withFiles(files, snapshot);
  const sources = spec.sources.map((source) =>
    isLocal(source) ? { ...source, repoURL, targetRevision: revision } : source,
  );
  return { ...spec, sources };
}
