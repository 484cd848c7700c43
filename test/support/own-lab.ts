// A real lab in the test's own process, for tests that bring their own operator or reach the `local` provider.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { OperatorConfig } from '../../src/api/config/config.ts';
import type { ClusterChoice } from '../../src/api/experiment/cluster.ts';
import type { Experiment, ExperimentManifest } from '../../src/api/experiment/experiment.ts';
import type { ExperimentStatus } from '../../src/api/experiment/status.ts';
import { experiments } from '../../src/api/resources.ts';
import { Kube } from '../../src/kube/client.ts';
import type { KubeObject } from '../../src/kube/objects.ts';
import { waitFor } from '../../src/kube/watch.ts';
import { LabFolder } from '../../src/local-hub/lab/folder.ts';
import { Lab } from '../../src/local-hub/lab/lab.ts';
import { removeLab } from '../../src/local-hub/lab/removal.ts';
import { labSettings } from '../../src/local-hub/settings.ts';
import { loadProject } from '../../src/manifests/project.ts';
import { snapshot } from '../../src/packaging/snapshot.ts';
import { packagePath } from '../../src/system/package.ts';

export type OwnLab = Awaited<ReturnType<typeof startOwnLab>>;

export async function startOwnLab(manifests: KubeObject[]) {
  const folder = mkdtempSync(join(tmpdir(), 'petri-lab-'));
  const settings = labSettings({ ...process.env, PETRI_HOME: folder, PETRI_OFFLINE: '1' });
  const state = new LabFolder(folder);
  let config: OperatorConfig | undefined;
  const noOperator = { busy: () => true, onChange: () => undefined, stop: async () => undefined };
  const quiet = () => undefined;
  const lab = new Lab(
    settings,
    state,
    { manifests, startOperator: async (hub) => ((config = hub.config), noOperator) },
    { log: quiet, progress: quiet, failed: console.error },
  );

  async function remove(): Promise<void> {
    await lab.halt();
    const { leftovers } = await removeLab(settings, state);
    rmSync(folder, { recursive: true, force: true });
    expect(leftovers).toEqual([]);
  }

  const { credentials } = await lab.ready.catch(async (error: unknown) => {
    await remove();
    throw error;
  });
  const kube = new Kube(credentials);
  return {
    folder,
    state,
    credentials,
    kube,
    config: config!,
    settings,
    provider: (await lab.hubCreated).provider,
    node: await (await lab.hubCreated).hub.started,
    remove: () => (kube.close(), remove()),

    /** The example, as `petri run --cluster TYPE` would send it. */
    async helloApp(name: string, cluster?: ClusterChoice): Promise<ExperimentManifest & KubeObject> {
      const { run } = await loadProject(packagePath('examples/hello-app'), { cluster, stdin: () => process.stdin });
      const manifest = (await run!.prepare((source) =>
        snapshot(source, state.snapshots, process.env.PATH),
      )) as ExperimentManifest;
      return { ...manifest, metadata: { ...manifest.metadata, name, namespace: 'default' } };
    },

    /** A Component's source that holds these files. */
    async folderSource(files: Record<string, string>) {
      const source = mkdtempSync(join(folder, 'source-'));
      for (const [name, text] of Object.entries(files)) writeFileSync(join(source, name), text);
      const { repoURL, revision } = await snapshot(source, state.snapshots, process.env.PATH);
      return { repoURL, targetRevision: revision, path: '.' };
    },

    /** Fails with the last status seen. */
    async reaches(
      name: string,
      holds: (status: ExperimentStatus) => unknown,
    ): Promise<Experiment & { status: ExperimentStatus }> {
      let last: ExperimentStatus | undefined;
      const where = { name, namespace: 'default', signal: AbortSignal.timeout(240_000) };
      return waitFor(kube, experiments, where, (found) => {
        last = found?.status;
        return found && last && holds(last) ? { ...found, status: last } : undefined;
      }).catch(() => {
        throw new Error(`${name} is stuck at ${JSON.stringify({ ...last, frozen: undefined })}`);
      });
    },
  };
}
