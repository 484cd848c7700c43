// A cluster accepts a NetworkPolicy or a HorizontalPodAutoscaler even where nothing acts on such objects.
import type { ClusterType } from '../../api/experiment/cluster.ts';
import type { Kube } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { keyOf, type KubeObject, resource, type Resource } from '../../kube/objects.ts';
import { isolationLabel, networkPolicies } from '../isolation.ts';
import { type AddonStatus, labAddon } from './addons.ts';
import { autoscalers, missingMetrics, usesResourceMetrics } from './autoscalers.ts';
import { findEnforcer } from './enforcers.ts';

export type FeatureOptions = {
  type: ClusterType;
  /** Set on a shared cluster, where only these namespaces are the run's. */
  namespaces: string[] | undefined;
  /** The run may go on where nothing enforces its policies. A cluster that can enforce them still does. */
  waiveNetworkPolicy: boolean;
  /** The hub, whose network carries the pods of a vcluster. */
  hub?: Kube;
};

export type FeatureCheck =
  | { state: 'ready' }
  /** `buildMs` is how long the lab has spent on building an add-on, which is no delay of the run's making. */
  | { state: 'waiting' | 'refused'; message: string; buildMs?: number };

export const podMetrics = resource('metrics.k8s.io/v1beta1', 'PodMetrics', 'pods');

const ready = { state: 'ready' } as const;

/** Whether the run's policies and autoscalers are in force. A run with neither costs two lists for each namespace. */
export async function checkFeatures(cluster: Kube, options: FeatureOptions): Promise<FeatureCheck> {
  const checks = await Promise.all([checkNetworkPolicy(cluster, options), checkAutoscalers(cluster, options)]);
  const unready = checks.filter((check) => check.state !== 'ready');
  const longestBuild = unready.toSorted((a, b) => (b.buildMs ?? 0) - (a.buildMs ?? 0))[0];
  return unready.find(({ state }) => state === 'refused') ?? longestBuild ?? ready;
}

export async function checkNetworkPolicy(cluster: Kube, options: FeatureOptions): Promise<FeatureCheck> {
  const policies = await listOwn(cluster, networkPolicies, options);
  const policy = policies.find(({ metadata }) => !metadata.labels?.[isolationLabel]);
  if (!policy) return ready;
  const subject = `NetworkPolicy ${keyOf(policy.metadata)}`;
  const refuse = (cause: string): FeatureCheck =>
    options.waiveNetworkPolicy
      ? ready
      : {
          state: 'refused',
          message: `${subject} would have no effect: ${cause}. To run all the same, set networkPolicy: optional on the target`,
        };

  const network = options.type === 'vcluster' ? (options.hub ?? cluster) : cluster;
  const addon = await labAddon(network, 'kube-network-policies');
  if (addon?.state === 'running') return ready;
  if (addon?.state === 'failed') return refuse(`the lab cannot enforce policies (${addon.message})`);
  if (addon) return waitingForAddon(subject, 'kube-network-policies', addon);

  const enforcer = await findEnforcer(network);
  if (enforcer.state === 'absent') return refuse(enforcer.cause);
  if (enforcer.state === 'running') return ready;
  return { state: 'waiting', message: `${subject} waits for DaemonSet ${enforcer.name} to be ready` };
}

async function checkAutoscalers(cluster: Kube, options: FeatureOptions): Promise<FeatureCheck> {
  const own = (await listOwn(cluster, autoscalers, options)).filter(usesResourceMetrics);
  const idle = own.find((autoscaler) => missingMetrics(autoscaler) !== undefined);
  if (!idle) return ready;
  const subject = `HorizontalPodAutoscaler ${keyOf(idle.metadata)}`;
  const refuse = (cause: string): FeatureCheck => ({ state: 'refused', message: `${subject} cannot scale: ${cause}` });

  const addon = await labAddon(cluster, 'metrics-server');
  if (addon?.state === 'failed') return refuse(`the lab could not start metrics-server (${addon.message})`);
  if (addon && addon.state !== 'running') return waitingForAddon(subject, 'metrics-server', addon);
  // GKE adds its metrics-server some time after the nodes. An API that is registered but still starting answers 503.
  if (!addon && options.type !== 'gke' && !(await cluster.serves(podMetrics).catch(() => true)))
    return refuse('the cluster does not serve metrics.k8s.io. Install metrics-server there, or add it as a component');
  return { state: 'waiting', message: `${subject} cannot scale yet: ${missingMetrics(idle)}`, ...buildTime(addon) };
}

function waitingForAddon(subject: string, program: string, addon: AddonStatus): FeatureCheck {
  const step = addon.state === 'building' ? `build ${program}, which is done once on a machine` : `start ${program}`;
  return { state: 'waiting', message: `${subject} waits for the lab to ${step}`, ...buildTime(addon) };
}

function buildTime(addon: AddonStatus | undefined): { buildMs?: number } {
  return addon?.build ? { buildMs: (addon.build.endedAt ?? Date.now()) - addon.build.startedAt } : {};
}

async function listOwn<T extends KubeObject>(cluster: Kube, kind: Resource<T>, options: FeatureOptions): Promise<T[]> {
  const list = (namespace: string | undefined): Promise<T[]> =>
    cluster.list(kind, { namespace }).catch((error: unknown) => {
      // Argo CD has no more rights on an existing cluster than these credentials, so Argo CD made no such object.
      if (options.type === 'existing' && hasStatus(error, 403)) return [];
      throw error;
    });
  const objects = (await Promise.all((options.namespaces ?? [undefined]).map(list))).flat();
  // GKE keeps policies and autoscalers for its own add-ons in namespaces such as gmp-system.
  const isProviders = ({ metadata }: T): boolean => metadata.labels?.['addonmanager.kubernetes.io/mode'] !== undefined;
  return objects.filter(
    (object) => !object.metadata.deletionTimestamp && !(options.type === 'gke' && isProviders(object)),
  );
}
