// What a PATH on the command line holds.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { group } from '../api/names.ts';
import { type Diagnostic, diagnosticOf, hasErrors, ManifestError } from '../system/diagnostics.ts';
import { isDataFile, isFolder, isManifestName, listFolder, readStream, readText } from './files.ts';
import { hasChart } from './local/folder-files.ts';
import { isSavedResult } from './local/folder-walk.ts';
import { writeFiles } from './local/snapshot-files.ts';
import { type Contents, isRunKind, mergeContents, readContents } from './objects.ts';
import { olderTargetFolders } from './older-layout/detect.ts';

export type Input = Contents & {
  /** As it is shown in messages. */
  path: string;
  /** Where the search for Components starts. */
  folder: string;
  /** False for a file or standard input, whose neighbours are read only if they are needed. */
  isFolder: boolean;
  /** What to call a file in messages, where that is not its path. */
  shown?: (file: string) => string;
};

export type Stdin = () => AsyncIterable<Buffer | string>;

const maxSearchDepth = 3;

type Outcome = { diagnostics: Diagnostic[] };

/** Links that lead nowhere are among them, so that reading them reports them. */
function manifestsIn(folder: string): string[] {
  const { files, brokenLinks } = listFolder(folder);
  return [...files, ...brokenLinks].filter((file) => isManifestName(file) && !isDataFile(file));
}

/** PATH itself, unless it is a folder such as `examples`, which has manifests only further down. */
export function foldersToCheck(path: string): string[] {
  const isOwn = (text: string): boolean =>
    text.includes(group) || /kind["']?\s*:\s*["']?(Cluster)?WorkflowTemplate/.test(text);
  function search(folder: string, depth: number): string[] {
    try {
      const { folders } = listFolder(folder);
      const hasOwn = manifestsIn(folder).some((file) => isOwn(readText(file)));
      if (hasOwn || olderTargetFolders(folder).length) return [folder];
      return depth
        ? folders.filter((each) => !hasChart(each) && !isSavedResult(each)).flatMap((each) => search(each, depth - 1))
        : [];
    } catch (error) {
      // Checking the folder will report what could not be read.
      diagnosticOf(error);
      return [folder];
    }
  }
  const found = path !== '-' && isFolder(path) ? search(path, maxSearchDepth) : [];
  return found.length ? found : [path];
}

/** Gives `use` what is at PATH. A folder in the older layout is converted first, into a folder that lasts as long. */
export async function withInput<T extends Outcome>(
  path: string,
  stdin: Stdin | undefined,
  use: (input: Input) => Promise<T>,
): Promise<Partial<T> & Outcome> {
  try {
    const input = await readInput(path, stdin);
    const isOlder = input.isFolder && !input.entries.some(isRunKind) && olderTargetFolders(input.folder).length > 0;
    return await (isOlder ? withConverted(input.folder, use) : use(input));
  } catch (error) {
    return { diagnostics: [diagnosticOf(error)] } as Partial<T> & Outcome;
  }
}

async function withConverted<T extends Outcome>(
  root: string,
  use: (input: Input) => Promise<T>,
): Promise<Partial<T> & Outcome> {
  const { convertOlderLayout } = await import('./older-layout/convert.ts');
  const { files, notes } = convertOlderLayout(root);
  if (hasErrors(notes)) return { diagnostics: notes } as Partial<T> & Outcome;
  const folder = await mkdtemp(join(tmpdir(), 'petri-converted-'));
  try {
    await writeFiles(folder, files);
    const input = await readInput(folder);
    const shown = (file: string): string => file.replace(folder, () => `${root} (as "petri migrate" writes it)`);
    const outcome = await use({ ...input, shown });
    const diagnostics = outcome.diagnostics.map((each) => ({ ...each, file: shown(each.file) }));
    return { ...outcome, diagnostics: [...notes, ...diagnostics] };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function readInput(path: string, stdin?: Stdin): Promise<Input> {
  if (path === '-') {
    const [name, folder] = ['<stdin>', resolve('.')];
    if (!stdin) throw new ManifestError({ file: name }, 'there is no standard input to read');
    const text = await readStream(name, stdin());
    return { ...readContents(name, folder, () => text), path: name, folder, isFolder: false };
  }
  const whole = resolve(path);
  if (!isFolder(whole)) {
    const [folder, text] = [dirname(whole), readText(whole)];
    return { ...readContents(whole, folder, () => text), path: whole, folder, isFolder: false };
  }
  const contents = mergeContents(manifestsIn(whole).map((file) => readContents(file, whole, () => readText(file))));
  return { ...contents, path: whole, folder: whole, isFolder: true };
}
