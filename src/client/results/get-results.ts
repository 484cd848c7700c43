// Gets a run's results: by its record on the hub, or else from the supervisor's copy or the hub's store.
import { join } from 'node:path';
import { comparisonFile, comparisonResult } from '../../analysis/result.ts';
import { resultPrefix } from '../../api/config/store.ts';
import { areTargetsRemoved } from '../../api/experiment/status.ts';
import { labelValue } from '../../api/names.ts';
import type { LabSettings } from '../../local-hub/settings.ts';
import { storedResult } from '../../results/collect/collect.ts';
import { download } from '../../results/download.ts';
import { Store } from '../../results/store/store.ts';
import { InputError } from '../../system/errors.ts';
import { inParallel } from '../../system/parallel.ts';
import { type HubConnection, noHub, NotFoundError, openHub } from '../hub.ts';
import { findRecord, type StoredRecord } from '../records.ts';
import { gateOf } from '../run/comparison-gate.ts';
import { isRemote, type Session, settingsFor } from '../session.ts';
import { makeRoomFor, trialFolder, writeComparison } from './comparison-files.ts';
import { completeComparison, fetchComparison } from './comparison-folder.ts';
import { defaultResultFolder, type Destination, saveOrMove } from './destination.ts';
import { completeResults, fetchResults, type SavedResults } from './experiment-folder.ts';
import { type ResultSource, resultSource } from './result-source.ts';
import { checkDestination, RunSaver, type SaveOptions } from './run-saver.ts';
import { takeUndownloaded } from './take-undownloaded.ts';
import { undownloadedText } from './undownloaded-text.ts';
import { listUndownloaded, type Undownloaded } from './undownloaded.ts';
import { writeReport } from './write-report.ts';

export type FoundResults = SavedResults & {
  isUnfinished?: boolean;
  movedBecause?: string;
  /** The earlier runs of the same name that have not been downloaded either. */
  older?: Undownloaded[];
};

export async function getResults(session: Session, name: string, options: SaveOptions): Promise<FoundResults> {
  const settings = settingsFor(session);
  const hub = await openHub(session);
  try {
    const record = hub ? await findRecord(hub, name, session).catch(asValue) : await noHub(session);
    if (hub && !(record instanceof Error)) return await resultsFromHub(hub, settings, record, options);
    const saved = isRemote(session)
      ? undefined
      : await resultsFromDisk(settings.stateDir, name, { ...options, namespace: session.namespace });
    if (saved) return saved;
    const source = hub && resultSource(hub.kube, await hub.config(), settings, hub.credentials ? 'local' : 'shared');
    return (source && (await resultsFromStore(source, name, options))) ?? (await Promise.reject(record));
  } finally {
    await hub?.close();
  }
}

function asValue(error: unknown): NotFoundError {
  if (error instanceof NotFoundError) return error;
  throw error;
}

async function resultsFromHub(
  hub: HubConnection,
  settings: LabSettings,
  record: StoredRecord,
  options: SaveOptions,
): Promise<FoundResults> {
  const { name } = record.metadata;
  if (record.kind === 'Schedule')
    throw new InputError(`"${name}" is a Schedule. Name one of its runs; \`petri status ${name}\` shows them.`);
  hub.snapshots?.use(record.metadata.namespace, record);
  const saver = await RunSaver.open(hub, settings, record, options);
  const { source, destination } = saver;
  const isUnfinished = !(record.kind === 'Comparison' ? record.status?.endedAt : record.status?.timeline?.collected);
  if (
    record.kind === 'Comparison' &&
    !areTargetsRemoved(record.status) &&
    saver.sharesFolder() &&
    (await saver.catchUp())
  )
    return { folder: destination.folder, report: await writeReport(destination.folder), isUnfinished };

  await checkDestination(record.kind, options.results);
  const saved =
    record.kind === 'Experiment'
      ? await completeResults(await fetchResults(source, record, destination), record)
      : await completeComparison(
          await fetchComparison(source, record, destination, gateOf(record, saver.failIf)),
          record,
        );
  if (!saved.folder && !saved.problem) throw new InputError(`${name} has no results. ${record.status?.message ?? ''}`);
  if (!isUnfinished) await saver.finish(saved);
  return { ...saved, isUnfinished, movedBecause: destination.movedBecause };
}

/** For a run whose record has expired, or has gone with the local hub. Undefined where nothing is saved of it. */
export async function resultsFromDisk(
  stateDir: string,
  text: string,
  { namespace = 'default', results }: SaveOptions & { namespace?: string },
): Promise<FoundResults | undefined> {
  const [name = '', kind = ''] = text.split('/').reverse();
  const all = (await listUndownloaded(stateDir)).filter((entry) => entry.namespace === namespace);
  const [newest, ...older] = all.filter(
    (entry) => entry.name === name && `${entry.kind}s`.toLowerCase().startsWith(kind.toLowerCase()),
  );
  if (newest) return { ...(await takeUndownloaded(stateDir, newest, results)), older };
  const runs = all.filter(({ schedule }) => schedule === labelValue(name));
  if (runs.length === 0) return undefined;
  throw new InputError(`"${name}" was a Schedule. Name one of its runs.\n${undownloadedText(runs)}`.trimEnd());
}

/** For a run that only the store still has. `text` is its UID or its `resultsURL`. Undefined where it is neither. */
export async function resultsFromStore(
  { store, stateDir, signal, addSources }: ResultSource,
  text: string,
  { results }: SaveOptions,
): Promise<FoundResults | undefined> {
  const uid = /(?:^|\/)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:-\d+)?)\/?$/.exec(text)?.[1];
  if (!store || !uid) return undefined;
  const stored = await storedResult(store, uid, signal);
  if (!stored) return comparisonFromStore({ store, signal, addSources }, uid, results);
  await checkDestination('Experiment', results);
  const run = { name: stored.name, uid, creationTimestamp: stored.createdAt };
  const destination: Destination = { folder: results ?? defaultResultFolder(run) };
  await saveOrMove(destination, stateDir, run, (dir) => download(store, uid, dir, { signal, addSources }));
  const { folder, movedBecause } = destination;
  return { folder, movedBecause, report: await writeReport(folder) };
}

async function comparisonFromStore(
  { store, signal, addSources }: Pick<ResultSource, 'signal' | 'addSources'> & { store: Store },
  uid: string,
  wanted: string | undefined,
): Promise<FoundResults | undefined> {
  const json = await store.read(resultPrefix(uid) + comparisonFile, signal);
  if (!json) return undefined;
  const result = comparisonResult.parse(JSON.parse(String(json)));
  const folder = wanted ?? defaultResultFolder({ name: result.name, uid, creationTimestamp: result.createdAt });
  await checkDestination('Comparison', folder);
  await makeRoomFor(uid, folder);
  await writeComparison(folder, result);
  const lost: string[] = [];
  await inParallel(result.trials, 4, async (trial) => {
    if (!trial.uid || !(await storedResult(store, trial.uid, signal))) return;
    const saved = await download(store, trial.uid, join(folder, trialFolder(trial)), { signal, addSources });
    trial.folder = trialFolder(trial);
    if (saved.lost) lost.push(`Trial ${trial.number}: ${saved.lost}`);
  });
  await writeComparison(folder, result);
  return { folder, problem: lost[0], report: await writeReport(folder) };
}
