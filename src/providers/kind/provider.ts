import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { parse } from 'yaml';
import type { KindConfig } from '../../api/config/providers.ts';
import { nodesOf } from '../../api/cost.ts';
import { childName, type Owner } from '../../api/names.ts';
import { parseKubeconfig } from '../../kube/kubeconfig.ts';
import type { KubeObject } from '../../kube/objects.ts';
import type { Environment } from '../../system/environment.ts';
import { messageOf } from '../../system/errors.ts';
import { Changes } from '../changes.ts';
import { inside, nodeAddresses, reachableFromPods } from '../inside.ts';
import { providerMetadata } from '../metadata.ts';
import {
  type ClusterAccess,
  type ClusterId,
  type ClusterRequest,
  type ClusterState,
  type Provider,
  TerminalError,
} from '../provider.ts';
import { type Engine, findEngine, KindCommand, kindConfiguration, kindNameLimit } from './command.ts';
import { preferLoadedImages } from './loaded-images.ts';

/** What an operator on someone's machine has, and one in a pod lacks. */
export type KindHost = {
  /** Holds a folder per cluster. */
  folder: string;
  /** The path of `kind`, installed if need be. */
  program(): Promise<string>;
  /** The path of an archive of a `petri.local/...` image, or of one that was built on this machine. */
  imageArchive(image: string): Promise<string>;
};

/** Kind's containers take no labels of ours. This file is written before them, and removed after them. */
type Entry = ClusterId & {
  engine: Engine;
  stage: 'creating' | 'created' | 'failed' | 'deleting';
  message?: string;
  loaded?: string[];
};

export class KindProvider implements Provider {
  readonly ownsCluster = true;
  readonly leaksResources = (): boolean => false;
  readonly #config: KindConfig;
  readonly #env: Environment;
  readonly #host: KindHost | undefined;
  readonly #changes = new Changes();
  readonly #jobs = new Map<string, { stop: AbortController; done: Promise<void> }>();
  readonly #known = new Map<string, ClusterAccess>();

  constructor(config: KindConfig, env: Environment, host: KindHost | undefined) {
    this.#config = config;
    this.#env = env;
    this.#host = host;
  }

  clusterName({ owner, target }: ClusterId): string {
    return childName(owner, [target], kindNameLimit);
  }

