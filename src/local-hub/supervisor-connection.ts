// A command's connection to the supervisor, from asking for the lab to seeing it go.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Credentials } from '../kube/kubeconfig.ts';
import { isLocalImage } from './images/names.ts';
import { ended, kill, ownNetworkNamespace } from '../system/process-identity.ts';
import { logTail } from '../system/daemon.ts';
import type { SupervisorMessage, ToSupervisor } from './protocol.ts';
import { type Receipt, removeDeadLab } from './lab/removal.ts';
import type { LabSettings } from './settings.ts';
import { type Snapshot, snapshot } from '../packaging/snapshot.ts';
import type { StateFolder } from './state.ts';
import { systemFolders } from '../system/programs.ts';

/** The lab cannot be used. The message is whole, and says what to do. */
export class LabError extends Error {
  override readonly name = 'LabError';
}

export type AttachOptions = {
  /** Start a lab if none runs. Otherwise the answer is then undefined. */
  start: boolean;
  /** Keep the lab until `down`. */
  keep?: boolean;
  progress(text: string): void;
  /** Told what could not be removed of a lab whose supervisor had died. */
  leftBehind?: (leftovers: string[]) => void;
  signal?: AbortSignal;
  /** The `petri.local/...` images to assemble first. */
  images?: string[];
  /** Those to begin pulling on the hub; all of them by default. */
  hubImages?: string[];
  /** How many target clusters to begin booting beside the hub. */
  clusters?: number;
  /** The command that runs `supervise`; by default the package's own. */
  supervisor?: string[];
};

/** Close every connection to the lab's addresses before `release`, and once `failure` resolves. */
export type LabSession = {
  credentials: Credentials;
  snapshot(folder: string): Promise<Snapshot>;
  /** Resolves with the cause if the hub fails, or is removed before `release`. */
  failure: Promise<string>;
  /** Where that ends the lab, resolves once it is gone. */
  release(): Promise<Release>;
};

export type Release = Receipt & { stopped: boolean };

type Kind = SupervisorMessage['type'];
type Message<K extends Kind> = Extract<SupervisorMessage, { type: K }>;

// How long a supervisor has for each, before it is taken for stuck.
const greetingMs = 20_000;
const removalMs = 90_000;
const exitMs = 2000;

export class Hold {
  readonly #settings: LabSettings;
  readonly #state: StateFolder;
  readonly #channel: ToSupervisor;
  readonly #heard = new Map<Kind, SupervisorMessage>();
  readonly #waiting = new Set<() => void>();
  #progress: (text: string) => void = () => undefined;
  #closed = false;
  #left: Promise<Release> | undefined;

  constructor(settings: LabSettings, state: StateFolder, channel: ToSupervisor) {
    this.#settings = settings;
    this.#state = state;
    this.#channel = channel;
    void this.#listen();
  }

  /** Undefined where the supervisor was on its way out. */
  async take(options: AttachOptions): Promise<LabSession | undefined> {
    const { keep = false, clusters = 0, images = [], hubImages = images, signal } = options;
    this.#progress = (text) => options.progress(text);
    const interrupt = (): void => void this.#leave();
    signal?.addEventListener('abort', interrupt);
    try {
      await this.#greet(options);
      this.#channel.send({ type: 'attach', keep, clusters, images: hubImages.filter(isLocalImage) });
      if (signal?.aborted) interrupt();
      const answer = await this.#next('ready', 'failure', 'removed');
      if (answer?.type === 'ready' && !signal?.aborted) return this.#session(answer.credentials);
      await this.#leave();
      signal?.throwIfAborted();
      if (answer?.type === 'failure') throw new LabError(answer.message);
      return undefined;
    } finally {
      signal?.removeEventListener('abort', interrupt);
    }
  }

  async end(request: 'release' | 'down'): Promise<Release> {
    this.#channel.send({ type: request });
    const hello = await within(greetingMs, this.#next('hello'));
    const answer = hello && (await within(removalMs, this.#next('released', 'removed')));
    // One that is stuck still holds the lock, so the record is its own.
    const supervisor = hello?.supervisor ?? (this.#closed ? undefined : this.#state.supervisor.read());
    this.#channel.close();
    if (answer?.type === 'released') return { stopped: false, removed: [], leftovers: [] };
    if (supervisor) await ended(supervisor, exitMs).catch(() => kill(supervisor));
    // With no receipt, the supervisor died. If another process owns the folder by now, that one removes the remains.
    const receipt = answer?.receipt ?? (await removeDeadLab(this.#settings, this.#state));
    return { stopped: true, removed: [], leftovers: [], ...receipt };
  }

  #leave(): Promise<Release> {
    return (this.#left ??= this.end('release'));
  }

  async #greet({ start }: AttachOptions): Promise<void> {
    const hello = await within(greetingMs, this.#next('hello'));
    const refusal = hello ? this.#refusalOf(hello, start) : !this.#closed && "The lab's supervisor does not answer.";
    if (refusal) {
      this.#channel.close();
      throw new LabError(
        `${refusal} Remove it with \`petri down\`, or set PETRI_HOME to another folder for a second lab.`,
      );
    }
    if (start && hello?.offline && !this.#settings.offline) this.#progress('The running lab is offline, and stays so');
  }

  #refusalOf({ offline, networkNamespace }: Message<'hello'>, start: boolean): string | undefined {
    if (networkNamespace !== ownNetworkNamespace()) return 'The running lab was started in another network namespace.';
    if (start && this.#settings.offline && !offline)
      return 'The running lab has a way out, so it cannot serve an offline run.';
    return undefined;
  }

  #session(credentials: Credentials): LabSession {
    const searchPath = systemFolders(this.#settings.hostEnv).join(':');
    const failure = new Promise<string>((resolve) => {
      void this.#next('failure').then((heard) => {
        if (heard) resolve(heard.message);
        else if (!this.#left)
          resolve(`The lab's supervisor died. Its log ends:\n${logTail(this.#state.supervisorLog)}`);
      });
    });
    return {
      credentials,
      failure,
      snapshot: (folder) => snapshot(folder, this.#state.snapshots, searchPath),
      release: () => this.#leave(),
    };
  }

  async #listen(): Promise<void> {
    while (!this.#closed) {
      const message = await this.#channel.receive();
      if (!message) this.#closed = true;
      else if (message.type === 'progress') this.#progress(message.text);
      else this.#heard.set(message.type, message);
      for (const wake of this.#waiting) wake();
      this.#waiting.clear();
    }
  }

  /** The first of these that has been heard, or will be. Undefined if the supervisor hangs up first. */
  async #next<K extends Kind>(...kinds: K[]): Promise<Message<K> | undefined> {
    for (;;) {
      const kind = kinds.find((candidate) => this.#heard.has(candidate));
      if (kind) return this.#heard.get(kind) as Message<K>;
      if (this.#closed) return undefined;
      await new Promise<void>((resolve) => this.#waiting.add(resolve));
    }
  }
}

function within<T>(limitMs: number, answer: Promise<T>): Promise<T | undefined> {
  return Promise.race([answer, sleep(limitMs, undefined, { ref: false })]);
}
