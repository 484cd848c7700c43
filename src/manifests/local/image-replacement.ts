// Puts a Component's built images in the place of the names that its sources give them.
import { posix } from 'node:path';
import type { ComponentSpec, Source } from '../../api/component.ts';
import { imagePattern } from '../../api/revision.ts';
import { isChart } from '../../delivery/parameters.ts';
import { kustomizationNames } from './kustomization-files.ts';
import type { SnapshotFile } from './snapshot-files.ts';

type Files = Map<string, SnapshotFile>;

/** `built` ends in a digest. */
type Replacement = { name: string; built: string };

/** `isLocal` tells the sources whose files are in `files`. Neither argument is changed. */
export function withBuiltImages(
  spec: ComponentSpec,
  files: Files,
  isLocal: (source: Source) => boolean,
): { spec: ComponentSpec; files: Files } {
  // A name with a tag goes first, since the same name without one would take its place.
  const images = (spec.images ?? [])
    .flatMap(({ name, built }) => (built ? { name, built } : []))
    .sort((a, b) => b.name.length - a.name.length);
  if (images.length === 0) return { spec, files };
  const changed = new Map(files);
  const sources = spec.sources.map((source): Source => {
    const { path = '' } = source;
    if (!isLocal(source)) return isChart(source) ? withImageValues(source, images) : withOverrides(source, images);
    const own = [...files].filter(([name]) => name.split('/')[0] === path.split('/')[0]);
    const isOverlay = !source.directory && kustomizationNames.some((name) => files.has(posix.join(path, name)));
    const charts = own.map(([name]) => name).filter((name) => posix.basename(name) === 'Chart.yaml');
    for (const [name, file] of own) {
      const chart = charts.find((each) => name.startsWith(`${posix.dirname(each)}/templates/`));
      if (chart) wrapTemplate(changed, name, posix.join(posix.dirname(chart), 'templates'), images);
      else if (/\.(ya?ml|json)$/.test(name) && !source.helm)
        changed.set(name, { ...file, content: replaced(String(file.content), isOverlay ? [] : images) });
    }
    return isOverlay && !source.helm ? wrapOverlay(changed, source, images) : source;
  });
  return { spec: { ...spec, sources }, files: changed };
}

/** Each pattern has two groups, for the text that stays before and after the match. */
function substitutionsFor(images: Replacement[]): [pattern: string, text: string][] {
  const field = (name: string, value: string): string => String.raw`(\b${name}["']?\s*:\s*["']?)${value}(["'\s,}]|$)`;
  return [
    // A manifest for Minikube or Kind forbids pulls, since its image was loaded by hand.
    [field('imagePullPolicy', 'Never'), 'IfNotPresent'],
    ...images.map(({ name, built }): [string, string] => [field('image', imagePattern(name)), built]),
  ];
}

function replaced(text: string, images: Replacement[]): string {
  return substitutionsFor(images).reduce(
    (result, [pattern, value]) =>
      result.replace(new RegExp(pattern, 'g'), (_, before, after) => before + value + after),
    text,
  );
}

/**
 * A chart may put an image's name together in any way, so the name is replaced in what the template renders. The
 * template becomes a partial, and a new one in its place includes that partial.
 */
function wrapTemplate(files: Files, name: string, templates: string, images: Replacement[]): void {
  const file = files.get(name);
  if (
    !file ||
    /^(_|NOTES\.txt$)/.test(posix.basename(name)) ||
    !/image|include|template|tpl|toYaml/.test(String(file.content))
  )
    return;
  // The extension stays, since that is how a result's copy of the file gets its Secrets masked.
  const partial = posix.join(posix.dirname(name), `_petri-${posix.basename(name)}`);
  const included = `(include (print $.Template.BasePath ${JSON.stringify(partial.slice(templates.length))}) .)`;
  const expression = substitutionsFor(images).reduce(
    (inner, [pattern, value]) => `(regexReplaceAll ${JSON.stringify(pattern)} ${inner} "\${1}${value}\${2}")`,
    included,
  );
  files.set(partial, file).set(name, { content: `{{ ${expression} }}` });
}

/** An overlay may rename an image, and Kustomize applies its renames in no useful order. So a further overlay goes on top. */
function wrapOverlay(files: Files, source: Source, images: Replacement[]): Source {
  const { path = '', kustomize } = source;
  const wrapper = `${path.split('/')[0]}-images`;
  const entries = images.map(({ name, built }) => ({
    name,
    newName: built.split('@')[0],
    digest: built.split('@')[1],
  }));
  files.set(`${wrapper}/kustomization.yaml`, {
    content: JSON.stringify({ resources: [`../${path}`], images: entries }),
  });
  const components = kustomize?.components?.map((each) => posix.join('..', path, each));
  return { ...source, path: wrapper, ...(components && { kustomize: { ...kustomize, components } }) };
}

function withOverrides(source: Source, images: Replacement[]): Source {
  if (!source.kustomize) return source;
  const overrides = [...(source.kustomize.images ?? []), ...images.map(({ name, built }) => `${name}=${built}`)];
  return { ...source, kustomize: { ...source.kustomize, images: overrides } };
}

/**
 * A remote chart is reached only through the values that the Component gives it. A chart joins `repository` and `tag`
 * with a colon, so the digest is split at its own colon.
 */
function withImageValues(source: Source, images: Replacement[]): Source {
  function entriesFor(key: string, value: unknown): [string, unknown][] {
    const image = images.find(
      ({ name }) => typeof value === 'string' && new RegExp(`^${imagePattern(name)}$`).test(value),
    );
    if (!image) return [];
    if (!/(^|\.)repository$/.test(key)) return /image$/i.test(key) ? [[key, image.built]] : [];
    const colon = image.built.lastIndexOf(':');
    return [
      [key, image.built.slice(0, colon)],
      [key.replace(/repository$/, 'tag'), image.built.slice(colon + 1)],
    ];
  }
  function within(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(within);
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).map(([key, inner]): [string, unknown] => [key, within(inner)]);
    return Object.fromEntries([...entries, ...entries.flatMap(([key, inner]) => entriesFor(key, inner))]);
  }
  const { values, parameters } = source.helm ?? {};
  const overrides = (parameters ?? []).flatMap(({ name, value }) => entriesFor(name, value));
  const helm = {
    ...source.helm,
    ...(values && { values: within(values) as typeof values }),
    ...(parameters && {
      parameters: [
        ...parameters.filter(({ name }) => !overrides.some(([key]) => key === name)),
        ...overrides.map(([name, value]) => ({ name, value: String(value), forceString: true })),
      ],
    }),
  };
  return { ...source, helm };
}
