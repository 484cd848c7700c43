// The two ways to read a PATH: for the one thing in it to run, and to check all that is in it.
import { dependencyProblems } from '../api/experiment/target.ts';
import type { Problem } from '../api/problems.ts';
import type { RunManifest } from '../api/run-manifest.ts';
import { componentProblems } from '../delivery/component-checks.ts';
import { type Diagnostic, formatPlace, hasErrors, inOrder } from '../system/diagnostics.ts';
import { ManifestCache } from './cache.ts';
import { isFolder } from './files.ts';
import { duplicatesIn, type Gathered, SearchPath } from './gather.ts';
import { foldersToCheck, type Input, type Stdin, withInput } from './input.ts';
import type { Kustomize } from './local/kustomize-build.ts';
import { type Entry, isRun, isRunKind, placed } from './objects.ts';
import { locate, type Overrides, type Project, projectOf, type ValidationContext } from './run.ts';

export type LoadOptions = Overrides & { stdin?: Stdin; kustomize?: Kustomize };

/** There is a `run` only if no diagnostic is an error. */
export type Loaded = { run?: Project; diagnostics: Diagnostic[] };

export async function loadProject(path: string, options: LoadOptions = {}): Promise<Loaded> {
  const { run, diagnostics } = await withInput(path, options.stdin, (input) => loadInput(input, options));
  return { run, diagnostics: inOrder(diagnostics) };
}

async function loadInput(input: Input, options: LoadOptions): Promise<Loaded> {
  const runs = input.entries.filter(isRunKind);
  const [entry, another] = runs;
  const diagnostics = [...input.diagnostics, ...runs.flatMap((each) => each.diagnostics)];
  if (!entry && !hasErrors(diagnostics)) diagnostics.push(nothingFound(input, 'Experiment or Comparison'));
  if (entry && another) {
    const first = `${entry.kind} "${entry.name}" at ${formatPlace(entry.document.locate([]))}`;
    const message = `only one thing can run at a time, and there is also ${first}. Name the file of the one to run.`;
    diagnostics.push(placed(another.document, { path: [], message }));
  }
  if (!entry || another || !isRun(entry.manifest)) return { diagnostics };

  const run = await projectOf(
    entry,
    entry.manifest,
    new SearchPath(input, new ManifestCache(), options.kustomize),
    options,
  );
  const all = [...diagnostics, ...run.diagnostics];
  if (hasErrors(all)) return { diagnostics: all };
  const diagnose = async (hub: ValidationContext): Promise<Diagnostic[]> =>
    (await run.diagnose(hub)).map((each) => ({ ...each, file: input.shown?.(each.file) ?? each.file }));
  return { run: { ...run, diagnose }, diagnostics: [...all, ...unused(input, [run.gathered])] };
}

export type CheckOptions = LoadOptions & {
  /** Absent to check each file by itself, following no reference. */
  hubFor?: (namespace: string) => Promise<ValidationContext>;
  /** What only rendering the sources shows. */
  inspect?: (run: Project) => Promise<Diagnostic[]>;
  /** What the hub's policy would refuse. Each is a warning, since the manifest may be meant for another hub. */
  denied?: (manifest: RunManifest, hub: ValidationContext) => Promise<Problem[]>;
};

export type Checked = { objects: { kind: string; name: string; file: string }[]; diagnostics: Diagnostic[] };

export async function checkPaths(paths: string[], options: CheckOptions): Promise<Checked> {
  const cache = new ManifestCache();
  const results: Partial<Checked>[] = [];
  for (const path of paths.flatMap(foldersToCheck)) {
    const result = await withInput(path, options.stdin, async (input) => ({
      objects: input.entries.map(({ kind, name, document }) => {
        const { file } = document.locate([]);
        return { kind, name, file: input.shown?.(file) ?? file };
      }),
      diagnostics: await checkInput(input, cache, options),
    }));
    results.push(result);
  }
  return {
    objects: results.flatMap(({ objects = [] }) => objects),
    diagnostics: inOrder(results.flatMap(({ diagnostics = [] }) => diagnostics)),
  };
}

