// `workflow/`: which document is the workflow, and all else in the folder that it uses.
import { basename, dirname, join } from 'node:path';
import { mapStrings } from '../../delivery/placeholders.ts';
import { diagnosticOf, ManifestError } from '../../system/diagnostics.ts';
import { type Library, lookUp, type Parameter, type TemplateSpec } from '../../workflows/template.ts';
import { wordsIn } from '../cache.ts';
import { isManifestName, readText } from '../files.ts';
import { templateKinds } from '../gather.ts';
import { filesBelow } from '../local/folder-files.ts';
import { argoVersion, configMapsNamedIn } from '../objects.ts';
import { yamlOf } from '../yaml/write.ts';
import { type Document, isRecord, valueAt } from '../yaml/yaml.ts';
import { documentsIn, fault, kindOf, type Migration, nameOf, note, readDocuments } from './migration.ts';
import { convertWorkflow, readWorkflow, testsNothing, type Written } from './workflow.ts';

export type WorkflowFolder = {
  root: string;
  /** The Experiment's. */
  name: string;
  /** `replaced` is the namespace that the run's own takes the place of. */
  targets: { name: string; cluster: { type: string }; documents: Map<string, Document[]>; replaced?: string }[];
  migration: Migration;
  /** Gains the files that are accounted for. */
  covered: Set<string>;
};

export type ConvertedWorkflow = {
  template: string;
  /** Secrets, claims and the like that the workflow names, and that a Component has to bring to the hub. */
  objects: object[];
};

const isWorkflow = (document: Document): boolean => /^(Cron)?Workflow$/.test(kindOf(document));
const isTemplate = (document: Document): boolean => kindOf(document).endsWith('WorkflowTemplate');
const keyOf = (document: Document): string => `${kindOf(document)} ${nameOf(document)}`;
const accountKinds = /^(|Namespace|ServiceAccount|(Cluster)?Role(Binding)?|Kustomization|Application|AppProject)$/;

/** Writes `workflow.yaml`. Undefined where the folder has no workflow. */
export function writeWorkflow(folder: WorkflowFolder): ConvertedWorkflow | undefined {
  const { root, migration, covered } = folder;
  const isMain = (file: string): number => Number(/^experiment\.ya?ml$/.test(basename(file)));
  const files = [...documentsIn(join(root, 'workflow'))].sort(([a], [b]) => isMain(b) - isMain(a));
  const beside = files.flatMap(([, documents]) => documents);
  const others = otherDocuments(folder, new Set(files.map(([file]) => file)));
  const main = mainOf(beside);
  if (!main) return undefined;
  for (const [file] of files) covered.add(file);

  const templates = [...beside, ...others].filter(isTemplate);
  const { workflow, libraries } = withLibraries(main, templates);
  const spec = convertWorkflow(workflow, [...libraries.values()], migration);
  const called = calledLibraries(spec, [...libraries.values()]);
  const texts = [spec ?? {}, called.map((each) => each.spec)];
  const used = usedObjects(texts, beside, others, folder);
  const kept = new Set([main, ...used, ...[...libraries].flatMap(([key, each]) => (called.includes(each) ? key : []))]);
  for (const each of others.filter((document) => kept.has(document))) coverIfMoved(each, folder);
  for (const each of beside.filter((document) => !kept.has(document) && document !== baseOf(main, templates)))
    reportDropped(each, templates, texts, migration);
  if (!spec) return { template: 'noop', objects: [] };

  const taken = new Set([...called.map((each) => each.name), ...templateNamesIn(texts)]);
  let { name } = folder;
  while (taken.has(name)) name = `${name}-main`;
  const written = [{ name, clusterScope: false, spec }, ...called].map((each) => templateObject(each, folder));
  const configMaps = used.filter((each) => kindOf(each) === 'ConfigMap').map((each) => movedObject(each, folder));
  migration.files.set('workflow.yaml', { content: yamlOf([...written, ...configMaps]) });
  const objects = used.filter((each) => kindOf(each) !== 'ConfigMap').map((each) => movedObject(each, folder));
  return { template: name, objects };
}

