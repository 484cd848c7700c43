// The one process that owns a state folder's local hub. Commands are its clients, and it decides when the hub ends.
import { once } from 'node:events';
import { appendFileSync, copyFileSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { messageOf } from '../system/errors.ts';
import { tryLock } from '../system/lock.ts';
import { identify, ownNetworkNamespace } from '../system/process-identity.ts';
import { until } from '../system/wait.ts';
import type { Backend, Hooks, RunningHub, RunningOperator } from './backend.ts';
import { type Attachment, listen, type ReleaseOptions, type SupervisorMessage, type ToClient } from './protocol.ts';
import type { LabSettings } from './settings.ts';
import { StateFolder } from './state.ts';

/** For the command that started the supervisor to connect. It may have been killed first. */
const firstClientMs = 10_000;
/** A client sees its Experiment end at the same moment as the operator does, and sometimes sooner. */
const settleMs = 250;
/** For clients to stop calling the lab's addresses, while the route that keeps those packets here still stands. */
const detachMs = 2000;

/** Resolves once the hub is gone, and the caller should then exit. Resolves at once if the state folder has an owner. */
export async function supervise(settings: LabSettings, backend: Backend, hooks: Hooks): Promise<void> {
  const state = new StateFolder(settings.stateDir);
  const lock = tryLock(state.lockFile, settings.hostEnv);
  if (!lock) return;
  // Every program inherits this, and a stricter one would keep pods' users out of their own files.
  process.umask(0o022);
  for (const log of [state.supervisorLog, state.operatorLog]) {
    // Copied, since this process's own output is already on its way to the file.
    if (existsSync(log)) copyFileSync(log, `${log}.1`);
    writeFileSync(log, '', { mode: 0o600 });
  }
  const self = identify(process.pid);
  if (self) state.supervisor.write(self);

  const supervisor = new Supervisor(settings, state, backend, hooks);
  const stopListening = await listen(state.root, (client) => void supervisor.serve(client));
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) {
    process.on(signal, () => supervisor.fail(`The local hub's supervisor was stopped by ${signal}.`));
  }
  process.on('uncaughtException', (error) =>
    supervisor.fail(`The local hub's supervisor crashed: ${error.stack ?? messageOf(error)}`),
  );
  await supervisor.ended;
  stopListening();
  rmSync(state.supervisor.path, { force: true });
  lock.release();
}

class Supervisor {
  readonly ended: Promise<void>;

  readonly #settings: LabSettings;
  readonly #state: StateFolder;
  readonly #backend: Backend;
  readonly #starting: Promise<RunningHub>;
  readonly #connected = new Set<ToClient>();
  /** The clients that keep the hub up. Each one's controller is aborted when it detaches. */
  readonly #attached = new Map<ToClient, AbortController>();
  readonly #ending = new AbortController();
  #hub: RunningHub | undefined;
  #operator: RunningOperator | undefined;
  #expectsClient = true;

