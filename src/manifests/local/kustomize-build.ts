// Runs Kustomize on a copy of a snapshot. Kustomize downloads charts into the folder that it builds.
import { join, posix } from 'node:path';
import type { Path } from '../../api/problems.ts';
import { formatPath } from '../../api/problems.ts';
import { fillField, fillText, mapStrings, placeholdersIn, type Values } from '../../delivery/placeholders.ts';
import { diagnosticOf, ManifestError } from '../../system/diagnostics.ts';
import { kustomizationNames } from './kustomization-files.ts';
import { type SnapshotFile, withFiles } from './snapshot-files.ts';
import { isRecord, readYaml, valueAt } from '../yaml/yaml.ts';

/** Runs `kustomize build`. Resolves with nothing where a program is absent and not `needed` enough to install it. */
export type Kustomize = (
  folder: string,
  options: { needed: boolean; usesHelm: boolean },
) => Promise<string | undefined>;

export type Overlay = {
  /** The user's folder, and where that folder is within `files`. */
  root: string;
  home: string;
  files: Map<string, SnapshotFile>;
  usesHelm: boolean;
  /** The names within `files` of its charts' values files. */
  valuesFiles: string[];
  kustomize?: Kustomize;
};

export async function buildOverlay(overlay: Overlay, needed: boolean): Promise<string | undefined> {
  const { root, home, files, usesHelm, kustomize } = overlay;
  if (!kustomize) return undefined;
  return withFiles(files, (copy) =>
    kustomize(join(copy, home), { needed, usesHelm }).catch((error: unknown) => {
      const top = join(root, posix.relative(`/${home}`, '/'));
      throw new ManifestError({ file: root }, diagnosticOf(error).message.split(copy).join(top));
    }),
  );
}

/**
 * A chart in `helmCharts` is rendered with its placeholders, which are filled afterwards. That is right only if the
 * chart passes each value on untouched. So this builds with the values too, and says where the two builds differ.
 */
export async function changedByChart(overlay: Overlay, built: string, values: Values): Promise<string | undefined> {
  const files = new Map(overlay.files);
  const names = new Set<string>();
  for (const [name, { content }] of overlay.files) {
    const isValues = overlay.valuesFiles.includes(name);
    if (!isValues && !kustomizationNames.includes(posix.basename(name))) continue;
    const value = readYaml(name, String(content)).documents[0]?.value;
    const filled = mapStrings(value, (text, path) => {
      const own = isValues || String(path[0]).startsWith('helmChart') ? placeholdersIn(text) : [];
      for (const each of own) names.add(each.name);
      return own.length ? fillField(text, path.slice(-1), values) : text;
    });
    files.set(name, { content: JSON.stringify(filled ?? {}) });
  }
  // A placeholder with no value is reported with the Component's other parameters.
  if (!names.size || [...names].some((name) => !values.has(name))) return undefined;

  const fieldsWith = async (each: Overlay['files']): Promise<Map<string, string>> =>
    fieldsOf((await buildOverlay({ ...overlay, files: each }, true)) ?? built, values);
  const [late, early] = [fieldsOf(built, values), await fieldsWith(files)];
  const differing = [...new Set([...late.keys(), ...early.keys()])].filter(
    (field) => late.get(field) !== early.get(field) && !/annotations\.checksum/.test(field),
  );
  if (!differing.length) return undefined;
  // A password or a certificate that the chart makes up differs between any two builds.
  const again = await fieldsWith(overlay.files);
  return differing.find((field) => late.get(field) === again.get(field));
}

/** Every scalar of a build as text, with its placeholders filled, by its object and its path. */
function fieldsOf(built: string, values: Values): Map<string, string> {
  const fields = new Map<string, string>();
  for (const { value: object } of readYaml('kustomize', built).documents) {
    const title = `${String(valueAt(object, ['kind']))} "${String(valueAt(object, ['metadata', 'name']))}"`;
    const visit = (value: unknown, path: Path): void => {
      if (Array.isArray(value)) value.forEach((item, index) => visit(item, [...path, index]));
      else if (isRecord(value)) for (const [key, item] of Object.entries(value)) visit(item, [...path, key]);
      else fields.set(fillText(`${formatPath(path)} of ${title}`, values), fillText(String(value), values));
    };
    visit(object, []);
  }
  return fields;
}