/** The first Workflow, or else the first template with an entrypoint that no other calls. */
function mainOf(documents: Document[]): Document | undefined {
  const templates = documents.filter(isTemplate);
  const called = templateNamesIn(templates.map(({ value }) => value));
  const startable = templates.filter(({ value }) => valueAt(value, ['spec', 'entrypoint']));
  return (
    documents.find(isWorkflow) ?? startable.find((each) => !called.has(nameOf(each))) ?? startable[0] ?? templates[0]
  );
}

/** Those below `workflow/`, and templates anywhere. A file that cannot be read is reported with those that nothing deploys. */
function otherDocuments({ root }: WorkflowFolder, known: Set<string>): Document[] {
  const files = filesBelow(root, { hidden: false }).filter((file) => isManifestName(file) && !known.has(file));
  return files.flatMap((file) => {
    try {
      const isNear = file.startsWith(join(root, 'workflow/'));
      return isNear || readText(file).includes('WorkflowTemplate') ? readDocuments(file) : [];
    } catch (error) {
      diagnosticOf(error);
      return [];
    }
  });
}

/** By kind and name. */
function firstOfEach(documents: Document[]): Map<string, Document> {
  const firsts = new Map<string, Document>();
  for (const each of documents) if (!firsts.has(keyOf(each))) firsts.set(keyOf(each), each);
  return firsts;
}

function valuesUnder(data: unknown, field: RegExp): unknown[] {
  if (typeof data !== 'object' || data === null) return [];
  return Object.entries(data).flatMap(([key, value]) => (field.test(key) ? [value] : valuesUnder(value, field)));
}

function templateNamesIn(data: unknown): Set<string> {
  return new Set(valuesUnder(data, /^templateRef$/).map((ref) => String(valueAt(ref, ['name']))));
}

/** The template that a Workflow names in `workflowTemplateRef`. */
function baseOf(workflow: Document, templates: Document[]): Document | undefined {
  const [ref] = valuesUnder(workflow.value, /^workflowTemplateRef$/);
  const kind = valueAt(ref, ['clusterScope']) ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate';
  return ref ? templates.find((each) => kindOf(each) === kind && nameOf(each) === valueAt(ref, ['name'])) : undefined;
}

/** The workflow as Argo would run it, and every template that it leads to, by its document. */
function withLibraries(
  main: Document,
  templates: Document[],
): { workflow: Written; libraries: Map<Document, Written> } {
  let workflow = readWorkflow(main);
  const { workflowTemplateRef, templates: _, ...own } = workflow.spec;
  if (workflowTemplateRef) {
    const document = baseOf(main, templates);
    if (!document)
      throw new ManifestError(
        workflow.document.locate(['workflowTemplateRef']),
        'this template is not in the folder. Put its file in workflow/.',
      );
    const base = readWorkflow(document);
    const all = [base.spec, own].flatMap((spec): Parameter[] => spec.arguments?.parameters ?? []);
    const parameters = [...new Map(all.map((each) => [each.name, each])).values()];
    const values = { ...base.spec.arguments, ...own.arguments, parameters };
    workflow = { ...base, spec: { ...base.spec, ...own, arguments: values } };
  }
  const byKey = firstOfEach(templates);
  const libraries = new Map<Document, Written>();
  const names = templateNamesIn(workflow.spec);
  for (const name of names)
    for (const document of templateKinds.flatMap((kind) => byKey.get(`${kind} ${name}`) ?? [])) {
      libraries.set(document, readWorkflow(document));
      for (const next of templateNamesIn(document.value)) names.add(next);
    }
  return { workflow, libraries };
}

function calledLibraries(spec: TemplateSpec | undefined, libraries: Written[]): Written[] {
  const names = templateNamesIn(spec);
  for (const name of names)
    for (const clusterScope of [false, true])
      for (const next of templateNamesIn(lookUp(libraries, name, clusterScope)?.spec)) names.add(next);
  return libraries.filter(({ name }) => names.has(name));
}

