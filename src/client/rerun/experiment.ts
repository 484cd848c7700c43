// `petri run RESULT_DIR`: a saved run again, at the revisions that it recorded.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type ExperimentManifest, experimentManifest } from '../../api/experiment/experiment.ts';
import { parseStored } from '../../api/foreign-fields.ts';
import { redacted } from '../../api/masking/redact.ts';
import { formatPath } from '../../api/problems.ts';
import type { Revision } from '../../api/revision.ts';
import { readResult, type Result, resultFile } from '../../results/format.ts';
import { InputError } from '../../system/errors.ts';
import { commitPattern } from '../results/save-sources.ts';
import { savedCopies, type SavedCopy } from './saved-sources.ts';

export type Rerun<M = ExperimentManifest> = {
  /** Its credentials are still masked. */
  manifest: M;
  /** In words, each thing that may differ from the recorded run. */
  unpinned: string[];
  /** The images that the recorded run used. */
  images: string[];
  revision?: Revision;
  /** The saved copies of its local folders. */
  copies: SavedCopy[];
};

export function isResultDir(path: string): boolean {
  return existsSync(join(path, resultFile));
}

/** `siblings` are trials of other variants, which share the Components and may have had other revisions of them. */
export async function manifestFromResult(dir: string, siblings: Result[] = []): Promise<Rerun> {
  const result = await readResult(dir);
  const parsed = parseStored(experimentManifest, result.manifest);
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    const path = formatPath([
      'manifest',
      ...(issue?.path ?? []).map((part) => (typeof part === 'number' ? part : String(part))),
    ]);
    throw new InputError(`${join(dir, resultFile)}: ${path}: ${issue?.message}`);
  }
  const manifest = parsed.data;
  // A trial borrowed the clusters of a Comparison that is over.
  for (const { cluster } of manifest.spec.targets) delete cluster.borrowFrom;
  const unpinned = [
    ...pinSources(manifest, [result, ...siblings]),
    ...pinImages(manifest, result),
    ...clusterVersions(result),
  ];
  const copies = await savedCopies(dir, manifest);
  const used = [...result.targets.flatMap(({ images }) => images), ...(result.workflow?.images ?? [])];
  const images = [...new Set(used.map(({ image }) => image))];
  return { manifest, unpinned, images, copies, revision: result.revision };
}

function pinSources({ spec }: ExperimentManifest, results: Result[]): string[] {
  const deployed = results.flatMap(({ targets }) => targets).flatMap(({ components }) => components);
  return (spec.bundle?.components ?? []).flatMap(({ name, spec: { sources } }) =>
    sources.flatMap((source, index) => {
      // The hub has the repository's credentials, if it needs any.
      source.repoURL &&= source.repoURL.replace(`//${redacted}@`, '//');
      const uses = deployed.filter((each) => each.name === name);
      const [revision, other] = new Set(uses.flatMap((each) => each.sources[index]?.revision ?? []));
      if (!uses.length || commitPattern.test(source.targetRevision ?? '')) return [];
      if (revision && !other) source.targetRevision = revision;
      const why = other ? 'its uses had different revisions' : 'no revision was recorded';
      return revision && !other
        ? []
        : [`Component "${name}" follows ${source.targetRevision ?? 'HEAD'} of ${source.repoURL}: ${why}`];
    }),
  );
}

/** A template is in the bundle, where its images can be pinned. A Component's are in its sources, where they cannot. */
function pinImages({ spec }: ExperimentManifest, { targets, workflow }: Result): string[] {
  const floats = ({ image }: { image: string }): boolean => !image.includes('@') && !image.startsWith('petri.local/');
  const digests = new Map(workflow?.images.filter(floats).map(({ image, digest }) => [image, digest]));
  const pinned = new Set<string>();
  for (const template of spec.bundle?.workflowTemplates ?? []) {
    const json = JSON.stringify(template.spec, (field, value: unknown) => {
      const digest = field === 'image' && typeof value === 'string' && digests.get(value);
      if (digest) pinned.add(value);
      return digest ? `${value}@${digest}` : value;
    });
    template.spec = JSON.parse(json) as typeof template.spec;
  }
  const rest = [
    ...targets.flatMap(({ images }) => images),
    ...(workflow?.images ?? []).filter(({ image }) => !pinned.has(image)),
  ];
  return [
    ...new Set(
      rest
        .filter(floats)
        .map(({ image, digest }) => `the image ${image} is named by a tag${digest ? `; it was ${digest}` : ''}`),
    ),
  ];
}

function clusterVersions({ targets }: Result): string[] {
  return targets.flatMap(({ name, kubernetesVersion: version }) =>
    version ? [`target "${name}" gets its provider's Kubernetes version; it had ${version}`] : [],
  );
}
