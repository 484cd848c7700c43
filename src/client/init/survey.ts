// What a repository holds that Petri can use, by the names and the look of its files.
import { basename, dirname, join, resolve } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { group } from '../../api/names.ts';
import { listFolder, readText, statOf } from '../../manifests/files.ts';
import { hasChart, hasKustomization } from '../../manifests/local/folder-files.ts';
import { isSavedResult } from '../../manifests/local/folder-walk.ts';
import { gitIgnoreFor } from '../../manifests/local/git-ignore.ts';
import { kustomizationNames } from '../../manifests/local/kustomization-files.ts';

/** All paths are absolute. */
export type Survey = {
  root: string;
  dockerfiles: string[];
  charts: string[];
  /** Each folder with a kustomization, and the folders and files that the kustomization names. */
  kustomizations: Map<string, string[]>;
  /** The files of Kubernetes objects that belong to no chart or kustomization. */
  manifests: string[];
  /** The files that import k6's modules. */
  k6Files: string[];
  /** Compose's and Skaffold's files, which say what each image is built from. */
  buildFiles: string[];
  /** Whether the top folder has a manifest of Petri's. */
  hasOwnManifest: boolean;
};

const maxDepth = 6;
const maxFiles = 50_000;
const passedOver =
  /^(node_modules|vendor|third_party|testdata|fixtures|examples?|samples?|docs?|\.(?!helm$|k8s$|deploy$|docker$|k6$).*)$/;
/** The API groups of files that configure a tool, or that need a controller which a new cluster lacks. */
const foreignGroups =
  /^(skaffold|kind\.x-k8s|k3d\.io|k6\.io|argoproj\.io|backstage\.io|eksctl\.io|tekton\.dev|kustomize\.|.*fluxcd\.io)/;

/** An unreadable or oversized file is none of those that are looked for. */
export function textOf(file: string): string {
  try {
    return readText(file);
  } catch {
    return '';
  }
}

export function documentsIn(file: string): Record<string, unknown>[] {
  return parseAllDocuments(textOf(file), { uniqueKeys: false, merge: true })
    .filter(({ errors }) => errors.length === 0)
    .map((document) => Object(document.toJS()) as Record<string, unknown>);
}

export function survey(root: string): Survey {
  const found: Survey = {
    root,
    dockerfiles: [],
    charts: [],
    kustomizations: new Map(),
    manifests: [],
    k6Files: [],
    buildFiles: [],
    hasOwnManifest: false,
  };
  const isIgnored = gitIgnoreFor(root);
  let seen = 0;
  const queue = [{ folder: root, depth: 0, isClaimed: false }];
  for (const { folder, depth, isClaimed } of queue) {
    const { files, folders } = listFolder(folder, { hidden: true });
    const isChart = hasChart(folder);
    if (isChart && documentsIn(join(folder, 'Chart.yaml'))[0]?.type !== 'library') found.charts.push(folder);
    if (hasKustomization(folder)) found.kustomizations.set(folder, namedByKustomization(folder));
    const isOwned = isClaimed || isChart || hasKustomization(folder);
    for (const file of files.filter((each) => !isIgnored(each))) classify(file, found, isOwned);
    if ((seen += files.length) > maxFiles) break;
    for (const each of depth < maxDepth ? folders : []) {
      const isPartOfChart = isChart && ['templates', 'charts', 'crds'].includes(basename(each));
      if (!isPartOfChart && !passedOver.test(basename(each)) && !isIgnored(each) && !isSavedResult(each))
        queue.push({ folder: each, depth: depth + 1, isClaimed: isOwned && folder !== root });
    }
  }
  const named = [...found.kustomizations.values()].flat();
  return { ...found, manifests: found.manifests.filter((file) => !named.includes(file)) };
}

function classify(file: string, found: Survey, isOwned: boolean): void {
  const name = basename(file);
  if (/^(Docker|Container)file([.-](?!.*(ignore|\.md)$).+)?$|\.dockerfile$/i.test(name)) found.dockerfiles.push(file);
  else if (/^((docker-)?compose|skaffold)\.ya?ml$/.test(name)) found.buildFiles.push(file);
  else if (/\.(m?js|ts)$/.test(name) && /from\s*['"]k6(\/[\w/-]+)?['"]/.test(textOf(file))) found.k6Files.push(file);
  else if (/\.ya?ml$/.test(name) && /^(apiVersion|kind):/m.test(textOf(file))) {
    const versions = documentsIn(file).flatMap(({ apiVersion, kind }) =>
      typeof apiVersion === 'string' && kind ? apiVersion : [],
    );
    const isOwn = versions.some((version) => version.startsWith(group));
    found.hasOwnManifest ||= isOwn && dirname(file) === found.root;
    if (!isOwned && !isOwn && versions.length > 0 && !versions.some((version) => foreignGroups.test(version)))
      found.manifests.push(file);
  }
}

function namedByKustomization(folder: string): string[] {
  const [{ resources = [], bases = [], components = [] } = {}] = documentsIn(
    kustomizationNames.map((name) => join(folder, name)).find(statOf) ?? '',
  );
  return [resources, bases, components]
    .flat()
    .flatMap((path) => (typeof path === 'string' ? resolve(folder, path) : []));
}
