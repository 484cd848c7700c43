// For `--against`: the run's Components once more, with their folders and images from another revision.
import { realpathSync } from 'node:fs';
import type { ExperimentSpec } from '../api/experiment/experiment.ts';
import { componentName } from '../api/experiment/target.ts';
import type { Diagnostic } from '../system/diagnostics.ts';
import { InputError } from '../system/errors.ts';
import { type NamedCommit, resolveCommit } from './local/git.ts';
import type { Kustomize } from './local/kustomize-build.ts';
import { type LocalComponent, readComponent } from './local/local-component.ts';

/** `components` go by the names that `substitutes` gives them. */
export type BaselineSources = NamedCommit & {
  components: LocalComponent[];
  substitutes: Record<string, string>;
  diagnostics: Diagnostic[];
};

/** Throws an InputError where the revision is unknown, or where both sides would be the same thing. */
export async function readBaseline(
  name: string,
  { folder, spec, components }: { folder: string; spec: ExperimentSpec; components: LocalComponent[] },
  kustomize?: Kustomize,
): Promise<BaselineSources> {
  const resolved = await resolveCommit(realpathSync(folder), name);
  if ('problem' in resolved) throw new InputError(`--against: ${resolved.problem}.`);
  const revision = { ...resolved, name };
  const refs = spec.targets.flatMap((target) => target.components ?? []);
  const copies: LocalComponent[] = [];
  const diagnostics: Diagnostic[] = [];
  for (const { entry } of components) {
    const uses = refs.filter((ref) => componentName(ref) === entry.name).map(({ params = {} }) => params);
    const copy = await readComponent(entry, kustomize, uses, revision);
    diagnostics.push(...copy.diagnostics);
    for (const { image, place } of copy.builds.filter((build) => build.image.archive !== undefined))
      diagnostics.push({
        ...place,
        message: `--against cannot build "${image.name}" from ${name}: give it a context in place of an archive`,
      });
    const commits = [...copy.commits.map(({ commit }) => commit), ...copy.builds.map(({ commit }) => commit?.commit)];
    if (commits.includes(revision.commit)) copies.push({ ...copy, spec: copy.charts?.typedFor(uses) ?? copy.spec });
  }
  if (copies.length === 0 && diagnostics.every(({ warning }) => warning))
    throw new InputError(
      `--against: no Component has a folder or an image that ${name} has too, so both sides would be the same.`,
    );
  const substitutes = Object.fromEntries(
    copies.map(({ entry }) => [entry.name, `${entry.name.slice(0, 240)}.baseline`]),
  );
  return { ...revision, components: copies, substitutes, diagnostics };
}
