// Which of a repository's charts, kustomizations and manifests to deploy, and what each of them renders.
import { basename, dirname, join, sep } from 'node:path';
import { stringify } from 'yaml';
import type { ComponentImage, Source } from '../../api/component.ts';
import { apiVersion, defaultManifest } from '../../api/names.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { isManifestName, listFolder } from '../../manifests/files.ts';
import { pathWithin } from '../../manifests/local/folder-files.ts';
import { readComponent } from '../../manifests/local/local-component.ts';
import { readContents } from '../../manifests/objects.ts';
import { messageOf } from '../../system/errors.ts';
import { renderComponent } from '../images/render-component.ts';
import { imageFieldsIn } from '../render.ts';
import { kustomizeFor } from '../render-programs.ts';
import type { Session } from '../session.ts';
import { documentsIn, type Survey } from './survey.ts';

export type Chosen = {
  name: string;
  kind: 'chart' | 'kustomization' | 'manifests';
  source: Source & { path: string };
  /** Without Helm's tests, which Argo CD does not deploy. */
  objects: KubeObject[];
  images: ComponentImage[];
};

type Candidate = Pick<Chosen, 'name' | 'kind' | 'source'>;

const workloadKinds = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'Pod', 'Job', 'CronJob'];
/** Of the folders that are alternatives to each other, the first of these is the one meant for a throwaway cluster. */
const environments = [
  'local',
  'kind',
  'minikube',
  'dev',
  'development',
  'test',
  'ci',
  'base',
  'staging',
  'stage',
  'prod',
  'production',
];
const saysNothing =
  /^(k8s|kube|kubernetes|deploy(ments?)?|manifests?|kustomize|overlays?|helm|charts?|infra|ops|config|env(ironment)?s?)$/;

export function dnsName(text: string): string {
  return (
    text
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .replace(/^[^a-z]+/, '')
      .slice(0, 40)
      .replace(/-$/, '') || 'app'
  );
}

export function workloadsIn(objects: KubeObject[]): KubeObject[] {
  return objects.filter(({ kind }) => workloadKinds.includes(kind));
}

/** Without its tag and digest. */
export function repositoryOf(image: string): string {
  return image.replace(/(:[^/@]*)?(@.*)?$/, '');
}

/** A repository may describe one service in several ways. A chart then goes before a kustomization, and that before manifests. */
export async function chooseComponents(session: Session, found: Survey, notes: string[]): Promise<Chosen[]> {
  const chosen: Chosen[] = [];
  for (const candidate of [...chartsOf(found), ...kustomizationsOf(found), ...manifestFoldersOf(found)]) {
    const { path } = candidate.source;
    const objects = await objectsOf(session, found.root, candidate).catch((error: unknown) => {
      notes.push(`Left out ${path}, which does not render: ${messageOf(error)}`);
    });
    if (!objects) continue;
    const rival = chosen.find((other) => isAlternative(other, candidate, objects));
    if (rival) notes.push(`Left out ${path}, which deploys the same as ${rival.source.path}.`);
    else {
      const isTaken = chosen.some(({ name }) => name === candidate.name);
      const name = isTaken ? dnsName(`${candidate.name}-${basename(path)}`) : candidate.name;
      chosen.push({ ...candidate, name, objects, images: [] });
    }
  }
  return chosen.some(({ objects }) => workloadsIn(objects).length > 0) ? chosen : [];
}

function isAlternative(other: Chosen, { kind }: Candidate, objects: KubeObject[]): boolean {
  const imagesOf = (list: KubeObject[]): string[] => imageFieldsIn(workloadsIn(list)).map(repositoryOf);
  const keyOf = (object: KubeObject): string => `${object.kind} ${object.metadata?.name}`;
  const keys = new Set(other.objects.filter((each) => each.kind !== 'Namespace').map(keyOf));
  const images = imagesOf(objects);
  // One public image, such as a database's, may serve several parts of an app.
  const hasSameImages =
    kind !== other.kind &&
    images.length > 0 &&
    images.every((image) => imagesOf(other.objects).includes(image) && !isPublicImage(image));
  return hasSameImages || objects.some((object) => keys.has(keyOf(object)));
}

