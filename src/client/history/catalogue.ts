// The result folders below some folders. An index in the cache spares reading a result again, and may be deleted at any time.
import { createHash } from 'node:crypto';
import { type Dirent, readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { comparisonFile } from '../../analysis/result.ts';
import { fileListName } from '../../results/folder-files.ts';
import { resultFile } from '../../results/format.ts';
import { messageOf } from '../../system/errors.ts';
import { RecordFile } from '../../system/files.ts';
import { inParallel } from '../../system/parallel.ts';
import { type RunSummary, summaryOf } from './summary.ts';

export type Run = RunSummary & { dir: string };

export type Damaged = { dir: string; message: string };

/** `runs` are oldest first. */
export type Listing = { runs: Run[]; damaged: Damaged[] };

type Found = { dir: string; file: typeof resultFile | typeof comparisonFile; stamp: string };

/** Runs mostly have the same metrics, so each distinct `facts` is stored once. */
type Index = {
  version: number;
  facts: RunSummary['facts'][];
  entries: [dir: string, stamp: string, facts: number, summary: Omit<RunSummary, 'facts'>][];
};

/** Raise this whenever a summary would come out otherwise. */
const version = 1;

/** Deep enough for results sorted by team, experiment and year. */
const deepest = 4;

export class Catalogue {
  readonly roots: string[];
  readonly #file: RecordFile<Index>;
  #known: Map<string, { stamp: string; summary: RunSummary }> | undefined;

  constructor(roots: string[], cacheDir: string) {
    this.roots = [...new Set(roots.map((root) => resolve(root)))];
    const name = createHash('sha256').update(this.roots.join('\0')).digest('hex').slice(0, 16);
    this.#file = new RecordFile(join(cacheDir, 'history', `${name}.json`));
  }

  /** Reads only the results that are new or have changed. A copy of a run counts once. */
  async list(): Promise<Listing> {
    const damaged: Damaged[] = [];
    const found = this.roots.flatMap((root) => resultFoldersIn(root, 0, damaged));
    const before = (this.#known ??= this.#readIndex());
    const known = new Map<string, { stamp: string; summary: RunSummary }>();
    const unread = found.filter(({ dir, stamp }) => {
      const entry = before.get(dir);
      if (entry?.stamp === stamp) known.set(dir, entry);
      return !known.has(dir);
    });
    const unchanged = known.size;
    await inParallel(unread, 8, async ({ dir, file, stamp }) => {
      await summaryOf(dir, file).then(
        (summary) => known.set(dir, { stamp, summary }),
        (error: unknown) => damaged.push({ dir, message: messageOf(error) }),
      );
    });
    this.#known = known;
    if (known.size !== unchanged || before.size !== unchanged) this.#writeIndex();
    const all = found.flatMap(({ dir }) => {
      const summary = known.get(dir)?.summary;
      return summary ? { ...summary, dir } : [];
    });
    // In a store, a comparison's trials lie beside it.
    const trials = new Set(all.flatMap((run) => run.trials ?? []));
    const distinct = new Map(all.toReversed().map((run) => [`${run.id} ${run.time}`, run]));
    const runs = [...distinct.values()].filter(({ id }) => !trials.has(id));
    return {
      runs: runs.sort((a, b) => a.time - b.time || a.dir.localeCompare(b.dir)),
      damaged: damaged.sort((a, b) => a.dir.localeCompare(b.dir)),
    };
  }

  #readIndex(): Map<string, { stamp: string; summary: RunSummary }> {
    try {
      const index = this.#file.read();
      const entries = index?.version === version ? index.entries : [];
      return new Map(
        entries.map(([dir, stamp, facts, rest]) => [
          dir,
          { stamp, summary: { ...rest, facts: index?.facts[facts] ?? {} } },
        ]),
      );
    } catch {
      return new Map();
    }
  }

  #writeIndex(): void {
    const places = new Map<string, number>();
    const entries = [...(this.#known ?? [])].map(([dir, { stamp, summary }]): Index['entries'][number] => {
      const { facts, ...rest } = summary;
      const text = JSON.stringify(facts);
      if (!places.has(text)) places.set(text, places.size);
      return [dir, stamp, places.get(text) ?? 0, rest];
    });
    try {
      this.#file.write({
        version,
        facts: [...places.keys()].map((text) => JSON.parse(text) as RunSummary['facts']),
        entries,
      });
    } catch {
      // A cache that cannot be written only costs time.
    }
  }
}

/** Follows no link, and looks into no result folder. */
function resultFoldersIn(dir: string, depth: number, damaged: Damaged[]): Found[] {
  let entries: Dirent[];
  try {
    entries = readdirSync(dir, { withFileTypes: true });
    const file = ([comparisonFile, resultFile] as const).find((name) => entries.some((each) => each.name === name));
    if (file && !entries.some((each) => each.name === file && each.isFile()))
      throw new Error(`${join(dir, file)} is not a plain file`);
    if (file) {
      const { size, mtimeMs, ctimeMs } = statSync(join(dir, file));
      return [{ dir, file, stamp: `${size} ${mtimeMs} ${ctimeMs}` }];
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') damaged.push({ dir, message: messageOf(error) });
    return [];
  }
  if (depth > 0 && entries.some(({ name }) => name === fileListName))
    damaged.push({ dir, message: `${dir} has neither ${resultFile} nor ${comparisonFile}` });
  const below = entries.filter(
    (each) => depth < deepest && each.isDirectory() && !/^(\.|node_modules$)/.test(each.name),
  );
  return below.flatMap(({ name }) => resultFoldersIn(join(dir, name), depth + 1, damaged));
}
