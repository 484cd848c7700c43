import type { Bundle } from '../../api/experiment/bundle.ts';
import type { OperatorConfig } from '../../api/config/config.ts';
import type { Experiment, ExperimentManifest } from '../../api/experiment/experiment.ts';
import { childName } from '../../api/names.ts';
import { makesNothing } from '../../providers/hub.ts';
import type { ClusterAccess, Provider } from '../../providers/provider.ts';
import { hubServer } from '../../delivery/application.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { desiredObjectsOf, type TargetPlan, targetPlan } from './desired-objects.ts';
import { type Providers, requestFor } from './clusters.ts';
import { renderChild, type Scene } from './render.ts';

export type Preview = { objects: KubeObject[]; warnings: string[] };

export type PreviewOptions = { config: OperatorConfig; providers: Providers; frozen: Bundle; now?: Date };

/** Names end in a hash of the UID, which the API server has yet to choose. */
const standInUid = '00000000-0000-0000-0000-000000000000';
const masked = '(masked)';

/** The objects that a run would create, in order, with credentials masked and placeholders for addresses. */
export async function previewRun(
  manifest: ExperimentManifest,
  { config, providers, frozen, now = new Date() }: PreviewOptions,
): Promise<Preview> {
  const { name = `${manifest.metadata.generateName ?? ''}xxxxx`, namespace = 'default' } = manifest.metadata;
  const metadata = {
    name,
    namespace,
    uid: standInUid,
    resourceVersion: '',
    generation: 1,
    creationTimestamp: now.toISOString(),
  };
  const experiment: Experiment = { ...manifest, metadata, status: { phase: 'Pending', frozen } };
  const desired = desiredObjectsOf(experiment, config);
  const provider = ({ spec: { cluster } }: TargetPlan): Provider =>
    (cluster.borrowFrom ? undefined : providers[cluster.type]) ?? withoutObjects(cluster);
  const scene: Scene = {
    experiment,
    desired,
    config,
    provider,
    registrant: () => desired.owner,
    access: (target) => placeholderAccess(targetPlan(desired, target)),
  };

  const clusters: KubeObject[] = [];
  const warnings: string[] = [];
  for (const target of desired.targets) {
    const request = requestFor(experiment, target);
    warnings.push(
      ...(await provider(target).check(request)).map((message) => `target "${target.spec.name}": ${message}`),
    );
    clusters.push(...(await provider(target).preview(request)));
  }
  const children = desired.children
    .map((child) => renderChild(scene, child))
    .flatMap(({ object, support }) => [...support, object]);
  const distinct = new Map(
    [...clusters, ...children].map((object) => [
      `${object.kind} ${object.metadata.namespace} ${object.metadata.name}`,
      object,
    ]),
  );
  return { objects: [...distinct.values()].map(maskSecret), warnings };
}

/** A `local` cluster is processes on a machine, and the hub is there already. */
function withoutObjects({ type, borrowFrom }: TargetPlan['spec']['cluster']): Provider {
  return {
    ...makesNothing,
    ownsCluster: type === 'local' && borrowFrom === undefined,
    clusterName: ({ owner, target }) => (type === 'hub' ? 'hub' : childName(owner, [target])),
    check: async () => [],
    observe: async () => ({ kind: 'absent' }),
  };
}

function placeholderAccess({ spec: { name, cluster } }: TargetPlan): ClusterAccess {
  const credentials = { server: cluster.type === 'hub' ? hubServer : `https://${name}.invalid:6443` };
  return { connection: credentials, credentials, address: `${name}.invalid` };
}

function maskSecret(object: KubeObject): KubeObject {
  if (object.kind !== 'Secret') return object;
  const { data, stringData, ...rest } = object as KubeObject & { data?: object; stringData?: object };
  const entries = [...Object.keys(data ?? {}).map((key) => [key, masked]), ...Object.entries(stringData ?? {})];
  const shown = ['name', 'server', 'namespaces', 'clusterResources'];
  return {
    ...rest,
    stringData: Object.fromEntries(entries.map(([key, value]) => [key, shown.includes(key) ? value : masked])),
  };
}
