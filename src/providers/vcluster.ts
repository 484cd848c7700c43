// A virtual cluster on the hub, through vcluster's Cluster API provider.
import { stringify } from 'yaml';
import type { OperatorConfig } from '../api/config/config.ts';
import type { Kube } from '../kube/client.ts';
import { resource } from '../kube/objects.ts';
import { type ClusterDriver, type ClusterObject, type NotReady, unserved, waitingOn } from './driver.ts';
import { clusterApi, clusters, kubeconfigCredentials, kubeconfigName, objectOf, refTo } from './cluster-api.ts';
import { nodeAddresses } from './inside.ts';

const vclusters = resource<ClusterObject>('infrastructure.cluster.x-k8s.io/v1alpha1', 'VCluster');

export function vclusterDriver(config: OperatorConfig): ClusterDriver {
  const { chart, values } = config.providers.vcluster;

  /** Its Services are copied to the hub, so its node ports are the hub's. */
  async function address(hub: Kube): Promise<string> {
    const found = config.hub.address ?? (await nodeAddresses(hub))[0];
    if (!found) throw new Error('no node of the hub is Ready');
    return found;
  }

  return {
    type: 'vcluster',
    nameLimit: 40,
    leaksResources: false,
    configured: true,
    parts: [clusters, vclusters],
    partCount: 2,
    // Its pods are the hub's pods, so they get no more than those of a `hub` target.
    namespaceLabels: { 'pod-security.kubernetes.io/enforce': config.policy.podSecurity },
    problems: async (_, hub) =>
      hub
        ? unserved(hub, [clusterApi, [vclusters, 'its provider, with `clusterctl init --infrastructure vcluster`']])
        : [],
    async objects(_, clusterMetadata) {
      const vcluster = objectOf(vclusters, clusterMetadata, {
        // The provider's own choice, which ends in `.svc`, is not in vcluster's certificate.
        controlPlaneEndpoint: { host: `${clusterMetadata.name}.${clusterMetadata.namespace}`, port: 443 },
        helmRelease: { chart, values: stringify(withPolicySync(values), { compat: 'yaml-1.1' }) },
      });
      const ref = refTo(vcluster);
      return [vcluster, objectOf(clusters, clusterMetadata, { infrastructureRef: ref, controlPlaneRef: ref })];
    },
    notReady,
    secretName: kubeconfigName,
    credentials: kubeconfigCredentials,
    nodePorts: () => ({ address }),
  };
}

type Values = Record<string, unknown>;

/** A vcluster's pods are on the hub's network, so its policies have an effect only as copies on the hub. */
function withPolicySync(values: Values): Values {
  const sync = values.sync as Values | undefined;
  const toHost = sync?.toHost as Values | undefined;
  const networkPolicies = { ...(toHost?.networkPolicies as Values | undefined), enabled: true };
  return { ...values, sync: { ...sync, toHost: { ...toHost, networkPolicies } } };
}

function notReady(parts: ClusterObject[]): NotReady | undefined {
  const vcluster = parts.find(({ kind }) => kind === vclusters.kind);
  if (!vcluster) return undefined;
  const { ready, phase, message, reason } = vcluster.status ?? {};
  const words = [message, reason].find((each): each is string => typeof each === 'string' && each !== '');
  if (phase === 'Failed') return { kind: 'failed', message: words ?? 'the VCluster failed, and gave no reason' };
  return ready === true && phase === 'Deployed' ? undefined : waitingOn(vcluster, words);
}
