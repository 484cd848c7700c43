// Puts the k6 tests that a run's `file` parameters name into one ConfigMap of its bundle.
import { isUtf8 } from 'node:buffer';
import { dirname, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Bundle, BundledTemplate } from '../../api/experiment/bundle.ts';
import type { ExperimentSpec } from '../../api/experiment/experiment.ts';
import type { Path } from '../../api/problems.ts';
import { builtInNames, builtInTemplate } from '../../workflows/built-in.ts';
import { k6Calls } from '../../workflows/k6/calls.ts';
import { k6EntriesKey, k6FilesName } from '../../workflows/k6/inputs.ts';
import { isDynamic, type Library, lookUp, templateSpec } from '../../workflows/template.ts';
import { type Diagnostic, diagnosticOf, type Place, ManifestError, shownPath } from '../../system/diagnostics.ts';
import { readBytes, statOf } from '../files.ts';
import { commonFolder, pathWithin } from '../local/folder-files.ts';
import type { Entry } from '../objects.ts';

type ConfigMap = Required<Bundle>['configMaps'][number];
type Variant = { spec: ExperimentSpec; pathOf: (path: Path) => Path };

/** A `file` or `script` parameter, where it is written, and the folders to look for its file in. */
type Mention = { name: string; value: string; place: Place; folders: string[] };

/** Of the 900 KB that a run may have in all. */
const maxPackedBytes = 750_000;

/** Text up to this size stays readable in the result's manifest, for as long as the whole fits. */
const maxPlainBytes = 64 * 1024;

/** `run` is the manifest's entry. `found` has the local templates that it reaches, and the entries of those. */
export async function gatherK6Files(
  variants: Variant[],
  run: Entry,
  found: { templates: BundledTemplate[]; entries: Entry[] },
): Promise<{ configMaps: ConfigMap[]; files: string[]; diagnostics: Diagnostic[] }> {
  const isBundled = variants[0]?.spec.bundle?.configMaps?.some(({ name }) => name === k6FilesName);
  const given = isBundled ? [] : variants.flatMap((variant) => mentionsIn(variant, run, found));
  if (!given.length) return { configMaps: [], files: [], diagnostics: [] };
  const { inlineScriptMistakes, isFile, maxTestBytes, maxTestFiles, testFiles } = await import('./k6-test-files.ts');
  const inline = new Map(given.flatMap(({ name, value, place }) => (name === 'script' ? [[value, place]] : [])));
  const diagnostics: Diagnostic[] = [...inline].flatMap(([script, place]) =>
    inlineScriptMistakes(script).map((message) => ({ ...place, message })),
  );
  const mentions = given.filter(({ name, value }) => name === 'file' && !isDynamic(value));
  const [first] = mentions;
  if (!first) return { configMaps: [], files: [], diagnostics };
  const scripts = new Map<string, string>();
  for (const { value: file, place, folders } of mentions) {
    const script = folders.map((folder) => resolve(folder, file)).find(isFile);
    const other = scripts.get(file) ?? script;
    if (!script) diagnostics.push({ ...place, message: `there is no file "${file}" beside the manifest` });
    else if (other === script) scripts.set(file, script);
    else diagnostics.push({ ...place, message: `"${file}" already names ${shownPath(other ?? '')} in this run` });
  }
  const tests = [...new Set(scripts.values())].map(testFiles);
  diagnostics.push(...tests.flatMap((test) => test.diagnostics));
  const files = [...new Set(tests.flatMap((test) => test.files))].sort();
  const folders = [...files.map(dirname), ...tests.flatMap((test) => test.folders)];
  const root = commonFolder(folders[0] ?? run.folder, folders);
  // A file that is missing keeps its entry, so that the check on the hub's side does not report it again.
  const entries = [...new Set(mentions.map(({ value }) => value))].map((file) => [
    file,
    pathWithin(root, scripts.get(file) ?? root),
  ]);
  const index = { [k6EntriesKey]: JSON.stringify(entries) };
  try {
    if (files.length > maxTestFiles)
      throw new ManifestError(first.place, `a run's k6 tests may have ${maxTestFiles} files`);
    const size = files.reduce((sum, file) => sum + (statOf(file)?.size ?? 0), 0);
    if (size > maxTestBytes) throw tooLarge(first.place, files, `${Math.ceil(size / 1e6)} MB`);
    const { data, binaryData } = packed(files, root, first.place);
    return { configMaps: [{ name: k6FilesName, data: { ...index, ...data }, binaryData }], files, diagnostics };
  } catch (error) {
    return {
      configMaps: [{ name: k6FilesName, data: index }],
      files,
      diagnostics: [...diagnostics, diagnosticOf(error)],
    };
  }
}

