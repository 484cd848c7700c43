// Small manifests and Argo statuses for tests of the operator.
import { type ExperimentSpec, experimentSpec } from '../../src/api/experiment/experiment.ts';
import { apiVersion } from '../../src/api/names.ts';

export const web = {
  name: 'web',
  spec: { type: 'app' as const, sources: [{ repoURL: 'https://git.example/web.git', path: 'web' }] },
};

export function target(name: string, type = 'local', more: object = {}) {
  return { name, cluster: { type }, components: [{ app: 'web' }], ...more };
}

export function specOf(more: object = {}): ExperimentSpec {
  return experimentSpec.parse({
    targets: [target('app')],
    workflow: { template: 'noop' },
    bundle: { components: [web] },
    ...more,
  });
}

export function manifestOf(name: string, more: object = {}, namespace = 'default') {
  return { apiVersion, kind: 'Experiment' as const, metadata: { name, namespace }, spec: specOf(more) };
}

/** What Argo CD writes once it has synced an Application. */
export function syncedStatus(spec: unknown, health = 'Healthy') {
  const { sources, destination } = spec as { sources: object[]; destination: object };
  return {
    health: { status: health },
    sync: { status: 'Synced', revisions: sources.map(() => 'abc123'), comparedTo: { sources, destination } },
    operationState: { phase: 'Succeeded' },
    resources: [{ kind: 'Deployment', name: 'web', status: 'Synced' }],
  };
}
