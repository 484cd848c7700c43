// Renders snapshots of local folders much as Argo CD will. A chart often has a template that its values turn off.
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import type { ArgoSource } from '../../delivery/sources.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { LabFolder } from '../../local-hub/lab/folder.ts';
import type { LabSettings } from '../../local-hub/settings.ts';
import { ensureServerTools } from '../../local-hub/tools/toolbox.ts';
import { snapshotMount } from '../../packaging/snapshot.ts';
import { executeBriefly } from '../../system/process.ts';
import { renderedObjects, renderSource } from '../render.ts';

/**
 * The objects of the given kinds in the Applications' local sources. A source that cannot be rendered here gives none:
 * Argo CD reports the error, or renders the source after all.
 */
export async function renderSnapshots(
  settings: LabSettings,
  applications: ArgoSource[][],
  kinds: string[],
): Promise<KubeObject[]> {
  const scratch = await mkdtemp(join(tmpdir(), 'petri-render-'));
  try {
    const tools = await ensureServerTools(settings, () => undefined);
    const env = { ...tools.env, HOME: scratch, GIT_CONFIG_NOSYSTEM: '1' };
    const git = (source: ArgoSource, ...args: string[]): Promise<string> => {
      const repository = join(new LabFolder(settings.stateDir).snapshots, basename(source.repoURL));
      return executeBriefly(['git', '--git-dir', repository, ...args], { env });
    };
    async function checkOut(source: ArgoSource): Promise<string> {
      if (!isSnapshot(source)) throw new Error(`${source.repoURL} is remote`);
      const folder = join(scratch, basename(source.repoURL));
      if (!(await mkdir(folder, { recursive: true }))) return folder;
      await git(source, 'archive', `--output=${folder}.tar`, source.targetRevision);
      await executeBriefly(['tar', '-xf', `${folder}.tar`, '-C', folder], { env });
      return folder;
    }
    // Most sources never name the kinds, and cost one search. A search cannot see into a chart's packed dependencies.
    const mayHoldKinds = async (source: ArgoSource): Promise<boolean> =>
      kinds.some((kind) => JSON.stringify(source).includes(kind)) ||
      /\.tgz"?$/m.test(await git(source, 'ls-tree', '-r', '--name-only', source.targetRevision)) ||
      Boolean(await git(source, 'grep', '-lF', ...kinds.flatMap((kind) => ['-e', kind]), source.targetRevision));

    const renderer = { checkOut, env, helm: 'helm', kustomize: ['kustomize', 'build', '--enable-helm'] };
    const objects: KubeObject[] = [];
    const distinct = new Map(applications.map((sources) => [JSON.stringify(sources), sources]));
    for (const sources of distinct.values()) {
      for (const source of sources.filter((each) => isSnapshot(each) && each.path)) {
        const rendered = await mayHoldKinds(source)
          .then((may) => (may ? renderSource(renderer, source, sources) : []))
          .then((texts) =>
            texts.flatMap((text) => renderedObjects(text, kinds)).filter(({ kind }) => kinds.includes(kind)),
          )
          .catch((): KubeObject[] => []);
        objects.push(...rendered);
      }
    }
    return objects;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function isSnapshot({ repoURL }: ArgoSource): boolean {
  return repoURL.startsWith(`file://${snapshotMount}/`);
}
