// The local hub's runs whose results no command has handed to the user yet. Each has a file in the state folder, which
// tells the supervisor where to save the run, and tells `petri results` where it is once the hub has gone.
import { readdirSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { scheduleKeys } from '../../api/schedule.ts';
import { removeIfEmpty } from '../../results/folder-files.ts';
import { RecordFile, unlessAbsent } from '../../system/files.ts';
import { identify, isAlive } from '../../system/process-identity.ts';
import type { Followed } from '../run/followed.ts';
import { type Destination, folderInState, identityOf, resultsFolder, type RunIdentity, uidIn } from './destination.ts';

export type Undownloaded = Destination &
  RunIdentity & {
    kind: Followed['kind'];
    namespace: string;
    /** The Schedule that started the run, as its label has it. */
    schedule?: string;
    /** The rules of `--fail-if`. */
    failIf?: string[];
    /** The command that follows the run, and that completes its folder unless it is killed. */
    command?: { pid: number; started?: string };
  };

export function entryFor(followed: Followed, destination: Destination): Undownloaded {
  const { namespace, labels } = followed.metadata;
  const run = { kind: followed.kind, namespace, ...identityOf(followed), schedule: labels?.[scheduleKeys.schedule] };
  return { ...run, ...destination, folder: resolve(destination.folder) };
}

export function entryFile(stateDir: string, uid: string): RecordFile<Undownloaded> {
  return new RecordFile(join(stateDir, resultsFolder, `${uid}.json`));
}

/** Only Linux says when a process started. */
export function thisCommand(): Undownloaded['command'] {
  return identify(process.pid) ?? { pid: process.pid };
}

/** Whether a command other than this process still follows the run. */
export function isFollowed({ command }: Undownloaded): boolean {
  if (!command || command.pid === process.pid) return false;
  if (command.started) return isAlive({ pid: command.pid, started: command.started });
  try {
    return process.kill(command.pid, 0);
  } catch {
    // The pid is free, or has gone to another user's process.
    return false;
  }
}

function entriesIn(stateDir: string): Undownloaded[] {
  const names = unlessAbsent(() => readdirSync(join(stateDir, resultsFolder))) ?? [];
  return names
    .filter((name) => name.endsWith('.json'))
    .flatMap((name) => entryFile(stateDir, name.slice(0, -'.json'.length)).read() ?? []);
}

/** Those that have results on disk and no command to report them, newest first. */
export async function listUndownloaded(stateDir: string): Promise<Undownloaded[]> {
  const found: Undownloaded[] = [];
  for (const entry of entriesIn(stateDir))
    if (!isFollowed(entry) && (await uidIn(entry.folder)) === entry.uid) found.push(entry);
  return found.sort((a, b) => b.creationTimestamp.localeCompare(a.creationTimestamp));
}

/** The user has the run's results in `folder`, or it had none. The copy in the state folder goes. */
export async function markDownloaded(stateDir: string, run: RunIdentity, folder?: string): Promise<void> {
  const copy = folderInState(stateDir, run);
  if (folder && resolve(folder) === copy) return;
  rmSync(entryFile(stateDir, run.uid).path, { force: true });
  if (folder) await rm(copy, { recursive: true, force: true });
  await removeIfEmpty(join(stateDir, resultsFolder));
}

/** For when no hub is left to save them: forgets the runs that saved nothing, or whose folder the user has removed. */
export async function forgetEmpty(stateDir: string): Promise<void> {
  for (const entry of entriesIn(stateDir))
    if (!isFollowed(entry) && (await uidIn(entry.folder)) !== entry.uid) await markDownloaded(stateDir, entry);
}