function mentionsIn(
  { spec, pathOf }: Variant,
  run: Entry,
  found: { templates: BundledTemplate[]; entries: Entry[] },
): Mention[] {
  const builtIn = builtInNames.flatMap((name) => builtInTemplate(name, { images: { local: true } }) ?? []);
  const libraries = [spec.bundle?.workflowTemplates ?? [], found.templates, builtIn]
    .flat()
    .flatMap(({ name, clusterScope = false, spec: written }): Library[] => {
      const { data } = templateSpec.safeParse(written);
      return data ? [{ name, clusterScope, spec: data }] : [];
    });
  const root = lookUp(libraries, spec.workflow?.template ?? '');
  const given = root ? k6Calls(spec, root, libraries).flatMap((call) => call.given) : [];
  return given
    .filter(({ name, value }) => ['file', 'script'].includes(name) && value)
    .map(({ name, value, place: { within, path } }) => {
      const holder = found.entries.find((entry) => entry.kind === within?.kind && entry.name === within.name);
      const place = holder?.document.locate(path) ?? run.document.locate(pathOf(within ? ['spec', 'workflow'] : path));
      // A template in another folder may have its test beside it.
      return { name, value, place, folders: holder ? [holder.folder, run.folder] : [run.folder] };
    });
}

/** A key cannot hold a path, so the key `files` lists each file's key and path, as run.sh in the pod reads them. */
function packed(files: string[], root: string, place: Place): Pick<ConfigMap, 'data' | 'binaryData'> {
  const contents = files.map((file) => {
    const path = pathWithin(root, file);
    if (/\p{Cc}|^\s|\s$/u.test(path))
      throw new ManifestError(
        { file },
        "a k6 test's file cannot have a control character in its name, or a space at either end",
      );
    const bytes = readBytes(file, Infinity);
    return { path, bytes, gzipped: gzipSync(bytes).toString('base64') };
  });
  let size = 0;
  for (const plainUpTo of [maxPlainBytes, -1]) {
    const data: Record<string, string> = { files: '' };
    const binaryData: Record<string, string> = {};
    for (const [index, { path, bytes, gzipped }] of contents.entries()) {
      const isPlain = bytes.length <= plainUpTo && isUtf8(bytes) && !/[^\P{Cc}\t\r\n]/u.test(bytes.toString());
      const key = `file-${index}${isPlain ? '' : '.gz'}`;
      data.files += `${key} ${path}\n`;
      if (isPlain) data[key] = bytes.toString();
      else binaryData[key] = gzipped;
    }
    size = Buffer.byteLength(JSON.stringify([data, binaryData]));
    if (size <= maxPackedBytes) return { data, ...(Object.keys(binaryData).length > 0 && { binaryData }) };
  }
  throw tooLarge(place, files, `${Math.ceil(size / 1000)} KB when compressed and encoded`);
}

function tooLarge(place: Place, files: string[], size: string): ManifestError {
  const [largest = ''] = files.toSorted((a, b) => (statOf(b)?.size ?? 0) - (statOf(a)?.size ?? 0));
  const limit = `${maxPackedBytes / 1000} KB when compressed and encoded`;
  return new ManifestError(
    place,
    `the files of this run's k6 tests are ${size}, and may be ${limit}. The largest is ${shownPath(largest)}`,
  );
}