/** Whether the image is surely not the repository's own. */
export function isPublicImage(image: string): boolean {
  const known =
    /(^|\/)(postgres(ql)?|mysql|mariadb|mongo(db)?|redis|valkey|memcached|rabbitmq|kafka|nats|elasticsearch|opensearch|minio|busybox|alpine|curl|nginx|envoy|traefik|caddy|haproxy|prometheus|grafana)$/;
  return image.startsWith('petri.local/') || known.test(repositoryOf(image));
}

export async function objectsOf(session: Session, root: string, { name, source }: Candidate): Promise<KubeObject[]> {
  const text = stringify({ apiVersion, kind: 'Component', metadata: { name }, spec: { sources: [source] } });
  const [entry] = readContents(join(root, defaultManifest), root, () => text).entries;
  if (!entry) return [];
  const { spec, files, diagnostics } = await readComponent(entry, kustomizeFor(session, { install: true }));
  const mistake = diagnostics.find(({ warning }) => !warning);
  if (mistake) throw new Error(mistake.message);
  const objects = await renderComponent(session, { name, spec, files }, { install: true });
  return objects.filter(({ metadata }) => !/test/.test(metadata?.annotations?.['helm.sh/hook'] ?? ''));
}

function relativeTo(root: string, folder: string): string {
  return pathWithin(root, folder) || '.';
}

/** The nearest folder whose name is that of a service. */
function nameOf(root: string, folder: string): string {
  const name = basename(folder);
  return folder === root || !(saysNothing.test(name) || environments.includes(name))
    ? dnsName(name)
    : nameOf(root, dirname(folder));
}

function byEnvironment(a: string, b: string): number {
  const rank = (folder: string): number => {
    const index = environments.indexOf(basename(folder));
    return index < 0 ? environments.indexOf('base') : index;
  };
  return rank(a) - rank(b) || a.localeCompare(b);
}

function chartsOf({ root, charts }: Survey): Candidate[] {
  const described = new Map(charts.map((folder) => [folder, documentsIn(join(folder, 'Chart.yaml'))[0] ?? {}]));
  const dependencies = [...described].flatMap(([folder, chart]) =>
    [chart.dependencies ?? []]
      .flat()
      .map((each) => join(folder, String(Object(each).repository).replace(/^file:\/\//, ''))),
  );
  return [...described]
    .filter(([folder]) => !dependencies.some((each) => each.replace(/\/$/, '') === folder))
    .map(([folder, { name }]) => ({
      name: typeof name === 'string' ? dnsName(name) : nameOf(root, folder),
      kind: 'chart',
      source: { path: relativeTo(root, folder) },
    }));
}

/** Overlays of one base are alternatives, even where they rename its objects. */
function kustomizationsOf({ root, kustomizations }: Survey): Candidate[] {
  const named = [...kustomizations.values()].flat();
  const isComponent = (folder: string): boolean =>
    documentsIn(join(folder, 'kustomization.yaml'))[0]?.kind === 'Component';
  const tops = [...kustomizations.keys()]
    .filter((folder) => !named.includes(folder) && !isComponent(folder))
    .sort(byEnvironment);
  const shareBase = (a: string, b: string): boolean =>
    kustomizations.get(a)?.some((each) => kustomizations.get(b)?.includes(each)) ?? false;
  return tops
    .filter((folder, index) => !tops.slice(0, index).some((earlier) => shareBase(earlier, folder)))
    .map((folder) => ({
      name: nameOf(root, folder),
      kind: 'kustomization',
      source: { path: relativeTo(root, folder) },
    }));
}

function manifestFoldersOf({ root, manifests }: Survey): Candidate[] {
  const isLikely = (folder: string): boolean =>
    folder === root ||
    relativeTo(root, folder)
      .split(sep)
      .some((name) => saysNothing.test(name.replace(/^\./, ''))) ||
    manifests.some(
      (file) => dirname(file) === folder && documentsIn(file).some(({ kind }) => workloadKinds.includes(String(kind))),
    );
  return [...new Set(manifests.map((file) => dirname(file)))]
    .filter(isLikely)
    .sort(byEnvironment)
    .map((folder) => {
      const own = manifests.filter((file) => dirname(file) === folder).map((file) => basename(file));
      const hasOthers = folder === root || listFolder(folder).files.filter(isManifestName).length > own.length;
      const include = own.length > 1 ? `{${own.join(',')}}` : own[0];
      return {
        name: nameOf(root, folder),
        kind: 'manifests',
        source: { path: relativeTo(root, folder), ...(hasOthers && { directory: { include } }) },
      };
    });
}
