// How commands use a Kind hub: the same session as `../client.ts` gives for the lab.
import { spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { chmod } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { packagePath } from '../../system/package.ts';
import type { Credentials } from '../../kube/kubeconfig.ts';
import { type AttachOptions, LabError, type LabSession, type Release } from '../supervisor-connection.ts';
import { isLocalImage } from '../images/names.ts';
import { logTail } from '../../system/daemon.ts';
import type { ToSupervisor } from '../protocol.ts';
import type { Receipt } from '../lab/removal.ts';
import type { LabSettings } from '../settings.ts';
import { snapshot } from '../../packaging/snapshot.ts';
import { KindFolder } from './folder.ts';

export async function attach(settings: LabSettings, options: AttachOptions): Promise<LabSession | undefined> {
  const folder = new KindFolder(settings);
  if (options.start && settings.offline)
    throw new LabError('A Kind hub cannot be offline. Drop --offline, and unset PETRI_OFFLINE.');
  for (;;) {
    options.signal?.throwIfAborted();
    // A hub whose supervisor has died, as in a reboot, gets a new one.
    const wanted = options.start || folder.record.read()?.furnished;
    const channel = (await folder.dial()) ?? (wanted ? await startSupervisor(settings, folder, options) : undefined);
    if (!channel) return undefined;
    const session = await take(settings, folder, channel, options);
    if (session) return session;
  }
}

export async function down(settings: LabSettings): Promise<Receipt> {
  const channel = await new KindFolder(settings).dial();
  channel?.send({ type: 'down' });
  for (let message = await channel?.receive(); message; message = await channel?.receive()) {
    if (message.type !== 'removed') continue;
    channel?.close();
    return message.receipt;
  }
  const { KindHub } = await import('./hub.ts');
  return new KindHub(settings, () => undefined).remove();
}

async function startSupervisor(
  settings: LabSettings,
  folder: KindFolder,
  options: AttachOptions,
): Promise<ToSupervisor> {
  const [file = '', ...args] = options.supervisor ?? [process.execPath, packagePath('dist', 'supervisor.js'), '--kind'];
  const env = {
    ...settings.hostEnv,
    PETRI_HOME: settings.stateDir,
    PETRI_CACHE: settings.cacheDir,
    PETRI_LAB_CONFIG: settings.configFile,
  };
  mkdirSync(folder.root, { recursive: true, mode: 0o700 });
  const log = openSync(folder.supervisorLog, 'w', 0o600);
  const child = spawn(file, args, { cwd: folder.root, env, detached: true, stdio: ['ignore', log, log] });
  closeSync(log);
  child.unref();
  let gone = false;
  for (const event of ['exit', 'error']) child.once(event, () => (gone = true));
  for (;;) {
    const [lastChance, channel] = [gone, await folder.dial()];
    if (channel) return channel;
    if (lastChance) throw new LabError(`The Kind hub's supervisor did not start:\n${logTail(folder.supervisorLog)}`);
    await sleep(20);
  }
}

/** Undefined where the hub was on its way out. */
async function take(
  settings: LabSettings,
  folder: KindFolder,
  channel: ToSupervisor,
  options: AttachOptions,
): Promise<LabSession | undefined> {
  const { keep = false, images = [], hubImages = images, signal } = options;
  const ready = deferred<Credentials>();
  const failure = deferred<string>();

  async function listen(): Promise<Release> {
    for (let message = await channel.receive(); message; message = await channel.receive()) {
      if (message.type === 'progress') options.progress(message.text);
      if (message.type === 'ready') ready.resolve(message.credentials);
      if (message.type === 'failure') failure.resolve(message.message);
      if (message.type === 'released') return { stopped: false, removed: [], leftovers: [] };
      if (message.type === 'removed') return { stopped: true, ...message.receipt };
    }
    failure.resolve(`The Kind hub's supervisor died. Its log ends:\n${logTail(folder.supervisorLog)}`);
    return { stopped: false, removed: [], leftovers: [`Kind cluster ${folder.name}: run \`petri down\``] };
  }

  const over = listen().finally(() => channel.close());
  const release = (): Promise<Release> => (channel.send({ type: 'release' }), over);
  const interrupt = (): void => void release();
  channel.send({ type: 'attach', keep, clusters: 0, images: hubImages.filter(isLocalImage) });
  if (signal?.aborted) interrupt();
  signal?.addEventListener('abort', interrupt);
  const answer = await Promise.race([ready.promise, failure.promise, over.then(() => undefined)]);
  signal?.removeEventListener('abort', interrupt);
  if (typeof answer !== 'object' || signal?.aborted) {
    await release();
    signal?.throwIfAborted();
    if (typeof answer === 'string') throw new LabError(answer);
    return undefined;
  }
  return {
    credentials: answer,
    failure: failure.promise,
    release,
    async snapshot(source) {
      const made = await snapshot(source, folder.snapshots, settings.hostEnv.PATH);
      // Argo CD reads it as another user. The folders above it stay private.
      await chmod(join(folder.snapshots, basename(made.repoURL)), 0o755);
      return made;
    },
  };
}

function deferred<T>(): { promise: Promise<T>; resolve: (value: T) => void } {
  let resolve: (value: T) => void = () => undefined;
  const promise = new Promise<T>((settle) => (resolve = settle));
  return { promise, resolve };
}
