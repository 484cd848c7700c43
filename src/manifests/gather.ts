// Finds, in the user's files, what a run's manifest names.
import { type Bundle, bundledConfigMap, type BundledTemplate } from '../api/experiment/bundle.ts';
import type { ExperimentSpec } from '../api/experiment/experiment.ts';
import { componentName } from '../api/experiment/target.ts';
import { type Diagnostic, formatPlace } from '../system/diagnostics.ts';
import { indexOf, type ManifestCache, type ManifestIndex, wordsIn } from './cache.ts';
import type { Input } from './input.ts';
import type { Kustomize } from './local/kustomize-build.ts';
import { type LocalComponent, readComponent } from './local/local-component.ts';
import { configMapsNamedIn, type Entry, type Kind, namesUnder } from './objects.ts';

export const templateKinds: Kind[] = ['WorkflowTemplate', 'ClusterWorkflowTemplate'];

export type Gathered = {
  components: LocalComponent[];
  templates: BundledTemplate[];
  configMaps: Required<Bundle>['configMaps'];
  /** Where all of those were written. */
  entries: Entry[];
  diagnostics: Diagnostic[];
};

/** The files within reach of one Input, nearest first. It reads each Component's folders once. */
export class SearchPath {
  readonly #indexes: ManifestIndex[];
  readonly #beside: ManifestIndex[];
  readonly #components = new Map<Entry, Promise<LocalComponent>>();
  readonly #kustomize?: Kustomize;

  constructor(input: Input, cache: ManifestCache, kustomize?: Kustomize) {
    this.#beside = [indexOf(input.entries), ...(input.isFolder ? [] : [cache.beside(input.folder)])];
    this.#indexes = [...this.#beside, ...cache.above(input.folder)];
    this.#kustomize = kustomize;
  }

  names(kinds: Kind[]): string[] {
    return this.#indexes.flatMap((index) => index.names(kinds));
  }

  component(entry: Entry): Promise<LocalComponent> {
    const component = this.#components.get(entry) ?? readComponent(entry, this.#kustomize);
    this.#components.set(entry, component);
    return component;
  }

  /** `specs` share one bundle: they are an Experiment, or the variants of a Comparison. */
  async gather(specs: ExperimentSpec[]): Promise<Gathered> {
    const found: Gathered = { components: [], templates: [], configMaps: [], entries: [], diagnostics: [] };
    const { components = [], workflowTemplates = [], configMaps = [] } = specs[0]?.bundle ?? {};
    const lacking = (names: Iterable<string>, bundled: { name: string }[]): string[] =>
      [...new Set(names)].filter((name) => !bundled.some((each) => each.name === name));

    const refs = specs.flatMap(({ targets }) => targets.flatMap((target) => target.components ?? []));
    for (const name of lacking(refs.map(componentName), components))
      for (const entry of this.#take(found, ['Component'], name)) {
        const uses = refs.filter((ref) => componentName(ref) === name).map(({ params = {} }) => params);
        const shared = await this.component(entry);
        const component = shared.dependsOnValues ? await readComponent(entry, this.#kustomize, uses) : shared;
        found.components.push({ ...component, spec: component.charts?.typedFor(uses) ?? component.spec });
        for (const use of new Map(uses.map((each) => [JSON.stringify(each), each])).values())
          found.diagnostics.push(...((await component.check?.(use)) ?? []));
        found.diagnostics.push(...component.diagnostics);
      }

    const wanted = new Set([
      ...specs.flatMap(({ workflow }) => workflow?.template ?? []),
      ...templateRefs(workflowTemplates),
    ]);
    for (const name of wanted)
      for (const { manifest, kind } of lacking([name], workflowTemplates).flatMap(() =>
        this.#take(found, templateKinds, name),
      )) {
        const spec = manifest && 'spec' in manifest ? manifest.spec : {};
        found.templates.push({ name, ...(kind === 'ClusterWorkflowTemplate' && { clusterScope: true }), spec });
        for (const next of templateRefs(spec)) wanted.add(next);
      }

    const workflows = [specs.map(({ workflow }) => workflow?.params), found.templates, workflowTemplates];
    for (const name of lacking(this.#configMapNames(workflows), configMaps))
      for (const { manifest } of this.#take(found, ['ConfigMap'], name))
        if (manifest?.kind === 'ConfigMap') found.configMaps.push(bundledConfigMap(manifest));
    return found;
  }

  /** Those that a workflow names. A name may also come from a parameter, be built from one, or be a hub template's. */
  #configMapNames(workflows: unknown): string[] {
    const names = configMapsNamedIn(workflows);
    const beside = this.#beside.flatMap((index) => index.names(['ConfigMap']));
    const words = wordsIn(JSON.stringify(workflows));
    const isBuilt = names.some((name) => name.includes('{{'));
    return [...names, ...beside.filter((name) => isBuilt || words.has(name))];
  }

  /** The nearest definition: one entry, or one of each kind. */
  #take(found: Gathered, kinds: Kind[], name: string): Entry[] {
    for (const index of this.#indexes) {
      const { entries, diagnostics } = index.find(kinds, name);
      const firsts = entries.filter((entry) => entries.find(({ kind }) => kind === entry.kind) === entry);
      found.diagnostics.push(...diagnostics, ...duplicatesIn(entries), ...firsts.flatMap((entry) => entry.diagnostics));
      found.entries.push(...firsts);
      if (firsts.length) return firsts;
    }
    return [];
  }
}

export function duplicatesIn(entries: Entry[]): Diagnostic[] {
  const firsts = new Map<string, Entry>();
  return entries.flatMap((entry) => {
    const key = `${entry.kind} "${entry.name}"`;
    const first = firsts.get(key);
    if (!first) firsts.set(key, entry);
    if (!first || !entry.name) return [];
    const [here, there] = [entry.document.locate(['metadata', 'name']), first.document.locate(['metadata', 'name'])];
    return { ...here, message: `${key} is already defined at ${formatPlace(there)}` };
  });
}

function templateRefs(data: unknown): string[] {
  return namesUnder(data, /^templateRef$/);
}
