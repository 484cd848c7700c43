// Renders snapshots of local folders much as Argo CD will. A chart often has a template that its values turn off.
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { ArgoHelm } from '../../delivery/helm.ts';
import { type ArgoSource, refOf } from '../../delivery/sources.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { LabFolder } from '../../local-hub/lab/folder.ts';
import type { LabSettings } from '../../local-hub/settings.ts';
import { labPackages } from '../../local-hub/tools/pins.ts';
import { ensureServerTools } from '../../local-hub/tools/toolbox.ts';
import { snapshotMount } from '../../packaging/snapshot.ts';
import type { Environment } from '../../system/environment.ts';
import { executeBriefly } from '../../system/process.ts';

type Renderer = {
  /** The folder with the snapshot's files. */
  checkOut(source: ArgoSource): Promise<string>;
  scratch: string;
  env: Environment;
};

const remoteReference = /:\/\/|github\.com|git@/;

/**
 * The objects of the given kinds in the Applications' local sources. A source that cannot be rendered here gives none:
 * Argo CD reports the error, or renders the source after all.
 */
export async function renderSnapshots(
  settings: LabSettings,
  applications: ArgoSource[][],
  kinds: string[],
): Promise<KubeObject[]> {
  const scratch = await mkdtemp(join(tmpdir(), 'petri-render-'));
  try {
    const tools = await ensureServerTools(settings, () => undefined);
    const env = { ...tools.env, HOME: scratch, GIT_CONFIG_NOSYSTEM: '1' };
    const git = (source: ArgoSource, ...args: string[]): Promise<string> => {
      const repository = join(new LabFolder(settings.stateDir).snapshots, basename(source.repoURL));
      return executeBriefly(['git', '--git-dir', repository, ...args], { env });
    };
    async function checkOut(source: ArgoSource): Promise<string> {
      const folder = join(scratch, basename(source.repoURL));
      if (!(await mkdir(folder, { recursive: true }))) return folder;
      await git(source, 'archive', `--output=${folder}.tar`, source.targetRevision);
      await executeBriefly(['tar', '-xf', `${folder}.tar`, '-C', folder], { env });
      return folder;
    }
    // Most sources never name the kinds, and cost one search. A search cannot see into a chart's packed dependencies.
    const mayHoldKinds = async (source: ArgoSource): Promise<boolean> =>
      kinds.some((kind) => JSON.stringify(source).includes(kind)) ||
      /\.tgz"?$/m.test(await git(source, 'ls-tree', '-r', '--name-only', source.targetRevision)) ||
      Boolean(await git(source, 'grep', '-lF', ...kinds.flatMap((kind) => ['-e', kind]), source.targetRevision));

    const objects: KubeObject[] = [];
    const distinct = new Map(applications.map((sources) => [JSON.stringify(sources), sources]));
    for (const sources of distinct.values()) {
      for (const source of sources.filter((each) => isSnapshot(each) && each.path)) {
        const rendered = await mayHoldKinds(source)
          .then((may) => (may ? render({ checkOut, scratch, env }, source, sources) : []))
          .then((texts) => texts.flatMap((text) => objectsIn(text, kinds)))
          .catch((): KubeObject[] => []);
        objects.push(...rendered);
      }
    }
    return objects;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function isSnapshot({ repoURL }: ArgoSource): boolean {
  return repoURL.startsWith(`file://${snapshotMount}/`);
}

async function render(renderer: Renderer, source: ArgoSource, siblings: ArgoSource[]): Promise<string[]> {
  const { env } = renderer;
  const root = await renderer.checkOut(source);
  const folder = join(root, source.path ?? '.');
  if (source.helm) {
    const args = await helmArgs(renderer, source.helm, folder, siblings);
    return [await executeBriefly(['helm', 'template', source.helm.releaseName, folder, ...args], { env })];
  }
  const isKustomization = (name: string): boolean => /(^|\/)kustomization(\.ya?ml)?$/i.test(name);
  if (source.directory || !(await readdir(folder)).some(isKustomization))
    return readFiles(folder, (name) => /\.(ya?ml|json)$/.test(name));
  // Kustomize would fetch a remote base from the host, even for a lab that is offline.
  if ((await readFiles(root, isKustomization)).some((text) => remoteReference.test(text))) return [];
  return [await executeBriefly(['kustomize', 'build', '--enable-helm', folder], { env })];
}

async function helmArgs(renderer: Renderer, helm: ArgoHelm, chart: string, siblings: ArgoSource[]): Promise<string[]> {
  const args = [`--kube-version=${labPackages['kubernetes-server']}`];
  for (const file of helm.valueFiles ?? []) {
    const ref = refOf(file);
    const lender = siblings.find((each) => ref !== undefined && each.ref === ref);
    if (file.includes('://') || (lender && !isSnapshot(lender))) throw new Error(`${file} is not a local file`);
    const path = lender ? join(await renderer.checkOut(lender), file.slice(file.indexOf('/'))) : join(chart, file);
    args.push(`--values=${path}`);
  }
  const inline = join(renderer.scratch, 'values.yaml');
  await writeFile(inline, helm.values ?? JSON.stringify(helm.valuesObject ?? {}));
  const parameters = (helm.parameters ?? []).map(
    ({ name, value = '', forceString }) => `--set${forceString ? '-string' : ''}=${name}=${value}`,
  );
  return [...args, `--values=${inline}`, ...parameters];
}

async function readFiles(folder: string, wanted: (name: string) => boolean): Promise<string[]> {
  const names = (await readdir(folder, { recursive: true })).filter(wanted);
  return Promise.all(names.map((name) => readFile(join(folder, name), 'utf8').catch(() => '')));
}

function objectsIn(text: string, kinds: string[]): KubeObject[] {
  return text
    .split(/^(?=---(?:\s|$))/m)
    .filter((part) => kinds.some((kind) => part.includes(kind)))
    .flatMap((part) => parseAllDocuments(part, { uniqueKeys: false }).filter(({ errors }) => errors.length === 0))
    .map((document) => document.toJS() as (KubeObject & { items?: KubeObject[] }) | null)
    .flatMap((object) => (Array.isArray(object?.items) ? object.items : [object]))
    .filter((object): object is KubeObject => kinds.includes(object?.kind ?? ''));
}
