// The three kinds that `petri run` takes, and where each keeps the spec of what it runs.
import { variantSpecs } from './comparison/variants.ts';
import type { ComparisonManifest, ComparisonSpec } from './comparison/comparison.ts';
import type { ExperimentManifest, ExperimentSpec } from './experiment/experiment.ts';
import type { Path } from './problems.ts';
import { scheduledSpec, type ScheduleManifest } from './schedule.ts';

export type RunManifest = ExperimentManifest | ComparisonManifest | ScheduleManifest;

/** `pathOf` turns a path that starts at `spec` into one within the manifest. */
type Placed<Spec> = { spec: Spec; pathOf: (path: Path) => Path };

export type RunSpec =
  ({ kind: 'Experiment' } & Placed<ExperimentSpec>) | ({ kind: 'Comparison' } & Placed<ComparisonSpec>);

export type Variant = Placed<ExperimentSpec>;

/** The manifest's own spec, or that of each run of a Schedule. */
export function runSpecOf(manifest: RunManifest): RunSpec {
  const pathOf = (path: Path): Path => path;
  if (manifest.kind === 'Experiment') return { kind: 'Experiment', spec: manifest.spec, pathOf };
  if (manifest.kind === 'Comparison') return { kind: 'Comparison', spec: manifest.spec, pathOf };
  const scheduled = scheduledSpec(manifest.spec);
  return { ...scheduled, pathOf: (path) => path.toSpliced(1, 0, scheduled.field) };
}

/** For a Comparison, the template that its variants change. */
export function experimentSpecOf(manifest: RunManifest): ExperimentSpec {
  const run = runSpecOf(manifest);
  return run.kind === 'Experiment' ? run.spec : run.spec.template;
}

/** Each different Experiment that the manifest leads to. */
export function variantsOf(manifest: RunManifest): Variant[] {
  const run = runSpecOf(manifest);
  if (run.kind === 'Experiment') return [run];
  return variantSpecs(run.spec).map(({ spec, pathOf }) => ({ spec, pathOf: (path) => run.pathOf(pathOf(path)) }));
}
