// A Component's parameters, checked against its local charts. Helm itself takes any value, and ignores what it does not read.
import { posix } from 'node:path';
import type { ComponentSpec, Parameter, Source } from '../../api/component.ts';
import { didYouMean, type Path, type Problem } from '../../api/problems.ts';
import { isChart, type Params, placedNames } from '../../delivery/parameters.ts';
import { fitsType, placeholdersIn } from '../../delivery/placeholders.ts';
import { refOf } from '../../delivery/sources.ts';
import { type Chart, type ChartContents, chartsAt, dataIn } from './chart-tree.ts';
import { expectedType, stepsOf, type ValueReader, valueReaderOf } from './chart-values.ts';

/** `charts` is absent for a chart that is remote, or that cannot be read. Such a chart may read anything. */
type ChartSource = { index: number; source: Source; charts?: Chart[] };

const maxDeclared = 200;
const maxSuggestions = 20;

export class ComponentCharts {
  readonly #spec: ComponentSpec;
  readonly #snapshot: ChartContents;
  readonly #sources: ChartSource[];
  readonly #placed: Set<string>;
  readonly #readers = new Map<string, (ValueReader | undefined)[]>();

  private constructor(spec: ComponentSpec, snapshot: ChartContents, sources: ChartSource[]) {
    this.#spec = spec;
    this.#snapshot = snapshot;
    this.#sources = sources;
    this.#placed = placedNames(spec);
  }

  /** `spec` has its local sources' paths within `snapshot`, and `isLocal` says which those are. */
  static async of(
    spec: ComponentSpec,
    snapshot: ChartContents,
    isLocal: (source: Source) => boolean,
  ): Promise<ComponentCharts> {
    const sources: ChartSource[] = [];
    for (const [index, source] of spec.sources.entries()) {
      const { path = '' } = source;
      const isHere = isLocal(source) && snapshot.has(posix.join(path, 'Chart.yaml'));
      if (isChart(source)) sources.push({ index, source, charts: isHere ? await chartsAt(snapshot, path) : undefined });
    }
    return new ComponentCharts(spec, snapshot, sources);
  }

  /** Of one use of the Component. `path` leads to the entry in a target's `components`. */
  problems(component: string, given: Params, path: Path): Problem[] {
    const within = { kind: 'Component', name: component };
    const passed = [
      ...Object.keys(given).map((name) => ({ name, at: { path: [...path, 'params', name] } })),
      ...(this.#spec.parameters ?? []).flatMap(({ name, default: text }, index) =>
        text === undefined ? [] : { name, at: { within, path: ['spec', 'parameters', index, 'name'] } },
      ),
    ].filter(({ name }) => !this.#placed.has(name));
    const own = this.#sources.map(({ source, index }) => this.#setBy(source, index));
    if (!this.#sources.length || !(passed.length || own.flat().length)) return [];

    const readers = this.#readersFor(given);
    const isUnread = (steps: string[], by = readers): boolean => by.every((reader) => reader && !reader.reads(steps));
    const unread = [
      ...passed
        .filter(({ name }) => isUnread(stepsOf(name)))
        .map((each) => ({ ...each, by: `no chart of Component "${component}" reads` })),
      ...own.flatMap((settings, position) =>
        settings
          .filter(({ steps }) => isUnread(steps, [readers[position]]))
          .map(({ name, path: at }) => ({ name, at: { within, path: at }, by: 'this chart never reads' })),
      ),
    ];
    const names = readers.flatMap((reader) => reader?.names ?? []);
    return unread.map(({ name, at, by }, count) => {
      const advice = count < maxSuggestions ? didYouMean(name, names) : '';
      return { ...at, message: `${by} the value "${name}", so setting it would change nothing.${advice}` };
    });
  }

  /** A source's `helm.parameters`, and those of its inline values that take a parameter. */
  #setBy({ helm }: Source, index: number): { name: string; steps: string[]; path: Path }[] {
    const at = ['spec', 'sources', index, 'helm'];
    const parameters = (helm?.parameters ?? []).map(({ name }, position) => ({
      name,
      steps: stepsOf(name),
      path: [...at, 'parameters', position, 'name'],
    }));
    const inline = placeholdersIn(helm?.values).map(({ path }) => {
      const list = path.findIndex((step) => typeof step === 'number');
      const steps = path.slice(0, list < 0 ? undefined : list).map(String);
      return { name: steps.join('.'), steps, path: [...at, 'values', ...path] };
    });
    return [...parameters, ...inline];
  }

  /** What a chart reads depends on the parameters only where a parameter's value is itself a template. */
  #readersFor(given: Params): (ValueReader | undefined)[] {
    const defaults = (this.#spec.parameters ?? []).map((parameter) => parameter.default ?? '');
    const templates = [...defaults, ...Object.values(given)].filter((text) => text.includes('{{'));
    const key = JSON.stringify(templates);
    const readers =
      this.#readers.get(key) ??
      this.#sources.map(({ source: { path = '', helm = {} }, charts }) => {
        const files = (helm.valuesFiles ?? []).map((file) =>
          dataIn(this.#snapshot.get(refOf(file) === undefined ? posix.join(path, file) : file.replace(/^[^/]*\//, ''))),
        );
        const values = files.includes(undefined) ? undefined : [files, helm.values, helm.parameters, templates];
        return charts && valueReaderOf(charts, values);
      });
    this.#readers.set(key, readers);
    return readers;
  }

  /**
   * The spec, with a type for each parameter that the charts expect as a number or a boolean, where all `uses` give one.
   * As text, `2` would fail a schema's `integer`, and `0` would count as set.
   */
  typedFor(uses: Params[]): ComponentSpec {
    const parameters = new Map<string, Parameter>((this.#spec.parameters ?? []).map((each) => [each.name, each]));
    const forced = this.#sources
      .flatMap(({ source }) => source.helm?.parameters ?? [])
      .filter((each) => each.forceString);
    const names = [...new Set([...parameters.keys(), ...uses.flatMap((use) => Object.keys(use))])];
    const typed = names.flatMap((name): Parameter[] => {
      const declared = parameters.get(name);
      if (declared?.type || this.#placed.has(name) || forced.some((each) => each.name === name)) return [];
      const type = this.#sources.map(({ charts }) => charts && expectedType(charts, name)).find(Boolean);
      const texts = [declared?.default, ...uses.map((use) => (Object.hasOwn(use, name) ? use[name] : undefined))];
      const given = texts.filter((text) => text !== undefined);
      return type && given.length && given.every((text) => fitsType(text, type)) ? [{ ...declared, name, type }] : [];
    });
    if (!typed.length) return this.#spec;
    // The other names are declared too, so that none is taken for a misspelling of a typed one.
    for (const each of [...typed, ...names.map((name) => ({ name }))])
      if (parameters.has(each.name) ? 'type' in each : parameters.size < maxDeclared && each.name.length <= 253)
        parameters.set(each.name, each);
    return { ...this.#spec, parameters: [...parameters.values()] };
  }
}