/** The workflow's pods now run in a namespace of their own, so what they mount has to come with them. */
function usedObjects(texts: unknown, beside: Document[], others: Document[], folder: WorkflowFolder): Document[] {
  const fileOf = (document: Document): string => document.locate([]).file;
  const isBelow = (document: Document, path: string): boolean => fileOf(document).startsWith(join(path, '/'));
  const own = [...beside, ...others.filter((each) => isBelow(each, join(folder.root, 'workflow')))];
  const configMaps = configMapsNamedIn(texts);
  const secrets = valuesUnder(texts, /^secret(Name|Ref|KeyRef)$/).map((ref) => (isRecord(ref) ? ref.name : ref));
  const named = new Set([
    ...configMaps.map((name) => `ConfigMap ${name}`),
    ...secrets.map((name) => `Secret ${String(name)}`),
  ]);
  // A name may also come from a parameter, or be built from one.
  const words = wordsIn(JSON.stringify(texts));
  const isBuilt = (kind: string): boolean => [...named].some((key) => key.startsWith(`${kind} `) && key.includes('{{'));
  const built = new Set(['ConfigMap', 'Secret'].filter(isBuilt));
  const isObject = (each: Document): boolean =>
    !accountKinds.test(kindOf(each)) && !isWorkflow(each) && !isTemplate(each);
  // What a hub target deploys is in the run's namespace already.
  const elsewhere = folder.targets.filter(({ cluster }) => cluster.type !== 'hub');
  const used = [
    ...own.filter((each) => isObject(each) && (words.has(nameOf(each)) || built.has(kindOf(each)))),
    ...elsewhere.flatMap(({ documents }) => [...documents.values()].flat()).filter((each) => named.has(keyOf(each))),
  ];
  return [...firstOfEach(used).values()];
}

/** A file among a target's manifests is still deployed there, unless it holds only templates. */
function coverIfMoved(document: Document, { targets, covered }: WorkflowFolder): void {
  const { file } = document.locate([]);
  if (targets.every(({ documents }) => documents.get(file)?.every(isTemplate) ?? true)) covered.add(file);
}

function reportDropped(document: Document, templates: Document[], texts: unknown, migration: Migration): void {
  const kind = kindOf(document);
  if (isWorkflow(document)) {
    const { workflow, libraries } = withLibraries(document, templates);
    if (testsNothing(workflow, [...libraries.values()]))
      return note(migration, document, ['kind'], `dropped this ${kind}: it only waits or cleans up`);
    const advice = 'Call its steps from the first, or move it out of workflow/.';
    return fault(migration, document, ['kind'], `a run has one workflow, so this second one would not run. ${advice}`);
  }
  const generated = valuesUnder(document.value, /^(configMap|secret)Generator$/).flat();
  const words = generated.length > 0 ? wordsIn(JSON.stringify(texts)) : undefined;
  const name = generated.map((each) => String(valueAt(each, ['name']))).find((each) => words?.has(each));
  const place = basename(dirname(document.locate([]).file));
  if (name) {
    const advice = `Replace the files in ${place}/ with the output of "kubectl kustomize".`;
    return fault(migration, document, [], `the workflow uses "${name}", which Kustomize generates. ${advice}`);
  }
  const why = 'the workflow does not name it, and Petri sets up its account';
  note(migration, document, ['kind'], `dropped this ${kind || 'document'}: ${why}`);
}

function templateObject({ name, clusterScope, spec }: Library, { targets }: WorkflowFolder): object {
  const moved = (text: string): string =>
    targets.reduce(
      (result, { name: target, replaced }) =>
        replaced ? result.replaceAll(`.${replaced}.svc`, `.{{workflow.parameters.${target}-namespace}}.svc`) : result,
      text,
    );
  const kind = clusterScope ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate';
  return { apiVersion: argoVersion, kind, metadata: { name }, spec: mapStrings(spec, moved) };
}

/** Argo fills no tag in these objects, but a Service in the pod's own namespace needs only its name. */
function movedObject(document: Document, { targets }: WorkflowFolder): object {
  const moved = (text: string): string =>
    targets.reduce(
      (result, { replaced }) =>
        replaced ? result.replaceAll(`.${replaced}.svc.cluster.local`, '').replaceAll(`.${replaced}.svc`, '') : result,
      text,
    );
  const [labels, annotations] = ['labels', 'annotations'].map((field) => valueAt(document.value, ['metadata', field]));
  return {
    ...(mapStrings(document.value, moved) as object),
    metadata: { name: nameOf(document), labels, annotations },
  };
}
