import { redactor } from '../api/masking/redact.ts';
import {
  hasEnded,
  hasFailed,
  nodesOf,
  stepName,
  withoutRetriedAttempts,
  type Workflow,
  type WorkflowNode,
} from './workflow.ts';

export type WorkflowView = {
  name: string;
  uid: string;
  /** `Pending`, `Running`, `Succeeded`, `Failed` or `Error`. */
  phase: string;
  /** The step that failed and why, or the one that cannot start. */
  message?: string;
  startedAt?: string;
  finishedAt?: string;
  stopping: boolean;
};

/** The merge patch that ends a Workflow and still runs its exit handler. */
export const stopPatch = { spec: { shutdown: 'Stop' } } as const;

/** These nodes fail only because a node within them did. */
const groupTypes = ['StepGroup', 'TaskGroup', 'Retry'];
const namedFailures = 5;

export function viewOf(workflow: Workflow): WorkflowView {
  const { metadata, spec, status } = workflow;
  const message = explain(workflow);
  return {
    name: metadata.name,
    uid: metadata.uid ?? '',
    phase: status?.phase || 'Pending',
    message: message && redactor()(message),
    startedAt: status?.startedAt ?? undefined,
    finishedAt: status?.finishedAt ?? undefined,
    stopping: Boolean(spec?.shutdown),
  };
}

/** A few hundred bytes, of which `viewOf` says the same. */
export function trim(workflow: Workflow): Workflow {
  const { apiVersion, kind, metadata, spec } = workflow;
  const { phase, message, startedAt, finishedAt } = viewOf(workflow);
  const kept = Object.entries(metadata).filter(([field]) => field !== 'managedFields');
  return {
    apiVersion,
    kind,
    metadata: { name: metadata.name, ...Object.fromEntries(kept) },
    spec: { shutdown: spec?.shutdown },
    status: { phase, message, startedAt, finishedAt },
  };
}

function explain(workflow: Workflow): string | undefined {
  const { status = {}, metadata } = workflow;
  const own = status.message || undefined;
  const { nodes, unavailable } = nodesOf(workflow);
  if (status.phase === 'Succeeded') return toleratedFailures(nodes, metadata.name) ?? own;
  if (!hasEnded(status)) {
    const stuck = nodes.find(({ phase, message }) => phase === 'Pending' && message && !isRoutine(message));
    return stuck ? `step "${shortName(stuck, metadata.name)}" cannot start: ${stuck.message}` : own;
  }
  if (unavailable) return `${own ?? 'a step failed'} (the steps are unavailable: ${unavailable})`;
  const [culprit] = culpritsOf(nodes, metadata.name);
  return culprit
    ? `step "${shortName(culprit, metadata.name)}" failed: ${plainly(culprit.message ?? own ?? 'Argo gives no cause')}`
    : own;
}

/** The steps that failed without failing the Workflow, as `continueOn` and `depends` allow. */
function toleratedFailures(nodes: WorkflowNode[], workflow: string): string | undefined {
  const failed = withoutRetriedAttempts(nodes).filter((node) => hasFailed(node) && !groupTypes.includes(node.type));
  const holders = new Set(failed.map(({ boundaryID }) => boundaryID));
  const causes = failed
    .filter(({ id }) => !holders.has(id))
    .map((node) => `step "${shortName(node, workflow)}" failed: ${plainly(node.message || 'Argo gives no cause')}`);
  const more = causes.length > namedFailures ? `; and ${causes.length - namedFailures} more` : '';
  return causes.length > 0 ? causes.slice(0, namedFailures).join('; ') + more : undefined;
}

/** `main: Error (exit code 3)` is `exit code 3`. Any other container or reason says something, and stays. */
export function plainly(message: string): string {
  return message.replace(/^(?:main: )?Error \((exit code \d+)\)/, '$1').trim();
}

function isRoutine(message: string): boolean {
  return /^(PodInitializing|ContainerCreating)/.test(message);
}

function shortName(node: WorkflowNode, workflow: string): string {
  const name = stepName(node, workflow);
  return name.length > 120 ? `${name.slice(0, 50)}...${name.slice(-50)}` : name;
}

/** The failures that failed the Workflow, likeliest first: not those that were retried away, nor their echoes above. */
export function culpritsOf(nodes: WorkflowNode[], workflow: string): WorkflowNode[] {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const holders = new Set(
    nodes.filter((node) => hasFailed(node) && node.type !== 'StepGroup').map((node) => node.boundaryID),
  );
  // Argo names a node after what holds it: the Retry node of an attempt, or the group of a step.
  const above = (node: WorkflowNode): WorkflowNode | undefined =>
    [byName.get(node.name.replace(/\(\d+\)$|\.[^.]*$/, '')), byId.get(node.boundaryID ?? '')].find(
      (each) => each && each.name.length < node.name.length,
    );
  const forgiven = (node: WorkflowNode | undefined): boolean =>
    node !== undefined && node.name !== workflow && (node.phase === 'Succeeded' || forgiven(above(node)));
  const isExit = (node: WorkflowNode): number => Number(node.name.startsWith(`${workflow}.onExit`));
  const isEcho = (node: WorkflowNode): number =>
    Number(node.type !== 'Pod' && /^(child '|No more retries|$)/.test(node.message ?? ''));
  return nodes
    .filter((node) => hasFailed(node) && !holders.has(node.id) && !forgiven(node))
    .sort(
      (a, b) =>
        isEcho(a) - isEcho(b) ||
        isExit(a) - isExit(b) ||
        Number(b.type === 'Pod') - Number(a.type === 'Pod') ||
        (b.finishedAt ?? '').localeCompare(a.finishedAt ?? '') ||
        b.name.length - a.name.length ||
        b.name.localeCompare(a.name),
    );
}
