// How commands start, join and remove the local hub, of either backend.
import { spawn } from 'node:child_process';
import { accessSync, closeSync, constants, existsSync, openSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { logTail } from '../system/daemon.ts';
import { messageOf } from '../system/errors.ts';
import { tryLock } from '../system/lock.ts';
import { packagePath } from '../system/package.ts';
import { type Backend, LocalHubError, type Removal } from './backend.ts';
import { backendOf, chooseHub } from './choice.ts';
import { dial } from './protocol.ts';
import type { LabSettings } from './settings.ts';
import { removeIfUnowned, StateFolder } from './state.ts';
import { type AttachedHub, type AttachOptions, SupervisorConnection } from './supervisor-connection.ts';

const retryMs = 20;
const mostStarts = 5;

/** `exit` is set once the process has ended. It is empty where the process found that it was not needed. */
type Spawned = { exit?: string };

export async function attach(settings: LabSettings, options: AttachOptions): Promise<AttachedHub | undefined> {
  const { start, images = [], signal } = options;
  const progress = (text: string): void => options.progress(text);
  if (!start && !existsSync(settings.stateDir)) return undefined;
  const backend = backendOf(chooseHub(settings, options.type), settings);
  if (start) await backend.install(images, { progress, signal });
  const state = openState(settings);
  let spawned: Spawned | undefined;
  let starts = 0;
  for (;;) {
    // A supervisor that this command has started has to be told to go, so an interrupt waits until it listens.
    if (!spawned || spawned.exit !== undefined) signal?.throwIfAborted();
    const channel = await dial(state.root);
    const hub = channel && (await new SupervisorConnection(settings, state, backend, channel).attach(options));
    if (hub) return hub;
    if (spawned?.exit)
      throw new LocalHubError(`The local hub's supervisor ${spawned.exit}:\n${logTail(state.supervisorLog)}`);
    if (!start && !backend.resumable()) {
      const removal = await removeIfUnowned(state, settings.hostEnv, () => backend.remove());
      if (removal?.leftovers.length) options.leftBehind?.(removal.leftovers);
      if (removal) return undefined;
    } else if (!spawned || spawned.exit === '') {
      // A hub can fail and go before this command has connected, and then only its log says why.
      if (starts === mostStarts)
        throw new LocalHubError(`The local hub did not start:\n${logTail(state.supervisorLog)}`);
      spawned = spawnUnlessOwned(settings, state, options.supervisor ?? ownSupervisor(backend));
      if (spawned && starts++ === 0) progress('Starting the local hub');
    }
    await sleep(retryMs);
  }
}

/** Removes the local hub and all that it made, whether its supervisor is alive, stuck or dead. */
export async function down(settings: LabSettings): Promise<Removal> {
  if (!existsSync(settings.stateDir)) return { removed: [], leftovers: [] };
  const state = openState(settings);
  const backend = backendOf(chooseHub(settings), settings);
  let own: Removal | undefined;
  while (!own) {
    const channel = await dial(state.root);
    own = await (channel
      ? new SupervisorConnection(settings, state, backend, channel).end('down')
      : removeIfUnowned(state, settings.hostEnv, () => backend.remove()));
    if (!own) await sleep(retryMs);
  }
  // A lab's operator can make Kind clusters too, which outlive the lab.
  const other = backendOf(backend.type === 'kind' ? 'local' : 'kind', settings);
  const more = await removeIfUnowned(state, settings.hostEnv, () => other.remove());
  return {
    removed: [...own.removed, ...(more?.removed ?? [])],
    leftovers: [...own.leftovers, ...(more?.leftovers ?? [])],
  };
}

function openState({ stateDir }: LabSettings): StateFolder {
  let state: StateFolder;
  try {
    state = new StateFolder(stateDir);
    accessSync(state.root, constants.R_OK | constants.W_OK);
  } catch (error) {
    throw new LocalHubError(
      `Cannot use the local hub's folder (${messageOf(error)}). Run this as its owner, or set PETRI_HOME to another.`,
    );
  }
  // Root acts on what the folder's records say.
  if (statSync(state.root).mode & constants.S_IWOTH) {
    throw new LocalHubError(
      `Anyone can write to ${stateDir}, so it cannot hold a hub. Set PETRI_HOME to a folder of its own.`,
    );
  }
  return state;
}

function ownSupervisor(backend: Backend): string[] {
  return [...backend.launcher(), process.execPath, packagePath('dist', 'supervisor.js'), backend.type];
}

function spawnUnlessOwned(
  settings: LabSettings,
  state: StateFolder,
  [file = '', ...args]: string[],
): Spawned | undefined {
  const lock = tryLock(state.lockFile, settings.hostEnv);
  if (!lock) return undefined;
  lock.release();
  const env = {
    ...settings.hostEnv,
    // The loaders and debuggers of a program that uses the library are not for the supervisor.
    NODE_OPTIONS: undefined,
    PETRI_HOME: state.root,
    PETRI_CACHE: settings.cacheDir,
    PETRI_OFFLINE: settings.offline ? '1' : '0',
    PETRI_ARGO_WORKFLOWS: settings.argoWorkflowsDir,
    PETRI_LAB_CONFIG: settings.configFile,
  };
  const log = openSync(state.supervisorLog, 'a', 0o600);
  // In a session of its own, so that Ctrl-C and a closed terminal reach only the command.
  const child = spawn(file, args, { cwd: state.root, env, detached: true, stdio: ['ignore', log, log] });
  closeSync(log);
  child.unref();
  const spawned: Spawned = {};
  child.once('error', (error) => (spawned.exit = `could not start (${error.message})`));
  child.once('exit', (code, signal) => (spawned.exit = code === 0 ? '' : `ended with ${signal ?? `code ${code}`}`));
  return spawned;
}
