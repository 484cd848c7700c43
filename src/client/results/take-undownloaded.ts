// Hands the user a run that the supervisor saved, with no hub.
import { resolve } from 'node:path';
import { copyResult } from '../../results/folder.ts';
import { messageOf } from '../../system/errors.ts';
import { copyComparison } from './comparison-files.ts';
import { defaultResultFolder, folderInState } from './destination.ts';
import type { SavedResults } from './experiment-folder.ts';
import { checkDestination } from './run-saver.ts';
import { markDownloaded, type Undownloaded } from './undownloaded.ts';
import { writeReport } from './write-report.ts';

/** A run that is already in the folder that its command asked for stays there, unless another is `wanted`. */
export async function takeUndownloaded(stateDir: string, entry: Undownloaded, wanted?: string): Promise<SavedResults> {
  const isWhereAsked = entry.folder !== folderInState(stateDir, entry) && !entry.movedBecause;
  const folder = wanted ?? (isWhereAsked ? entry.folder : defaultResultFolder(entry));
  const needsCopy = resolve(folder) !== entry.folder;
  if (needsCopy) await checkDestination(entry.kind, wanted);
  try {
    if (needsCopy) await (entry.kind === 'Comparison' ? copyComparison : copyResult)(entry.folder, folder);
    const report = await writeReport(folder);
    await markDownloaded(stateDir, entry, folder);
    return { folder, report };
  } catch (error) {
    return { folder: entry.folder, problem: `The results could not be saved to ${folder}: ${messageOf(error)}` };
  }
}
