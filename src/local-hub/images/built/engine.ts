// Builds images with the user's Docker or Podman, whose layer cache and registry credentials then serve.
import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Engine } from '../../../providers/kind/command.ts';
import { execute } from '../../../system/process.ts';
import type { Installer } from '../../tools/install-once.ts';
import { builtImageArchive, importArchive } from './archives.ts';
import { buildArgs, type Builder, type BuildRequest } from './builder.ts';
import type { ImageStore } from './store.ts';

export class EngineBuilder implements Builder {
  readonly #installer: Installer;
  readonly #store: ImageStore;
  readonly #engine: Engine;
  readonly #archiveOf: (image: string) => Promise<string>;
  /** The engine's name for each image that it has built, by digest. */
  readonly #tags = new Map<string, string>();

  /** `archiveOf` gives the archive of a `petri.local` image. */
  constructor(installer: Installer, store: ImageStore, engine: Engine, archiveOf: (image: string) => Promise<string>) {
    this.#installer = installer;
    this.#store = store;
    this.#engine = engine;
    this.#archiveOf = archiveOf;
  }

  async build(request: BuildRequest): Promise<string> {
    for (const base of request.bases) await this.#run('load', '--input', await this.#archiveOf(base));
    const tag = `localhost/petri/${request.name}:latest`;
    await this.#run('build', ...buildArgs(request, tag));
    const scratch = await mkdtemp(join(this.#store.folder, 'saving-'));
    try {
      await this.#run('save', '--output', join(scratch, 'image.tar'), tag);
      const digest = await importArchive(this.#store, join(scratch, 'image.tar'));
      this.#tags.set(digest, tag);
      return digest;
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }

  async push(name: string, digest: string, repository: string): Promise<string> {
    const destination = `${repository}:${digest.slice(7, 19)}`;
    await this.#run('tag', this.#tags.get(digest) ?? (await this.#load(name, digest)), destination);
    try {
      await this.#run('push', destination);
      const known = await this.#run('image', 'inspect', '--format={{json .RepoDigests}}', destination);
      const pushed = (JSON.parse(known) as string[]).findLast((each) => each.startsWith(`${repository}@`));
      if (!pushed) throw new Error(`${this.#engine} gives no digest for ${destination}`);
      return pushed.slice(repository.length + 1);
    } finally {
      await this.#run('rmi', destination).catch(() => undefined);
    }
  }

  async #load(name: string, digest: string): Promise<string> {
    const archive = await builtImageArchive(this.#installer, await this.#store.use(name, digest));
    const said = await this.#run('load', '--input', archive);
    return said.trim().replace(/^.*Loaded image( ID|\(s\))?: /s, '');
  }

  #run(...args: string[]): Promise<string> {
    const { settings, signal } = this.#installer;
    return execute([this.#engine, ...args], { env: settings.hostEnv, signal });
  }
}
