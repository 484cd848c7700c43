// The older layout: a folder per target with Argo CD Applications in `argocd/`, and a Workflow in `workflow/`.
import { basename, dirname, join } from 'node:path';
import type { ClusterSpec } from '../../api/experiment/cluster.ts';
import type { ComponentRef } from '../../api/experiment/target.ts';
import { apiVersion } from '../../api/names.ts';
import { ManifestError } from '../../system/diagnostics.ts';
import { isManifestName } from '../files.ts';
import { filesBelow, pathWithin } from '../local/folder-files.ts';
import { yamlOf } from '../yaml/write.ts';
import type { Document } from '../yaml/yaml.ts';
import { type Application, convertApplication, readApplication } from './application.ts';
import { convertCluster } from './cluster.ts';
import { olderTargetFolders } from './detect.ts';
import { dnsName, documentsIn, fault, kindOf, type Migration, note } from './migration.ts';
import {
  type Conversion,
  copyManifests,
  hubKinds,
  isClusterFile,
  localised,
  localPaths,
  withoutPlaceholders,
} from './own-files.ts';
import { writeWorkflow } from './workflow-folder.ts';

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

type Target = { name: string; cluster: ClusterSpec; components: ComponentRef[] };

type Shared = Pick<Conversion, 'migration' | 'localPath' | 'covered' | 'converted'> & { names: Set<string> };

/** Throws a ManifestError where a file cannot be understood. */
export function convertOlderLayout(root: string): Migration {
  const migration: Migration = { files: new Map(), notes: [] };
  // The first target is the one that `target-address` means.
  const rank = (folder: string): number =>
    ['target', '', 'loadgen'].indexOf(/^(target|loadgen)$/.exec(basename(folder))?.[0] ?? '');
  const folders = olderTargetFolders(root).sort((a, b) => rank(a) - rank(b));
  const targets = folders.map((folder) => readTarget(folder, migration));
  const apps = targets.flatMap((target) => target.apps);
  if (!apps.length)
    throw new ManifestError(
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
  const converted = new Set(targets.flatMap(({ documents }) => [...documents.keys()]));
  const shared = { migration, localPath, converted, covered: new Set<string>(), names: new Set<string>() };
  const workflow = writeWorkflow({ root, name, targets, ...shared });
  const refs = targets.map((target) => target.apps.flatMap((app) => writeApplication(app, target, shared)));
  const written = targets.map((target, index): Target => {
    const depends = target.name === 'loadgen' ? targets.filter((each) => each !== target).map((each) => each.name) : [];
    const isLeftAlone = target.apps.some((app) => app.spec.syncPolicy?.automated?.selfHeal !== true);
    return {
      name: target.name,
      cluster: target.cluster,
      components: [...(refs[index] ?? []), ...writeNeighbours(target, shared)],
      ...(depends.length > 0 && { depends }),
      ...(isLeftAlone && { selfHeal: false }),
    };
  });
  addWorkflowObjects(workflow?.objects ?? [], written, shared);
  const spec = { targets: written, ...(workflow && { workflow: { template: workflow.template } }) };
  migration.files.set('experiment.yaml', {
    content: yamlOf([{ apiVersion, kind: 'Experiment', metadata: { name }, spec }]),
  });
  for (const file of filesBelow(root, { hidden: false }).filter(
    (each) => isManifestName(each) && !shared.covered.has(each),
  ))
    migration.notes.push({ file, message: 'dropped this file: no Application deploys it', warning: true });
  return migration;
}

function readTarget(folder: string, migration: Migration): OlderTarget {
  const documents = documentsIn(folder, join(folder, 'argocd'));
  const all = [...documents.values()].flat();
  const apps = all.filter((document) => kindOf(document) === 'Application').map(readApplication);
  for (const document of all.filter((each) => kindOf(each) === 'ApplicationSet'))
    fault(
      migration,
      document,
      ['kind'],
      'an ApplicationSet cannot be converted. Write out its Applications in argocd/.',
    );
  for (const document of all.filter((each) => kindOf(each) === 'AppProject'))
    note(migration, document, ['kind'], "dropped this AppProject: Petri writes each run's Applications and project");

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

/** What the workflow uses has to be in the run's namespace on the hub, where a `hub` target deploys. */
function addWorkflowObjects(objects: object[], targets: Target[], { migration, names }: Shared): void {
  if (objects.length === 0) return;
  let name = 'workflow-manifests';
  while (names.has(name)) name = `${name}-2`;
  const spec = { type: 'app', sources: [{ path: './source' }] };
  const component = { apiVersion, kind: 'Component', metadata: { name }, spec };
  migration.files.set(`components/${name}/component.yaml`, { content: yamlOf([component]) });
  migration.files.set(`components/${name}/source/objects.yaml`, { content: withoutPlaceholders(yamlOf(objects)) });
  const onHub = targets.find(({ cluster }) => cluster.type === 'hub');
  if (onHub) onHub.components.push({ app: name });
  else targets.push({ name: 'workflow', cluster: { type: 'hub' }, components: [{ app: name }] });
}