  async check(): Promise<string[]> {
    if (findEngine(this.#env, this.#config.engine)) return [];
    const engine = this.#config.engine ?? 'docker or podman';
    return [`a kind cluster needs ${engine} on the operator's PATH. Install it, or choose another type with --cluster`];
  }

  async preview(request: ClusterRequest): Promise<KubeObject[]> {
    const metadata = { name: this.clusterName(request), ...providerMetadata('kind', request) };
    return [{ ...(parse(this.#configuration(request)) as KubeObject), metadata }];
  }

  async create(request: ClusterRequest): Promise<void> {
    const name = this.clusterName(request);
    const earlier = await this.#read(name);
    if (this.#jobs.has(name) || (earlier && earlier.stage !== 'creating')) return;
    const engine = earlier?.engine ?? findEngine(this.#env, this.#config.engine);
    if (!engine) throw new TerminalError((await this.check()).join('; '));
    const entry: Entry = { owner: request.owner, target: request.target, engine, stage: 'creating' };
    const kind = await this.#command(name, engine);
    if (!earlier) {
      const taken = await kind.exists().catch((error: unknown) => {
        throw new TerminalError(`${messageOf(error)}. Is ${engine} running?`);
      });
      if (taken) throw new TerminalError(`a Kind cluster named ${name} exists, and is not this run's`);
      await this.#write(name, entry);
    }
    this.#startJob(request, entry, (signal) => this.#build(request, kind, earlier !== undefined, signal));
  }

  /** After `work`, the cluster exists and has the request's images. */
  #startJob(request: ClusterRequest, entry: Entry, work: (signal: AbortSignal) => Promise<void>): void {
    const name = this.clusterName(request);
    if (this.#jobs.has(name)) return;
    const stop = new AbortController();
    const done = work(stop.signal)
      .then(
        () =>
          this.#write(name, {
            ...entry,
            stage: 'created',
            loaded: [...new Set([...(entry.loaded ?? []), ...request.images])],
          }),
        (error: unknown) => this.#write(name, { ...entry, stage: 'failed', message: messageOf(error) }),
      )
      // With the entry as it was and no job, the next look asks for another attempt.
      .catch(() => undefined)
      .finally(() => {
        this.#jobs.delete(name);
        this.#changes.report(request);
      });
    this.#jobs.set(name, { stop, done });
  }

  async observe(request: ClusterRequest): Promise<ClusterState> {
    const name = this.clusterName(request);
    const busy = this.#jobs.has(name);
    const entry = await this.#read(name);
    switch (entry?.stage) {
      case undefined:
        return { kind: 'absent' };
      case 'creating':
        return { kind: 'creating', waitingFor: `kind to create ${name}`, incomplete: !busy };
      case 'failed':
        return { kind: 'failed', message: entry.message ?? '' };
      case 'deleting':
        return { kind: 'deleting', waitingFor: `kind to delete ${name}` };
      case 'created': {
        // A new round of the run may have new images.
        const lacking = request.images.filter((image) => !entry.loaded?.includes(image));
        if (lacking.length > 0) {
          if (!busy)
            this.#startJob(request, entry, async (signal) =>
              this.#load(await this.#command(name, entry.engine), lacking, signal),
            );
          return { kind: 'creating', waitingFor: `kind to load ${lacking.join(', ')}` };
        }
        try {
          return { kind: 'ready', access: this.#known.get(name) ?? (await this.#signIn(name, request)) };
        } catch (error) {
          this.#changes.reportSoon(request);
          return { kind: 'creating', waitingFor: `cluster ${name}: ${messageOf(error)}` };
        }
      }
    }
  }

  async delete(id: ClusterId): Promise<void> {
    const name = this.clusterName(id);
    const job = this.#jobs.get(name);
    job?.stop.abort();
    await job?.done;
    const entry = await this.#read(name);
    if (!entry) return;
    this.#known.delete(name);
    await this.#write(name, { ...entry, stage: 'deleting' });
    await (await this.#command(name, entry.engine)).delete();
    await rm(this.#folder(name), { recursive: true, force: true });
    this.#changes.report(id);
  }

  async list(): Promise<ClusterId[]> {
    const names = this.#host ? await readdir(this.#host.folder).catch(unlessAbsent) : [];
    const entries = await Promise.all((names ?? []).map((name) => this.#read(name)));
    return entries.flatMap((entry) => (entry ? { owner: entry.owner, target: entry.target } : []));
  }

  watch(changed: (owner: Owner) => void, signal: AbortSignal): void {
    this.#changes.listen(changed, signal);
  }

  #configuration({ cluster }: ClusterRequest): string {
    const { image } = this.#config;
    const roles = Array.from({ length: nodesOf(cluster) }, (_, index) => (index ? 'worker' : 'control-plane'));
    return kindConfiguration(roles.map((role) => ({ role, image })));
  }

  async #build(request: ClusterRequest, kind: KindCommand, again: boolean, signal: AbortSignal): Promise<void> {
    // Kind cannot finish what an operator that died had begun.
    if (again) await kind.delete();
    const file = join(this.#folder(this.clusterName(request)), 'kind.yaml');
    await writeFile(file, this.#configuration(request));
    await kind.create(file, signal);
    await this.#load(kind, request.images, signal);
  }

  async #load(kind: KindCommand, images: readonly string[], signal: AbortSignal): Promise<void> {
    for (const image of images) await kind.load(await this.#machine.imageArchive(image), signal);
  }

  async #signIn(name: string, { cluster, images }: ClusterRequest): Promise<ClusterAccess> {
    const connection = parseKubeconfig(await readFile(join(this.#folder(name), 'kubeconfig'), 'utf8'));
    const access = await inside(connection, async (kube) => {
      const [address, ...others] = await nodeAddresses(kube);
      const [ready, wanted] = [address ? others.length + 1 : 0, nodesOf(cluster)];
      if (!address || ready < wanted) throw new Error(`${ready} of ${wanted} nodes are Ready`);
      if (images.length > 0) await preferLoadedImages(kube);
      return { connection, credentials: await reachableFromPods(kube, connection), address };
    });
    this.#known.set(name, access);
    return access;
  }

  get #machine(): KindHost {
    if (!this.#host) throw new TerminalError('only the local hub can create kind clusters');
    return this.#host;
  }

  #folder(name: string): string {
    return join(this.#machine.folder, name);
  }

  async #command(name: string, engine: Engine): Promise<KindCommand> {
    const program = await this.#machine.program();
    return new KindCommand({ program, engine, env: this.#env, name, folder: this.#folder(name) });
  }

  async #read(name: string): Promise<Entry | undefined> {
    const text = this.#host && (await readFile(join(this.#folder(name), 'cluster.json'), 'utf8').catch(unlessAbsent));
    return text ? (JSON.parse(text) as Entry) : undefined;
  }

  async #write(name: string, entry: Entry): Promise<void> {
    const file = join(this.#folder(name), 'cluster.json');
    await mkdir(this.#folder(name), { recursive: true, mode: 0o700 });
    await writeFileAtomic(file, JSON.stringify(entry));
  }
}

function unlessAbsent(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error;
  return undefined;
}
