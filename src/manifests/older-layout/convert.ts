// The older layout: a folder per target with Argo CD Applications in `argocd/`, and a Workflow in `workflow/`.
import { basename, dirname, join } from 'node:path';
import type { ClusterSpec } from '../../api/cluster.ts';
import { apiVersion } from '../../api/names.ts';
import type { ComponentRef } from '../../api/target.ts';
import { mapStrings } from '../../delivery/placeholders.ts';
import { Refusal } from '../diagnostics.ts';
import { isFolder, isManifestName, listFolder } from '../files.ts';
import { filesBelow, pathWithin } from '../folder-files.ts';
import { configMapsNamedIn } from '../gather.ts';
import { olderTargetFolders } from '../input.ts';
import { wordsIn } from '../library.ts';
import { argoVersion } from '../objects.ts';
import { yamlOf } from '../write.ts';
import { type Document, valueAt } from '../yaml.ts';
import { type Application, convertApplication, readApplication } from './application.ts';
import { convertCluster } from './cluster.ts';
import { dnsName, kindOf, type Migration, note, readDocuments } from './migration.ts';
import { type Conversion, copyManifests, hubKinds, localised, localPaths } from './own-files.ts';
import { convertWorkflow } from './workflow.ts';

type OlderTarget = {
  name: string;
  folder: string;
  cluster: ClusterSpec;
  apps: Application[];
  /** All that is in the folder and in its `argocd`, by file. */
  documents: Map<string, Document[]>;
  /** On the hub, the namespace that the run's own takes the place of. */
  replaced?: string;
};

type Shared = Pick<Conversion, 'migration' | 'localPath' | 'covered'> & { names: Set<string> };

/** Throws a Refusal where a file cannot be understood. */
export function convertOlderLayout(root: string): Migration {
  const migration: Migration = { files: new Map(), notes: [] };
  // The first target is the one that `target-address` means.
  const rank = (folder: string): number =>
    ['target', '', 'loadgen'].indexOf(/^(target|loadgen)$/.exec(basename(folder))?.[0] ?? '');
  const folders = olderTargetFolders(root).sort((a, b) => rank(a) - rank(b));
  const targets = folders.map((folder) => readTarget(folder, migration));
  const apps = targets.flatMap((target) => target.apps);
  if (!apps.length)
    throw new Refusal(
      { file: root },
      'this is not the older layout: no Application is in a folder such as target/argocd',
    );

  const label = String(
    apps.find(({ metadata }) => metadata.labels?.experiment)?.metadata.labels?.experiment ?? basename(root),
  );
  const name = dnsName(label, 63);
  const localPath = localPaths(
    root,
    { own: [label, basename(root)], targets: folders.map((folder) => basename(folder)) },
    apps,
  );
  const shared = { migration, localPath, covered: new Set<string>(), names: new Set<string>() };
  const template = writeWorkflow(root, name, targets, shared);
  const refs = targets.map((target) => target.apps.flatMap((app) => writeApplication(app, target, shared)));
  const spec = {
    targets: targets.map((target, index) => {
      const depends =
        target.name === 'loadgen' ? targets.filter((each) => each !== target).map((each) => each.name) : [];
      const isLeftAlone = target.apps.some((app) => app.spec.syncPolicy?.automated?.selfHeal !== true);
      return {
        name: target.name,
        cluster: target.cluster,
        components: [...(refs[index] ?? []), ...writeNeighbours(target, shared)],
        ...(depends.length > 0 && { depends }),
        ...(isLeftAlone && { selfHeal: false }),
      };
    }),
    ...(template && { workflow: { template } }),
  };
  migration.files.set('experiment.yaml', {
    content: yamlOf([{ apiVersion, kind: 'Experiment', metadata: { name }, spec }]),
  });
  for (const file of filesBelow(root, { hidden: false }).filter(
    (each) => isManifestName(each) && !shared.covered.has(each),
  ))
    migration.notes.push({ file, message: 'dropped this file: no Application deploys it', warning: true });
  return migration;
}

function documentsIn(...folders: string[]): Map<string, Document[]> {
  const files = folders.filter(isFolder).flatMap((folder) => listFolder(folder).files.filter(isManifestName));
  return new Map(files.map((file) => [file, readDocuments(file)]));
}

function isClusterFile(file: string): boolean {
  return /^cluster\.ya?ml$/.test(basename(file));
}

function readTarget(folder: string, migration: Migration): OlderTarget {
  const documents = documentsIn(folder, join(folder, 'argocd'));
  const all = [...documents.values()].flat();
  const apps = all.filter((document) => kindOf(document) === 'Application').map(readApplication);
  for (const document of all.filter((each) => hubKinds.includes(kindOf(each)) && kindOf(each) !== 'Application'))
    note(
      migration,
      document,
      ['kind'],
      `dropped this ${kindOf(document)}: Petri writes each run's Applications and project`,
    );

  const inCluster = apps.filter(
    ({ spec: { destination } }) =>
      destination.name === 'in-cluster' || /^https:\/\/kubernetes\.default\.svc\b/.test(destination.server ?? ''),
  );
  const [settings] = [...documents].find(([file]) => isClusterFile(file))?.[1] ?? [];
  const isHub = apps.length > 0 && inCluster.length === apps.length;
  const cluster: ClusterSpec = settings ? convertCluster(settings, migration) : { type: isHub ? 'hub' : 'local' };
  for (const { document } of cluster.type === 'hub' ? [] : inCluster)
    note(
      migration,
      document,
      ['spec', 'destination'],
      `this Application now deploys to its folder's ${cluster.type} cluster, not to the hub`,
    );

  const [first] = apps;
  const replaced = cluster.type === 'hub' ? first?.spec.destination.namespace : undefined;
  if (first && replaced)
    note(
      migration,
      first.document,
      ['spec', 'destination', 'namespace'],
      `dropped the namespace "${replaced}": on the hub, each run has its own`,
    );
  return {
    name: dnsName(basename(folder), 40).replace(/^experiment$/, 'experiment-target'),
    folder,
    cluster,
    apps,
    documents,
    replaced,
  };
}

