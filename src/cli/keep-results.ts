import { join } from 'node:path';
import type { Experiment } from '../api/experiment.ts';
import type { StoredMetadata } from '../api/fields.ts';
import { shortHash } from '../api/names.ts';
import { messageOf } from '../kube/errors.ts';
import { download } from '../results/download.ts';
import { failureLogs, saveResult } from '../results/folder.ts';
import type { Result } from '../results/format.ts';
import { withStatus } from '../results/record.ts';
import { openStoreAsUser } from '../results/store.ts';
import type { Context } from './context.ts';
import type { Hub } from './hub.ts';
import { writeReport } from './write-report.ts';

/** What a command has of a run's results. `problem` says why that is not all of them. */
export type Kept = {
  folder?: string;
  result?: Result;
  report?: string;
  failures?: { name: string; path: string; tail: string }[];
  problem?: string;
};

/** The same for every command that touches this run, and different for every run. */
export function defaultResultFolder({ name, uid, creationTimestamp }: StoredMetadata): string {
  const time = creationTimestamp.replace(/[-:Z]/g, '').replace('T', '-');
  return join('results', `${name.slice(0, 100)}-${time}-${shortHash(uid).slice(0, 4)}`);
}

/** Downloads while the hub is still there. It never rejects, so that cleanup goes on whatever the disk or store does. */
export async function fetchResults(
  { env }: Context,
  hub: Hub,
  experiment: Experiment,
  wanted: string | undefined,
): Promise<Kept> {
  const { metadata, status } = experiment;
  if (!status?.timeline?.admitted || !status.timeline.collected) return {};
  const folder = wanted ?? defaultResultFolder(metadata);
  try {
    const store = openStoreAsUser(hub.kube, await hub.config(), env);
    const { result, lost } = await download(store, metadata.uid, folder, { experiment, signal: hub.lost });
    return { folder, result, problem: lost && `Not all results could be downloaded: ${lost}` };
  } catch (error) {
    return { problem: `The results could not be saved to ${folder}: ${messageOf(error)}` };
  }
}

/** Completes the folder with the final status, and writes its report. */
export async function completeResults(kept: Kept, experiment: Experiment): Promise<Kept> {
  const { folder } = kept;
  if (!folder || !kept.result) return kept;
  try {
    const result = withStatus(kept.result, experiment);
    await saveResult(folder, result);
    const failures = experiment.status?.phase === 'Failed' ? await failureLogs(folder) : [];
    return { ...kept, result, failures, report: await writeReport(folder) };
  } catch (error) {
    return { ...kept, problem: `The result folder could not be completed: ${messageOf(error)}` };
  }
}
