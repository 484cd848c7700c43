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
import type { Kustomize } from './kustomize-build.ts';
import { type LocalSource, readLocalSource } from './local-source.ts';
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
  diagnostics: Diagnostic[];
  /** Present if a local source is a chart. */
  charts?: ComponentCharts;
  /** Whether the files depend on the values of the parameters, so that each run has to read them again. */
  dependsOnValues?: boolean;
  /** What is wrong with one use, where only a build with its values can tell. */
  check?: (given: Params) => Promise<Diagnostic[]>;
};

export const pendingRepository = 'snapshot://local';

/** Stands in for a Component whose own errors are reported. It takes any parameter, so that no others follow from them. */
function permissive(name: string): ComponentSpec {
  return { type: 'app', sources: [{ repoURL: pendingRepository, path: name, helm: {} }] };
}

/** `uses` are the parameters that a run gives the Component. */
export async function readComponent(entry: Entry, kustomize?: Kustomize, uses: Params[] = []): Promise<LocalComponent> {
  const empty = { entry, files: new Map(), origins: [], imageLines: '' };
  if (entry.manifest?.kind !== 'Component') return { ...empty, spec: permissive(entry.name), diagnostics: [] };
  const { spec } = entry.manifest;
  const sources = withImpliedRef(spec.sources);
  const valuesFiles = sources.flatMap(({ helm }) => helm?.valuesFiles ?? []);
  const defaults = (spec.parameters ?? []).flatMap((parameter) => parameter.default ?? []);
  const values = [...new Set([...defaults, ...uses.flatMap((use) => Object.values(use))])];
  const locals = new Map<number, LocalSource>();
  const errors: Diagnostic[] = [];
  for (const [index, source] of sources.entries()) {
    // A source that is neither remote nor a well-formed folder is left for the Component's checks to explain.
    if (source.repoURL !== undefined || !source.path || source.chart || source.targetRevision) continue;
    await readLocalSource(source, {
      folder: entry.folder,
      parameters: spec.parameters ?? [],
      values,
      lent: valuesFiles.filter((file) => source.ref && refOf(file) === source.ref).map(withoutRef),
      locate: (path) => entry.document.locate(['spec', 'sources', index, ...path]),
      kustomize,
    }).then(
      (local) => locals.set(index, local),
      (error: unknown) => errors.push(diagnosticOf(error)),
    );
  }
  if (errors.length) return { ...empty, spec: permissive(entry.name), diagnostics: errors };
  const nullsIn = (each: ComponentSpec): Diagnostic[] =>
    nullDefaults(each, entry).map((problem) => placed(entry.document, problem));
  if (!locals.size) return { ...empty, spec, diagnostics: nullsIn(spec) };

  const files = new Map<string, SnapshotFile>();
  for (const [index, local] of locals)
    for (const [path, file] of local.files) files.set(`${shelf(index)}/${path}`, file);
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
  const isLocal = ({ repoURL }: Source): boolean => repoURL === pendingRepository;
  if (!spec.sources.some((source) => source.helm && isLocal(source))) return undefined;
  const { ComponentCharts: Charts } = await import('../charts/chart-parameters.ts');
  return Charts.of(spec, new Map([...files].map(([path, { content }]) => [path, content])), isLocal);
}

function withoutRef(valuesFile: string): string {
  return valuesFile.slice(valuesFile.indexOf('/') + 1);
}

/** One commit holds all of a Component's folders, since Argo CD lends files only within one revision of a repository. */
function shelf(index: number): string {
  return `source-${index + 1}`;
}

function relocate(sources: Source[], locals: Map<number, LocalSource>, targetRevision: string): Source[] {
  const lenders = new Map([...locals].map(([index, { source, home }]) => [source.ref, posix.join(shelf(index), home)]));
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
          path: local.path && posix.join(shelf(index), local.path),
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

/** The spec as a hub can use it. */
export async function publish({ spec, files }: LocalComponent, snapshot: Snapshot): Promise<ComponentSpec> {
  if (!files.size) return spec;
  const { repoURL, revision } = await withFiles(files, snapshot);
  const sources = spec.sources.map((source) =>
    source.repoURL === pendingRepository ? { ...source, repoURL, targetRevision: revision } : source,
  );
  return { ...spec, sources };
}
