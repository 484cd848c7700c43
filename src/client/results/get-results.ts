// Gets a run's results: by its record on the hub, or else from the supervisor's copy or the hub's store.
import { isVacated } from '../../api/experiment/status.ts';
import { labelValue } from '../../api/names.ts';
import { undownloadedText } from '../../cli/output/undownloaded.ts';
import type { LabSettings } from '../../local-hub/settings.ts';
import { storedResult } from '../../results/collect/collect.ts';
import { download } from '../../results/download.ts';
import { InputError } from '../../system/errors.ts';
import type { Hub } from '../hub.ts';
import type { Stored } from '../records.ts';
import { gateOf } from '../run/comparison-gate.ts';
import { completeComparison, fetchComparison } from './comparison-folder.ts';
import { defaultResultFolder, type Destination, saveOrMove } from './destination.ts';
import { completeResults, fetchResults, type Kept } from './experiment-folder.ts';
import type { ResultSource } from './result-source.ts';
import { checkDestination, RunSaver, type SaveOptions } from './run-saver.ts';
import { takeUndownloaded } from './take-undownloaded.ts';
import { listUndownloaded, type Undownloaded } from './undownloaded.ts';
import { writeReport } from './write-report.ts';

export type FoundResults = Kept & {
  isUnfinished?: boolean;
  movedBecause?: string;
  /** The earlier runs of the same name that have not been downloaded either. */
  older?: Undownloaded[];
};

export async function resultsFromHub(
  hub: Hub,
  settings: LabSettings,
  record: Stored,
  options: SaveOptions,
): Promise<FoundResults> {
  const { name } = record.metadata;
  if (record.kind === 'Schedule')
    throw new InputError(`"${name}" is a Schedule. Name one of its runs; \`petri status ${name}\` shows them.`);
  hub.snapshots?.use(record.metadata.namespace, record);
  const saver = await RunSaver.open(hub, settings, record, options);
  const { source, destination } = saver;
  const isUnfinished = !(record.kind === 'Comparison' ? record.status?.endedAt : record.status?.timeline?.collected);
  if (record.kind === 'Comparison' && !isVacated(record.status) && saver.sharesFolder() && (await saver.catchUp()))
    return { folder: destination.folder, report: await writeReport(destination.folder), isUnfinished };

  await checkDestination(record.kind, options.results);
  const kept =
    record.kind === 'Experiment'
      ? await completeResults(await fetchResults(source, record, destination), record)
      : await completeComparison(
          await fetchComparison(source, record, destination, gateOf(record, saver.failIf)),
          record,
        );
  if (!kept.folder && !kept.problem) throw new InputError(`${name} has no results. ${record.status?.message ?? ''}`);
  if (!isUnfinished) await saver.finish(kept);
  return { ...kept, isUnfinished, movedBecause: destination.movedBecause };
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
  const uid = /(?:^|\/)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\/?$/.exec(text)?.[1];
  const stored = store && uid && (await storedResult(store, uid, signal));
  if (!stored) return undefined;
  await checkDestination('Experiment', results);
  const run = { name: stored.name, uid, creationTimestamp: stored.createdAt };
  const destination: Destination = { folder: results ?? defaultResultFolder(run) };
  await saveOrMove(destination, stateDir, run, (dir) => download(store, uid, dir, { signal, addSources }));
  const { folder, movedBecause } = destination;
  return { folder, movedBecause, report: await writeReport(folder) };
}
