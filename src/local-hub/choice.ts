// Which hub a machine's commands use: the lab, or Kind.
import { existsSync } from 'node:fs';
import { findEngine } from '../providers/kind/command.ts';
import * as lab from './client.ts';
import type { LabSettings } from './settings.ts';
import { StateFolder } from './state.ts';
import * as kind from './kind/client.ts';
import { KindFolder } from './kind/folder.ts';

export type HubType = 'local' | 'kind';

export type AttachOptions = lab.AttachOptions & { type?: HubType };

/** The one that exists; else the one wanted; else the lab, unless it cannot run here and Kind can. */
export function chooseHub(
  settings: LabSettings,
  wanted?: HubType,
  labRuns = (): boolean => lab.prerequisites(settings).length === 0,
): HubType {
  const hasLab = existsSync(settings.stateDir) && existsSync(new StateFolder(settings.stateDir).lab);
  const present = new KindFolder(settings).record.read() ? 'kind' : hasLab ? 'local' : undefined;
  if (present && wanted && present !== wanted)
    throw new lab.LabError(
      `A ${present} hub exists already. Remove it with \`petri down\`, or set PETRI_HOME to another folder.`,
    );
  return present ?? wanted ?? (settings.offline || labRuns() || !findEngine(settings.hostEnv) ? 'local' : 'kind');
}

export async function attach(settings: LabSettings, options: AttachOptions): Promise<lab.LabSession | undefined> {
  return (chooseHub(settings, options.type) === 'kind' ? kind : lab).attach(settings, options);
}

/** Also removes the Kind clusters that a lab's operator made, and did not live to delete. */
export async function down(settings: LabSettings): Promise<lab.Receipt> {
  const receipts = [await lab.down(settings)];
  if (existsSync(new KindFolder(settings).root)) receipts.push(await kind.down(settings));
  return {
    removed: receipts.flatMap(({ removed }) => removed),
    leftovers: receipts.flatMap(({ leftovers }) => leftovers),
  };
}
