// Which backend a machine's commands use: the lab, or Kind.
import { findEngine } from '../providers/kind/command.ts';
import { type Backend, type HubType, LocalHubError } from './backend.ts';
import { kindBackend } from './kind/backend.ts';
import { labBackend } from './lab/backend.ts';
import { prerequisites } from './lab/prerequisites.ts';
import type { LabSettings } from './settings.ts';

export function backendOf(type: HubType, settings: LabSettings): Backend {
  return type === 'kind' ? kindBackend(settings) : labBackend(settings);
}

/** The hub that exists; else the one wanted; else the lab, unless the lab cannot run here and Kind can. */
export function chooseHub(
  settings: LabSettings,
  wanted?: HubType,
  labRuns = (): boolean => prerequisites(settings).length === 0,
): HubType {
  const present = (['kind', 'local'] as const).find((type) => backendOf(type, settings).exists());
  if (present && wanted && present !== wanted)
    throw new LocalHubError(
      `A ${present} hub exists already. Remove it with \`petri down\`, or set PETRI_HOME to another folder.`,
    );
  return present ?? wanted ?? (settings.offline || labRuns() || !findEngine(settings.hostEnv) ? 'local' : 'kind');
}
