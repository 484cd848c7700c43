// The one process that owns a state folder's lab. Commands are its clients, and it decides when the lab ends.
import { appendFileSync, copyFileSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { messageOf } from '../system/errors.ts';
import { tryLock } from '../system/lock.ts';
import { identify, ownNetworkNamespace } from '../system/process-identity.ts';
import { until } from '../system/until.ts';
import { type Hooks, Lab, type Operator } from './lab/lab.ts';
import { hubImages } from './lab/registry/containerd.ts';
import { type Attachment, listen, type SupervisorMessage, type ToClient } from './protocol.ts';
import type { LabSettings } from './settings.ts';
import { StateFolder } from './state.ts';

export type { Hooks, Operator };

/** For the command that started the supervisor to connect. It may have been killed first. */
const firstClientMs = 10_000;
/** For a client to create the Experiment that its spare clusters are for. */
const spareMs = 30_000;
/** A client sees its Experiment end at the same moment as the operator does, and sometimes sooner. */
const settleMs = 250;
/** For clients to stop calling the lab's addresses, while the route that keeps those packets here still stands. */
const farewellMs = 2000;

/**
 * Runs a lab until it ends, and resolves once it is gone; the caller should then exit. Returns at once where the
 * state folder has an owner already.
 */
export async function supervise(settings: LabSettings, hooks: Hooks): Promise<void> {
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

  const supervisor = new Supervisor(settings, state, hooks);
  const stopListening = await listen(state.root, (client) => void supervisor.serve(client));
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) {
    process.on(signal, () => supervisor.fail(`The lab's supervisor was stopped by ${signal}.`));
  }
  process.on('uncaughtException', (error) =>
    supervisor.fail(`The lab's supervisor crashed: ${error.stack ?? messageOf(error)}`),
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
  readonly #lab: Lab;
  readonly #connected = new Set<ToClient>();
  /** The clients that hold the lab, each with the way to cancel its spare clusters. */
  readonly #holders = new Map<ToClient, () => void>();
  #operator: Operator | undefined;
  #kept = false;
  #ending = false;
  #end: () => void = () => undefined;

  constructor(settings: LabSettings, state: StateFolder, hooks: Hooks) {
    this.#settings = settings;
    this.#state = state;
    this.#lab = new Lab(settings, state, hooks, {
      log: (text) => this.#log(text),
      progress: (text) => {
        this.#log(text);
        this.#tellHolders({ type: 'progress', text });
      },
      failed: (message) => this.fail(message),
    });
    this.ended = new Promise<void>((resolve) => {
      this.#end = () => {
        this.#ending = true;
        resolve();
      };
    }).then(() => this.#remove());
    setTimeout(() => this.#endIfIdle(), firstClientMs).unref();
    this.#lab.ready.then(
      ({ operator }) => {
        this.#operator = operator;
        operator.onChange(() => this.#endIfIdle());
      },
      () => undefined,
    );
  }

  async serve(client: ToClient): Promise<void> {
    this.#connected.add(client);
    const { offline } = this.#settings;
    client.send({ type: 'hello', offline, networkNamespace: ownNetworkNamespace(), supervisor: identify(process.pid) });
    for (let message = await client.receive(); message; message = await client.receive()) {
      // One who comes too late hears only that the lab has gone, and starts another.
      if (message.type === 'attach' && !this.#ending) void this.#attach(client, message);
      if (message.type === 'release') await this.#release(client);
      if (message.type === 'down') this.fail('The lab was removed by `petri down`.');
    }
    this.#connected.delete(client);
    if (this.#letGo(client)) this.#endIfIdle();
  }

  /** Ends the lab whoever holds it, and tells them why. */
  fail(message: string): void {
    this.#log(message);
    if (this.#ending) return;
    this.#tellHolders({ type: 'failure', message });
    this.#end();
  }

  async #attach(client: ToClient, { keep, clusters, images }: Attachment): Promise<void> {
    this.#holders.set(client, () => undefined);
    try {
      const { hub, provider } = await this.#lab.founded;
      if (this.#ending || !this.#holders.has(client)) return;
      const dropSpares = provider.reserve(clusters);
      this.#holders.set(client, dropSpares);
      // Targets that boot beside the hub want every core, and leave time for pulls while their apps deploy. With
      // none, the hub's node is the next thing that anyone needs.
      const pull = (): Promise<void> => hub.prepull([...hubImages, ...images]);
      void (clusters > 0 ? this.#lab.ready.then(pull, () => undefined) : pull());
      const { credentials } = await this.#lab.ready;
      if (clusters === 0) await hub.ready;
      if (this.#ending || !this.#holders.has(client)) return;
      // Only now, so that an `up` that is interrupted leaves nothing.
      this.#kept ||= keep;
      setTimeout(dropSpares, spareMs).unref();
      client.send({ type: 'ready', credentials });
    } catch (error) {
      if (!this.#ending) this.fail(`The local hub did not start: ${messageOf(error)}`);
    }
  }

  async #release(client: ToClient): Promise<void> {
    this.#letGo(client);
    const settled = (): boolean => this.#ending || this.#kept || this.#holders.size > 0 || !this.#operator?.busy();
    await until('the operator', settled, { timeoutMs: settleMs, everyMs: 10 }).catch(() => undefined);
    this.#endIfIdle();
    if (!this.#ending) client.send({ type: 'released' });
  }

  #letGo(client: ToClient): boolean {
    this.#holders.get(client)?.();
    return this.#holders.delete(client);
  }

  #endIfIdle(): void {
    if (!this.#kept && this.#holders.size === 0 && !this.#operator?.busy()) this.#end();
  }

  async #remove(): Promise<void> {
    this.#log('removing the lab');
    await this.#lab.halt();
    await until('clients to leave', () => this.#holders.size === 0, { timeoutMs: farewellMs }).catch(() => undefined);
    const receipt = await this.#lab.remove();
    this.#log(receipt.leftovers.length > 0 ? `left behind: ${receipt.leftovers.join('; ')}` : 'the lab is gone');
    for (const client of this.#connected) client.send({ type: 'removed', receipt });
  }

  #tellHolders(message: SupervisorMessage): void {
    for (const client of this.#holders.keys()) client.send(message);
  }

  #log(text: string): void {
    try {
      appendFileSync(this.#state.supervisorLog, `${new Date().toISOString()} ${text}\n`);
    } catch {
      // A full disk is when the lab most needs removing.
    }
  }
}
