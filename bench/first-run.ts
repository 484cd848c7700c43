// From an empty cache to hello-app's verdict: with Argo Workflows from a stand-in for its registry, and built from source.
import { join } from 'node:path';
import { labBackend } from '../src/local-hub/lab/backend.ts';
import { labSettings } from '../src/local-hub/settings.ts';
import { ensureArgoWorkflows } from '../src/local-hub/tools/argo-workflows.ts';
import { packagePath } from '../src/system/package.ts';
import { Workspace } from '../test/support/petri.ts';
import { startReleaseRegistry } from '../test/support/release-registry.ts';
import { type Figure, seconds } from './figures.ts';

export async function firstRun(): Promise<Figure[]> {
  const programs = await ensureArgoWorkflows({ settings: labSettings(process.env), progress: console.error });
  const registry = await startReleaseRegistry(programs);
  try {
    const samples = [await fromEmptyCache(`${registry.host}/argoproj`)];
    const baseline = [await fromEmptyCache()];
    return [
      {
        work: 'From an empty cache to a clean machine',
        unit: 's',
        samples,
        against: 'built from source',
        baseline,
        limit: 0.3,
      },
    ];
  } finally {
    registry.close();
  }
}

/** The lab itself stays offline, so with `images` the install is a step of its own before the run. */
async function fromEmptyCache(images?: string): Promise<number> {
  const workspace = new Workspace();
  Object.assign(workspace.env, { PETRI_CACHE: join(workspace.dir, 'cache'), PETRI_ARGO_WORKFLOWS: undefined });
  const online = labSettings({ ...workspace.env, PETRI_OFFLINE: '0', PETRI_ARGO_IMAGES: images });
  try {
    return await seconds(async () => {
      if (images)
        await labBackend(online).install(['petri.local/k6', 'petri.local/busybox'], { progress: () => undefined });
      const { code, stdout, stderr } = await workspace.petri('run', packagePath('examples', 'hello-app'));
      if (code !== 0) throw new Error(`hello-app exited ${code}:\n${stderr}${stdout}`);
    });
  } finally {
    await workspace.remove();
  }
}
