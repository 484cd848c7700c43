// The images that were built on this machine, as one OCI layout in the cache. The lab's registry serves them from there.
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { builtRegistry } from '../../../api/revision.ts';
import type { LabSettings } from '../../settings.ts';

export type Descriptor = { mediaType: string; digest: string; size: number };
export type ImageManifest = { config: Descriptor; layers: Descriptor[] };

/** Enough to run the last few results again. */
const keptPerName = 10;

export class ImageStore {
  readonly folder: string;
  /** An empty file for each `NAME/DIGEST`, whose time is that of the image's last use. */
  readonly #uses: string;

  constructor({ cacheDir }: LabSettings) {
    this.folder = join(cacheDir, 'images/built');
    this.#uses = join(this.folder, 'uses');
  }

  async create(): Promise<void> {
    // Images hold their owner's source code.
    await mkdir(join(this.folder, 'blobs/sha256'), { recursive: true, mode: 0o700 });
  }

  blob(digest: string): string {
    return join(this.folder, 'blobs', digest.replace(':', '/'));
  }

  async manifest(digest: string): Promise<ImageManifest> {
    return JSON.parse(await readFile(this.blob(digest), 'utf8')) as ImageManifest;
  }

  /** Notes a use of the image whose manifest has this digest, and gives the name by which a cluster pulls it. */
  async use(name: string, digest: string): Promise<string> {
    const file = join(this.#uses, name, digest.replace(':', '-'));
    await mkdir(join(this.#uses, name), { recursive: true });
    await writeFile(file, '');
    await utimes(file, new Date(), new Date());
    return `${builtRegistry}/${name}@${digest}`;
  }

  /** Removes all but the latest images of each name. Only for a time when no run can need an older one. */
  async prune(): Promise<void> {
    if (!existsSync(this.#uses)) return;
    const kept = new Set<string>();
    for (const name of await readdir(this.#uses)) {
      const files = (await readdir(join(this.#uses, name))).map(async (file) => {
        const path = join(this.#uses, name, file);
        return { path, digest: file.replace('-', ':'), usedAt: (await stat(path)).mtimeMs };
      });
      const uses = (await Promise.all(files)).sort((a, b) => b.usedAt - a.usedAt);
      for (const { path } of uses.splice(keptPerName)) await rm(path);
      for (const { digest } of uses) {
        const { config, layers } = await this.manifest(digest);
        for (const each of [{ digest }, config, ...layers]) kept.add(each.digest);
      }
    }
    for (const hex of await readdir(join(this.folder, 'blobs/sha256')))
      if (!kept.has(`sha256:${hex}`)) await rm(this.blob(`sha256:${hex}`));
    await rm(join(this.folder, 'archives'), { recursive: true, force: true });
  }
}
