import { createHash, randomUUID } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { LabSettings } from '../../settings.ts';
import { type Content, isDigest, PullRefused, type Wanted } from './content.ts';
import type { Upstream } from './upstream.ts';

/**
 * Other registries' images, kept on disk by digest. A digest is fetched once. A tag is checked against its registry on
 * every pull, and the pull fails if that registry does not answer. Only an offline lab serves a tag as last seen.
 */
export class PullCache {
  readonly #folder: string;
  readonly #upstream: Upstream | undefined;
  readonly #log: (text: string) => void;
  readonly #underWay = new Map<string, Promise<Content>>();

  constructor(settings: LabSettings, upstream: Upstream | undefined, log: (text: string) => void) {
    this.#folder = join(settings.cacheDir, 'images/pulled');
    this.#upstream = upstream;
    this.#log = log;
  }

  /** Clusters that pull at the same time share one download. */
  find(wanted: Wanted): Promise<Content> {
    const key = `${wanted.host}/${wanted.repository}/${wanted.kind}/${wanted.reference}`;
    let answer = this.#underWay.get(key);
    if (!answer) {
      answer = isDigest(wanted.reference) ? this.#byDigest(wanted) : this.#byTag(wanted, key);
      answer = answer.finally(() => this.#underWay.delete(key));
      this.#underWay.set(key, answer);
    }
    return answer;
  }

  async #byDigest(wanted: Wanted): Promise<Content> {
    return (await this.#stored(wanted.reference)) ?? this.#download(wanted);
  }

  async #byTag(wanted: Wanted, key: string): Promise<Content> {
    const record = join(this.#folder, `tag-${createHash('sha256').update(key).digest('hex')}`);
    if (!this.#upstream && existsSync(record)) {
      const last = await this.#stored(await readFile(record, 'utf8'));
      if (last) {
        this.#log(`Serving ${key} as last seen, since the lab is offline`);
        return last;
      }
    }
    const head = await this.#online().request('HEAD', wanted);
    const digest = String(head.resume().headers['docker-content-digest']);
    const content = await (isDigest(digest)
      ? this.#byDigest({ ...wanted, reference: digest })
      : this.#download(wanted));
    await this.#write(record, (file) => writeFile(file, content.digest));
    return content;
  }

  async #download(wanted: Wanted): Promise<Content> {
    const response = await this.#online().request('GET', wanted);
    const mediaType = response.headers['content-type'] ?? 'application/octet-stream';
    const partial = await this.#partialFile();
    try {
      const hash = createHash('sha256');
      const hashed = async function* (chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
        for await (const chunk of chunks) {
          hash.update(chunk);
          yield chunk;
        }
      };
      // TLS delivers 16 KB at a time. Writing each by itself crawls on a busy machine.
      await pipeline(response, hashed, createWriteStream(partial, { highWaterMark: 2 ** 23 }));
      const digest = `sha256:${hash.digest('hex')}`;
      if (isDigest(wanted.reference) && digest !== wanted.reference) {
        throw new PullRefused(502, `${wanted.host} sent content that does not match ${wanted.reference}`);
      }
      const file = this.#fileOf(digest);
      await this.#write(`${file}.type`, (path) => writeFile(path, mediaType));
      await rename(partial, file);
      return { digest, size: (await stat(file)).size, mediaType, source: { file } };
    } finally {
      await rm(partial, { force: true });
    }
  }

  async #stored(digest: string): Promise<Content | undefined> {
    const file = this.#fileOf(digest);
    if (!existsSync(file)) return undefined;
    return {
      digest,
      size: (await stat(file)).size,
      mediaType: await readFile(`${file}.type`, 'utf8'),
      source: { file },
    };
  }

  #fileOf(digest: string): string {
    return join(this.#folder, digest.replace(':', '-'));
  }

  async #partialFile(): Promise<string> {
    // Private images land here too.
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    return join(this.#folder, `partial-${randomUUID()}`);
  }

  async #write(path: string, write: (file: string) => Promise<void>): Promise<void> {
    const partial = await this.#partialFile();
    await write(partial);
    await rename(partial, path);
  }

  #online(): Upstream {
    if (this.#upstream) return this.#upstream;
    throw new PullRefused(
      503,
      'The lab is offline, and this image is not in its cache. Run online once, or use a petri.local image',
    );
  }
}
