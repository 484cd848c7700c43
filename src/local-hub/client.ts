// How commands use the lab. This file loads none of the code that runs one.
import { spawn } from 'node:child_process';
import { accessSync, closeSync, constants, existsSync, openSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { logTail } from '../system/daemon.ts';
import { messageOf } from '../system/errors.ts';
import { tryLock } from '../system/lock.ts';
import { packagePath } from '../system/package.ts';
import { ensureImage } from './images/assemble.ts';
import { isLocalImage } from './images/names.ts';
import { prerequisites } from './lab/prerequisites.ts';
import { hubImages, nodeImages } from './lab/registry/containerd.ts';
import { type Receipt, removeDeadLab } from './lab/removal.ts';
import { dial } from './protocol.ts';
import type { LabSettings } from './settings.ts';
import { StateFolder } from './state.ts';
import { type AttachOptions, Hold, LabError, type LabSession, type Release } from './supervisor-connection.ts';
import { ensureTools } from './tools/toolbox.ts';

export { LabError, prerequisites };
export type { AttachOptions, LabSession, Receipt, Release };

const retryMs = 20;
const mostStarts = 5;

export async function attach(settings: LabSettings, options: AttachOptions): Promise<LabSession | undefined> {
  if (options.start) await prepare(settings, options);
  else if (!mayHaveLab(settings)) return undefined;
  const state = openState(settings);
  let spawned: { exit?: string } | undefined;
  let starts = 0;
  for (;;) {
    // Not while its own supervisor starts: that one has to be told to go.
    if (!spawned || spawned.exit !== undefined) options.signal?.throwIfAborted();
    const channel = await dial(state.root);
    const session = channel && (await new Hold(settings, state, channel).take(options));
    if (session) return session;
    if (spawned?.exit) throw new LabError(`The lab's supervisor ${spawned.exit}:\n${logTail(state.supervisorLog)}`);
    if (!options.start) {
      const receipt = await removeDeadLab(settings, state);
      if (receipt?.leftovers.length) options.leftBehind?.(receipt.leftovers);
      if (receipt) return undefined;
    } else if (!spawned || spawned.exit === '') {
      // A lab can fail and go before this command has connected, and then only its log says why.
      if (starts === mostStarts) throw new LabError(`The local hub did not start:\n${logTail(state.supervisorLog)}`);
      spawned = spawnUnlessOwned(settings, state, options);
      if (spawned && starts++ === 0) options.progress('Starting the local hub');
    }
    await sleep(retryMs);
  }
}

/** Removes the lab and all that it made, whether its supervisor is alive, stuck or dead. */
export async function down(settings: LabSettings): Promise<Receipt> {
  if (!mayHaveLab(settings)) return { removed: [], leftovers: [] };
  const state = openState(settings);
  for (;;) {
    const channel = await dial(state.root);
    const receipt = await (channel ? new Hold(settings, state, channel).end('down') : removeDeadLab(settings, state));
    if (receipt) return { removed: receipt.removed, leftovers: receipt.leftovers };
    await sleep(retryMs);
  }
}

function mayHaveLab({ stateDir }: LabSettings): boolean {
  return process.platform === 'linux' && existsSync(stateDir);
}

function openState({ stateDir }: LabSettings): StateFolder {
  let state: StateFolder;
  try {
    state = new StateFolder(stateDir);
    accessSync(state.root, constants.R_OK | constants.W_OK);
  } catch (error) {
    throw new LabError(
      `Cannot use the lab's folder (${messageOf(error)}). Run this as root, or set PETRI_HOME to another.`,
    );
  }
  // Root acts on what the folder's records say.
  if (statSync(state.root).mode & constants.S_IWOTH) {
    throw new LabError(
      `Anyone can write to ${stateDir}, so it cannot hold a lab. Set PETRI_HOME to a folder of its own.`,
    );
  }
  return state;
}

async function prepare(settings: LabSettings, options: AttachOptions): Promise<void> {
  const problems = prerequisites(settings);
  if (problems.length > 0) throw new LabError(problems.join('\n'));
  const installer = { settings, progress: (text: string): void => options.progress(text), signal: options.signal };
  await ensureTools(settings, installer.progress, installer.signal);
  for (const image of new Set([...(options.images ?? []), ...nodeImages, ...hubImages])) {
    if (isLocalImage(image)) await ensureImage(installer, image);
  }
}

/** `exit` is set once the process has ended: empty where it found that it was not needed. */
function spawnUnlessOwned(
  settings: LabSettings,
  state: StateFolder,
  options: AttachOptions,
): { exit?: string } | undefined {
  const lock = tryLock(state.lockFile, settings.hostEnv);
  if (!lock) return undefined;
  lock.release();
  const [file = '', ...args] = options.supervisor ?? [process.execPath, packagePath('dist', 'supervisor.js')];
  const env = {
    ...settings.hostEnv,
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
  const spawned: { exit?: string } = {};
  child.once('error', (error) => (spawned.exit = `could not start (${error.message})`));
  child.once('exit', (code, signal) => (spawned.exit = code === 0 ? '' : `ended with ${signal ?? `code ${code}`}`));
  return spawned;
}
