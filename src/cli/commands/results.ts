import { labelValue } from '../../api/names.ts';
import { isVacated } from '../../api/status.ts';
import { gateOf } from '../comparison-gate.ts';
import type { ConcludeOptions } from '../conclude.ts';
import { type Context, exitCodes, InputError, printJson } from '../context.ts';
import { type Hub, isRemote, noHub, openHub, settingsFor } from '../hub.ts';
import { completeResults, fetchResults, type Kept } from '../keep-results.ts';
import { findRecord, NotFoundError, type Stored } from '../records.ts';
import { completeComparison, fetchComparison } from '../run-comparison-folder.ts';
import { checkDestination, RunSaver } from '../run-saver.ts';
import { takeUndownloaded } from '../take-undownloaded.ts';
import { printable, table } from '../terminal.ts';
import { undownloadedText } from '../undownloaded-text.ts';
import { listUndownloaded } from '../undownloaded.ts';
import { writeReport } from '../write-report.ts';

export async function results(context: Context, name: string, options: ConcludeOptions): Promise<number> {
  const hub = await openHub(context, options);
  let kept: Kept;
  try {
    const found = hub ? await findRecord(hub, name, options).catch(asValue) : await noHub(context, options);
    kept =
      hub && !(found instanceof Error)
        ? await fromHub(context, hub, found, options)
        : ((await withoutRecord(context, name, options)) ?? (await Promise.reject(found)));
  } finally {
    await hub?.close();
  }
  const { folder, report, problem } = kept;
  if (problem) context.stderr.write(`${printable(problem)}\n`);
  if (options.json) printJson(context, { results: folder, report, resultsProblem: problem });
  else if (folder)
    context.stdout.write(
      table([
        ['Results', folder],
        ['Report', report ?? ''],
      ]),
    );
  return problem ? exitCodes.error : 0;
}

function asValue(error: unknown): NotFoundError {
  if (error instanceof NotFoundError) return error;
  throw error;
}

async function fromHub(context: Context, hub: Hub, record: Stored, options: ConcludeOptions): Promise<Kept> {
  const { name } = record.metadata;
  if (record.kind === 'Schedule')
    throw new InputError(`"${name}" is a Schedule. Name one of its runs; \`petri status ${name}\` shows them.`);
  hub.snapshots?.use(record.metadata.namespace, record);
  const saver = await RunSaver.open(hub, settingsFor(context, options), record, options);
  const { source, destination } = saver;
  const isOver = record.kind === 'Comparison' ? record.status?.endedAt : record.status?.timeline?.collected;
  if (!isVacated(record.status) && saver.sharesFolder() && (await saver.catchUp()) && record.kind === 'Comparison')
    return { folder: destination.folder, report: await writeReport(destination.folder) };

  await checkDestination(record.kind, options.results);
  const kept =
    record.kind === 'Experiment'
      ? await completeResults(await fetchResults(source, record, destination), record)
      : await completeComparison(
          await fetchComparison(source, record, destination, gateOf(record, saver.failIf)),
          record,
        );
  if (!kept.folder && !kept.problem) throw new InputError(`${name} has no results. ${record.status?.message ?? ''}`);
  if (isOver) await saver.finish(kept);
  else context.stderr.write(`${name} is unfinished, so these are the trials that have ended so far.\n`);
  if (destination.movedBecause) context.stderr.write(`${printable(destination.movedBecause)}\n`);
  return kept;
}

/** For a run whose record has expired, or has gone with the local hub. Undefined where nothing is saved of it. */
async function withoutRecord(context: Context, text: string, options: ConcludeOptions): Promise<Kept | undefined> {
  if (isRemote(options)) return undefined;
  const { stateDir } = settingsFor(context, options);
  const [name = '', kind = ''] = text.split('/').reverse();
  const all = (await listUndownloaded(stateDir)).filter(
    ({ namespace }) => namespace === (options.namespace ?? 'default'),
  );
  const [newest, ...older] = all.filter(
    (entry) => entry.name === name && `${entry.kind}s`.toLowerCase().startsWith(kind.toLowerCase()),
  );
  if (!newest) {
    const runs = all.filter(({ schedule }) => schedule === labelValue(name));
    if (runs.length === 0) return undefined;
    throw new InputError(`"${name}" was a Schedule. Name one of its runs.\n${undownloadedText(runs)}`.trimEnd());
  }
  const kept = await takeUndownloaded(stateDir, newest, options.results);
  if (older.length > 0) context.stderr.write(`That is the newest run of that name. ${undownloadedText(older)}`);
  return kept;
}
