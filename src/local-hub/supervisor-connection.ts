// A command's connection to the supervisor, from attaching to the local hub to seeing the hub go.
import { formatDuration, minute } from '../api/duration.ts';
import { isBuiltImage } from '../api/revision.ts';
import type { Credentials } from '../kube/kubeconfig.ts';
import type { Snapshot } from '../packaging/snapshot.ts';
import { logTail } from '../system/daemon.ts';
import { cpuTicksOf, ended, kill, ownNetworkNamespace } from '../system/process-identity.ts';
import { within } from '../system/wait.ts';
import { type Backend, type HubType, LocalHubError, type Removal } from './backend.ts';
import { isLocalImage } from './images/names.ts';
import { KindFolder } from './kind/folder.ts';
import type { SupervisorMessage, ToSupervisor, ReleaseOptions } from './protocol.ts';
import type { LabSettings } from './settings.ts';
import { removeIfUnowned, type StateFolder } from './state.ts';

export type AttachOptions = {
  /** Start a hub if none runs. Otherwise `attach` then resolves with undefined. */
  start: boolean;
  type?: HubType;
  /** Keep the hub until `down`. */
  keep?: boolean;
  progress(text: string): void;
  /** Told what could not be removed of a hub whose supervisor had died. */
  leftBehind?: (leftovers: string[]) => void;
  signal?: AbortSignal;
  /** The `petri.local/...` images to assemble first. */
  images?: string[];
  /** Those to begin pulling on the hub; all of them by default. */
  hubImages?: string[];
  /** How many target clusters to begin booting beside the hub. */
  clusters?: number;
  /** How long the hub may take to start. Installs do not count. */
  timeoutMs?: number;
  /** The command that runs `supervise`; by default the package's own. */
  supervisor?: string[];
};

/** Close every connection to the hub before `release`, and once `failure` resolves. */
export type AttachedHub = {
  credentials: Credentials;
  /** How this machine reaches one of the hub's local or Kind clusters. Pods may use another address. */
  credentialsFor(cluster: string): Credentials | undefined;
  snapshot(folder: string): Promise<Snapshot>;
  /** Resolves with the cause if the hub fails, or is removed before `release`. */
  failure: Promise<string>;
  /** Where that ends the lab, resolves once it is gone. */
  release(options?: ReleaseOptions): Promise<Release>;
};

export type Release = Removal & { stopped: boolean };

type Kind = SupervisorMessage['type'];
type Message<K extends Kind> = Extract<SupervisorMessage, { type: K }>;

// How long a supervisor has to greet a client, and to exit, before it is taken for stuck.
const greetingMs = 20_000;
const mostGreetings = 15;
const exitMs = 2000;

export class SupervisorConnection {
  readonly #settings: LabSettings;
  readonly #state: StateFolder;
  readonly #backend: Backend;
  readonly #channel: ToSupervisor;
  readonly #heard = new Map<Kind, SupervisorMessage>();
  readonly #waiting = new Set<() => void>();
  #progress: (text: string) => void = () => undefined;
  #closed = false;
  #left: Promise<Release> | undefined;

  constructor(settings: LabSettings, state: StateFolder, backend: Backend, channel: ToSupervisor) {
    this.#backend = backend;
    this.#settings = settings;
    this.#state = state;
    this.#channel = channel;
    void this.#listen();
  }

