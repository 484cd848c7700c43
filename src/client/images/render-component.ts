// What a Component from the user's files would deploy.
import type { ComponentSpec } from '../../api/component.ts';
import type { Params } from '../../delivery/parameters.ts';
import { type ArgoSource, sourcesOf } from '../../delivery/sources.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { pendingRepository } from '../../manifests/local/local-component.ts';
import { type SnapshotFile, withFiles } from '../../manifests/local/snapshot-files.ts';
import { renderPrograms } from '../render-programs.ts';
import { renderedObjects, renderSource } from '../render.ts';
import type { Session } from '../session.ts';

type Rendered = { name: string; spec: ComponentSpec; files: Map<string, SnapshotFile> };

/** The objects of the Component's local sources, with `params` given to it. Rejects where one cannot be rendered here. */
export async function renderComponent(
  session: Pick<Session, 'env' | 'notify'>,
  { name, spec, files }: Rendered,
  { params = {}, install }: { params?: Params; install: boolean },
): Promise<KubeObject[]> {
  const paths = [...files.keys()];
  const usesHelm = paths.some((path) => path.endsWith('Chart.yaml'));
  const isPlain = !usesHelm && !paths.some((path) => /kustomization/i.test(path));
  const programs = isPlain ? { helm: '', kustomize: [] } : await renderPrograms(session, { install, usesHelm });
  if (!programs) throw new Error('Helm and Kustomize are not installed');
  const sources = sourcesOf(name, spec, params, new Set());
  return withFiles(files, async (folder) => {
    const checkOut = async ({ repoURL }: ArgoSource): Promise<string> =>
      repoURL === pendingRepository ? folder : Promise.reject(new Error(`${repoURL} is remote`));
    const local = sources.filter(({ repoURL, path }) => repoURL === pendingRepository && path);
    const texts = await Promise.all(
      local.map((source) => renderSource({ ...programs, checkOut, env: session.env }, source, sources)),
    );
    return texts.flat().flatMap((text) => renderedObjects(text));
  });
}
