// Renders a source whose files are on this machine, much as Argo CD will.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { ArgoHelm } from '../delivery/helm.ts';
import { type ArgoSource, refOf } from '../delivery/sources.ts';
import type { KubeObject } from '../kube/objects.ts';
import { labPackages } from '../local-hub/tools/pins.ts';
import type { Environment } from '../system/environment.ts';
import { executeBriefly } from '../system/process.ts';
import type { RenderPrograms } from './render-programs.ts';

export type Renderer = RenderPrograms & {
  /** The folder with the files of the source's repository. Rejects for a remote one. */
  checkOut(source: ArgoSource): Promise<string>;
  env: Environment;
};

const remoteReference = /:\/\/|github\.com|git@/;

/** The source's manifests, as text. `siblings` may lend it values. Rejects where it cannot be rendered here. */
export async function renderSource(renderer: Renderer, source: ArgoSource, siblings: ArgoSource[]): Promise<string[]> {
  const { env } = renderer;
  const root = await renderer.checkOut(source);
  const folder = join(root, source.path ?? '.');
  if (source.helm) {
    const { releaseName, values, valuesObject = {} } = source.helm;
    const args = await helmArgs(renderer, source.helm, folder, siblings);
    const input = values ?? JSON.stringify(valuesObject);
    return [await executeBriefly([renderer.helm, 'template', releaseName, folder, ...args], { env, input })];
  }
  const isKustomization = (name: string): boolean => /(^|\/)kustomization(\.ya?ml)?$/i.test(name);
  if (source.directory || !(await readdir(folder)).some(isKustomization))
    return readFiles(folder, (name) => /\.(ya?ml|json)$/.test(name));
  // Kustomize would fetch a remote base from the host, even for a lab that is offline.
  if ((await readFiles(root, isKustomization)).some((text) => remoteReference.test(text.replace(/(^|\s)#.*/g, ''))))
    throw new Error(`${source.path} has a remote base`);
  return [await executeBriefly([...renderer.kustomize, folder], { env })];
}

async function helmArgs(renderer: Renderer, helm: ArgoHelm, chart: string, siblings: ArgoSource[]): Promise<string[]> {
  const args = [`--kube-version=${labPackages['kubernetes-server']}`];
  for (const file of helm.valueFiles ?? []) {
    const ref = refOf(file);
    const lender = siblings.find((each) => ref !== undefined && each.ref === ref);
    if (file.includes('://')) throw new Error(`${file} is not a local file`);
    const path = lender ? join(await renderer.checkOut(lender), file.slice(file.indexOf('/'))) : join(chart, file);
    args.push(`--values=${path}`);
  }
  const parameters = (helm.parameters ?? []).map(
    ({ name, value = '', forceString }) => `--set${forceString ? '-string' : ''}=${name}=${value}`,
  );
  return [...args, '--values=-', ...parameters];
}

async function readFiles(folder: string, wanted: (name: string) => boolean): Promise<string[]> {
  const names = (await readdir(folder, { recursive: true })).filter(wanted);
  return Promise.all(names.map((name) => readFile(join(folder, name), 'utf8').catch(() => '')));
}

/** The objects in rendered text. Documents without one of `words` are not parsed. */
export function renderedObjects(text: string, words = ['kind']): KubeObject[] {
  return text
    .split(/^(?=---(?:\s|$))/m)
    .filter((part) => words.some((word) => part.includes(word)))
    .flatMap((part) => parseAllDocuments(part, { uniqueKeys: false }).filter(({ errors }) => errors.length === 0))
    .map((document) => document.toJS() as (KubeObject & { items?: KubeObject[] }) | null)
    .flatMap((object) => (Array.isArray(object?.items) ? object.items : [object]))
    .filter((object): object is KubeObject => typeof object?.kind === 'string');
}

/** Every value of an `image` field in a JSON value. */
export function imageFieldsIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    key === 'image' && typeof inner === 'string' ? inner : imageFieldsIn(inner),
  );
}
