// A target as collection sees it, and the reads that it makes there.
import type { Readable } from 'node:stream';
import { faultProxyLabel } from '../../api/names.ts';
import type { Kube } from '../../kube/client.ts';
import { type KubeObject, pathOf, type Resource, resource } from '../../kube/objects.ts';

export type CollectTarget = {
  name: string;
  /** Undefined where the cluster never became ready. */
  kube: Kube | undefined;
  /** Its default namespace first. */
  namespaces: string[];
  /** Others use the cluster too, so nothing outside `namespaces` is read. */
  shared: boolean;
  components: { name: string; namespace: string; podLabels?: Record<string, string> }[];
};

export type ContainerStatus = {
  name: string;
  image?: string;
  imageID?: string;
  ready?: boolean;
  restartCount?: number;
  state?: { running?: object; terminated?: { exitCode?: number }; waiting?: object };
  lastState?: { terminated?: object };
};

export type Pod = KubeObject & {
  spec?: { nodeName?: string; containers?: { name: string; image?: string }[] };
  status?: {
    phase?: string;
    qosClass?: string;
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
};

export const pods = resource<Pod>('v1', 'Pod');

export const workflowLabel = 'workflows.argoproj.io/workflow';

/** A workflow's step or a fault's proxy, and so no part of what is under test. */
export function isPetris({ metadata: { labels = {} } }: KubeObject): boolean {
  return workflowLabel in labels || faultProxyLabel in labels;
}

/** A cluster that has died must not use up the whole deadline. */
export const idleMs = 10_000;

/** The first thousand, which is all that a record needs. */
export async function listSome<T extends KubeObject>(
  kube: Kube,
  kind: Resource<T>,
  { namespace, labelSelector }: { namespace?: string; labelSelector?: string },
  signal?: AbortSignal,
): Promise<T[]> {
  const request = { path: pathOf(kind, { namespace }), query: { limit: 1000, labelSelector }, idleMs, signal };
  return (await kube.transport.json<{ items: T[] | null }>(request)).items ?? [];
}

export async function listAcross<T extends KubeObject>(
  kube: Kube,
  kind: Resource<T>,
  namespaces: string[],
  signal?: AbortSignal,
): Promise<T[]> {
  return (
    await Promise.all([...new Set(namespaces)].map((namespace) => listSome(kube, kind, { namespace }, signal)))
  ).flat();
}

export async function readAtMost(stream: Readable, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > limit) throw new Error(`it is larger than ${limit / 2 ** 20} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Argo's own container in a step's pod. It is `supervisor` where the controller makes pods with no init container. */
export function isArgoContainer(name: string): boolean {
  return name === 'wait' || name === 'supervisor';
}