  /** Undefined where the supervisor was already shutting down. */
  async attach(options: AttachOptions): Promise<AttachedHub | undefined> {
    const { keep = false, clusters = 0, images = [], hubImages = images, signal, timeoutMs = 20 * minute } = options;
    let latest = 'It reported no progress';
    this.#progress = (text) => options.progress((latest = text));
    const interrupt = (): void => void this.#leave();
    signal?.addEventListener('abort', interrupt);
    try {
      await this.#greet(options);
      this.#channel.send({
        type: 'attach',
        keep,
        clusters,
        images: hubImages.filter((image) => isLocalImage(image) || isBuiltImage(image)),
      });
      if (signal?.aborted) interrupt();
      const answer = await within(timeoutMs, 'the hub', this.#next('ready', 'failure', 'removed')).catch(
        () =>
          ({
            type: 'failure',
            message: `The local hub did not start within ${formatDuration(timeoutMs)}. ${latest}.`,
          }) as const,
      );
      if (answer?.type === 'ready' && !signal?.aborted) return this.#session(answer.credentials);
      await this.#leave();
      signal?.throwIfAborted();
      if (answer?.type === 'failure') throw new LocalHubError(answer.message);
      return undefined;
    } finally {
      signal?.removeEventListener('abort', interrupt);
    }
  }

  async end(request: 'release' | 'down', options?: ReleaseOptions): Promise<Release> {
    this.#channel.send({ type: request, ...options });
    const hello = await this.#hello();
    const answer = hello && (await answerWithin(this.#backend.removalMs, this.#next('released', 'removed')));
    // A supervisor that is stuck still has the lock, so the record names that process.
    const supervisor = hello?.supervisor ?? (this.#closed ? undefined : this.#state.supervisor.read());
    this.#channel.close();
    if (answer?.type === 'released') return { stopped: false, removed: [], leftovers: [] };
    if (supervisor) await ended(supervisor, exitMs).catch(() => kill(supervisor));
    // With no receipt, the supervisor died. Any process that owns the folder by now removes what is left.
    const survivor = !answer && request === 'release' && this.#backend.resumable();
    if (survivor) return { stopped: false, removed: [], leftovers: [`${survivor}: run \`petri down\``] };
    const receipt =
      answer?.receipt ?? (await removeIfUnowned(this.#state, this.#settings.hostEnv, () => this.#backend.remove()));
    return { stopped: true, removed: [], leftovers: [], ...receipt };
  }

  /** A supervisor that is silent but uses the CPU is on a busy machine, and is waited for. */
  async #hello(): Promise<Message<'hello'> | undefined> {
    const ticks = (): number | undefined => cpuTicksOf(this.#state.supervisor.read());
    for (let waits = 0, before = ticks(); waits < mostGreetings; waits++, before = ticks()) {
      const hello = await answerWithin(greetingMs, this.#next('hello'));
      if (hello || this.#closed || ticks() === before) return hello;
    }
    return undefined;
  }

  #leave(options?: ReleaseOptions): Promise<Release> {
    return (this.#left ??= this.end('release', options));
  }

  async #greet({ start }: AttachOptions): Promise<void> {
    const hello = await this.#hello();
    const refusal = hello
      ? this.#refusalOf(hello, start)
      : !this.#closed && "The local hub's supervisor does not answer.";
    if (refusal) {
      this.#channel.close();
      throw new LocalHubError(
        `${refusal} Remove it with \`petri down\`, or set PETRI_HOME to another folder for a second hub.`,
      );
    }
    if (start && hello?.offline && !this.#settings.offline) this.#progress('The running lab is offline, and stays so');
  }

  #refusalOf({ hub, offline, networkNamespace }: Message<'hello'>, start: boolean): string | undefined {
    if (hub !== this.#backend.type) return 'The running hub is of another type, or of another version of Petri.';
    if (networkNamespace !== ownNetworkNamespace()) return 'The local hub was started in another network namespace.';
    if (start && this.#settings.offline && !offline)
      return 'The running lab has egress, so it cannot serve an offline run.';
    return undefined;
  }

  #session(credentials: Credentials): AttachedHub {
    const failure = new Promise<string>((resolve) => {
      void this.#next('failure').then((heard) => {
        if (heard) resolve(heard.message);
        else if (!this.#left)
          resolve(`The local hub's supervisor died. Its log ends:\n${logTail(this.#state.supervisorLog)}`);
      });
    });
    return {
      credentials,
      failure,
      credentialsFor: (cluster) =>
        this.#backend.credentialsFor(cluster) ?? new KindFolder(this.#settings).credentialsFor(cluster),
      snapshot: (folder) => this.#backend.snapshot(folder),
      release: (options) => this.#leave(options),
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

function answerWithin<T>(limitMs: number, answer: Promise<T>): Promise<T | undefined> {
  return within(limitMs, 'the supervisor', answer).catch(() => undefined);
}
