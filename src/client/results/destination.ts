// Where a run's results are saved: the folder that was asked for, or another where that one fails.
import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { comparisonFile } from '../../analysis/result.ts';
import { runIdOf } from '../../api/experiment/experiment.ts';
import type { StoredMetadata } from '../../api/fields.ts';
import { shortHash } from '../../api/names.ts';
import { FolderError, isFolderFailure } from '../../results/folder.ts';
import { resultFile } from '../../results/format.ts';
import { messageOf } from '../../system/errors.ts';
import type { Followed } from '../run/followed.ts';

export type Destination = {
  folder: string;
  /** Set once `folder` has held this run. Another run that is found there afterwards has taken the folder over. */
  used?: boolean;
  /** Why `folder` is not the one that was asked for. */
  movedBecause?: string;
};

export type RunIdentity = Pick<StoredMetadata, 'name' | 'uid' | 'creationTimestamp'>;

/** Each round of an Experiment is a run of its own, with its own folder. */
export function identityOf(run: Followed): RunIdentity {
  const { name, creationTimestamp } = run.metadata;
  const restarted = run.kind === 'Experiment' ? run.status?.timeline?.restarted : undefined;
  return { name, uid: runIdOf(run), creationTimestamp: restarted?.replace(/\.\d+/, '') ?? creationTimestamp };
}

/** Holds the result folders that have no `--results`, in the working directory and in the state folder alike. */
export const resultsFolder = 'results';

/** The same for every command that touches this run, and different for every run. */
export function defaultResultFolder({ name, uid, creationTimestamp }: RunIdentity): string {
  const time = creationTimestamp.replace(/[-:Z]/g, '').replace('T', '-');
  return join(resultsFolder, `${name.slice(0, 100)}-${time}-${shortHash(uid).slice(0, 4)}`);
}

/** The run's own folder, in a folder of results. */
export function folderWithin(parent: string, run: RunIdentity): string {
  return join(parent, basename(defaultResultFolder(run)));
}

/** For a run that no command asked to save, or whose own folder failed. `petri down` leaves it. */
export function folderInState(stateDir: string, run: RunIdentity): string {
  return join(stateDir, defaultResultFolder(run));
}

/** The UID of the Experiment or Comparison that `dir` holds. */
export async function uidIn(dir: string): Promise<string | undefined> {
  for (const file of [comparisonFile, resultFile]) {
    const uid = await readFile(join(dir, file), 'utf8')
      .then((text) => (JSON.parse(text) as { uid?: unknown }).uid)
      .catch(() => undefined);
    if (typeof uid === 'string') return uid;
  }
  return undefined;
}

/** Where the folder fails, `destination` moves to the state folder, and from there to the temporary folder. */
export async function saveOrMove<T>(
  destination: Destination,
  stateDir: string,
  run: RunIdentity,
  save: (dir: string) => Promise<T>,
): Promise<T> {
  const others = [folderInState(stateDir, run), join(tmpdir(), `petri-results-${randomBytes(6).toString('hex')}`)];
  for (;;) {
    const { folder, used } = destination;
    try {
      if (used && ((await uidIn(folder)) ?? run.uid) !== run.uid) throw new FolderError('another run has taken it');
      const saved = await save(folder);
      destination.used = true;
      return saved;
    } catch (error) {
      if (others[0] === resolve(folder)) others.shift();
      const next = others.shift();
      if (!next || !isFolderFailure(error)) throw error;
      move(destination, next, error);
    }
  }
}

export function move(destination: Destination, folder: string, cause: unknown): void {
  const why = messageOf(cause).replace(/\.? Choose another .*|\.$/, '');
  destination.movedBecause ??= `The results could not be saved to ${destination.folder}: ${why}.`;
  Object.assign(destination, { folder, used: false });
}