function writeComponent(
  wanted: string,
  target: OlderTarget,
  namespace: string | undefined,
  shared: Shared,
  specOf: (conversion: Conversion) => { sources: unknown[] },
): ComponentRef[] {
  let name = dnsName(wanted, 50);
  for (let count = 2; shared.names.has(name); count++) name = `${dnsName(wanted, 50)}-${count}`;
  const home = `components/${name}`;
  const spec = specOf({ ...shared, home, unwanted: target.replaced });
  if (!spec.sources.length) return [];
  shared.names.add(name);
  const component = { apiVersion, kind: 'Component', metadata: { name }, spec: { type: 'app', ...spec } };
  shared.migration.files.set(`${home}/component.yaml`, { content: yamlOf([component]) });
  return [{ app: name, ...(namespace && namespace !== target.replaced && namespace !== 'default' && { namespace }) }];
}

function writeApplication(app: Application, target: OlderTarget, shared: Shared): ComponentRef[] {
  const refs = writeComponent(app.metadata.name, target, app.spec.destination.namespace, shared, (conversion) => {
    const spec = convertApplication(app, shared.migration);
    return { ...spec, sources: spec.sources.flatMap((source, index) => localised(app, source, index, conversion)) };
  });
  if (!refs.length)
    note(
      shared.migration,
      app.document,
      ['metadata', 'name'],
      'dropped this Application: its sources have no manifests',
    );
  return refs;
}

/** Manifests beside the Applications, in a folder that no source reads, were applied along with them. */
function writeNeighbours(target: OlderTarget, shared: Shared): ComponentRef[] {
  const { covered, migration } = shared;
  const isWorkload = (document: Document): boolean => !['', 'Kustomization', ...hubKinds].includes(kindOf(document));
  const loose: string[] = [];
  for (const [file, documents] of target.documents) {
    if (covered.has(file)) continue;
    if (isClusterFile(file) || documents.every((each) => hubKinds.includes(kindOf(each)))) covered.add(file);
    else if (!covered.has(dirname(file)) && documents.some(isWorkload)) loose.push(file);
    else if (documents.some((each) => kindOf(each) === 'Application')) covered.add(file);
  }
  for (const file of loose)
    migration.notes.push({
      file,
      message: `no source names this file, so it is deployed to "${target.name}" as a Component of its own`,
      warning: true,
    });
  return writeComponent(
    `${target.name}-manifests`,
    target,
    target.apps[0]?.spec.destination.namespace,
    shared,
    (conversion) => {
      const recurse = loose.some((file) => pathWithin(target.folder, file).includes('/'));
      const copied = copyManifests(loose, target.folder, 'source', conversion);
      return { sources: copied ? [{ path: './source', ...(recurse && { directory: { recurse } }) }] : [] };
    },
  );
}

/** Gives the name of the template to run. */
function writeWorkflow(
  root: string,
  name: string,
  targets: OlderTarget[],
  { migration, covered }: Shared,
): string | undefined {
  const files = documentsIn(join(root, 'workflow'));
  const documents = [...files]
    .sort(([a], [b]) => Number(/experiment\.ya?ml$/.test(b)) - Number(/experiment\.ya?ml$/.test(a)))
    .flatMap(([, each]) => each);
  const main =
    documents.find((each) => kindOf(each) === 'Workflow') ??
    documents.find((each) => kindOf(each) === 'WorkflowTemplate');
  if (!main) return undefined;
  for (const file of files.keys()) covered.add(file);
  const converted = convertWorkflow(main, migration);
  const spec = mapStrings(converted, (text) =>
    targets.reduce(
      (result, { name: target, replaced }) =>
        replaced ? result.replaceAll(`.${replaced}.svc`, `.{{workflow.parameters.${target}-namespace}}.svc`) : result,
      text,
    ),
  );

  // The workflow's pods now run in a namespace of their own, so what they mount has to come with them.
  const words = wordsIn(JSON.stringify(spec ?? {}));
  const nameOf = ({ value }: Document): string => String(valueAt(value, ['metadata', 'name']));
  const nearby = [
    ...documents,
    ...targets
      .filter(({ cluster }) => cluster.type !== 'hub')
      .flatMap((target) => [...target.documents.values()].flat()),
  ];
  const mounted = new Set(configMapsNamedIn(spec));
  const needed = nearby.filter((each) =>
    kindOf(each) === 'ConfigMap'
      ? mounted.has(nameOf(each))
      : each !== main && kindOf(each).endsWith('WorkflowTemplate') && words.has(nameOf(each)),
  );
  for (const each of documents.filter((document) => document !== main && !needed.includes(document)))
    note(
      migration,
      each,
      ['kind'],
      `dropped this ${kindOf(each) || 'document'}: the workflow does not name it, and Petri sets up its account`,
    );
  if (!converted) return 'noop';
  const companions = new Map(
    needed.map((each) => [
      `${kindOf(each)} ${nameOf(each)}`,
      { ...(each.value as object), metadata: { name: nameOf(each) } },
    ]),
  );
  const template = { apiVersion: argoVersion, kind: 'WorkflowTemplate', metadata: { name }, spec };
  migration.files.set('workflow.yaml', { content: yamlOf([template, ...companions.values()]) });
  return name;
}
