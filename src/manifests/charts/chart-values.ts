// What a local chart does with the values that it is given: which of them it reads, and which types it expects.
import type { Parameter } from '../../api/component.ts';
import { type Chart, dataIn } from './chart-tree.ts';
import { readsOf } from './template-reads.ts';
import { isRecord, valueAt } from '../yaml/yaml.ts';

/** A node for each step of a path that is read. */
type ReadTree = { below: Map<string, ReadTree>; isWhole?: boolean };

export type ValueReader = {
  /** False only if setting this value could change nothing. */
  reads(path: string[]): boolean;
  /** For suggestions. */
  names: string[];
};

/** The steps of a name such as `a.b\.c[0].d`, up to its first index: Helm replaces a list as a whole. */
export function stepsOf(name: string): string[] {
  const [start = ''] = /^(?:\\.|[^\\[])*/s.exec(name) ?? [];
  return (start.match(/(?:\\.|[^\\.])+/gs) ?? []).map((step) => step.replace(/\\(.)/gs, '$1'));
}

const startsWith = (path: string[], prefix: string[]): boolean => prefix.every((step, index) => step === path[index]);

/** `given` are all other values of the chart, whose texts `tpl` may render. It is undefined if some are not known. */
export function valueReaderOf(charts: Chart[], given: unknown): ValueReader {
  const all = charts.flatMap(({ files: own = new Map<string, Buffer>(), prefix }) =>
    [...own].flatMap(([name, content]) => (name === 'values.yaml' ? [] : { name, text: String(content), prefix })),
  );
  const files = all.filter(({ name }) => name.startsWith('templates/'));
  // CRDs and READMEs often quote templates, which `tpl` gets only if the chart names such files.
  const unnamed = [/\bcrds\//, /\.md\b/].filter(
    (pattern) => !files.some(({ text }) => text.includes('.Files') && pattern.test(text)),
  );
  const others = all.filter(({ name }) => !name.startsWith('templates/') && !unnamed.some((each) => each.test(name)));
  const texts = [...textsIn([charts.map(({ values }) => values), given]), ...others.map(({ text }) => text)].filter(
    (text) => text.includes('{{'),
  );
  const reads = readsOf({ files, texts: given === undefined ? undefined : texts });
  if (!reads) return { reads: () => true, names: [] };

  const defaultsAt = (path: string[]): unknown[] =>
    charts.flatMap(({ prefix, values }) =>
      startsWith(path, prefix) ? [valueAt(values, path.slice(prefix.length))] : [],
    );
  // Any key makes an empty map count as set, and so changes what `if` does.
  const isFilled = (path: string[]): boolean =>
    defaultsAt(path).some((value) => isRecord(value) && Object.keys(value).length > 0);
  const root: ReadTree = { below: new Map() };
  const whole = [...reads.whole, ...charts.flatMap(readByHelm), ...reads.tested.filter((path) => !isFilled(path))];
  for (const path of whole) nodeAt(root, path).isWhole = true;
  for (const path of reads.tested) nodeAt(root, path);

  return {
    reads: (path) => [path, ...asGlobal(path, charts)].some((each) => isRead(root, each)),
    names: [...new Set([...whole, ...reads.tested].map((path) => path.join('.')))],
  };
}

/** Keys are among them, since `tpl (toYaml ...)` renders keys too. */
function textsIn(data: unknown): string[] {
  if (Array.isArray(data)) return data.flatMap(textsIn);
  return isRecord(data) ? Object.entries(data).flatMap(textsIn) : typeof data === 'string' ? [data] : [];
}

function nodeAt(root: ReadTree, path: string[]): ReadTree {
  return path.reduce((node, step) => {
    const next = node.below.get(step) ?? { below: new Map() };
    node.below.set(step, next);
    return next;
  }, root);
}

function isRead(root: ReadTree, path: string[]): boolean {
  let node: ReadTree | undefined = root;
  for (const step of path) {
    if (!node || node.isWhole) break;
    node = node.below.get(step);
  }
  return node !== undefined;
}

/** Helm copies a chart's `global` values to every chart below it. */
function asGlobal(path: string[], charts: Chart[]): string[][] {
  const at = path.indexOf('global');
  const below = at < 0 ? [] : charts.filter(({ prefix }) => startsWith(prefix, path.slice(0, at)));
  return below.map(({ prefix }) => [...prefix, ...path.slice(at)]);
}

/** What decides which subcharts are used, what a schema demands, and all values of a chart that is not here. */
function readByHelm({ prefix, files, dependencies }: Chart): string[][] {
  if (!files) return [prefix];
  const listed = (value: unknown): unknown[] => [value ?? []].flat();
  const ofDependencies = dependencies.flatMap(({ name, alias, condition, tags, 'import-values': imports }) => [
    ...(typeof condition === 'string' ? condition.split(',') : []).map((each) => [
      ...prefix,
      ...each.trim().split('.'),
    ]),
    ...listed(tags).flatMap((tag) => [[], prefix].map((start) => [...start, 'tags', String(tag)])),
    ...listed(imports).map((each) => [
      ...prefix,
      String(alias ?? name),
      ...(isRecord(each) ? String(each.child) : `exports.${String(each)}`).split('.').filter(Boolean),
    ]),
  ]);
  return [...ofDependencies, ...requiredBy(schemaOf(files), prefix)];
}

const schemas = new WeakMap<object, unknown>();

function schemaOf(files: NonNullable<Chart['files']>): unknown {
  if (!schemas.has(files)) schemas.set(files, dataIn(files.get('values.schema.json')));
  return schemas.get(files);
}

function requiredBy(schema: unknown, path: string[]): string[][] {
  const [required, properties] = [valueAt(schema, ['required']), valueAt(schema, ['properties'])];
  const described = isRecord(properties) ? properties : {};
  const leaves = (Array.isArray(required) ? required.map(String) : []).filter(
    (name) => !valueAt(described, [name, 'properties']),
  );
  return [
    ...leaves.map((name) => [...path, name]),
    ...Object.entries(described).flatMap(([name, each]) => requiredBy(each, [...path, name])),
  ];
}

/** The type that the chart's schema gives a value, or else the type of its default. Undefined for text. */
export function expectedType(charts: Chart[], name: string): Parameter['type'] {
  const path = (name.match(/(?:\\.|[^\\.[\]])+|\[\d+\]/gs) ?? []).map((step) =>
    step.startsWith('[') ? Number(step.slice(1, -1)) : step.replace(/\\(.)/gs, '$1'),
  );
  for (const { prefix, files, values } of charts) {
    if (!files || !startsWith(path.map(String), prefix)) continue;
    const within = path.slice(prefix.length);
    const schema = schemaOf(files);
    const described = within.reduce(
      (node, step) => followed(valueAt(node, typeof step === 'number' ? ['items'] : ['properties', step]), schema),
      followed(schema, schema),
    );
    const types = [valueAt(described, ['type']) ?? typeof valueAt(values, within)].flat();
    if (types.includes('string')) return undefined;
    if (types.includes('boolean')) return 'bool';
    if (types.includes('integer') || types.includes('number')) return 'int';
  }
  return undefined;
}

function followed(node: unknown, schema: unknown): unknown {
  const reference = valueAt(node, ['$ref']);
  return typeof reference === 'string' && reference.startsWith('#/')
    ? valueAt(schema, reference.split('/').slice(1))
    : node;
}
