// The files of one k6 test: its script, the modules that the script reaches, and the data that those open.
import { readdirSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { didYouMean } from '../../api/problems.ts';
import { type Diagnostic, diagnosticOf } from '../../system/diagnostics.ts';
import { mebibyte, readBytes, statOf } from '../files.ts';
import { pathWithin } from '../local/folder-files.ts';
import { isSavedResult } from '../local/folder-walk.ts';
import { gitIgnoreFor } from '../local/git-ignore.ts';
import { computed, moduleSyntax, type Reference } from './k6-references.ts';

export const maxTestFiles = 1000;

/** No file this large would fit in a run, however well it compresses. */
export const maxTestBytes = 32 * mebibyte;

const maxSearchedEntries = 20_000;

/** A module that k6 has built in, or downloads. */
const remoteModule = /^(k6(\/|$)|https:\/\/)/;

export type TestFiles = {
  files: string[];
  /** The folders that paths go up to, which must exist around the files for those paths to lead back down. */
  folders: string[];
  diagnostics: Diagnostic[];
};

export function isFile(path: string): boolean {
  return statOf(path)?.isFile() ?? false;
}

export function testFiles(script: string): TestFiles {
  return new Search(script).run();
}

/** The `script` parameter is sent alone, so k6 would find none of the files that it names. */
export function inlineScriptMistakes(script: string): string[] {
  try {
    return moduleSyntax('script.js', script).references.flatMap(({ kind, paths: [path = ''], place, optional }) =>
      optional || (kind === 'module' && remoteModule.test(path)) || isAbsolute(path) || /^$|\0|\{\{/.test(path)
        ? []
        : `line ${place.line} of the script needs "${path}", and script is sent without files. Put the test beside the manifest, and name it with file`,
    );
  } catch (error) {
    const { line, message } = diagnosticOf(error);
    // One of Argo's tags may stand where code will be.
    return script.includes('{{') ? [] : [`${message}, at its line ${line}. For TypeScript, use file`];
  }
}

class Search {
  readonly #script: string;
  readonly #files = new Set<string>();
  readonly #modules = new Set<string>();
  readonly #folders = new Set<string>();
  readonly #strings = new Set<string>();
  readonly #passed = new Set<string>();
  readonly #references: Reference[] = [];
  readonly #diagnostics: Diagnostic[] = [];

  constructor(script: string) {
    this.#script = script;
  }

  run(): TestFiles {
    this.#add(this.#script, 'module');
    // A file that is found brings more strings and folders, from which another computed path may be built.
    const unmet = new Set<Reference>();
    for (let known = 0; known < this.#files.size && this.#files.size <= maxTestFiles;) {
      known = this.#files.size;
      for (const reference of this.#references) {
        if (this.#follow(reference) || reference.optional) unmet.delete(reference);
        else unmet.add(reference);
      }
    }
    const missing = [...unmet].map((reference) => ({ ...reference.place, message: whyMissing(reference) }));
    return { files: [...this.#files], folders: [...this.#folders], diagnostics: [...this.#diagnostics, ...missing] };
  }

  #add(file: string, kind: Reference['kind'], importPaths: string[] = []): void {
    const isModule = kind === 'module' && !file.endsWith('.json');
    if ((isModule ? this.#modules : this.#files).has(file) || this.#files.size > maxTestFiles) return;
    this.#files.add(file);
    const text = (): string => readBytes(file, maxTestBytes).toString();
    try {
      if (isModule) this.#read(file, text);
      // A test's configuration may list its data files.
      else if (file.endsWith('.json') && (statOf(file)?.size ?? 0) < 65_536)
        for (const [, value = ''] of text().matchAll(/"([^"\\\n]{1,255})"/g)) this.#strings.add(value);
      else if (kind === 'proto')
        for (const [, path = ''] of text().matchAll(/^[ \t]*import\s+(?:public\s+|weak\s+)?["']([^"'\n]+)/gm))
          for (const each of importPaths.map((folder) => join(folder, path)).filter(isFile))
            this.#add(each, kind, importPaths);
    } catch (error) {
      this.#diagnostics.push(diagnosticOf(error));
    }
  }

  #read(file: string, text: () => string): void {
    this.#modules.add(file);
    const { references, strings, passed } = moduleSyntax(file, text());
    for (const each of references) this.#references.push(each);
    for (const each of strings) this.#strings.add(each);
    for (const each of passed) this.#passed.add(each);
  }

  /** Whether the reference leads anywhere. */
  #follow(reference: Reference): boolean {
    const { kind, paths } = reference;
    if (kind === 'module' && paths.some((path) => remoteModule.test(path))) return true;
    const local = paths.filter((path) => !isAbsolute(path) && (kind !== 'module' || /^(\.\.?\/|\0)/.test(path)));
    const bases = this.#basesOf(reference);
    const found = bases.flatMap((base) =>
      local.flatMap((path) => (path.includes(computed) ? this.#matches(base, path) : this.#existing(base, path))),
    );
    // A computed module path can match a file that is no script.
    for (const file of found)
      this.#add(
        file,
        kind === 'module' && paths.join('').includes(computed) && !/\.[cm]?[jt]s$/.test(file) ? 'data' : kind,
        bases,
      );
    return found.length > 0;
  }

  #basesOf({ kind, place, fromOtherModules, importPaths = [] }: Reference): string[] {
    if (kind !== 'proto') return [...new Set([place.file, ...(fromOtherModules ? this.#modules : [])].map(dirname))];
    const home = dirname(this.#script);
    for (const path of importPaths) this.#folders.add(highestFolder(home, path));
    return importPaths.length ? importPaths.map((path) => resolve(home, path)) : [home];
  }

  #existing(base: string, path: string): string[] {
    const file = join(base, path);
    if (!isFile(file)) return [];
    this.#folders.add(highestFolder(base, path));
    return [file];
  }

  /**
   * For a computed path, the files that a string of the test completes it to. Where the path names a folder of its own,
   * or no string fits, also the files that fit its pattern: then hidden ones stay out, and those that Git ignores.
   */
  #matches(base: string, path: string): string[] {
    const [head = '', ...rest] = path.split(/\0+/);
    const completions = rest.length === 1 ? [...this.#strings].filter((text) => head || !isAbsolute(text)) : [];
    const named = completions.flatMap((text) => {
      const whole = head + text + rest.join('');
      return basename(whole).startsWith('.') && !this.#passed.has(text) ? [] : this.#existing(base, whole);
    });
    const start = head.slice(0, head.lastIndexOf('/') + 1);
    const hasOwnFolder = /[^./]/.test(start);
    if (!hasOwnFolder && (named.length || !/[^./\0]/.test(path))) return named;
    const parts = [head.slice(start.length), ...rest];
    const folder = join(base, start);
    const fitting = visibleFiles(folder).filter((file) => fits(pathWithin(folder, file), parts));
    const depth = parts.join('').split('/').length;
    const shallow = fitting.filter((file) => pathWithin(folder, file).split('/').length === depth);
    const candidates = shallow.length && !hasOwnFolder ? shallow : fitting;
    if (!candidates.length) return named;
    const isIgnored = gitIgnoreFor(folder);
    const kept = candidates.filter((file) => !isIgnored(file));
    this.#folders.add(highestFolder(base, start));
    // Where only ignored files fit, the test can mean no others.
    return [...named, ...(kept.length || named.length ? kept : candidates)];
  }
}

function highestFolder(base: string, path: string): string {
  let [folder, highest] = [base, base];
  for (const part of path.split('/')) {
    folder = join(folder, part);
    if (folder.length < highest.length) highest = folder;
  }
  return highest;
}

/** Whether `path` is `parts` with any text between them. */
function fits(path: string, [first = '', ...rest]: string[]): boolean {
  const last = rest.pop() ?? '';
  let at = first.length;
  for (const part of rest) {
    const index = path.indexOf(part, at);
    if (index < 0) return false;
    at = index + part.length;
  }
  return path.startsWith(first) && path.endsWith(last) && at <= path.length - last.length;
}

function visibleFiles(root: string): string[] {
  const files: string[] = [];
  const folders = statOf(root)?.isDirectory() ? [root] : [];
  for (const folder of folders) {
    if (files.length + folders.length > maxSearchedEntries) break;
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
      if (entry.isDirectory() && !isSavedResult(path)) folders.push(path);
      else if (isFile(path)) files.push(path);
    }
  }
  return files;
}

function entriesOf(folder: string): { name: string; isDirectory(): boolean }[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

function whyMissing({ kind, paths, place }: Reference): string {
  const path = paths.find((each) => !each.includes(computed));
  if (path === undefined) {
    const pattern = paths[0]?.replace(/\0+/g, '*') ?? '*';
    const cause = pattern === '*' ? 'no string in the test names a file' : `no file fits "${pattern}"`;
    return `the script computes this path, and ${cause}, so Petri cannot tell which files to send`;
  }
  if (isAbsolute(path) || path.startsWith('file:'))
    return `the test runs in a pod, which has no "${path}". Use a path that starts from the script`;
  if (kind === 'module' && !/^\.\.?\//.test(path))
    return `k6 cannot import "${path}": a module is one of k6's, an https URL, or a path that starts with "./" or "../"`;
  const wanted = join(dirname(place.file), path);
  const names = entriesOf(dirname(wanted)).map(({ name }) => name);
  const longer = names.find((name) => name.replace(/\.[^.]+$/, '') === basename(wanted));
  const hint = longer ? ` k6 needs the whole name, "${longer}".` : didYouMean(basename(wanted), names);
  return `the script ${kind === 'module' ? 'imports' : 'opens'} "${path}", and there is no such file.${hint}`;
}
