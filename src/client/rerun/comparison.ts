// `petri run RESULT_DIR` for a Comparison: the same design and seed, at the revisions that its trials recorded.
import { join } from 'node:path';
import { comparisonFile } from '../../analysis/result.ts';
import { type ComparisonManifest, comparisonManifest } from '../../api/comparison/comparison.ts';
import { variantCount } from '../../api/comparison/variants.ts';
import type { ExperimentManifest } from '../../api/experiment/experiment.ts';
import { componentName } from '../../api/experiment/target.ts';
import { parseStored } from '../../api/foreign-fields.ts';
import { readResult } from '../../results/format.ts';
import { InputError } from '../../system/errors.ts';
import { openSaved } from '../results/saved-result.ts';
import { manifestFromResult, type Rerun } from './experiment.ts';

export async function comparisonFromResult(dir: string): Promise<Rerun<ComparisonManifest>> {
  const saved = await openSaved(dir);
  const manifest = parseStored(comparisonManifest, saved.result.manifest).data;
  if (saved.kind !== 'comparison' || !manifest)
    throw new InputError(`${join(dir, comparisonFile)} holds no Comparison that this Petri can run.`);

  // A matrix's masked values no longer give the names that its variants had.
  const names = [...new Set(saved.result.trials.map(({ variant }) => variant))];
  if (names.length < variantCount(manifest.spec))
    throw new InputError(`${dir} cannot be run again: not every variant had a trial.`);
  const folders = names.map((name) => {
    const trials = saved.result.trials.filter(({ variant, number }) => variant === name && saved.runs.has(number));
    const folder = (trials.find(({ outcome }) => outcome === 'passed') ?? trials[0])?.folder;
    if (!folder) throw new InputError(`${dir} cannot be run again: it has no saved trial of "${name}".`);
    return join(dir, folder);
  });
  const results = await Promise.all(folders.map((folder) => readResult(folder)));
  const reruns = await Promise.all(folders.map((folder) => manifestFromResult(folder, results)));
  const again = pinned(
    manifest,
    reruns.map((rerun) => rerun.manifest),
    names,
  );
  return {
    manifest: again,
    revision: saved.result.revision,
    unpinned: [...new Set(reruns.flatMap(({ unpinned }) => unpinned))],
    images: [...new Set(reruns.flatMap(({ images }) => images))],
    copies: [
      ...new Map(reruns.flatMap(({ copies }) => copies.map((copy) => [copy.revision, copy] as const))).values(),
    ].filter(({ revision }) => JSON.stringify(again).includes(revision)),
  };
}

/** Each trial carries every Component, but has pinned only those that it deployed. */
function pinned(manifest: ComparisonManifest, trials: ExperimentManifest[], variants: string[]): ComparisonManifest {
  const deployed = trials.flatMap(({ spec: { targets, bundle } }, index) => {
    const { substitutes = {} } = manifest.spec.variants?.find(({ name }) => name === variants[index]) ?? {};
    const names = targets.flatMap(({ components = [] }) => components.map(componentName));
    const own = bundle?.components?.filter(({ name }) => names.includes(name)) ?? [];
    return own.map(({ name, spec }) => ({ name: new Map(Object.entries(substitutes)).get(name) ?? name, spec }));
  });
  const components = deployed.filter((each, index) => deployed.findIndex(({ name }) => name === each.name) === index);
  const bundle = { ...trials[0]?.spec.bundle, components };
  return { ...manifest, spec: { ...manifest.spec, template: { ...manifest.spec.template, bundle } } };
}
