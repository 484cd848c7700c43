// The saved runs that the page shows, and the only way from an address to a file.
import { realpath, stat } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { Catalogue, type Listing, type Run } from '../client/history/catalogue.ts';
import { usualRoots } from '../client/history/history.ts';
import { type RunSeries, seriesAmong } from '../client/history/series.ts';
import { wholeFolder } from '../client/history/store-mirror.ts';
import { NotFoundError } from '../client/hub.ts';
import { isRemote, type Session, settingsFor } from '../client/session.ts';
import { isInnerPath } from '../results/format.ts';

export type Overview = Listing & { series: RunSeries[]; roots: string[] };

/** Listing a store takes a while, and one view asks more than once. */
const storeFreshMs = 10_000;

export class SavedRuns {
  readonly #session: Session;
  readonly #dir: string | undefined;
  #catalogue: Catalogue | undefined;
  #reading: Promise<Overview> | undefined;
  #latest: { overview: Overview; at: number } | undefined;

  constructor(session: Session, dir: string | undefined) {
    this.#session = session;
    this.#dir = dir;
  }

  get #isStore(): boolean {
    return this.#dir === undefined && isRemote(this.#session);
  }

  /** As the folders are now. Requests that come together share one reading. */
  async overview(): Promise<Overview> {
    if (this.#isStore && this.#latest && Date.now() - this.#latest.at < storeFreshMs) return this.#latest.overview;
    return (this.#reading ??= this.#read().finally(() => (this.#reading = undefined)));
  }

  async find(id: string): Promise<Run | undefined> {
    const among = (overview?: Overview): Run | undefined => overview?.runs.findLast((run) => run.id === id);
    return among(this.#latest?.overview) ?? among(await this.overview());
  }

  /** The folder with all of a run's files. */
  async folderOf(id: string): Promise<string> {
    const run = await this.find(id);
    if (!run) throw new NotFoundError('No saved run has this address. Its folder may have been moved or deleted.');
    return this.#isStore ? wholeFolder(this.#session, run.dir) : run.dir;
  }

  /** A file or a folder within a run's folder, after links have been followed. */
  async resolve(id: string, path: string): Promise<{ path: string; isFolder: boolean }> {
    const root = await realpath(await this.folderOf(id));
    const real = isInnerPath(path) && (await realpath(join(root, path)).catch(() => undefined));
    const info = real && real.startsWith(root + sep) ? await stat(real) : undefined;
    if (real && (info?.isFile() || info?.isDirectory())) return { path: real, isFolder: info.isDirectory() };
    throw new NotFoundError("This run's folder has no such file.");
  }

  async #read(): Promise<Overview> {
    const roots = this.#dir === undefined ? await usualRoots(this.#session) : [this.#dir];
    this.#catalogue ??= new Catalogue(roots, settingsFor(this.#session).cacheDir);
    const listing = await this.#catalogue.list();
    const overview = {
      ...listing,
      series: seriesAmong(listing.runs),
      roots: this.#isStore ? ["the hub's store"] : roots,
    };
    this.#latest = { overview, at: Date.now() };
    return overview;
  }
}
