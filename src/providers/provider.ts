import type { ClusterSpec } from '../api/experiment/cluster.ts';
import type { Owner } from '../api/names.ts';
import type { Credentials } from '../kube/kubeconfig.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { Connection } from '../kube/transport.ts';

/** Enough to find a cluster again. Everything a provider makes carries `ownerMetadata(owner, target)`. */
export type ClusterId = { owner: Owner; target: string };

export type ClusterRequest = ClusterId & {
  cluster: ClusterSpec;
  expiresAt: Date;
  /** The namespaces that the target deploys to. On a shared cluster these are the run's own. */
  namespaces: string[];
  /** The `petri.local/...` images that the run names, for a provider that has to load them. */
  images: string[];
};

export type ClusterAccess = {
  /** For the operator itself. */
  connection: Connection;
  /** For Argo CD and the workflow: an address that the hub's pods reach, so never loopback. */
  credentials: Credentials;
  /** Where the workflow's pods reach the cluster's node ports. */
  address: string;
  /** Set where the credentials reach only these namespaces, so that Argo CD does not try to watch the rest. */
  namespaces?: string[];
};

export type ClusterState =
  /** Confirmed by a live read: no part of it exists. */
  | { kind: 'absent' }
  /** `incomplete` asks for `create` again: some parts exist, and others were never made. */
  | { kind: 'creating'; waitingFor: string; incomplete?: boolean }
  | { kind: 'ready'; access: ClusterAccess }
  /** It will not recover. The message is in the provider's own words. */
  | { kind: 'failed'; message: string }
  | { kind: 'deleting'; waitingFor: string };

/** Trying again will not help. Any other error that a provider throws is retried with back-off. */
export class TerminalError extends Error {
  override readonly name = 'TerminalError';
}

/**
 * One way to get a cluster. Every call is idempotent and returns once the work has begun; `watch` tells when to
 * look again. `test/support/provider-contract.ts` is the test that all of them pass.
 */
export interface Provider {
  /** False where the cluster outlives the run, and `delete` removes only what `create` added to it. */
  readonly ownsCluster: boolean;

  /** True where load balancers and volumes live outside the cluster, and would outlast it. */
  leaksResources(request: ClusterRequest): boolean;
  clusterName(id: ClusterId | ClusterRequest): string;
  /** What is missing before `create` can work, each with what to install or configure. */
  check(request: ClusterRequest): Promise<string[]>;
  /** The objects that `create` would make, for `petri plan`. */
  preview(request: ClusterRequest): Promise<KubeObject[]>;
  create(request: ClusterRequest): Promise<void>;
  observe(request: ClusterRequest): Promise<ClusterState>;
  /** Called again until `observe` says `absent`. The sweeper knows only the id. */
  delete(request: ClusterId | ClusterRequest): Promise<void>;
  /** Every cluster of which some part exists, for the sweeper. */
  list(): Promise<ClusterId[]>;
  /** Reports whose cluster changed, until the signal fires. */
  watch(changed: (owner: Owner) => void, signal: AbortSignal): void;
}
