import type { ClusterSpec } from '../api/experiment/cluster.ts';
import type { Kube } from '../kube/client.ts';
import { type Credentials, parseKubeconfig } from '../kube/kubeconfig.ts';
import { type KubeObject, type ObjectMeta, type Ref, type Resource, secrets, secretValue } from '../kube/objects.ts';
import { messageOf } from '../system/errors.ts';
import type { AddressType } from './inside.ts';
import { type ClusterRequest, TerminalError } from './provider.ts';

export type Condition = { type: string; status: string; reason?: string; message?: string };

/** An object on the hub, with the status that its controller writes. */
export type ClusterObject = KubeObject & { status?: { conditions?: Condition[]; [field: string]: unknown } };

/** An object that stands for something real, and is awaited and deleted by name. */
export type Part = Ref & { resource: Resource<ClusterObject> };

/** The name of a cluster and of its parts, the namespace that it has to itself on the hub, and its labels and annotations. */
export type ClusterMetadata = Required<Pick<ObjectMeta, 'name' | 'namespace' | 'labels' | 'annotations'>>;

export type NotReady = { kind: 'creating'; waitingFor: string } | { kind: 'failed'; message: string };

/** A type of cluster that a controller on the hub makes from objects. `DeclaredProvider` does the rest. */
export type ClusterDriver = {
  type: string;
  nameLimit: number;
  leaksResources: boolean;
  /**
   * In the order of deletion: each goes only once the one before has gone. Whatever else `objects` holds goes with the
   * namespace, last.
   */
  parts(clusterMetadata: ClusterMetadata): Part[];
  /** How many of `parts` a whole cluster has, where that is not all of them. */
  partCount?: number;
  /** The kinds of the parts that lie outside the cluster's namespace, and so may outlive it. */
  outsideKinds?: Resource[];
  /** The cluster's pods run in its namespace on the hub. */
  hostsPods?: boolean;
  /** Noted on the namespace. */
  annotations?: Record<string, string>;

  /** What is missing, each with its remedy. Without a hub, only what the configuration lacks. */
  problems(request: ClusterRequest, hub?: Kube): Promise<string[]>;
  /** Fails if the cluster, once made, could not be signed in to. */
  beforeCreating?(): Promise<void>;
  /** In the order of creation, with the parts last. `present` are those that an earlier attempt made. */
  objects(
    request: ClusterRequest,
    clusterMetadata: ClusterMetadata,
    hub?: Kube,
    present?: ClusterObject[],
  ): Promise<KubeObject[]>;
  /** Where an object is served, if its kind does not say. */
  resourceOf?(object: KubeObject): Resource;
  /** Called while a deleted part lingers. */
  hastenDeletion?(hub: Kube, part: ClusterObject): Promise<void>;
  /** Undefined once the controller says that the cluster is up. */
  notReady(parts: ClusterObject[]): NotReady | undefined;
  /** The Secret in the cluster's namespace that `credentials` reads, if any, so that rotation is noticed. */
  secretName?(clusterMetadata: ClusterMetadata): string;
  /** Throws, saying why, while there are none yet. */
  credentials(
    hub: Kube,
    clusterMetadata: ClusterMetadata,
    parts: ClusterObject[],
    request: ClusterRequest,
  ): Promise<Credentials>;
  /** Where node ports are: on the cluster's own nodes, of which so many must be Ready, or somewhere else. */
  nodePorts(request: ClusterRequest): { nodes: number; type: AddressType } | { address(hub: Kube): Promise<string> };
};

/** The driver of a cluster, by what its namespace notes or else by its target. The sweeper may know neither. */
export type ChooseDriver = (cluster?: ClusterSpec, home?: KubeObject) => ClusterDriver;

export function conditionOn(part: ClusterObject | undefined, type: string): Condition | undefined {
  return part?.status?.conditions?.find((condition) => condition.type === type);
}

export function nameOf({ kind, metadata }: KubeObject): string {
  return `${kind} ${metadata.name}`;
}

/** A wait for one object, with its controller's own words on one line. */
export function waitingOn(part: ClusterObject, words?: string): NotReady {
  const detail = words?.replace(/\s+/g, ' ').trim().slice(0, 500);
  return { kind: 'creating', waitingFor: nameOf(part) + (detail ? `: ${detail}` : '') };
}

export async function unserved(hub: Kube, needs: [Resource, install: string][]): Promise<string[]> {
  const served = await Promise.all(needs.map(([resource]) => hub.serves(resource)));
  const missing = new Map(needs.filter((_, index) => !served[index]).map(([resource, install]) => [install, resource]));
  return [...missing].map(
    ([install, { kind, apiVersion }]) => `the hub does not serve ${kind} (${apiVersion}). Install ${install}`,
  );
}

export async function kubeconfigIn(hub: Kube, secret: Ref, key: string): Promise<Credentials> {
  const text = secretValue(await hub.get(secrets, secret), key);
  if (!text) throw new Error(`key "${key}" of Secret ${secret.name} has not been written`);
  try {
    return parseKubeconfig(text);
  } catch (error) {
    throw new TerminalError(`Secret ${secret.name}: ${messageOf(error)}`);
  }
}
