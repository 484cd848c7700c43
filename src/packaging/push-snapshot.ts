// Puts local folders where a shared hub's Argo CD can read them, with the user's own Git credentials, and removes them.
// Each command pushes branches of its own, so a commit that several runs share stays until the last run's branch goes.
import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { comparisons } from '../api/comparison/comparison.ts';
import { hour } from '../api/duration.ts';
import { areTargetsRemoved, type ExperimentStatus } from '../api/experiment/status.ts';
import { redactor } from '../api/masking/redact.ts';
import { group, shortHash } from '../api/names.ts';
import { experiments } from '../api/resources.ts';
import { schedules } from '../api/schedule.ts';
import type { Kube } from '../kube/client.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { Environment } from '../system/environment.ts';
import { InputError, messageOf } from '../system/errors.ts';
import { execute } from '../system/process.ts';
import { type Snapshot, snapshot } from './snapshot.ts';

/** On an Experiment, Comparison or Schedule: the part of their names that the branches pushed for it share. */
const pushAnnotation = `${group}/snapshot-push`;

/** A branch that no record names may be one whose command has yet to create the record. */
const unrecordedMs = hour;

type Caller = { env: Environment; warn: (message: string) => void };

export type SnapshotHub = { kube: Kube; server: string; remote(): Promise<string | undefined> };

/** Branches are named `petri/<hub and namespace>/<time and a random part>/<commit>`. */
export class PushedSnapshots {
  readonly #caller: Caller;
  readonly #hub: SnapshotHub;
  readonly #id = `${Math.floor(Date.now() / 1000)}-${randomBytes(4).toString('hex')}`;
  /** The pushes that this command knows to have reached the hub, or to be its own. */
  readonly #known = new Set([this.#id]);
  #namespace: string | undefined;
  #pushed = false;

  constructor(caller: Caller, hub: SnapshotHub) {
    this.#caller = caller;
    this.#hub = hub;
  }

  /** Names the namespace that the command works in, and the record that the command is about to delete or replace. */
  use(namespace: string, record?: KubeObject): void {
    this.#namespace = namespace;
    const id = record?.metadata.annotations?.[pushAnnotation];
    if (id) this.#known.add(id);
  }

  /** For the record that uses what `push` has pushed. */
  annotations(): Record<string, string> {
    return this.#pushed ? { [pushAnnotation]: this.#id } : {};
  }

  async push(folder: string): Promise<Snapshot> {
    const remote = await this.#hub.remote();
    if (remote === undefined) {
      throw new InputError(
        'This hub cannot take local folders: its configuration has no hub.snapshotRemote. Push the folder, and give the source a repoURL.',
      );
    }
    return inScratch(async (scratch) => {
      const { repoURL, revision } = await snapshot(folder, scratch, this.#caller.env.PATH);
      const branch = `${this.#prefix()}${this.#id}/${revision}`;
      this.#pushed = true;
      await this.#git(join(scratch, basename(repoURL)), [
        'push',
        '--quiet',
        '--',
        remote,
        `${revision}:${branch}`,
      ]).catch((error: unknown) => {
        throw new Error(`Could not push a local folder to the hub's snapshot remote: ${messageOf(error)}`);
      });
      return { repoURL: remote, revision };
    });
  }

  /** Deletes the namespace's branches that no live run needs. It never rejects: a later command tries again. */
  async removeUnused(): Promise<void> {
    const namespace = this.#namespace;
    if (namespace === undefined) return;
    try {
      const remote = await this.#hub.remote();
      if (remote !== undefined) await inScratch((scratch) => this.#remove(remote, namespace, scratch));
    } catch (error) {
      const branches = `${this.#prefix().replace('refs/heads/', '')}*`;
      if (this.#pushed || this.#known.size > 1)
        this.#caller.warn(
          `The branches ${branches} of the hub's snapshot remote could not be tidied: ${messageOf(error)}`,
        );
    }
  }

  async #remove(remote: string, namespace: string, scratch: string): Promise<void> {
    await this.#git(scratch, ['init', '--quiet', '--bare', '--template=']);
    // The branches are listed before the records, so that a run which starts in between is not overlooked.
    const listing = await this.#git(scratch, ['ls-remote', '--', remote, `${this.#prefix()}*`]);
    const branches = listing.split('\n').flatMap((line) => line.split('\t')[1] ?? []);
    if (branches.length === 0) return;
    const { kube } = this.#hub;
    const lists = await Promise.all(
      [experiments, comparisons, schedules].map((kind) => kube.list<KubeObject>(kind, { namespace })),
    );
    const records = lists.flat();
    const idOf = ({ metadata }: KubeObject): string | undefined => metadata.annotations?.[pushAnnotation];
    const live = records.filter(
      ({ kind, status }) => kind === 'Schedule' || !areTargetsRemoved(status as ExperimentStatus | undefined),
    );
    const [recorded, needed] = [new Set(records.map(idOf)), new Set(live.map(idOf))];
    // The runs of a Schedule, and a manifest that someone applied again, name the commit without the push.
    const unannotated = JSON.stringify(
      live
        .filter((record) => !idOf(record) && record.metadata.ownerReferences?.[0]?.kind !== 'Comparison')
        .map(({ spec }) => spec),
    );
    const unused = branches.filter((branch) => {
      const [id = '', revision = ''] = branch.split('/').slice(-2);
      const isAbandoned = Date.now() - Number.parseInt(id) * 1000 > unrecordedMs;
      return (
        !needed.has(id) && !unannotated.includes(revision) && (recorded.has(id) || this.#known.has(id) || isAbandoned)
      );
    });
    if (unused.length > 0)
      await this.#git(scratch, ['push', '--quiet', '--', remote, ...unused.map((branch) => `:${branch}`)]);
  }

  #prefix(): string {
    return `refs/heads/petri/${shortHash(`${this.#hub.server} ${this.#namespace}`)}/`;
  }

  async #git(repository: string, args: string[]): Promise<string> {
    const options = { env: this.#caller.env, timeoutMs: 300_000 };
    return execute(['git', '--git-dir', repository, ...args], options).catch((error: unknown) => {
      // Git quotes the remote's URL, which may hold a token.
      throw new Error(redactor()(messageOf(error)));
    });
  }
}

async function inScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const scratch = await mkdtemp(join(tmpdir(), 'petri-snapshot-'));
  try {
    return await work(scratch);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
