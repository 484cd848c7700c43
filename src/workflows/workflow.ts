// Argo's Workflow, as Petri reads it.
import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import { type KubeObject, resource } from '../kube/objects.ts';
import { messageOf } from '../system/errors.ts';

export type OutputArtifact = {
  name: string;
  globalName?: string;
  archive?: object;
  s3?: { bucket?: string; key?: string };
};

export type OutputParameter = { name: string; globalName?: string; value?: string };

export type Outputs = { parameters?: OutputParameter[]; artifacts?: OutputArtifact[] };

export type WorkflowNode = {
  id: string;
  /** The whole path, from the Workflow's name down. */
  name: string;
  displayName?: string;
  type: string;
  templateName?: string;
  boundaryID?: string;
  children?: string[];
  phase?: string;
  message?: string;
  startedAt?: string | null;
  finishedAt?: string | null;
  outputs?: Outputs;
};

export type Workflow = KubeObject & {
  spec?: { shutdown?: string };
  status?: {
    phase?: string;
    message?: string;
    startedAt?: string | null;
    finishedAt?: string | null;
    outputs?: Outputs;
    nodes?: Record<string, WorkflowNode>;
    compressedNodes?: string;
    offloadNodeStatusVersion?: string;
  };
};

export const workflows = resource<Workflow>('argoproj.io/v1alpha1', 'Workflow');

const maxNodeBytes = 32 * 2 ** 20;

export type Nodes = { nodes: WorkflowNode[]; unavailable?: string };

/** Argo compresses the nodes of a large Workflow, and moves those of a larger one to its database. */
export function nodesOf({ status = {} }: Workflow): Nodes {
  if (status.offloadNodeStatusVersion) return { nodes: [], unavailable: 'Argo moved them to its database' };
  if (!status.compressedNodes) return { nodes: Object.values(status.nodes ?? {}) };
  const packed = Buffer.from(status.compressedNodes, 'base64');
  try {
    const unpack = packed[0] === 0x1f ? gunzipSync : brotliDecompressSync;
    const json = unpack(packed, { maxOutputLength: maxNodeBytes }).toString();
    return { nodes: Object.values(JSON.parse(json) as Record<string, WorkflowNode>) };
  } catch (error) {
    const cause = error instanceof RangeError ? `they pass ${maxNodeBytes / 2 ** 20} MiB` : messageOf(error);
    return { nodes: [], unavailable: `they are compressed, and cannot be decoded: ${cause}` };
  }
}

export function hasFailed({ phase }: { phase?: string }): boolean {
  return phase === 'Failed' || phase === 'Error';
}

export function hasEnded({ phase }: { phase?: string }): boolean {
  return phase === 'Succeeded' || hasFailed({ phase });
}

/** The nodes without the attempts that a retry replaced, and without the steps inside those attempts. */
export function withoutRetriedAttempts(nodes: WorkflowNode[]): WorkflowNode[] {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const wasRetried = (node: WorkflowNode | undefined): boolean => {
    if (!node) return false;
    // Argo names the attempts of the Retry node `load` `load(0)`, `load(1)` and so on.
    const [, retry = '', attempt] = /^(.*)\((\d+)\)$/s.exec(node.name) ?? [];
    if (byName.get(retry)?.type === 'Retry' && byName.has(`${retry}(${Number(attempt) + 1})`)) return true;
    const holder = byId.get(node.boundaryID ?? '');
    return holder !== undefined && holder.name.length < node.name.length && wasRetried(holder);
  };
  return nodes.filter((node) => !wasRetried(node));
}

/** `build.compile(1)` for `<workflow>[0].build[2].compile(1)`. The root goes by its template. */
export function stepName(node: Pick<WorkflowNode, 'name' | 'templateName'>, workflow: string): string {
  const path = node.name.slice(workflow.length).replace(/\[\d+\]/g, '');
  return path.startsWith('.') ? path.slice(1) : `${node.templateName ?? 'main'}${path}`;
}
