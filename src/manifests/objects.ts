// From a file's text to the objects in it that Petri uses, each checked against its schema.
import * as z from 'zod';
import { comparisonManifest } from '../api/comparison/comparison.ts';
import { component } from '../api/component.ts';
import { experimentManifest } from '../api/experiment/experiment.ts';
import { metadata, opaque, stringMap } from '../api/fields.ts';
import { apiVersion, group } from '../api/names.ts';
import { didYouMean, type Path, type Problem } from '../api/problems.ts';
import type { RunManifest } from '../api/run-manifest.ts';
import { scheduleManifest } from '../api/schedule.ts';
import { turnIntoStrings } from '../workflows/strings.ts';
import { type Diagnostic, diagnosticOf } from '../system/diagnostics.ts';
import { metadataProblems, removeStoredFields } from './metadata.ts';
import { checkSchema } from './yaml/schema-check.ts';
import { type Document, isRecord, partOf, readYaml, valueAt } from './yaml/yaml.ts';

export const argoVersion = 'argoproj.io/v1alpha1';

const template = z.strictObject({
  apiVersion: z.literal(argoVersion),
  kind: z.enum(['WorkflowTemplate', 'ClusterWorkflowTemplate']),
  metadata,
  spec: opaque,
});

const configMap = z.strictObject({
  apiVersion: z.literal('v1'),
  kind: z.literal('ConfigMap'),
  metadata,
  data: stringMap.optional(),
  binaryData: stringMap.optional(),
  immutable: z.boolean().optional(),
});

const schemas = {
  Experiment: experimentManifest,
  Comparison: comparisonManifest,
  Schedule: scheduleManifest,
  Component: component,
  WorkflowTemplate: template,
  ClusterWorkflowTemplate: template,
  ConfigMap: configMap,
};

export type Kind = keyof typeof schemas;
export type Manifest = z.infer<(typeof schemas)[Kind]>;

export type Entry = {
  kind: Kind;
  name: string;
  /** Absent where the schema's errors leave too little to go on with. */
  manifest?: Manifest;
  document: Document;
  /** Local source paths start here. */
  folder: string;
  diagnostics: Diagnostic[];
  /** Fields that were wrong, and were dropped or replaced in order to check the rest. */
  mended: Path[];
};

export type Contents = {
  entries: Entry[];
  /** Kubernetes objects of other kinds. */
  others: { kind: string; document: Document }[];
  /** Documents that are no Kubernetes object, such as a chart's values. */
  strays: Document[];
  /** Of the files. Each entry has its own. */
  diagnostics: Diagnostic[];
};

const runKinds: string[] = ['Experiment', 'Comparison', 'Schedule'];
const ownKinds = [...runKinds, 'Component'];

export function isRun(manifest: Manifest | undefined): manifest is RunManifest {
  // A Schedule that says nothing to run has had its error, and has nothing more to check.
  if (manifest?.kind === 'Schedule') return (manifest.spec.template ?? manifest.spec.comparison) !== undefined;
  return runKinds.includes(manifest?.kind ?? '');
}

export function isRunKind({ kind }: Entry): boolean {
  return runKinds.includes(kind);
}

export function placed(document: Document, { path, message, warning }: Problem): Diagnostic {
  return { ...document.locate(path), message, ...(warning && { warning }) };
}

/** The items of a `List`, or of a JSON array, or else the document itself. */
export function objectsIn(document: Document): Document[] {
  const { value } = document;
  if (Array.isArray(value)) return value.map((_, index) => partOf(document, [index]));
  if (!isRecord(value) || !String(value.kind).endsWith('List') || !Array.isArray(value.items)) return [document];
  return value.items.flatMap((_, index) => objectsIn(partOf(document, ['items', index])));
}

export function readContents(file: string, folder: string, read: () => string): Contents {
  try {
    const { documents, duplicates } = readYaml(file, read());
    const contents = contentsOf(documents.flatMap(objectsIn), folder);
    return { ...contents, diagnostics: [...duplicates, ...contents.diagnostics] };
  } catch (error) {
    return { entries: [], others: [], strays: [], diagnostics: [diagnosticOf(error)] };
  }
}

function contentsOf(documents: Document[], folder: string): Contents {
  const contents: Contents = { entries: [], others: [], strays: [], diagnostics: [] };
  for (const document of documents) {
    const object = isRecord(document.value) ? document.value : {};
    const [kind = '', version = ''] = [object.kind, object.apiVersion].map((field) =>
      typeof field === 'string' ? field : '',
    );
    const isOwnGroup = version.startsWith(group) || didYouMean(version.split('/')[0] ?? '', [group]) !== '';
    // Other projects have kinds called Component, Experiment and Schedule too.
    if (Object.hasOwn(schemas, kind) && (!ownKinds.includes(kind) || isOwnGroup || !version.includes('/'))) {
      contents.entries.push(entryOf(kind as Kind, object, document, folder));
    } else if (isOwnGroup && kind !== 'OperatorConfig') {
      const advice = didYouMean(kind, ownKinds) || ` It must be one of ${ownKinds.join(', ')}.`;
      const message = kind ? `${apiVersion} has no kind "${kind}".${advice}` : `kind is required.${advice}`;
      contents.diagnostics.push(placed(document, { path: ['kind'], message }));
    } else if (kind) {
      contents.others.push({ kind, document });
    } else {
      contents.strays.push(document);
    }
  }
  return contents;
}

function entryOf(kind: Kind, object: Record<string, unknown>, document: Document, folder: string): Entry {
  removeStoredFields(object);
  if (kind.endsWith('WorkflowTemplate')) turnIntoStrings(object.spec, (path) => document.textAt(['spec', ...path]));
  const { value: manifest, diagnostics, mended } = checkSchema<Manifest>(document, schemas[kind]);
  const problems = manifest ? metadataProblems(manifest.metadata, isRun(manifest)) : [];
  const name = valueAt(object, ['metadata', 'name']) ?? valueAt(object, ['metadata', 'generateName']);
  return {
    kind,
    name: typeof name === 'string' ? name : '',
    manifest,
    document,
    folder,
    diagnostics: [...diagnostics, ...problems.map((problem) => placed(document, problem))],
    mended,
  };
}

export function mergeContents(all: Contents[]): Contents {
  return {
    entries: all.flatMap(({ entries }) => entries),
    others: all.flatMap(({ others }) => others),
    strays: all.flatMap(({ strays }) => strays),
    diagnostics: all.flatMap(({ diagnostics }) => diagnostics),
  };
}

export function configMapsNamedIn(data: unknown): string[] {
  return namesUnder(data, /^configMap(Ref|KeyRef)?$/);
}

export function namesUnder(data: unknown, field: RegExp): string[] {
  if (typeof data !== 'object' || data === null) return [];
  return Object.entries(data).flatMap(([key, value]) =>
    field.test(key) && isRecord(value) && typeof value.name === 'string' ? value.name : namesUnder(value, field),
  );
}
