// A command's part in saving one run. On the local hub it tells the supervisor where to save, and later completes that
// folder. On a shared hub it downloads each trial itself, as it sees the trial end.
import { join, resolve } from 'node:path';
import { runIdOf } from '../../api/experiment/experiment.ts';
import type { LabSettings } from '../../local-hub/settings.ts';
import { checkResultDir, checkWritable } from '../../results/folder.ts';
import type { HubConnection } from '../hub.ts';
import { gateOf } from '../run/comparison-gate.ts';
import type { Followed } from '../run/followed.ts';
import { checkComparisonDir, endedTrials } from './comparison-files.ts';
import { saveEndedTrials } from './comparison-folder.ts';
import {
  defaultResultFolder,
  type Destination,
  folderInState,
  identityOf,
  move,
  resultsFolder,
  uidIn,
} from './destination.ts';
import { fetchResults, markUnfinished, type SavedResults } from './experiment-folder.ts';
import { type ResultSource, resultSource } from './result-source.ts';
import { entryFile, entryFor, isFollowed, markDownloaded, thisCommand, type Undownloaded } from './undownloaded.ts';
import { writeReport } from './write-report.ts';

export type SaveOptions = { results?: string; failIf?: string[] };

/** Rejects, with the cause, unless a run of this kind can be saved to `wanted`, or else to its default folder. */
export async function checkDestination(kind: Followed['kind'], wanted: string | undefined): Promise<void> {
  if (wanted !== undefined) await (kind === 'Comparison' ? checkComparisonDir : checkResultDir)(wanted);
  await checkWritable(wanted ?? join(resultsFolder, 'NAME-TIME-HASH'));
}

export class RunSaver {
  readonly source: ResultSource;
  readonly destination: Destination;
  readonly failIf: string[] | undefined;
  readonly #run: Followed;
  readonly #isLocal: boolean;
  #saving: Promise<unknown> = Promise.resolve();
  #stage: ReturnType<typeof stageOf>;

  static async open(hub: HubConnection, settings: LabSettings, run: Followed, options: SaveOptions): Promise<RunSaver> {
    const isLocal = hub.credentials !== undefined;
    const source = resultSource(hub.kube, await hub.config(), settings, isLocal ? 'local' : 'shared');
    return new RunSaver({ ...source, signal: hub.lost }, isLocal, run, options);
  }

  constructor(source: ResultSource, isLocal: boolean, run: Followed, { results, failIf }: SaveOptions) {
    this.source = source;
    this.#isLocal = isLocal;
    this.#run = run;
    this.destination = { folder: results ?? defaultResultFolder(identityOf(run)) };
    this.failIf = failIf ?? this.#entry()?.failIf;
  }

  /** For a command that goes ahead whatever the folder's state, as `teardown` does. */
  async moveIfUnusable(wanted: string | undefined): Promise<void> {
    const elsewhere = folderInState(this.source.stateDir, identityOf(this.#run));
    await checkDestination(this.#run.kind, wanted).catch((error: unknown) => move(this.destination, elsewhere, error));
  }

  /** From here on the local hub's supervisor saves to this command's folder, whatever becomes of the command. */
  askSupervisor(): void {
    const earlier = this.#entry();
    if (!this.#isLocal || earlier?.used || (earlier && isFollowed(earlier))) return;
    const entry = { ...entryFor(this.#run, this.destination), failIf: this.failIf, command: thisCommand() };
    entryFile(this.source.stateDir, entry.uid).write(entry);
  }

  /** Called with each state of the run. A save that fails is tried again when the run has ended. */
  observe(latest: Followed): void {
    const stage = this.#isLocal ? undefined : stageOf(latest);
    if (stage === undefined || stage === this.#stage) return;
    this.#stage = stage;
    const { source, destination } = this;
    const save = (): Promise<unknown> => {
      if (latest.kind === 'Comparison')
        return saveEndedTrials(source, latest, destination, { gate: gateOf(latest, this.failIf) });
      // Removing a cluster can take minutes, in which the command may be killed.
      return (stage === 'ended' ? fetchResults : markUnfinished)(source, latest, destination);
    };
    this.#saving = this.#saving.then(save).catch(() => undefined);
  }

  /** Brings `destination` up to date with the saves so far. Resolves with its folder, if that holds the run. */
  async catchUp(): Promise<string | undefined> {
    await this.#saving;
    const { destination } = this;
    const entry = this.#entry();
    if (entry?.command?.pid === process.pid) {
      const folder = entry.folder === resolve(destination.folder) ? destination.folder : entry.folder;
      Object.assign(destination, { folder, used: entry.used, movedBecause: entry.movedBecause });
    }
    return (await uidIn(destination.folder)) === runIdOf(this.#run) ? destination.folder : undefined;
  }

  /** For a run that can no longer be followed. Resolves with the folder that has what it measured, if there is one. */
  async abandon(hub: Pick<HubConnection, 'lost' | 'close'>): Promise<string | undefined> {
    const isHubGone = hub.lost.aborted && (await hub.close()).stopped;
    const folder = await this.catchUp();
    if (folder) await writeReport(folder).catch(() => undefined);
    // A hub that lives on may have more to save in the folder.
    if (isHubGone) await this.finish({ folder });
    return folder;
  }

  /** Whether the supervisor still writes to this command's folder. */
  sharesFolder(): boolean {
    return this.#entry()?.folder === resolve(this.destination.folder);
  }

  /** The user has been given `saved`. What the supervisor saved goes, unless `saved` is less than that. */
  async finish({ folder, problem }: SavedResults): Promise<void> {
    const entry = this.#entry();
    if (!entry || isFollowed(entry) || (entry.used && (!folder || problem))) return;
    await markDownloaded(this.source.stateDir, entry, folder);
  }

  #entry(): Undownloaded | undefined {
    return this.#isLocal ? entryFile(this.source.stateDir, runIdOf(this.#run)).read() : undefined;
  }
}

/** Changes whenever the run has more to save: a Comparison's is the count of its ended trials until it ends. */
function stageOf(run: Followed): number | 'ended' | undefined {
  if (run.kind === 'Comparison')
    return run.status?.trials?.length ? (run.status.endedAt ? 'ended' : endedTrials(run)) : undefined;
  return run.status?.timeline?.admitted ? (run.status.timeline.collected ? 'ended' : 0) : undefined;
}
