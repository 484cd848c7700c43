import { messageOf } from '../../../system/errors.ts';
import { until } from '../../../system/wait.ts';
import { follow, type Follower } from './follow.ts';
import { exposeIngress, exposeService, ingresses, services } from './load-balancers.ts';
import { claims, defaultStorageClass, type Disk, provision, reclaim, volumes } from './volumes.ts';

export type CloudOptions = Follower &
  Disk & {
    nodeAddress: string;
    /** Addresses that the lab delivers to this node, one for each LoadBalancer Service. */
    loadBalancerAddresses: readonly string[];
  };

/** Plays the cloud for one local cluster until the signal fires: volumes, and addresses. Never rejects. */
export async function runCloud(options: CloudOptions): Promise<void> {
  const { kube, signal, log, nodeAddress, loadBalancerAddresses } = options;
  const applied = async (): Promise<boolean> => Boolean(await kube.apply(defaultStorageClass));
  await Promise.all([
    until('the default StorageClass', applied, { signal, everyMs: 250, timeoutMs: Infinity }).catch(
      (error: unknown) => {
        if (!signal.aborted) log(messageOf(error));
      },
    ),
    follow(options, claims, (claim) => provision(options, claim)),
    follow(options, volumes, (volume) => reclaim(options, volume)),
    follow(options, services, (service) => exposeService(kube, loadBalancerAddresses, service)),
    follow(options, ingresses, (ingress) => exposeIngress(kube, nodeAddress, ingress)),
  ]);
}
