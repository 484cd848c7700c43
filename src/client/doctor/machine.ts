// Whether this machine can run a hub of its own. It installs nothing, and starts no hub.
import { existsSync } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { totalmem } from 'node:os';
import { dirname } from 'node:path';
import { prerequisites } from '../../local-hub/lab/prerequisites.ts';
import type { LabSettings } from '../../local-hub/settings.ts';
import { pendingInstalls } from '../../local-hub/tools/toolbox.ts';
import { engineProblem, findEngine } from '../../providers/kind/command.ts';
import { type Diagnosis, examine, type Finding, note, ok, problem } from './finding.ts';

const gb = 2 ** 30;

export async function examineMachine(settings: LabSettings, obstacles = prerequisites(settings)): Promise<Finding[]> {
  const engine = findEngine(settings.hostEnv);
  const silent = engine && (await engineProblem(engine, settings.hostEnv));
  const labRuns = obstacles.length === 0;
  const pending = labRuns ? pendingInstalls(settings) : [];
  return Promise.all([
    examine('local lab', () =>
      labRuns ? ok('can run here') : (engine && !silent ? note : problem)(obstacles.join(' ')),
    ),
    examine('Kind', () => {
      if (!engine) return note('needs docker or podman on PATH');
      if (silent) return note(`${engine} is on PATH, but does not answer: ${silent}`);
      return ok(`${engine} answers${labRuns ? '' : ', so the hub and its targets will be Kind clusters'}`);
    }),
    ...(labRuns ? [examine('programs', () => programs(settings, pending))] : []),
    examine('memory', memory),
    examine('disk', () => disk(settings.cacheDir, pending.length > 0 ? 6 : 1)),
  ]);
}

function programs(settings: LabSettings, pending: string[]): Diagnosis {
  if (pending.length === 0) return ok(`installed in ${settings.cacheDir}`);
  return note(`the first run installs ${pending.join(' and ')} into ${settings.cacheDir}`);
}

function memory(): Diagnosis {
  const size = Math.min(totalmem(), process.constrainedMemory() || Infinity) / gb;
  return size < 2 ? problem(`${size.toFixed(1)} GB, and a hub with one target needs 2`) : ok(`${size.toFixed(1)} GB`);
}

async function disk(folder: string, wantedGb: number): Promise<Diagnosis> {
  let nearest = folder;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  const { bavail, bsize } = await statfs(nearest);
  const free = `${((bavail * bsize) / gb).toFixed(1)} GB free for ${folder}`;
  return bavail * bsize < wantedGb * gb ? problem(`${free}. Free ${wantedGb} GB, or set PETRI_CACHE`) : ok(free);
}