async function checkInput(input: Input, cache: ManifestCache, options: CheckOptions): Promise<Diagnostic[]> {
  // A ConfigMap is checked when a workflow uses it. Any other may be a Component's, with placeholders in it.
  const own = input.entries.filter(({ kind }) => kind !== 'ConfigMap');
  const found = [input.diagnostics, ...own.map((entry) => entry.diagnostics)];
  if (!own.length && !hasErrors(input.diagnostics)) found.push([nothingFound(input, "manifest of Petri's")]);
  if (!options.hubFor) return [...found.flat(), ...input.entries.flatMap(dependencyDiagnostics)];

  const searchPath = new SearchPath(input, cache, options.kustomize);
  const gathered: Pick<Gathered, 'components' | 'entries'>[] = [];
  found.push(duplicatesIn(own.filter((entry) => !isRunKind(entry))));
  for (const entry of input.entries) {
    if (isRun(entry.manifest)) {
      const run = await projectOf(entry, entry.manifest, searchPath, options);
      const hub = await options.hubFor(run.manifest.metadata.namespace ?? '');
      const own = [...run.diagnostics, ...(await run.diagnose(hub))];
      if (!hasErrors(own)) own.push(...((await options.inspect?.(run)) ?? []));
      const denied = hasErrors([...own, ...entry.diagnostics])
        ? []
        : ((await options.denied?.(run.manifest, hub)) ?? []);
      found.push(
        own,
        denied.flatMap((problem) => locate({ ...problem, warning: true }, entry)),
      );
      gathered.push(run.gathered);
    } else if (entry.kind === 'Component') {
      const component = await searchPath.component(entry);
      const problems = componentProblems(entry.name, component.spec);
      found.push(
        component.diagnostics,
        problems.flatMap((problem) => locate(problem, entry)),
      );
      gathered.push({ components: [component], entries: [] });
    }
  }
  if (input.entries.some(isRunKind) && !hasErrors(found.flat())) found.push(unused(input, gathered));
  return found.flat();
}

/** These refer to nothing outside the file, and the API server refuses them too. */
function dependencyDiagnostics(entry: Entry): Diagnostic[] {
  if (entry.manifest?.kind !== 'Experiment') return [];
  return dependencyProblems(entry.manifest.spec.targets).flatMap((problem) => locate(problem, entry));
}

function nothingFound({ path, entries, others, strays }: Input, what: string): Diagnostic {
  const kinds = [...new Set([...entries, ...others].map(({ kind }) => kind))].slice(0, 5).join(', ');
  const [stray] = strays;
  if (stray && !kinds && stray.locate([]).file === path)
    return { ...stray.locate([]), message: 'this is not a manifest: it must be a map with apiVersion and kind' };
  return { file: path, message: `there is no ${what} here${kinds && `, only ${kinds}`}. "petri init" writes one.` };
}

/** Objects that someone might expect to be applied, since they lie beside the manifest. */
function unused({ others, entries }: Input, gathered: Pick<Gathered, 'components' | 'entries'>[]): Diagnostic[] {
  const components = new Set(gathered.flatMap((each) => each.components));
  const deployed = new Set([...components].flatMap(({ origins }) => origins));
  const used = new Set(gathered.flatMap((each) => each.entries));
  const configMaps = entries.filter((entry) => entry.kind === 'ConfigMap' && !used.has(entry));
  return [...others.filter(({ kind }) => !['Kustomization', 'OperatorConfig'].includes(kind)), ...configMaps]
    .filter(({ document }) => !deployed.has(document.locate([]).file))
    .map(({ kind, document }) => {
      const why = kind === 'ConfigMap' ? 'no template names it' : "put it in a Component's folder to deploy it";
      return placed(document, { path: ['kind'], message: `this ${kind} is not used: ${why}`, warning: true });
    });
}

/** The files of every Component, template, ConfigMap and k6 test that a run uses. */
export function filesOf({ gathered, k6Files }: Project): string[] {
  return [
    ...gathered.entries.map(({ document }) => document.locate([]).file),
    ...gathered.components.flatMap(({ origins }) => origins),
    ...k6Files,
  ];
}

/** The same for all the runs at PATH. */
export async function filesUsedBy(path: string): Promise<string[]> {
  const { files = [] } = await withInput(path, undefined, async (input) => {
    const searchPath = new SearchPath(input, new ManifestCache());
    const used: string[] = [];
    for (const entry of input.entries) {
      if (!isRun(entry.manifest)) continue;
      used.push(...filesOf(await projectOf(entry, entry.manifest, searchPath, {})));
    }
    return { files: used.filter((file) => !isFolder(file)), diagnostics: [] };
  });
  return [...new Set(files)];
}
