import type * as z from 'zod';
import { comparisonKeys, type ComparisonSpec, comparisonSpec } from '../../src/api/comparison/comparison.ts';
import type { Experiment } from '../../src/api/experiment/experiment.ts';
import { apiVersion } from '../../src/api/names.ts';
import type { KubeObject } from '../../src/kube/objects.ts';
import type { Script } from './scripted-experiment.ts';

export type SpecInput = Partial<z.input<typeof comparisonSpec>>;

const web = { sources: [{ repoURL: 'https://git.example/web', path: 'chart', helm: {} }] };

export const template = {
  targets: [{ name: 'app', cluster: { type: 'local' }, components: [{ app: 'web' }] }],
  workflow: { template: 'noop' },
  bundle: { components: [{ name: 'web', spec: web }] },
} satisfies SpecInput['template'];

export function specWith(changes: SpecInput = {}): ComparisonSpec {
  return comparisonSpec.parse({
    template,
    variants: [{ name: 'fast' }, { name: 'slow', components: [{ app: 'web', params: { delay: '20' } }] }],
    trials: 4,
    metrics: [{ name: 'p95', unit: 'ms', better: 'lower' }],
    ...changes,
  });
}

export function comparisonWith(changes: SpecInput = {}, name = 'delay'): KubeObject {
  return { apiVersion, kind: 'Comparison', metadata: { name, namespace: 'default' }, spec: specWith(changes) };
}

/** Its number, or NaN for the holder. */
export function numberOf({ metadata }: Experiment): number {
  return Number(metadata.labels?.[comparisonKeys.trial]);
}

export function variantOf({ metadata }: Experiment): string | undefined {
  return metadata.annotations?.[comparisonKeys.variant];
}

/** Each trial reports a value that tells which trial it was. */
export function measured(trial: Experiment): Script {
  return variantOf(trial)
    ? { metrics: { p95: (variantOf(trial) === 'slow' ? 300 : 100) + numberOf(trial), other: 1 } }
    : {};
}
