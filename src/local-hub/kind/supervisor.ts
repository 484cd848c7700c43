// The process that owns a Kind hub. Its operator runs here, on the machine, since only the machine can run `kind`.
import { once } from 'node:events';
import { mkdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../system/errors.ts';
import type { Hooks, Operator } from '../lab/lab.ts';
import { type Attachment, Channel, type SupervisorMessage, type ToClient } from '../protocol.ts';
import type { LabSettings } from '../settings.ts';
import { kindHubConfig, officialReleases, type Releases } from './addons.ts';
import { KindFolder } from './folder.ts';
import { KindHub } from './hub.ts';

/** For the command that started the supervisor to connect. It may have been killed first. */
const firstClientMs = 10_000;
/** A client sees its Experiment end at the same moment as the operator does, and sometimes sooner. */
const settleMs = 250;

/** Resolves once the hub is gone, or at once where another supervisor owns it. */
export async function superviseKind(
  settings: LabSettings,
  hooks: Hooks,
  releases: Releases = officialReleases,
): Promise<void> {
  const folder = new KindFolder(settings);
  mkdirSync(folder.root, { recursive: true, mode: 0o700 });
  if (await folder.dial()) return;
  rmSync(folder.socket, { force: true });
  const server = createServer();
  await once(server.listen(folder.socket), 'listening');
  const supervisor = new KindSupervisor(settings, hooks, releases);
  server.on('connection', (socket) => void supervisor.serve(new Channel(socket)));
  for (const name of ['SIGTERM', 'SIGINT', 'SIGHUP'])
    process.on(name, () => supervisor.fail(`The hub's supervisor was stopped by ${name}.`));
  await supervisor.removeOnceEnded(() => server.close());
}

class KindSupervisor {
  readonly #hub: KindHub;
  readonly #opened: ReturnType<KindHub['open']>;
  readonly #clients = new Set<ToClient>();
  readonly #holders = new Set<ToClient>();
  readonly #ending = new AbortController();
  #operator: Operator | undefined;

  constructor(settings: LabSettings, hooks: Hooks, releases: Releases) {
    this.#hub = new KindHub(settings, (text) => tell(this.#holders, { type: 'progress', text }));
    this.#opened = this.#hub.open(hooks.manifests, releases, this.#ending.signal).then(async (hub) => {
      this.#operator = await hooks.startOperator({
        connection: hub.credentials,
        config: kindHubConfig(hub.ports),
        provider: this.#hub.providerOf('local'),
        logFile: join(settings.stateDir, 'operator.log'),
      });
      this.#operator.onChange(() => this.#endIfIdle());
      return hub;
    });
    this.#opened.catch((error: unknown) => this.fail(`The Kind hub did not start: ${messageOf(error)}`));
    setTimeout(() => this.#endIfIdle(), firstClientMs).unref();
  }

  async serve(client: ToClient): Promise<void> {
    const { signal } = this.#ending;
    this.#clients.add(client);
    for (let message = await client.receive(); message; message = await client.receive()) {
      if (message.type === 'down') this.fail('The hub was removed by `petri down`.');
      if (message.type === 'attach' && !signal.aborted) void this.#attach(client, message);
      if (message.type !== 'release') continue;
      this.#holders.delete(client);
      await sleep(settleMs);
      this.#endIfIdle();
      if (!signal.aborted) client.send({ type: 'released' });
    }
    this.#clients.delete(client);
    if (this.#holders.delete(client)) this.#endIfIdle();
  }

  fail(message: string): void {
    if (this.#ending.signal.aborted) return;
    console.error(message);
    tell(this.#holders, { type: 'failure', message });
    this.#ending.abort();
  }

  async removeOnceEnded(stopListening: () => void): Promise<void> {
    await once(this.#ending.signal, 'abort');
    await this.#opened.catch(() => undefined);
    await this.#operator?.stop();
    const receipt = await this.#hub.remove();
    stopListening();
    tell(this.#clients, { type: 'removed', receipt });
  }

  async #attach(client: ToClient, { keep, images }: Attachment): Promise<void> {
    const { signal } = this.#ending;
    this.#holders.add(client);
    try {
      const { credentials, engine } = await this.#opened;
      await this.#hub.load(engine, images, signal);
      if (!this.#holders.has(client) || signal.aborted) return;
      // Only now, so that an `up` that is interrupted leaves nothing.
      if (keep) this.#hub.folder.record.amend({ kept: true });
      client.send({ type: 'ready', credentials });
    } catch (error) {
      client.send({ type: 'failure', message: `The Kind hub is not usable: ${messageOf(error)}` });
    }
  }

  #endIfIdle(): void {
    const record = this.#hub.folder.record.read();
    // A hub that is being taken up again may have live Experiments, which only its operator can tell.
    const busy = this.#operator ? this.#operator.busy() : record?.furnished;
    if (!record?.kept && this.#holders.size === 0 && !busy) this.#ending.abort();
  }
}

function tell(clients: Set<ToClient>, message: SupervisorMessage): void {
  for (const client of clients) client.send(message);
}
