import type { ComponentSpec } from '../../api/component.ts';
import type { ExperimentManifest } from '../../api/experiment/experiment.ts';
import type { RunManifest } from '../../api/run-manifest.ts';
import { readBaseline } from '../../manifests/baseline.ts';
import { publish } from '../../manifests/local/local-component.ts';
import { componentImages } from '../../manifests/local/local-images.ts';
import { formatDiagnostic, hasErrors, inputErrorOf } from '../../system/diagnostics.ts';
import { InputError } from '../../system/errors.ts';
import type { LoadedProject } from '../loaded-project.ts';
import { kustomizeFor } from '../render-programs.ts';
import type { Session } from '../session.ts';
import { type AgainstOptions, comparisonAgainst } from './comparison.ts';

/** The Experiment as a Comparison of the working tree with the revision `against`. */
export async function withBaseline(
  session: Session,
  own: LoadedProject,
  against: string,
  flags: AgainstOptions,
): Promise<LoadedProject> {
  if (own.manifest.kind !== 'Experiment' || !own.local)
    throw new InputError(`--against takes an Experiment, and ${own.path} holds a ${own.manifest.kind}.`);
  const kustomize = kustomizeFor(session, { install: true });
  const { components, diagnostics, ...baseline } = await readBaseline(
    against,
    { ...own.local, spec: own.manifest.spec },
    kustomize,
  );
  if (hasErrors(diagnostics)) throw inputErrorOf(diagnostics);
  const known = own.warnings.map(({ message }) => message);
  for (const each of diagnostics) if (!known.includes(each.message)) session.notify(formatDiagnostic(each), 'warning');

  const compared = (manifest: ExperimentManifest, specs: ComponentSpec[]): RunManifest => {
    const names = Object.values(baseline.substitutes);
    const copies = specs.map((spec, index) => ({ name: names[index] ?? '', spec }));
    const bundle = { ...manifest.spec.bundle, components: [...(manifest.spec.bundle?.components ?? []), ...copies] };
    return comparisonAgainst({ ...manifest, spec: { ...manifest.spec, bundle } }, baseline, flags);
  };
  const images = components.flatMap(({ spec, imageLines }) => componentImages(spec, undefined, imageLines));
  return {
    ...own,
    manifest: compared(
      own.manifest,
      components.map(({ spec }) => spec),
    ),
    images: [...new Set([...own.images, ...images])],
    builds: [...own.builds, ...components.flatMap(({ builds }) => builds)],
    revision: { ...own.revision, against: { name: against, commit: baseline.commit } },
    async prepare(snapshot, built) {
      const specs: ComponentSpec[] = [];
      for (const each of components) specs.push(await publish(each, snapshot, built));
      return compared((await own.prepare(snapshot, built)) as ExperimentManifest, specs);
    },
  };
}
