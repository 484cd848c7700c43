// Tells when the user has saved a file that a run may use.
import { fstatSync } from 'node:fs';
import { basename, dirname, resolve, sep } from 'node:path';
import { type FSWatcher, watch } from 'chokidar';
import { statOf } from '../../manifests/files.ts';
import { isSavedResult } from '../../manifests/local/folder-walk.ts';
import { gitIgnoreFor } from '../../manifests/local/git-ignore.ts';

/** An editor's "save all", or a checkout, is one change. */
const quietMs = 150;

const neverUsed = /^(\.git|node_modules|\.petri-partial-.*|.*\.(log|out))$/;

export class Changes {
  readonly #watcher: FSWatcher;
  readonly #roots = new Map<string, (path: string) => boolean>();
  readonly #outputs: string[];
  /** The files that the run is known to use, which count even where Git ignores them. */
  #used = new Set<string>();
  #pending = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  #changed = new AbortController();

  /** `outputs` are the folders that the runs themselves write to. */
  constructor(outputs: string[], onError: (error: unknown) => void) {
    this.#outputs = outputs.map((folder) => resolve(folder));
    this.#watcher = watch([], {
      ignoreInitial: true,
      followSymlinks: false,
      ignored: (path, stats) => this.#isUnwatched(path, stats?.isDirectory()),
    });
    this.#watcher.on('error', onError).on('all', (event, path) => {
      if (event.endsWith('Dir')) return;
      this.#pending.add(path);
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#settle(), quietMs);
    });
  }

  /** Fires at the first change since `reset`. Its reason is the path of a changed file. */
  get signal(): AbortSignal {
    return this.#changed.signal;
  }

  reset(): void {
    this.#changed = new AbortController();
  }

  add(folders: string[], files: string[]): void {
    this.#used = new Set(files);
    for (const folder of [...folders, ...files.map((file) => dirname(file))].sort()) {
      if (this.#rootOf(folder) !== undefined || !statOf(folder)) continue;
      this.#roots.set(folder, gitIgnoreFor(folder));
      this.#watcher.add(folder);
    }
    this.#watcher.add(files);
  }

  close(): Promise<void> {
    clearTimeout(this.#timer);
    return this.#watcher.close();
  }

  #rootOf(path: string): string | undefined {
    return [...this.#roots.keys()].find((root) => `${path}${sep}`.startsWith(root + sep));
  }

  #isUnwatched(path: string, isFolder: boolean | undefined): boolean {
    if (this.#used.has(path) || this.#roots.has(path)) return false;
    if (neverUsed.test(basename(path)) || this.#outputs.includes(path)) return true;
    if (!isFolder || [...this.#used].some((file) => file.startsWith(path + sep))) return false;
    // Git's list dates from when watching began, so it says nothing of a newer folder.
    const isOld = (statOf(path)?.birthtimeMs ?? Infinity) < performance.timeOrigin;
    return isSavedResult(path) || (isOld && (this.#roots.get(this.#rootOf(path) ?? '')?.(path) ?? false));
  }

  #settle(): void {
    const paths = [...this.#pending];
    this.#pending = new Set();
    const tests = new Map<string, (path: string) => boolean>();
    const counts = (path: string): boolean => {
      const [root, stats] = [this.#rootOf(path), statOf(path)];
      if (this.#used.has(path) || !stats || root === undefined) return true;
      if (isOwnOutput(stats)) return false;
      if (!tests.has(root)) tests.set(root, gitIgnoreFor(root));
      return !tests.get(root)?.(path);
    };
    const changed = paths.find(counts);
    if (changed) this.#changed.abort(changed);
  }
}

/** A file that this process's output is redirected to changes with every line that a run prints. */
function isOwnOutput({ dev, ino }: { dev: number; ino: number }): boolean {
  return [1, 2].map((descriptor) => fstatSync(descriptor)).some((own) => own.dev === dev && own.ino === ino);
}