  constructor(settings: LabSettings, state: StateFolder, backend: Backend, hooks: Hooks) {
    this.#settings = settings;
    this.#state = state;
    this.#backend = backend;
    this.#starting = backend.start(hooks, {
      log: (text) => this.#log(text),
      progress: (text) => {
        this.#log(text);
        this.#tellAttached({ type: 'progress', text });
      },
      failed: (message) => this.fail(message),
    });
    this.ended = once(this.#ending.signal, 'abort').then(() => this.#remove());
    this.#watchOperator().catch((error: unknown) => this.fail(`The local hub did not start: ${messageOf(error)}`));
    // On a busy machine the time may pass before this process has looked at its socket.
    const giveUp = (): void => {
      this.#expectsClient &&= this.#connected.size > 0;
      if (this.#expectsClient) setTimeout(giveUp, firstClientMs).unref();
      this.#endIfIdle();
    };
    setTimeout(() => setTimeout(giveUp, settleMs).unref(), firstClientMs).unref();
  }

  async serve(client: ToClient): Promise<void> {
    this.#connected.add(client);
    client.send({
      type: 'hello',
      hub: this.#backend.type,
      offline: this.#settings.offline,
      networkNamespace: ownNetworkNamespace(),
      supervisor: identify(process.pid),
    });
    for (let message = await client.receive(); message; message = await client.receive()) {
      // Ignore `attach` during shutdown. The client then gets `removed` and starts a new hub.
      if (message.type === 'attach' && !this.#isEnding) void this.#attach(client, message);
      if (message.type === 'release') await this.#release(client, message);
      if (message.type === 'down') this.fail('The local hub was removed by `petri down`.');
    }
    this.#connected.delete(client);
    if (this.#detach(client)) this.#endIfIdle();
  }

  /** Ends the hub whatever still needs it, and tells the attached clients why. */
  fail(message: string): void {
    if (this.#isEnding) return;
    this.#log(message);
    this.#tellAttached({ type: 'failure', message });
    this.#ending.abort();
  }

  get #isEnding(): boolean {
    return this.#ending.signal.aborted;
  }

  async #watchOperator(): Promise<void> {
    this.#hub = await this.#starting;
    this.#operator = await this.#hub.operator;
    this.#operator.onChange(() => this.#endIfIdle());
    this.#endIfIdle();
  }

  async #attach(client: ToClient, request: Attachment): Promise<void> {
    const attachment = new AbortController();
    this.#attached.set(client, attachment);
    this.#expectsClient = false;
    const isWaiting = (): boolean => !this.#isEnding && !attachment.signal.aborted;
    try {
      const hub = await this.#starting;
      const credentials = await hub.prepare(request, attachment.signal);
      if (!isWaiting()) return;
      // Only now, so that an `up` that is interrupted leaves nothing.
      if (request.keep) hub.keep();
      client.send({ type: 'ready', credentials });
    } catch (error) {
      if (isWaiting()) client.send({ type: 'failure', message: `The local hub did not start: ${messageOf(error)}` });
    }
  }

  async #release(client: ToClient, { endedNothing }: ReleaseOptions): Promise<void> {
    this.#detach(client);
    const isDecided = (): boolean => this.#isEnding || this.#isWanted() || !this.#isBusy();
    if (!endedNothing)
      await until('the operator', isDecided, { timeoutMs: settleMs, everyMs: 10 }).catch(() => undefined);
    this.#endIfIdle();
    if (!this.#isEnding) client.send({ type: 'released' });
  }

  #detach(client: ToClient): boolean {
    this.#attached.get(client)?.abort();
    return this.#attached.delete(client);
  }

  #isWanted(): boolean {
    return this.#expectsClient || this.#attached.size > 0 || this.#hub?.isKept() === true;
  }

  /** A hub that is being resumed may have live runs, which only its operator can tell. */
  #isBusy(): boolean {
    return this.#operator?.busy() ?? this.#backend.resumable() !== undefined;
  }

  #endIfIdle(): void {
    if (!this.#isWanted() && !this.#isBusy()) this.#ending.abort();
  }

  async #remove(): Promise<void> {
    this.#log('removing the hub');
    await (await this.#starting.catch(() => undefined))?.halt();
    await until('clients to detach', () => this.#attached.size === 0, { timeoutMs: detachMs }).catch(() => undefined);
    const receipt = await this.#backend.remove();
    this.#log(receipt.leftovers.length > 0 ? `left behind: ${receipt.leftovers.join('; ')}` : 'the hub is gone');
    for (const client of this.#connected) client.send({ type: 'removed', receipt });
  }

  #tellAttached(message: SupervisorMessage): void {
    for (const client of this.#attached.keys()) client.send(message);
  }

  #log(text: string): void {
    try {
      appendFileSync(this.#state.supervisorLog, `${new Date().toISOString()} ${text}\n`);
    } catch {
      // A full disk is when the hub most needs removing.
    }
  }
}
