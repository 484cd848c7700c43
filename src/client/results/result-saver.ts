// Runs in the local hub's supervisor, and saves each run to disk before the run's status says that it has ended. So no
// result depends on a command staying alive, on the record's TTL, or on the hub.
import { type Comparison, comparisonKeys, comparisons } from '../../api/comparison/comparison.ts';
import { minute } from '../../api/duration.ts';
import { type Experiment, runIdOf } from '../../api/experiment/experiment.ts';
import { areTargetsRemoved, isTeardownFinished } from '../../api/experiment/status.ts';
import { scheduleKeys } from '../../api/schedule.ts';
import type { ObjectMeta } from '../../kube/objects.ts';
import { messageOf } from '../../system/errors.ts';
import type { Log } from '../../system/log.ts';
import { within } from '../../system/wait.ts';
import { gateOf } from '../run/comparison-gate.ts';
import type { Followed } from '../run/followed.ts';
import { endedTrials } from './comparison-files.ts';
import { fetchComparison, saveEndedTrials } from './comparison-folder.ts';
import { folderInState, folderWithin, identityOf, uidIn } from './destination.ts';
import { fetchResults, markUnfinished } from './experiment-folder.ts';
import type { ResultSource } from './result-source.ts';
import { entryFile, entryFor, isFollowed, type Undownloaded } from './undownloaded.ts';

/** Teardown waits for a save, and a disk that hangs must not keep clusters up. */
const saveLimitMs = 5 * minute;

export class ResultSaver {
  readonly #source: ResultSource;
  readonly #log: Log;
  /** By UID, the save that the next one has to wait for. */
  readonly #saving = new Map<string, Promise<void>>();
  /** By UID, each live Comparison as it was last saved, which may be newer than what the hub has. */
  readonly #comparisons = new Map<string, Comparison>();

  constructor(source: ResultSource, log: Log) {
    this.#source = source;
    this.#log = log;
  }

  /** For the operator to await before it replaces `stored`'s status with `next`'s. It never rejects. */
  async beforeStatusWrite(stored: Followed, next: Followed): Promise<void> {
    try {
      if (next.kind === 'Comparison' && stored.kind === 'Comparison') await this.#onComparison(stored, next);
      if (next.kind === 'Experiment' && stored.kind === 'Experiment') await this.#onExperiment(stored, next);
    } catch (error) {
      this.#log.error({ run: next.metadata.name, error: messageOf(error) }, 'the results could not be saved');
    }
  }

  /** Resolves once the saves under way have ended. */
  async idle(): Promise<void> {
    await Promise.allSettled(this.#saving.values());
  }

  async #onExperiment(stored: Experiment, next: Experiment): Promise<void> {
    const { metadata, status } = next;
    if (!status?.timeline?.admitted) return;
    const justEnded = status.timeline.collected !== undefined && !stored.status?.timeline?.collected;
    const trial = metadata.labels?.[comparisonKeys.trial];
    const { ownerReferences }: ObjectMeta = metadata;
    const owner = ownerReferences?.find(({ kind, controller }) => controller && kind === 'Comparison');
    if (trial && owner) return justEnded && trial !== 'holder' ? this.#onTrial(next, owner) : undefined;

    if (!status.timeline.collected)
      return this.#save(next, 'if asked for', (entry) => markUnfinished(this.#source, next, entry));
    if (!justEnded && cleanupStage(stored) === cleanupStage(next)) return;
    // A deployment that came up and went, with no workflow, has measured nothing.
    const hasResults = status.workflowStatus !== undefined || status.phase === 'Failed';
    await this.#save(next, justEnded && hasResults ? 'always' : 'if asked for', async (entry) => {
      if (!justEnded && isFollowed(entry)) return;
      const { problem } = await fetchResults(this.#source, next, entry);
      if (problem) throw new Error(problem);
      await reportUnlessFollowed(entry);
    });
  }

  async #onTrial(ending: Experiment, { name, uid }: { name: string; uid: string }): Promise<void> {
    const ref = { name, namespace: ending.metadata.namespace };
    const parent = this.#comparisons.get(uid) ?? (await this.#source.kube.get(comparisons, ref));
    if (parent?.metadata.uid !== uid) return;
    await this.#save(parent, 'always', (entry) => {
      const latest = this.#comparisons.get(uid) ?? parent;
      return saveEndedTrials(this.#source, latest, entry, { ending, gate: gateOf(latest, entry.failIf) });
    });
  }

  async #onComparison(stored: Comparison, next: Comparison): Promise<void> {
    const { metadata, status } = next;
    const last = this.#comparisons.get(metadata.uid) ?? stored;
    if (isTeardownFinished(status)) this.#comparisons.delete(metadata.uid);
    else this.#comparisons.set(metadata.uid, next);
    if (!status?.trials?.length) return;
    const hasNews = endedTrials(last) !== endedTrials(next) || last.status?.endedAt !== status.endedAt;
    if (!hasNews && last.status?.trials?.length && cleanupStage(last) === cleanupStage(next)) return;
    await this.#save(next, hasNews ? 'always' : 'if asked for', async (entry) => {
      const gate = gateOf(next, entry.failIf);
      if (!areTargetsRemoved(status) || isFollowed(entry)) return saveEndedTrials(this.#source, next, entry, { gate });
      // No command is there to bring each trial's receipt up to date.
      const { problem } = await fetchComparison(this.#source, next, entry, gate);
      if (problem) throw new Error(problem);
      await reportUnlessFollowed(entry);
    });
  }

  /** A run that has no entry has been downloaded, or has had nothing to save so far. */
  #save(run: Followed, when: 'always' | 'if asked for', save: (entry: Undownloaded) => Promise<void>): Promise<void> {
    const { stateDir } = this.#source;
    const uid = runIdOf(run);
    const file = entryFile(stateDir, uid);
    const work = async (): Promise<void> => {
      const before = file.read();
      if (!before && when !== 'always') return;
      const parent = run.metadata.annotations?.[scheduleKeys.results];
      const usual = parent ? folderWithin(parent, identityOf(run)) : folderInState(stateDir, identityOf(run));
      const entry = before ? { ...before } : entryFor(run, { folder: usual });
      try {
        await save(entry);
      } finally {
        const { folder, used, movedBecause } = entry;
        const current = file.read();
        // Unless a command has downloaded the run meanwhile, or has asked for another folder.
        const isUnchanged = current?.folder === before?.folder;
        const isNews = folder !== before?.folder || used !== before.used;
        if (isUnchanged && isNews && (await uidIn(folder)) === uid)
          file.write({ ...(current ?? entry), folder, used, movedBecause });
      }
    };
    const saving = (this.#saving.get(uid) ?? Promise.resolve()).then(work, work);
    this.#saving.set(uid, saving);
    return within(
      saveLimitMs,
      'the result folder',
      saving.finally(() => this.#saving.get(uid) === saving && this.#saving.delete(uid)),
    );
  }
}

/** A Schedule's run, and that of a command that was killed, gets the report that a command would have written. */
async function reportUnlessFollowed(entry: Undownloaded): Promise<void> {
  if ((entry.command ?? entry.schedule) && !isFollowed(entry))
    await (await import('./write-report.ts')).writeReport(entry.folder);
}

function cleanupStage({ status }: Followed): 'none' | 'targets removed' | 'finished' {
  return isTeardownFinished(status) ? 'finished' : areTargetsRemoved(status) ? 'targets removed' : 'none';
}
