import type { ConcludeOptions } from '../../client/run/finish.ts';
import { type Context, exitCodes, printJson } from '../context.ts';
import {
  type FoundResults,
  resultsFromDisk,
  resultsFromHub,
  resultsFromStore,
} from '../../client/results/get-results.ts';
import { isRemote, noHub, openHub, settingsFor } from '../../client/hub.ts';
import { findRecord, NotFoundError } from '../../client/records.ts';
import { resultSource } from '../../client/results/result-source.ts';
import { printable, table } from '../output/terminal.ts';
import { undownloadedText } from '../output/undownloaded.ts';

export async function results(context: Context, name: string, options: ConcludeOptions): Promise<number> {
  const { folder, report, problem, isUnfinished, movedBecause, older } = await find(context, name, options);
  if (isUnfinished) context.stderr.write(`${name} is unfinished, so these are the trials that have ended so far.\n`);
  if (older?.length) context.stderr.write(`That is the newest run of that name. ${undownloadedText(older)}`);
  for (const line of [movedBecause, problem]) if (line) context.stderr.write(`${printable(line)}\n`);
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

async function find(context: Context, name: string, options: ConcludeOptions): Promise<FoundResults> {
  const settings = settingsFor(context, options);
  const hub = await openHub(context, options);
  try {
    const record = hub ? await findRecord(hub, name, options).catch(asValue) : await noHub(context, options);
    if (hub && !(record instanceof Error)) return await resultsFromHub(hub, settings, record, options);
    const saved = isRemote(options) ? undefined : await resultsFromDisk(settings.stateDir, name, options);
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
