// One use of a Component, as Argo CD sources.
import type { ComponentSpec, Source } from '../api/component.ts';
import { type ArgoHelm, helmOf } from './helm.ts';
import { type ArgoKustomize, kustomizeOf, withoutEmpty } from './kustomize.ts';
import { isChart, type Params, placedNames, valuesOf } from './parameters.ts';
import { fillText } from './placeholders.ts';

/** With no empty field and no default left out, which is how Argo CD echoes it in `status.sync.comparedTo`. */
export type ArgoSource = {
  repoURL: string;
  targetRevision: string;
  path?: string;
  chart?: string;
  ref?: string;
  helm?: ArgoHelm;
  kustomize?: ArgoKustomize;
  directory?: Source['directory'];
};

export const maxReleaseName = 53;

/** The `values` of `$values/prod.yaml`. */
export function refOf(valuesFile: string): string | undefined {
  return /^\$(?!\{?ARGOCD_|\()([^/]*)/.exec(valuesFile)?.[1];
}

/** A Component may use `$values` without naming its lender, where only one of its sources could be meant. */
export function withImpliedRef(sources: Source[]): Source[] {
  const files = sources.flatMap(({ helm }) => helm?.valuesFiles ?? []).filter((file) => refOf(file) === 'values');
  const [lender, another] = sources.filter((source) => !isChart(source));
  if (!files.length || !lender || another || sources.some(({ ref }) => ref === 'values') || lender.ref) return sources;
  // The folder that holds the values is there for them, not to be deployed.
  const holdsValues = lender.repoURL && files.some((file) => file.startsWith(`$values/${lender.path}/`));
  return sources.with(sources.indexOf(lender), { ...lender, ref: 'values', ...(holdsValues && { path: undefined }) });
}

function defaultRelease(component: string, position: number): string {
  const suffix = position ? `-${position + 1}` : '';
  return component.slice(0, maxReleaseName - suffix.length).replace(/[-.]+$/, '') + suffix;
}

function locationOf(source: Source, fill: (text?: string) => string): ArgoSource {
  const repoURL = fill(source.repoURL);
  const targetRevision = fill(source.targetRevision) || 'HEAD';
  // To Argo CD, a chart's registry has no scheme, and `oci://` names one artifact.
  if (source.chart) return { repoURL: repoURL.replace(/^oci:\/\//, ''), targetRevision, chart: fill(source.chart) };
  const path = fill(source.path) || (repoURL.startsWith('oci://') ? '.' : '');
  return { repoURL, targetRevision, ...(path && { path }) };
}

/** `takenRefs` holds the refs of the Application so far, and gains those used here. */
export function sourcesOf(component: string, spec: ComponentSpec, given: Params, takenRefs: Set<string>): ArgoSource[] {
  const values = valuesOf(spec, given);
  const placed = placedNames(spec);
  const passed = [...values]
    .filter(([name]) => !placed.has(name))
    .map(([name, value]) => ({ name, value, isDefault: !Object.hasOwn(given, name) }));
  const fill = (text = ''): string => fillText(text, values);
  const sources = withImpliedRef(spec.sources);
  const refs = new Map(sources.flatMap(({ ref }) => (ref ? [[ref, uniqueRef(ref, takenRefs)] as const] : [])));
  const unnamed = sources.filter((source) => isChart(source) && !source.helm?.releaseName);

  function rendering(source: Source): Partial<ArgoSource> {
    if (source.substitutes?.length) {
      const params = Object.fromEntries(source.substitutes.map((name) => [name, values.get(name)?.text ?? '']));
      return { helm: { releaseName: defaultRelease(component, 0), valuesObject: { params } } };
    }
    if (isChart(source)) {
      const release = fill(source.helm?.releaseName) || defaultRelease(component, Math.max(0, unnamed.indexOf(source)));
      const files = (source.helm?.valuesFiles ?? []).map((file) => {
        const ref = refOf(file);
        return fill(ref === undefined ? file : `$${refs.get(ref) ?? ref}${file.slice(ref.length + 1)}`);
      });
      return { helm: helmOf(source.helm ?? {}, release, files, { values, passed }) };
    }
    const { recurse, include, exclude } = source.directory ?? {};
    const directory = withoutEmpty({ recurse, include: fill(include), exclude: fill(exclude) });
    if (Object.keys(directory).length) return { directory };
    return withoutEmpty({ kustomize: source.kustomize && kustomizeOf(source.kustomize, values) });
  }

  return sources.map((source) => ({
    ...locationOf(source, fill),
    ...(source.ref && { ref: refs.get(source.ref) }),
    ...rendering(source),
  }));
}

function uniqueRef(ref: string, taken: Set<string>): string {
  let unique = ref;
  for (let count = 2; taken.has(unique); count++) unique = `${ref}-${count}`;
  taken.add(unique);
  return unique;
}
